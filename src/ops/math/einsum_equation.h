#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::math {

// A character for each axis. Letters are the user's; `ellipsis` stands for any number of axes.
using Labels = std::string;
inline constexpr char ellipsis = '.';

struct Equation {
  // Parses such as "...ij,...jk->...ik".
  Equation(std::string_view text, int input_count);
  Equation(std::vector<Labels> operands, Labels result)
      : inputs(std::move(operands)), output(std::move(result)) {}

  std::string text() const;

  std::vector<Labels> inputs;
  Labels output;
};

inline bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }
// Those of `labels` that are, or are not, among `others`: each once, in their first order.
Labels common(const Labels& labels, const Labels& others);
Labels without(const Labels& labels, const Labels& others);
// `labels` with `replacement` for the ellipsis, if there is one.
Labels spelled_out(Labels labels, const Labels& replacement);

}  // namespace weft::math
