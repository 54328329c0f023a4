#include <catch2/catch.hpp>

#include <sstream>

#include "core/object.h"
#include "core/tensors.h"
#include "support/elements.h"
#include "weft/eigen.h"

namespace weft {
namespace {

using Catch::Contains;

std::string printed(const Tensor& tensor) { return (std::ostringstream() << tensor).str(); }

TEST_CASE("a new tensor is zeros or empty strings, on a cache line") {
  const Tensor numbers(f16, {2, 3});
  CHECK(numbers_in(numbers) == Numbers(6, 0));
  CHECK(numbers.bytes().size() == 12);
  CHECK(reinterpret_cast<std::uintptr_t>(numbers.bytes().data()) % memory_alignment == 0);
  CHECK(texts_in(Tensor(DType::string, {2})) == Texts{"", ""});
  CHECK(Tensor(f32, {3, 0}).data<float>().empty());
}

TEST_CASE("a tensor refuses what it cannot be or give") {
  CHECK_THROWS_WITH(Tensor(f32, {dynamic}), Contains("needs every size"));
  CHECK_THROWS_WITH(Tensor(f32, {1LL << 50}), Contains("RESOURCE_EXHAUSTED"));
  CHECK_THROWS_WITH(Tensor(DType::string, {1LL << 50}), Contains("RESOURCE_EXHAUSTED"));
  CHECK_THROWS_AS(Tensor(DType::unknown, {}), Error);
  CHECK_THROWS_WITH(Tensor().shape(), Contains("default-constructed"));
  const Tensor pair = Tensor::of<int>({1, 2});
  CHECK_THROWS_WITH(pair.data<float>(), Contains("holds i32, not f32"));
  CHECK_THROWS_WITH(pair.item<int>(), Contains("[2]"));
  CHECK_THROWS_WITH(pair.reshaped({3}), Contains("cannot be viewed as [3]"));
  CHECK_THROWS_WITH(pair.reshaped({dynamic}), Contains("cannot be viewed as [?]"));
  CHECK_THROWS_WITH(pair.rows(1, 2), Contains("has no 2 rows from row 1"));
  CHECK_THROWS_AS(pair.rows(-1, 1), Error);
  CHECK_THROWS_WITH(pair.cast(DType::string), Contains("expected numbers or bools"));
}

TEST_CASE("copies and views share elements, and clones do not") {
  Tensor whole = Tensor::of<int>({1, 2, 3, 4, 5, 6}, {3, 2});
  const Tensor clone = whole.clone();
  const Tensor same_dtype = whole.cast(i32);
  const Tensor tail = whole.rows(1, 2);
  whole.reshaped({6}).data<int>()[2] = 30;
  whole = {};
  CHECK(tail.shape() == Shape{2, 2});
  CHECK(numbers_in(tail) == Numbers{30, 4, 5, 6});
  CHECK(numbers_in(clone) == Numbers{1, 2, 3, 4, 5, 6});
  CHECK(identical(clone, same_dtype));
}

TEST_CASE("a tensor is unique only while nothing else sees its elements") {
  Tensor tensor = Tensor::of<int>({1, 2});
  const std::byte* address = tensor.bytes().data();
  CHECK(is_unique(tensor));
  {
    const Tensor view = tensor.rows(0, 1);
    CHECK_FALSE(is_unique(tensor));
    CHECK(unshared(tensor).bytes().data() != address);
  }
  const Tensor taken = unshared(std::move(tensor));
  CHECK(taken.bytes().data() == address);
}

TEST_CASE("a tensor wraps the caller's memory, and keeps its owner alive") {
  auto memory = std::make_shared<std::vector<float>>(4, 1.F);
  const std::weak_ptr<void> watcher = memory;
  const std::span<float> elements(*memory);
  Tensor wrapped = Tensor::wrap(elements, {2, 2}, std::exchange(memory, nullptr));
  elements[3] = 5;
  CHECK(numbers_in(wrapped) == Numbers{1, 1, 1, 5});
  CHECK_FALSE(is_unique(wrapped));
  CHECK_THROWS_WITH(Tensor::wrap(elements, {3}), Contains("cannot wrap 16 bytes as f32[3]"));
  CHECK_THROWS_WITH(Tensor::wrap(f32, wrapped.bytes().subspan(1, 4), {}), Contains("aligned"));
  CHECK_THROWS_AS(Tensor::wrap(DType::resource, wrapped.bytes(), {}), Error);
  wrapped = {};
  CHECK(watcher.expired());
}

TEST_CASE("identical tensors have one dtype, one shape and the same bits") {
  CHECK(identical(Tensor::scalar(NAN), Tensor::scalar(NAN)));
  CHECK_FALSE(identical(Tensor::scalar(0.0), Tensor::scalar(-0.0)));
  CHECK_FALSE(identical(Tensor(i32, {1}), Tensor(f32, {1})));
  CHECK_FALSE(identical(Tensor(i32, {1}), Tensor(i32, {})));
  CHECK(identical(Tensor::of<std::string>({"a"}), Tensor::of<std::string>({"a"})));
}

TEST_CASE("a tensor prints its type and elements, less the middle of a large one") {
  CHECK(printed({}) == "no tensor");
  CHECK(printed(Tensor::scalar(0.1F)) == "f32[] 0.1");
  CHECK(printed(Tensor::of<std::int8_t>({1, 2, 3, -4}, {2, 2})) == "i8[2,2]\n[[1, 2],\n [3, -4]]");
  CHECK(printed(Tensor::of<bool>({true, false})) == "bool[2] [true, false]");
  CHECK(printed(Tensor::of<std::string>({"a\n"})) == "string[1] [\"a\\n\"]");
  CHECK(printed(Tensor(f32, {0, 2})) == "f32[0,2]");
  CHECK(printed(Tensor(i32, {1001})) == "i32[1001] [0, 0, 0, ..., 0, 0, 0]");
}

TEST_CASE("a handle that refers to nothing is an error") {
  CHECK_THROWS_WITH(object_of(Tensor(DType::resource, {})), Contains("refers to nothing"));
  CHECK_THROWS_WITH(object_of(Tensor(DType::resource, {2})), Contains("expected one handle"));
  CHECK_THROWS_WITH(object_of(Tensor(f32, {})), Contains("expected a handle"));
}

TEST_CASE("tensors and Eigen matrices view each other's elements") {
  const Tensor tensor = Tensor::of<float>({1, 2, 3, 4, 5, 6}, {2, 3});
  CHECK(as_eigen<float>(tensor)(1, 0) == 4);
  as_eigen<float>(tensor)(0, 2) = 30;
  CHECK(tensor.data<float>()[2] == 30);
  CHECK(as_eigen<float>(tensor.reshaped({6})).rows() == 6);
  CHECK_THROWS_WITH(as_eigen<float>(tensor.reshaped({1, 2, 3})), Contains("[1,2,3]"));
  CHECK_THROWS_WITH(as_eigen<double>(tensor), Contains("holds f32"));

  RowMajorMatrix<float> matrix = as_eigen<float>(tensor).transpose();
  const Tensor view = as_tensor(matrix);
  matrix(0, 1) = 40;
  CHECK(view.shape() == Shape{3, 2});
  CHECK(numbers_in(view) == Numbers{1, 40, 2, 5, 30, 6});
}

}  // namespace
}  // namespace weft
