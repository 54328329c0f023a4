#include "formats/csv/rows.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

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
  const bool is_quoted = peek() == '"' && take();
  for (bool is_inside = is_quoted; is_inside;) {
    const int character = take();
    require(character != end, "line ", line_, ": a quote is never closed");
    is_inside = character != '"' || peek() == '"';
    if (is_inside) field += static_cast<char>(character == '"' ? take() : character);
  }
  std::string rest;
  const auto ends = [&](char c) { return c == separator_ || c == '\r' || c == '\n'; };
  for (int c = peek(); c != end && !ends(char(c)); c = peek()) {
    const char *const start = buffer_.data() + position_, *const limit =
                                                              buffer_.data() + buffer_.size();
    const std::size_t length = std::find_if(start, limit, ends) - start;
    rest.append(start, length);
    // The last is taken in the usual way, which keeps to the limit.
    position_ += length - 1;
    row_bytes_ += length - 1;
    take();
  }
  while (!rest.empty() && is_space(rest.back())) rest.pop_back();
  if (!is_quoted) return rest;
  // Tables of tabs are often written with no quoting, so a text may just start with a quote.
  const bool may_hold_rows =
      !rest.empty() || (separator_ == '\t' && absl::StrContains(field, '\t'));
  require(!may_hold_rows || !absl::StrContains(field, '\n'), "line ", line_,
          ": a quote seems to take in the rows after it; write it twice, inside a pair of quotes");
  return rest.empty() ? field : cat('"', absl::StrReplaceAll(field, {{"\"", "\"\""}}), '"', rest);
}

std::optional<Fields> Rows::next(bool keeps_empty_cells) {
  while (peek() != end) {
    line_ = lines_ended_ + 1;
    row_bytes_ = 0;
    const bool starts_with_quote = peek() == '"';
    Fields fields;
    fields.reserve(std::min<std::size_t>(written_fields_, 4096));
    do {
      fields.push_back(read_field());
    } while (take() == separator_);
    written_fields_ = fields.size();
    while (!fields.empty() && fields.back().empty()) fields.pop_back();
    if (!fields.empty() || (keeps_empty_cells && (written_fields_ > 1 || starts_with_quote)))
      return fields;
  }
  return std::nullopt;
}

}  // namespace weft::csv
