#include "weft/dlpack.h"

#include <catch2/catch.hpp>
#include <dlpack/dlpack.h>

#include "core/tensors.h"

namespace weft {
namespace {

using Catch::Contains;

TEST_CASE("a host tensor of numbers or bools goes through DLPack without a copy") {
  for (const DType dtype :
       {f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, c64, c128, boolean}) {
    const Tensor tensor = Tensor::of<float>({0, 1, 2, 3, 4, 5}, {2, 3}).cast(dtype);
    const Tensor shared = from_dlpack(to_dlpack(tensor));
    CHECK(identical(shared, tensor));
    CHECK(shared.bytes().data() == tensor.bytes().data());
  }
  CHECK(from_dlpack(to_dlpack(Tensor(f32, {0, 3}))).shape() == Shape{0, 3});
  CHECK(from_dlpack(to_dlpack(Tensor::scalar(2.5))).item<double>() == 2.5);
  CHECK_THROWS_WITH(to_dlpack(Tensor(DType::string, {})), Contains("no dtype for string"));
}

TEST_CASE("a DLPack tensor that weft cannot read is refused, and released") {
  const Tensor tensor(f32, {2, 3});
  const auto refuses = [&](void (*spoil)(DLTensor&), const char* message) {
    DLManagedTensor* const managed = to_dlpack(tensor);
    spoil(managed->dl_tensor);
    CHECK_THROWS_WITH(from_dlpack(managed), Contains(message));
    CHECK(is_unique(tensor));
  };
  refuses([](DLTensor& t) { t.strides[1] = 2; }, "must be contiguous");
  refuses([](DLTensor& t) { t.shape[0] = -1; }, "negative size");
  refuses([](DLTensor& t) { t.dtype.code = kDLComplex; }, "no dtype");
  refuses([](DLTensor& t) { t.device.device_type = kDLOpenCL; }, "device type 4");
  refuses([](DLTensor& t) { t.data = nullptr; }, "no data");
  CHECK_THROWS_WITH(from_dlpack(nullptr), Contains("null"));
}

}  // namespace
}  // namespace weft
