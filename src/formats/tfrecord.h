#pragma once

#include <string>
#include <string_view>

namespace weft {

// A record as a TFRecord file holds it: its length, that length's checksum, itself, and its own.
std::string framed(std::string_view record);

}  // namespace weft
