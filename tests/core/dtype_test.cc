#include <catch2/catch.hpp>

#include <cmath>

#include "core/dtypes.h"
#include "support/elements.h"

namespace weft {
namespace {

Numbers cast_to(DType dtype, const Numbers& numbers) {
  return numbers_in(Tensor::of(numbers).cast(dtype));
}

TEST_CASE("each plain dtype has its name, its size and its C++ type") {
  for (const DType dtype : {f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean}) {
    CHECK(dtype_named(name_of(dtype)) == dtype);
    CHECK(visit_plain(dtype, []<class T>(T) { return dtype_of<T>; }) == dtype);
    const std::string name(name_of(dtype));
    const int bits = dtype == boolean ? 8 : std::stoi(name.substr(name.find_first_of("1368")));
    CHECK(size_of(dtype) * 8 == std::size_t(bits));
    CHECK(is_float(dtype) == (name.find('f') != std::string::npos));
    CHECK(is_unsigned(dtype) == name.starts_with('u'));
  }
  CHECK_FALSE(dtype_named("float32"));
}

TEST_CASE("16-bit floats round to nearest, with ties to even") {
  CHECK(Float16(1.F).bits == 0x3C00);
  CHECK(BFloat16(-2.F).bits == 0xC000);
  CHECK(cast_to(f16, {2049, 2051, 65519, 65520, 0x1p-24, 0x1p-25}) ==
        Numbers{2048, 2052, 65504, INFINITY, 0x1p-24, 0});
  CHECK(cast_to(bf16, {257, 259, 0x1p100}) == Numbers{256, 260, 0x1p100});
  CHECK(std::isnan(cast_to(f16, {NAN})[0]));
  CHECK(std::isnan(cast_to(bf16, {NAN})[0]));
}

TEST_CASE("casts truncate floats, wrap integers, and take what is not zero as true") {
  CHECK(cast_to(i32, {1.9, -1.9}) == Numbers{1, -1});
  CHECK(cast_to(u64, {0x1p63}) == Numbers{0x1p63});
  CHECK(cast_to(i64, {NAN, 1e30}) == Numbers{-0x1p63, -0x1p63});
  CHECK(cast_to(boolean, {0, -0.0, 0.5, NAN}) == Numbers{0, 0, 1, 1});
  CHECK(numbers_in(Tensor::of<int>({257, -1}).cast(u8)) == Numbers{1, 255});
  CHECK(Tensor::scalar(INT64_MAX).cast(u64).item<std::uint64_t>() == INT64_MAX);
}

}  // namespace
}  // namespace weft
