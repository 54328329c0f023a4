#pragma once

#include <cstdint>

namespace weft::cpu {

// `count` words of a Philox4x32-10 stream, from the start of its block number `block`.
void fill_random_words(std::uint64_t key, const std::uint64_t* counter, std::int64_t block,
                       std::int64_t count, std::uint32_t* out);

}  // namespace weft::cpu
