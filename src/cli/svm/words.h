#pragma once

// What the three commands in LIBSVM's grammar share.

#include "cli/arguments.h"
#include "weft/svm.h"

namespace weft::cli {

// Flags, each with its values, and then files.
class SvmWords {
 public:
  SvmWords(const Names& words, const char* usage) : words_(words), usage_(usage) {}

  // With --help, it prints the usage, and the command has nothing to do.
  bool asks_for_help() const;
  // Moves to the next flag, if there is one.
  bool next_flag();
  const std::string& flag() const { return flag_; }
  // These take its next value.
  const std::string& text();
  double number();
  // Between commas.
  std::vector<double> numbers();
  int integer(int low, int high);

  // Takes the flag if it is --threads, --device or --plugin, and otherwise refuses it.
  void take_session_flag(SessionOptions& options);
  [[noreturn]] void refuse_flag() const;
  Names files(std::size_t least, std::size_t most) const;

 private:
  const Names& words_;
  const char* usage_;
  std::size_t next_ = 0;
  std::string flag_;
};

// As printf's %g has it.
std::string brief(double value);

// How well predictions match labels.
struct Agreement {
  Agreement(const std::vector<double>& predictions, const std::vector<double>& labels);

  std::size_t correct = 0;
  double percent, mean_squared_error, squared_correlation;
};

inline bool is_regression(svm::Type type) { return type >= svm::Type::epsilon_svr; }

}  // namespace weft::cli
