#pragma once

// Files of two rows of two pixels: red and green, over blue and (10, 20, 30).

#include <string>

namespace weft::testing {

using std::string_literals::operator""s;

inline const std::string small_bmp =
    "BM\x46\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\2\0\0\0\2\0\0\0\1\0\x18\0"s + std::string(24, '\0') +
    "\xFF\0\0\x1E\x14\x0A\0\0\0\0\xFF\0\xFF\0\0\0"s;

// A second frame covers the lower row, with one pixel that is transparent and one that is red.
inline const std::string small_gif =
    "GIF89a\2\0\2\0\x81\0\0\xFF\0\0\0\xFF\0\0\0\xFF\x0A\x14\x1E"
    "\x2C\0\0\0\0\2\0\2\0\0\7\x09\x80\0\x80\1\x80\2\x80\3\x81\0"
    "\x21\xF9\4\1\0\0\1\0\x2C\0\0\1\0\2\0\1\0\0\7\5\x80\1\x80\0\x81\0;"s;

}  // namespace weft::testing
