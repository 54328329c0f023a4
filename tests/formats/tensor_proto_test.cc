#include "formats/tensor_proto.h"

#include <catch2/catch.hpp>

#include "core/tensors.h"
#include "formats/proto_file.h"
#include "proto/weft/graph.pb.h"

namespace weft::test {
namespace {

using Catch::Contains;
using Strings = std::vector<std::string>;

Tensor parsed(std::string_view type, std::int64_t size, std::string_view values) {
  proto::TensorProto message;
  parse_proto("dtype: " + std::string(type) + " tensor_shape { dim { size: " +
                  std::to_string(size) + " } } " + std::string(values),
              "tensor", message);
  return from_proto(message);
}

TEST_CASE("a tensor of every dtype comes back from its message") {
  const DType dtype =
      GENERATE(f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, c64, c128, boolean);
  for (const Tensor& values : {Tensor::scalar(3), Tensor::of<int>({0, 1, -2, 3}, {2, 2}),
                               Tensor(i32, {0, 3}), Tensor(i32, {1 << 20})}) {
    const Tensor tensor = values.cast(dtype);
    proto::TensorProto message;
    to_proto(tensor, message);
    std::int64_t budget = 0;
    CHECK(identical(take_tensor(message, budget), tensor));
    CHECK(message.ByteSizeLong() == 0);
  }
}

TEST_CASE("a short list repeats its last value, and an empty one gives zeros") {
  CHECK(identical(parsed("DT_INT8", 6, "int_val: [1, -2]"),
                  Tensor::of<std::int8_t>({1, -2, -2, -2, -2, -2})));
  CHECK(identical(parsed("DT_COMPLEX128", 2, "dcomplex_val: [1, -2]"),
                  Tensor::of<std::complex<double>>({{1, -2}, {1, -2}})));
  CHECK(identical(parsed("DT_DOUBLE", 2, ""), Tensor::of<double>({0, 0})));
  CHECK(identical(parsed("DT_STRING", 3, "string_val: ['a', 'b']"),
                  Tensor::of(Strings{"a", "b", "b"})));
}

TEST_CASE("narrow floats are stored as their bits") {
  CHECK(parsed("DT_HALF", 1, "half_val: 0x3E00").cast(f32).item<float>() == 1.5f);
  CHECK(parsed("DT_BFLOAT16", 1, "half_val: 0xBFC0").cast(f32).item<float>() == -1.5f);
}

TEST_CASE("bad tensors are refused before anything is allocated") {
  CHECK_THROWS_WITH(parsed("DT_FLOAT", 1LL << 40, "float_val: [1, 2]"),
                    Contains("RESOURCE_EXHAUSTED") && Contains("limit"));
  CHECK_THROWS_WITH(parsed("DT_STRING", 1 << 20, "string_val: '" + std::string(4096, 'x') + "'"),
                    Contains("limit"));
  CHECK_THROWS_WITH(parsed("DT_FLOAT", 1LL << 40, "tensor_content: 'abcd'"), Contains("but has 4"));
  CHECK_THROWS_WITH(parsed("DT_FLOAT", 1, "float_val: [1, 2]"), Contains("has 2 values"));
  CHECK_THROWS_WITH(parsed("DT_FLOAT", -1, ""), Contains("needs every size"));
  CHECK_THROWS_WITH(parsed("DT_INT4", 1, ""), Contains("DT_INT4"));
  CHECK_THROWS_WITH(parsed("DT_COMPLEX64", 2, "scomplex_val: [1, 2, 3]"), Contains("make pairs"));
  CHECK_THROWS_WITH(parsed("DT_VARIANT", 1, ""), Contains("UNIMPLEMENTED"));
}

TEST_CASE("a reference type stands for the type that it refers to") {
  CHECK(from_proto(proto::DT_INT64_REF) == i64);
  CHECK(from_proto(proto::DT_QINT8_REF) == i8);
}

}  // namespace
}  // namespace weft::test
