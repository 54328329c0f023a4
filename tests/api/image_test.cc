#include <set>

#include "api/expectations.h"
#include "support/scratch_folder.h"

namespace weft::api_test {
namespace {

TEST_CASE_METHOD(OnGraph, "images resize by each method") {
  const Value row = of({0, 4, 8, 12}, {1, 4, 1}, f32);
  CHECK(is(resize(row, {1, 2}), {1, 2, 1}, {2, 10}));
  CHECK(is(resize(row, {1, 3}, {.align_corners = true}), {1, 3, 1}, {0, 6, 12}));
  CHECK(is(resize(row, {1, 2}, {.method = Interpolation::area}), {1, 2, 1}, {2, 10}));
  // The widened triangle's weights are 3/7, 3/7 and 1/7.
  CHECK(is(resize(fed(row), {1, 2}, {.antialias = true}), {1, 2, 1}, {20.0 / 7, 64.0 / 7}));
  CHECK(is(resize(cast(row, u8), {1, 8}, {.method = Interpolation::nearest}), {1, 8, 1},
           {0, 0, 4, 4, 8, 8, 12, 12}));
  for (const Interpolation method : {Interpolation::cubic, Interpolation::lanczos})
    CHECK(is_same(resize(row, {1, 4}, {.method = method}), row));
  const Value batch = g.input("batch", f16, {dynamic, 4, 6, 3});
  const Value doubled = resize(batch, {size_of(batch, 1) * 2, size_of(batch, 2) * 2});
  CHECK(doubled.shape() == Shape{dynamic, 8, 12, 3});
  CHECK(doubled.dtype() == f16);
  CHECK_THROWS_WITH(resize(row[0], {1, 1}), Contains("[height, width, channels]"));
  CHECK_THROWS_WITH(resize(row, {1}), Contains("one for the columns"));
  CHECK_THROWS_WITH(resize(row, {0, 1}), Contains("must be positive"));
}

TEST_CASE_METHOD(OnGraph, "images are cropped, flipped and recoloured") {
  const Value known = counting({3, 4, 1}, f32);
  for (const Value& x : {known, fed(known)}) {
    CHECK(is(crop(x, {1, 2}, {2, 1}), {2, 1, 1}, {6, 10}));
    CHECK(is(center_crop(x, {1, 2}), {1, 2, 1}, {5, 6}));
    CHECK(is(flip_left_right(flip_up_down(x))[{0, Slice{}, 0}], {11, 10, 9, 8}));
    CHECK(is(crop_and_resize(x, of({0, 0, 1, 1}, {1, 4}, f32), of({0}, i32), {2, 2}), {1, 2, 2, 1},
             {0, 3, 8, 11}));
    CHECK(is(space_to_depth(x[Slice{1}], 2), {1, 2, 4}, {4, 5, 8, 9, 6, 7, 10, 11}));
    CHECK(is_same(depth_to_space(space_to_depth(x[Slice{1}], 2), 2), x[Slice{1}]));
    CHECK_THROWS_AS(run(center_crop(x, {4, 4})), Error);
    CHECK_THROWS_AS(run(random_crop(x, {4, 4})), Error);
  }
  const Value green = of({0, 0.5, 0}, {1, 1, 3}, f32);
  CHECK(is(rgb_to_grayscale(green), {1, 1, 1}, {0.2935}));
  CHECK(is(rgb_to_hsv(green), {1, 1, 3}, {1.0 / 3, 1, 0.5}));
  CHECK(is_same(hsv_to_rgb(rgb_to_hsv(green)), green));
  CHECK(
      is(non_max_suppression(of({0, 0, 1, 1, 0, 0, 1, 0.9, 2, 2, 3, 3}, {3, 4}), of({1, 3, 2}), 5),
         {1, 2}));
}

TEST_CASE_METHOD(OnGraph, "each image of a batch is augmented anew") {
  const Value batch = fed(broadcast_to(counting({3, 3, 1}), {100, 3, 3, 1}), {dynamic, 3, 3, 1});
  const auto distinct = [&](const Value& x) {
    const Numbers numbers = numbers_in(run(x));
    return std::set(numbers.begin(), numbers.end());
  };
  const Value parts = random_crop(batch, {2, 2});
  CHECK(parts.shape() == Shape{dynamic, 2, 2, 1});
  CHECK(distinct(parts[{Slice{}, 0, 0}]) == std::set<double>{0, 1, 3, 4});
  CHECK(distinct(parts[{Slice{}, 1, 1}] - parts[{Slice{}, 0, 0}]) == std::set<double>{4});
  CHECK(distinct(random_flip_left_right(batch)[{Slice{}, 0, 0}]) == std::set<double>{0, 2});
}

TEST_CASE_METHOD(OnGraph, "pictures go to bytes and files, and come back") {
  const Value grey = of({-1, 0.5, 2, nan}, {2, 2}, f32);
  CHECK(is(decode_image(encode_png(grey)), {2, 2, 1}, {0, 128, 255, 0}));
  CHECK(is(decode_image(encode_jpeg(full(g, {1, 1}, 0.5)), 3), {1, 1, 3}, {128, 128, 128}));
  const test::ScratchFolder folder;
  write_image(run(grey), folder / "a.png");
  CHECK(numbers_in(read_image(folder / "a.png")) == Numbers{0, 128, 255, 0});
  write_image(run(grey), folder / "a.JPG");
  CHECK(read_file(folder / "a.JPG").starts_with("\xFF\xD8"));
  CHECK_THROWS_WITH(write_image(run(grey), folder / "a.tif"),
                    Contains("a.tif") && Contains(".png"));
  CHECK_THROWS_WITH(read_image(folder.write("b.png", "words")),
                    Contains("b.png") && Contains("not a PNG"));
  CHECK_THROWS_WITH(read_image(folder / "none.png"), Contains("none.png"));
}

}  // namespace
}  // namespace weft::api_test
