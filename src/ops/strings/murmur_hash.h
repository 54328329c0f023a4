#pragma once

#include <cstdint>
#include <string_view>

namespace weft {

// MurmurHash64A, with TensorFlow's seed.
std::uint64_t murmur_hash(std::string_view text);

}  // namespace weft
