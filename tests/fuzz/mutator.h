#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "fuzz/targets.h"

namespace weft::fuzz {

using ByteMutator = std::function<void(std::string& bytes)>;

// `input` with one part changed. A part that holds a message mostly stays one, with a field
// changed: few changes of its bytes would get past the parser.
std::string mutated(const Target& target, std::string_view input, std::uint32_t seed,
                    const ByteMutator& mutate_bytes);

}  // namespace weft::fuzz
