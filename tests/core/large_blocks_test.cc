#include "core/large_blocks.h"

#include <catch2/catch.hpp>

#include <algorithm>

#include "weft/tensor.h"

namespace weft {
namespace {

constexpr std::int64_t large = min_large_block_bytes + 12345;

TEST_CASE("a large block whose size recurs is reused, and a tensor in it still starts as zeros") {
  const std::byte* previous = nullptr;
  for (int round = 0; round < 4; ++round) {
    const Tensor tensor(u8, {large});
    const std::span<std::byte> bytes = tensor.bytes();
    CHECK(std::ranges::count(bytes, std::byte{0}) == large);
    if (round >= 2) CHECK(bytes.data() == previous);
    std::ranges::fill(bytes, std::byte{7});
    previous = bytes.data();
  }
}

TEST_CASE("large blocks that are alive together keep their own contents") {
  for (int round = 0; round < 3; ++round) {
    Tensors tensors;
    for (int i = 0; i < 6; ++i)
      tensors.emplace_back(u8, Shape{large}).bytes().back() = std::byte(i);
    for (int i = 0; i < 6; ++i) CHECK(tensors[i].bytes().back() == std::byte(i));
  }
}

TEST_CASE("a tensor that grows a little reuses the block of the last, and still starts as zeros") {
  const std::byte* previous = nullptr;
  for (int round = 0; round < 5; ++round) {
    const Tensor tensor(u8, {300'000 + 1000 * round});
    CHECK(std::ranges::count(tensor.bytes(), std::byte{0}) == tensor.count());
    if (round >= 2) CHECK(tensor.bytes().data() == previous);
    std::ranges::fill(tensor.bytes(), std::byte{7});
    previous = tensor.bytes().data();
  }
}

}  // namespace
}  // namespace weft
