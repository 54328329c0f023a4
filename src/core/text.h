#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "weft/error.h"
#include "weft/tensor.h"

namespace weft {

// One part of a message.
struct Piece {
  Piece(const char* value);
  Piece(std::string_view value);
  Piece(const std::string& value);
  Piece(char value);
  Piece(int value);
  Piece(unsigned value);
  Piece(std::int64_t value);
  Piece(std::uint64_t value);
  Piece(double value);
  Piece(DType value);
  Piece(const Shape& value);
  Piece(const Dims& value);
  Piece(const Piece&) = delete;
  ~Piece();

  std::string text;
};

std::string join_pieces(std::initializer_list<Piece> pieces);

template <class... Parts>
std::string cat(const Parts&... parts) {
  return join_pieces({parts...});
}

[[noreturn]] void throw_error(Code code, std::initializer_list<Piece> message);

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Code code, const Parts&... message) {
  throw_error(code, {message...});
}

// Throws INVALID_ARGUMENT unless `holds`. Whoever runs an op adds the node's name and inputs.
template <class... Parts>
void require(bool holds, const Parts&... message) {
  if (!holds) fail(Code::invalid_argument, message...);
}

// In double quotes, with control characters escaped, so that users' text stays text.
std::string quote(std::string_view text);
// With whatever could command a terminal escaped. Line ends and tabs stay.
std::string printable(std::string_view text);

// "; did you mean "a" or "b"?" with the candidates nearest to `wrong`; empty if there are none.
std::string suggest(std::string_view wrong, std::span<const std::string_view> candidates);

// The exception being handled, as an Error: a failed allocation becomes RESOURCE_EXHAUSTED.
Error current_error();

// A peer's status code, or UNAVAILABLE if weft has no such code.
Code code_numbered(int number);

}  // namespace weft
