#include "formats/csv/rows.h"

#include <algorithm>

#include "formats/files.h"

namespace weft::csv {
namespace {

constexpr std::size_t max_row_bytes = 16 << 20;

}  // namespace

int Rows::peek() {
  if (position_ == buffer_.size()) {
    buffer_ = stream_.read(chunk_bytes);
    position_ = has_started_ ? 0 : buffer_.size() - without_bom(buffer_).size();
    has_started_ = true;
  }
  return position_ < buffer_.size() ? static_cast<unsigned char>(buffer_[position_]) : end;
}

// Every kind of line end comes out as '\n'.
int Rows::take() {
  const int character = peek();
  if (character == end) return end;
  ++position_;
  if (++row_bytes_ > max_row_bytes)
    fail(Code::resource_exhausted, "line ", line_, ": the row is over the limit of ", max_row_bytes,
         " bytes; is a quote left open?");
  if (character != '\r' && character != '\n') return character;
  if (character == '\r' && peek() == '\n') ++position_;
  ++lines_ended_;
  return '\n';
}

std::string Rows::read_field() {
  const auto is_space = [&](int c) { return c != separator_ && (c == ' ' || c == '\t'); };
  while (is_space(peek())) take();
  std::string field;
  for (bool is_quoted = peek() == '"' && take(); is_quoted;) {
    const int character = take();
    require(character != end, "line ", line_, ": a quote is never closed");
    if (character == '"' && peek() != '"') break;
    if (character == '"') take();
    field += static_cast<char>(character);
  }
  const std::size_t quoted = field.size();
  for (int c = peek(); c != end && c != separator_ && c != '\r' && c != '\n'; c = peek())
    field += static_cast<char>(take());
  while (field.size() > quoted && is_space(field.back())) field.pop_back();
  return field;
}

std::optional<Fields> Rows::next() {
  while (peek() != end) {
    line_ = lines_ended_ + 1;
    row_bytes_ = 0;
    Fields fields;
    do {
      fields.push_back(read_field());
    } while (take() == separator_);
    while (!fields.empty() && fields.back().empty()) fields.pop_back();
    if (!fields.empty()) return fields;
  }
  return std::nullopt;
}

}  // namespace weft::csv
