#include "ops/math/einsum_equation.h"

#include <absl/strings/ascii.h>

#include "core/text.h"

namespace weft::math {
namespace {

Labels parse_labels(std::string_view term) {
  Labels labels(term);
  const std::size_t dots = labels.find("...");
  if (dots != Labels::npos) labels.erase(dots, 2);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (i == dots || absl::ascii_isalpha(labels[i])) continue;
    fail(Code::invalid_argument, "the subscripts ", quote(term),
         " must be letters, with at most one \"...\"");
  }
  return labels;
}

}  // namespace

Equation::Equation(std::string_view text, int input_count) {
  const std::size_t arrow = text.find("->");
  if (arrow == text.npos)
    fail(Code::invalid_argument, "the equation ", quote(text), " has no \"->\"");
  const std::string_view left = text.substr(0, arrow);
  const std::size_t comma = left.find(',');
  require(input_count == 1 || input_count == 2, "takes one or two inputs, got ", input_count);
  if ((comma != left.npos) != (input_count == 2))
    fail(Code::invalid_argument, "the equation ", quote(text), " is not one for ",
         input_count == 1 ? "one input" : "two inputs");
  inputs.push_back(parse_labels(left.substr(0, comma)));
  if (input_count == 2) inputs.push_back(parse_labels(left.substr(comma + 1)));
  output = parse_labels(text.substr(arrow + 2));
  const Labels unknown = without(output, inputs.front() + inputs.back() + ellipsis);
  if (!unknown.empty())
    fail(Code::invalid_argument, "no input of ", quote(text), " has the label ",
         unknown.substr(0, 1));
}

std::string Equation::text() const {
  std::string left = spelled_out(inputs[0], "...");
  if (inputs.size() == 2) left += ',' + spelled_out(inputs[1], "...");
  return left + "->" + spelled_out(output, "...");
}

Labels common(const Labels& labels, const Labels& others) {
  return without(labels, without(labels, others));
}

Labels without(const Labels& labels, const Labels& others) {
  Labels kept;
  for (const char label : labels) {
    if (!has(others, label) && !has(kept, label)) kept += label;
  }
  return kept;
}

Labels spelled_out(Labels labels, const Labels& replacement) {
  return has(labels, ellipsis) ? labels.replace(labels.find(ellipsis), 1, replacement) : labels;
}

}  // namespace weft::math
