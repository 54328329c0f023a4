#pragma once

// What keeps a damaged or hostile tokenizer's time and memory in proportion to its text.

#include <cstddef>

#include "zoo/errors.h"

namespace weft::zoo::text {

inline constexpr std::size_t max_file_bytes = 256 << 20;
inline constexpr std::size_t max_vocabulary = 1 << 22;
inline constexpr std::size_t max_token_bytes = 4096;
// Of what a normaliser or a decoder puts in place of something.
inline constexpr std::size_t max_replacement_bytes = 64;
// In a sequence of normalisers, pre-tokenisers or decoders.
inline constexpr std::size_t max_steps = 64;

// NFKC makes some text 11 times as long.
inline void check_growth(std::size_t before, std::size_t after) {
  if (after > 32 * before + 1024)
    fail(Code::resource_exhausted, "the tokenizer makes a text over 32 times as long");
}

}  // namespace weft::zoo::text
