#include "formats/npy.h"

#include <catch2/catch.hpp>

#include "core/tensors.h"
#include "support/scratch_folder.h"
#include "weft/tensor_io.h"

namespace weft::test {
namespace {

using Catch::Contains;
using namespace std::string_literals;
using Strings = std::vector<std::string>;

std::string npy(std::string_view type, std::string_view shape, std::string_view data,
                std::string_view fortran = "False", char version = 1) {
  const std::string header =
      cat("{'descr': ", type, ", 'fortran_order': ", fortran, ", 'shape': ", shape, ", }\n");
  return cat("\x93NUMPY", version, '\0', char(header.size()),
             std::string(version == 1 ? 1 : 3, '\0'), header, data);
}

TEST_CASE("npy: every header version and byte order gives the same array") {
  const char version = GENERATE(1, 2, 3);
  const Tensor expected = Tensor::of<std::int16_t>({1, -2});
  CHECK(identical(parse_npy(npy("'<i2'", "(2,)", "\1\0\xFE\xFF"s, "False", version)), expected));
  CHECK(identical(parse_npy(npy("'>i2'", "(2L,)", "\0\1\xFF\xFE"s, "False", version)), expected));
}

TEST_CASE("npy: each part of a complex number has its own byte order") {
  const Tensor expected = Tensor::scalar(std::complex<float>(2, -2));
  CHECK(identical(parse_npy(npy("'<c8'", "()", "\0\0\0\x40\0\0\0\xC0"s)), expected));
  CHECK(identical(parse_npy(npy("'>c8'", "()", "\x40\0\0\0\xC0\0\0\0"s)), expected));
}

TEST_CASE("npy: Fortran order is transposed") {
  CHECK(identical(parse_npy(npy("'|u1'", "(2, 3, 2)", "\0\6\2\10\4\12\1\7\3\11\5\13"s, "True")),
                  Tensor::of<std::uint8_t>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, {2, 3, 2})));
  CHECK(identical(parse_npy(npy("'|S1'", "(2, 2)", "acbd", "True")),
                  Tensor::of(Strings{"a", "b", "c", "d"}, {2, 2})));
}

TEST_CASE("npy: scalars, empty arrays, bools and halves") {
  CHECK(static_cast<float>(parse_npy(npy("'<f2'", "()", "\0\x3E"s)).item<Float16>()) == 1.5f);
  CHECK(parse_npy(npy("'<f8'", "(3, 0)", "")).shape() == Shape{3, 0});
  CHECK(
      identical(parse_npy(npy("'|b1'", "(3,)", "\0\1\7"s)), Tensor::of<bool>({false, true, true})));
}

TEST_CASE("npy: strings lose their padding, and Unicode becomes UTF-8") {
  CHECK(identical(parse_npy(npy("'|S3'", "(3,)", "a\0\0a\0b\0\0\0"s)),
                  Tensor::of(Strings{"a", "a\0b"s, ""})));
  CHECK(parse_npy(npy("'<U4'", "()", "a\0\0\0\xE9\0\0\0\xAC\x20\0\0\0\xF6\1\0"s))
            .item<std::string>() == "a\u00E9\u20AC\U0001F600");
  CHECK(parse_npy(npy("'>U2'", "()", "\0\0\0\xE9\0\0\0\0"s)).item<std::string>() == "\u00E9");
}

TEST_CASE("npy: what is written has NumPy's layout") {
  const std::string bytes = npy_bytes(Tensor::of<std::int16_t>({1, 2}));
  CHECK_THAT(bytes, Contains("{'descr': '<i2', 'fortran_order': False, 'shape': (2, ), }"));
  CHECK(bytes.size() == 128 + 4);
  CHECK(bytes.ends_with(" \n\1\0\2\0"s));
}

TEST_CASE("npy: every dtype comes back from a file") {
  const ScratchFolder folder;
  const DType dtype = GENERATE(f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean);
  const Tensor tensor = Tensor::of<int>({0, 1, 2, 3, 4, 100}, {2, 3}).cast(dtype);
  write_npy(tensor, folder / "a.npy");
  CHECK(identical(read_npy(folder / "a.npy"), dtype == bf16 ? tensor.cast(f32) : tensor));
}

TEST_CASE("npy: strings come back") {
  const Tensor tensor = GENERATE(Tensor::of(Strings{"", "long one", "a\0b"s}),
                                 Tensor::scalar(std::string()), Tensor(DType::string, {0, 2}));
  CHECK(identical(parse_npy(npy_bytes(tensor)), tensor));
}

TEST_CASE("npy: bad files are refused with the cause") {
  const auto [bytes, message] = GENERATE(table<std::string, std::string>({
      {"1,2,3\n", "is not an .npy array"},
      {"PK\3\4", ".npz"},
      {"\x80\4", "pickle"},
      {npy("'|O'", "(1,)", "\x80\4"), "pickled Python objects"},
      {npy("[('a', '<i4')]", "(1,)", "abcd"), "holds records"},
      {npy("'<M8'", "(1,)", "abcdefgh"), "dtype \"M8\""},
      {npy("'<M8[ns]'", "(1,)", "abcdefgh"), "dtype \"M8\""},
      {npy("'|S0'", "(1000000000,)", ""), "dtype \"S0\""},
      {npy("'<f4'", "(1,)", "abcd", "False", 9), "version 9"},
      {npy("'<f4'", "(1,)", "abcd", "0"), "fortran_order"},
      {npy("'<f4'", "(-1,)", "abcd"), "invalid shape"},
      {npy("'<f4'", "(99999999999999999999,)", "abcd"), "invalid shape"},
      {npy("'<f4'", "(4294967296, 4294967296)", ""), "too many elements"},
      {npy("'<f4'", "(1000000000000,)", "abcd"), "is cut short"},
      {npy("'<f4'", "(1,)", "abcdefgh"), "is too long"},
      {npy("'<U1'", "()", "\xFF\xFF\xFF\xFF"), "in place of a character"},
  }));
  const ScratchFolder folder;
  CHECK_THROWS_WITH(read_npy(folder.write("bad.npy", bytes)),
                    Contains("bad.npy") && Contains(message));
}

TEST_CASE("npy: a file cut anywhere is refused") {
  const std::string bytes = npy_bytes(Tensor::of<float>({1, 2}));
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(parse_npy(bytes.substr(0, size)), Error);
  }
}

TEST_CASE("npy: a string whose last NUL would be taken for padding is refused") {
  CHECK_THROWS_WITH(npy_bytes(Tensor::scalar(std::string("a\0", 2))), Catch::Contains("NUL"));
}

}  // namespace
}  // namespace weft::test
