#pragma once

// The lines, words and numbers of LIBSVM's files.

#include "formats/byte_stream.h"
#include "formats/files.h"
#include "weft/svm.h"

namespace weft::svm {

class Lines {
 public:
  explicit Lines(const std::filesystem::path& path) : stream_(path) {}

  // Moves to the next line that has more than a comment. False at the end.
  bool next();
  bool has_word() const { return !rest_.empty(); }
  // These take the line's next word.
  std::string_view word();
  double number();
  std::int64_t integer(std::int64_t low, std::int64_t high);
  // Takes the rest of the line as a row of INDEX:VALUE.
  void entries(Rows& rows);
  void require_end() const;

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... message) const {
    fail(Code::invalid_argument, "line ", line_, ": ", message...);
  }

 private:
  std::optional<std::string_view> raw_line();
  double parse(std::string_view text) const;

  ByteStream stream_;
  std::string buffer_;
  std::size_t position_ = 0;
  std::int64_t line_ = 0;
  std::string_view rest_;
};

void append_number(std::string& text, double value, std::optional<int> digits = {});
// " INDEX:VALUE" for each, and the line's end.
void append_entries(std::string& text, const Rows& rows, std::int64_t row,
                    std::optional<int> digits = {});

}  // namespace weft::svm
