#pragma once

#include <exception>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace weft {

// The canonical status codes of TensorFlow and gRPC, with their numbers.
enum class Code {
  cancelled = 1,
  invalid_argument = 3,
  deadline_exceeded = 4,
  not_found = 5,
  already_exists = 6,
  permission_denied = 7,
  resource_exhausted = 8,
  failed_precondition = 9,
  aborted = 10,
  out_of_range = 11,
  unimplemented = 12,
  internal = 13,
  unavailable = 14,
  data_loss = 15,
};

// Such as "INVALID_ARGUMENT".
std::string_view name_of(Code code);

// A line of the user's source. `file` is null where there is none, as in a loaded graph.
struct Location {
  const char* file = nullptr;
  int line = 0;
};

// As a default argument, the caller's line.
constexpr Location here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  return {file, line};
}

// The one exception that weft throws. `what()` reads "file:line: CODE: message".
class Error : public std::exception {
 public:
  Error(Code code, std::string message, std::string node = {}, Location where = {});
  Error(const Error& other);
  Error& operator=(const Error& other);
  ~Error() override;

  Code code() const { return code_; }
  const std::string& message() const { return message_; }
  // The name of the node at fault, or empty.
  const std::string& node() const { return node_; }
  Location where() const { return where_; }
  const char* what() const noexcept override { return text_.c_str(); }

 private:
  Code code_;
  std::string message_;
  std::string node_;
  Location where_;
  std::string text_;
};

}  // namespace weft
#pragma GCC visibility pop
