#include "formats/libsvm/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

namespace weft::svm {
namespace {

constexpr std::size_t max_line_bytes = 256 << 20;

bool is_space(char c) { return c == ' ' || c == '\t'; }

void skip_spaces(std::string_view& text) {
  while (!text.empty() && is_space(text[0])) text.remove_prefix(1);
}

std::string shown(std::string_view text) { return quote(text.substr(0, 40)); }

}  // namespace

std::optional<std::string_view> Lines::raw_line() {
  for (std::size_t searched = position_;;) {
    const std::size_t end = std::find_if(buffer_.begin() + long(searched), buffer_.end(),
                                         [](char c) { return c == '\n' || c == '\r'; }) -
                            buffer_.begin();
    // A CR at the very end may be the first half of a CRLF.
    if (end + 1 >= buffer_.size()) {
      if (end - position_ > max_line_bytes)
        fail(Code::resource_exhausted, "line ", line_ + 1, " is over the limit of ", max_line_bytes,
             " bytes");
      if (const std::string more = stream_.read(chunk_bytes); !more.empty()) {
        searched = end - position_;
        buffer_.erase(0, std::exchange(position_, 0)) += more;
        continue;
      }
    }
    if (position_ >= buffer_.size()) return std::nullopt;
    const std::string_view line = std::string_view(buffer_).substr(position_, end - position_);
    position_ = std::min(end + (buffer_.compare(end, 2, "\r\n") == 0 ? 2 : 1), buffer_.size());
    return line;
  }
}

bool Lines::next() {
  while (const std::optional<std::string_view> line = raw_line()) {
    ++line_;
    // Files that were joined may have a byte order mark on any line.
    rest_ = without_bom(line->substr(0, line->find('#')));
    skip_spaces(rest_);
    if (has_word()) return true;
  }
  return false;
}

std::string_view Lines::word() {
  if (!has_word()) refuse("it ends too soon");
  const std::string_view word(rest_.begin(), std::ranges::find_if(rest_, is_space));
  rest_.remove_prefix(word.size());
  skip_spaces(rest_);
  return word;
}

double Lines::parse(std::string_view text) const {
  double value = 0;
  const char *start = text.data() + (text.starts_with('+') && !text.starts_with("+-")),
             *end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(start, end, value);
  if (stop != end || error != std::errc() || !std::isfinite(value))
    refuse(shown(text), " is not a finite number");
  return value;
}

double Lines::number() { return parse(word()); }

std::int64_t Lines::integer(std::int64_t low, std::int64_t high) {
  const double value = number();
  if (value != std::floor(value) || value < double(low) || value > double(high))
    refuse(value, " is not a whole number from ", low, " to ", high);
  return static_cast<std::int64_t>(value);
}

void Lines::entries(Rows& rows) {
  for (std::int32_t previous = -1; has_word();) {
    const std::string_view entry = word();
    if (entry.starts_with("qid:")) continue;
    std::int32_t index = -1;
    const auto [colon, error] = std::from_chars(entry.data(), entry.data() + entry.size(), index);
    const std::string_view value = entry.substr(colon - entry.data());
    if (error != std::errc() || index < 0 || !value.starts_with(':'))
      refuse(shown(entry), " is not INDEX:VALUE, with an index from 0 to ", INT32_MAX);
    if (index <= previous) refuse("indices must rise, but ", index, " follows ", previous);
    rows.values.push_back(parse(value.substr(1)));
    rows.indices.push_back(previous = index);
  }
  rows.starts.push_back(std::ssize(rows.values));
}

void Lines::require_end() const {
  if (has_word()) refuse("it has ", shown(rest_), " too many");
}

void append_number(std::string& text, double value, std::optional<int> digits) {
  char buffer[64];
  const auto written = digits
                           ? std::to_chars(buffer, std::end(buffer), value,
                                           std::chars_format::general, std::clamp(*digits, 1, 17))
                       : value == std::floor(value) && std::abs(value) < 1e15
                           ? std::to_chars(buffer, std::end(buffer), std::int64_t(value))
                           : std::to_chars(buffer, std::end(buffer), value);
  text.append(buffer, written.ptr);
}

void append_entries(std::string& text, const Rows& rows, std::int64_t row,
                    std::optional<int> digits) {
  for (std::int64_t entry = rows.starts[row]; entry < rows.starts[row + 1]; ++entry) {
    append_number(text += ' ', rows.indices[entry]);
    append_number(text += ':', rows.values[entry], digits);
  }
  text += '\n';
}

}  // namespace weft::svm
