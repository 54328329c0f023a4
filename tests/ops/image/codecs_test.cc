#include <catch2/catch.hpp>

#include "core/tensors.h"
#include "ops/op_case.h"
#include "support/pictures.h"
#include "weft/inspect.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft::testing {
namespace {

using namespace std::string_literals;

const Scenario scenario({"EncodePng", "EncodeJpeg", "DecodeJpeg"});

// Two rows of two pixels, as TensorFlow encodes them.
const std::string png =
    "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x02\0\0\0\x02\x08\x02\0\0\0\xfd\xd4\x9a\x73\0\0\0\x16"
    "IDAT\x08\x99\x63\xf8\xcf\xc0\xc0\xf0\x9f\x81\x81\x81\xe1\x3f\x97\x88\x1c\0\x1a\x58\x03\x3a"
    "\xe4\xe5\xd7\x33\0\0\0\0IEND\xae\x42\x60\x82"s;

const OpCases cases([] {
  const Tensor rgb = ints({255, 0, 0, 0, 255, 0, 0, 0, 255, 10, 20, 30}, {2, 2, 3});
  const auto times = [&](double factor) {
    return each([=](double x) { return x * factor; })({rgb}, {});
  };
  const Tensor frames = ints({255, 0, 0, 0, 255, 0, 0, 0, 255, 10,  20, 30,  //
                              255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 0,  0},
                             {2, 2, 2, 3});
  std::string corrupt = png;
  corrupt[45] ^= 1;
  return std::vector<OpCase>{
      {
          .op = "DecodePng",
          .samples = {{{text(png)}, {}, {rgb}},
                      {{text(png)}, {{"channels", 1}}, {ints({76, 149, 29, 18}, {2, 2, 1})}},
                      {{text(png)},
                       {{"channels", 4}},
                       {ints({255, 0, 0, 255, 0, 255, 0, 255, 0, 0, 255, 255, 10, 20, 30, 255},
                             {2, 2, 4})}},
                      {{text(png)}, {{"dtype", u16}}, times(257)}},
          .rejects = {{{text(png.substr(0, 50))}, {}, "PNG"},
                      {{text(corrupt)}, {}, "PNG"},
                      {{text("")}, {}, "not a PNG, JPEG, GIF or BMP"},
                      {{text(png)}, {{"channels", 5}}, "channels must be"}},
      },
      {
          .op = "DecodeImage",
          .samples = {{{text(png)}, {{"dtype", f32}}, times(1.0 / 255)},
                      {{text(small_bmp)}, {{"dtype", u16}}, times(256)},
                      {{text(small_gif)}, {}, {frames}},
                      {{text(small_gif)}, {{"expand_animations", false}}, {rgb}}},
          .rejects = {{{text(small_gif)}, {{"channels", 1}}, "a GIF gives 3 channels"}},
      },
      {
          .op = "DecodeBmp",
          .samples = {{{text(small_bmp)}, {}, {rgb}}},
          .rejects = {{{text(small_bmp.substr(0, 60))}, {}, "data is cut short"},
                      {{text("BM")}, {}, "header is cut short"},
                      {{text(std::string(small_bmp).replace(18, 4, "\xFF\xFF\xFF\x7F"))},
                       {},
                       "the limit is"},
                      {{text(small_gif)}, {}, "has 2 frames"}},
      },
      {
          .op = "DecodeGif",
          .samples = {{{text(small_gif)}, {}, {frames}}, {{text(png)}, {}, {frames.rows(0, 1)}}},
          .rejects = {{{text(small_gif.substr(0, 40))}, {}, "invalid GIF"},
                      {{text(small_gif.substr(0, 25) + ";")}, {}, "no frames"},
                      {{text(std::string(small_gif).replace(30, 4, 4, '\xFF'))},
                       {},
                       "the limit is"}},
      },
      {
          .op = "DecodeJpeg",
          .rejects = {{{text("\xFF\xD8\xFF and no more")}, {}, "JPEG"},
                      {{text(png)}, {{"ratio", 3}}, "ratio must be"}},
      },
      {.op = "EncodePng", .rejects = {{{Tensor(u8, {2, 2, 5})}, {}, "channels"}}},
      {.op = "EncodeJpeg", .rejects = {{{Tensor(u8, {2, 2, 2})}, {}, "channels"}}},
  };
});

TEST_CASE("a batch of PNGs keeps every bit") {
  const DType dtype = GENERATE(u8, u16);
  const int channels = GENERATE(1, 2, 3, 4);
  const Tensor images = uniform({2, 3, 5, channels}, 0, dtype == u8 ? 255 : 65535).cast(dtype);
  Graph g;
  const Value files = apply("EncodePng", {g.constant(images)})[0];
  const Value second = gather(files, g.constant(integer(1)));
  CHECK(identical(evaluate(apply("DecodePng", {second}, {{"dtype", dtype}})[0]),
                  images.rows(1, 1).reshaped({3, 5, channels})));
}

TEST_CASE("a JPEG keeps a smooth image, and can be read smaller or in part") {
  const int channels = GENERATE(1, 3);
  const bool is_progressive = GENERATE(false, true);
  Graph g;
  const Value image = g.constant(tabulate({40, 27, channels}, [](const Dims& i) {
                                   return double(3 * i[0] + 2 * i[1] + 30 * i[2]);
                                 }).cast(u8));
  const Value file = apply("EncodeJpeg", {image}, {{"progressive", is_progressive}})[0];
  const auto decode = [](const Value& bytes, const Attrs& attrs) {
    return apply("DecodeJpeg", {bytes}, attrs)[0];
  };
  CHECK(evaluate(max(abs(cast(decode(file, {}), i32) - cast(image, i32)))).item<int>() <= 5);
  CHECK(evaluate(decode(file, {{"ratio", 4}, {"channels", 3}})).shape() == Shape{10, 7, 3});

  const std::string bytes = evaluate(file).item<std::string>();
  const Value cut = g.constant(text(bytes.substr(0, bytes.size() - 20)));
  CHECK_THROWS_WITH(evaluate(decode(cut, {})), Catch::Contains("JPEG"));
  CHECK(evaluate(decode(cut, {{"try_recover_truncated", true}})).shape() == image.shape());
}

}  // namespace
}  // namespace weft::testing
