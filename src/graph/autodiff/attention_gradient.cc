#include "graph/autodiff/attention_gradient.h"

#include <algorithm>

#include "graph/attention/spelling.h"

namespace weft {

std::optional<FoundAttention> attention_to_skip(const Node& node, const GradientPaths& paths,
                                                std::span<const Output> starts) {
  std::optional<FoundAttention> found = find_attention(node);
  if (!found) return std::nullopt;
  const auto is_wanted = [&](const Output& input) { return paths.contains(input); };
  const auto is_start = [&](const Node* inner) {
    return std::ranges::find(starts, inner, &Output::node) != starts.end();
  };
  if (std::ranges::any_of(std::span(found->inputs).subspan(AttentionForm::first_role), is_wanted) ||
      std::ranges::any_of(found->inner, is_start) || std::ranges::any_of(found->scaled, is_start))
    return std::nullopt;
  return found;
}

Values attention_gradients(const FoundAttention& attention, const Value& dy, GradientPass pass) {
  Values inputs;
  for (const Output& input : attention.inputs) inputs.push_back(GraphAccess::value(input));
  inputs.push_back(dy);
  pass.spells_attention = true;
  return add_hinted_call(attention.form, "attention_gradient", inputs, [&](const Values& all) {
    const Values xs(all.begin(), all.begin() + AttentionForm::first_role);
    return differentiate({spelled_attention(attention.form, all)}, {all.back()}, xs, &pass);
  });
}

}  // namespace weft
