#pragma once

// Messages and errors, for code that sees only the public API.

#include <sstream>
#include <string>
#include <string_view>

#include "weft/error.h"

namespace weft::zoo {

// A path is quoted, as its operator<< has it.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return std::move(out).str();
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Code code, const Parts&... message) {
  throw Error(code, cat(message...));
}

// Throws INVALID_ARGUMENT unless `holds`.
template <class... Parts>
void require(bool holds, const Parts&... message) {
  if (!holds) fail(Code::invalid_argument, message...);
}

// In double quotes, cut short if it is long, and with control characters escaped, so that a file's
// text cannot command a terminal.
std::string quote(std::string_view text);

}  // namespace weft::zoo
