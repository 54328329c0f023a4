#include "graph/attention/matching.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "core/dims.h"
#include "graph/build/builder.h"
#include "graph/op/function_signature.h"

namespace weft {
namespace {

using InputRole = AttentionForm::Role;

// Bounds the search, which may try either operand of each sum.
constexpr int max_steps = 4;

// A product as an einsum: the labels of its two inputs, and of its output.
using Labels = std::array<std::string, 3>;

std::optional<Labels> labels_of(const Node& node) {
  const int rank = node.outputs.size() == 1 && node.outputs[0].shape.has_rank()
                       ? node.outputs[0].shape.rank()
                       : 0;
  const auto has_rank = [&](const Output& x) {
    return x.type().dtype == f32 && x.type().shape.has_rank() && x.type().shape.rank() == rank;
  };
  if (node.defect || rank < 3 || rank > 4 || node.inputs.size() != 2 ||
      !std::ranges::all_of(node.inputs, has_rank))
    return std::nullopt;
  if (node.op_name.starts_with("BatchMatMul")) {
    const std::string batch = rank == 4 ? "bh" : "b";
    return Labels{batch + (node.attr<bool>("adj_x") ? "km" : "mk"),
                  batch + (node.attr<bool>("adj_y") ? "nk" : "kn"), batch + "mn"};
  }
  if (!node.is("Einsum")) return std::nullopt;
  const std::vector<std::string> terms =
      absl::StrSplit(node.attr<std::string>("equation"), absl::ByAnyChar(",->"), absl::SkipEmpty());
  const auto is_plain = [&](const std::string& term) {
    return std::ssize(term) == rank && term.find_first_of(". ") == std::string::npos;
  };
  if (terms.size() != 3 || !std::ranges::all_of(terms, is_plain)) return std::nullopt;
  return Labels{terms[0], terms[1], terms[2]};
}

// The first label of `term` that `others` lacks, or else one that no term has.
char only_in(const std::string& term, const std::string& others) {
  const std::size_t found = term.find_first_not_of(others);
  return found == std::string::npos ? '.' : term[found];
}

// Appends where each of `wanted` is in `term`, if those are all different places.
bool append_axes(Dims& axes, const std::string& term, const std::string& wanted) {
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted.find(wanted[i]) != i || term.find(wanted[i]) == std::string::npos) return false;
    axes.push_back(int64_t(term.find(wanted[i])));
  }
  return true;
}

bool is_sum(const Node& node) { return node.is("AddV2") || node.is("Add"); }

// Walks up from the second product. A copy tries each alternative, so a failed one leaves nothing.
class Matcher {
 public:
  explicit Matcher(const Node& last) : last_(&last), rank_(last.outputs[0].shape.rank()) {}

  std::optional<FoundAttention> from_product(const Labels& labels, int weights) {
    const std::string &own = labels[weights], &values = labels[1 - weights];
    const std::string batch = own.substr(0, rank_ - 2);
    const char width = only_in(values, own);
    Dims axes;
    if (!append_axes(axes, values, batch + own.back() + width) ||
        !append_axes(axes, labels[2], batch + own[rank_ - 2] + width) ||
        own.back() == own[rank_ - 2] || !weights_at(last_->inputs[weights], 0))
      return std::nullopt;
    found_.form.axes.insert(found_.form.axes.end(), axes.begin(), axes.end());
    found_.inputs.insert(found_.inputs.begin() + 2, last_->inputs[1 - weights]);
    return std::move(found_);
  }

 private:
  // The node of a value, past any that only pass it on. Null if it cannot be merged.
  const Node* enter(Output value) { return enter(value, found_.inner); }
  const Node* enter(Output value, std::vector<const Node*>& passed) const {
    for (const Node* node = value.node;; node = node->inputs[0].node) {
      if (node->defect || !node->control_inputs.empty() || node->device != last_->device ||
          stage_of(*node) != stage_of(*last_) || node->outputs.size() != 1)
        return nullptr;
      passed.push_back(node);
      if (!node->is("Identity") && !(node->is("Cast") && node->inputs[0].type().dtype == f32 &&
                                     node->outputs[0].dtype == f32))
        return node;
    }
  }

  bool fits(Output x) const { return x.type().shape.has_rank() && x.type().shape.rank() <= rank_; }
  bool is_scalar(Output x) const { return fits(x) && x.type().shape.count() == 1; }

  void add(InputRole role, Output input) {
    found_.form.roles.push_back(role);
    found_.inputs.push_back(input);
  }

  // If `follow` leads to the rest from one of the node's two inputs, the other has this role.
  bool either(const Node& node, InputRole role, bool (Matcher::*follow)(Output, int), int steps) {
    for (int side = 0; side < (role == InputRole::divisor ? 1 : 2); ++side) {
      const Output other = node.inputs[1 - side];
      Matcher trial = *this;
      if (!(role <= InputRole::divisor ? is_scalar(other) : fits(other)) ||
          !(trial.*follow)(node.inputs[side], steps + 1))
        continue;
      *this = std::move(trial);
      add(role, other);
      return true;
    }
    return false;
  }

  bool weights_at(Output value, int steps) {
    const Node* node = steps <= max_steps ? enter(value) : nullptr;
    if (!node) return false;
    if (node->is("Mul")) return either(*node, InputRole::gate, &Matcher::weights_at, steps);
    if (node->is("SelectV2")) return selected_weights(*node);
    return node->is("Softmax") && scores_at(node->inputs[0], 0);
  }

  // Zeros in place of a softmax's NaNs, or of what its own mask hid.
  bool selected_weights(const Node& select) {
    const bool is_inverse = is_scalar(select.inputs[1]);
    const Output other = through_identities(select.inputs[is_inverse ? 1 : 2]);
    const Tensor* zero = constant_value(other);
    const Node* softmax = enter(select.inputs[is_inverse ? 2 : 1]);
    if (!zero || !is_scalar(other) || zero->item<float>() != 0 || !softmax ||
        !softmax->is("Softmax") || !scores_at(softmax->inputs[0], 0))
      return false;
    const Output condition = through_identities(select.inputs[0]);
    for (std::size_t i = 0; i < found_.form.roles.size(); ++i) {
      if (found_.form.roles[i] != (is_inverse ? InputRole::inverse_mask : InputRole::mask) ||
          through_identities(found_.inputs[2 + i]) != condition)
        continue;
      found_.form.rules.blanks = AttentionRules::Blanks::rows_that_see_nothing;
      add(is_inverse ? InputRole::inverse_gate : InputRole::gate, select.inputs[0]);
      return true;
    }
    found_.form.rules.blanks = AttentionRules::Blanks::rows_with_nan;
    const Node* test = enter(select.inputs[0]);
    return is_inverse && test && test->is("IsNan") && enter(test->inputs[0]) == softmax;
  }

  bool scores_at(Output value, int steps) {
    const Node* node = steps <= max_steps ? enter(value) : nullptr;
    if (!node) return false;
    if (is_sum(*node)) return either(*node, InputRole::bias, &Matcher::scores_at, steps);
    if (!node->is("SelectV2")) return products_of(*node, 0);
    const int fill = is_scalar(node->inputs[1]) ? 1 : 2;
    if (!fits(node->inputs[0]) || !is_scalar(node->inputs[fill]) ||
        !scores_at(node->inputs[3 - fill], steps + 1))
      return false;
    add(fill == 1 ? InputRole::inverse_mask : InputRole::mask, node->inputs[0]);
    add(InputRole::fill, node->inputs[fill]);
    return true;
  }

  bool transposed_products(const Node& transpose, int steps) {
    const Tensor* constant = constant_value(through_identities(transpose.inputs[1]));
    if (!constant) return false;
    const Tensor order = constant->cast(i64);
    if (!std::ranges::is_permutation(order.data<int64_t>(), first_axes(rank_))) return false;
    for (int64_t& axis : order_) axis = order.data<int64_t>()[axis];
    return products_at(transpose.inputs[0], steps + 1);
  }

  bool products_at(Output value, int steps) {
    const Node* node = steps <= max_steps ? enter(value) : nullptr;
    return node && products_of(*node, steps);
  }

  bool products_of(const Node& node, int steps) {
    if (node.is("Mul")) return either(node, InputRole::factor, &Matcher::products_at, steps);
    if (node.is("RealDiv")) return either(node, InputRole::divisor, &Matcher::products_at, steps);
    if (node.is("Transpose")) return transposed_products(node, steps);
    const std::optional<Labels> labels = labels_of(node);
    if (!labels || std::ssize((*labels)[2]) != rank_) return false;
    std::string scores;
    for (const int64_t axis : order_) scores += (*labels)[2][axis];
    const std::string batch = scores.substr(0, rank_ - 2);
    const int queries = (*labels)[0].find(scores[rank_ - 2]) == std::string::npos;
    const char width = only_in((*labels)[0], scores);
    if (scores.back() == scores[rank_ - 2] ||
        !append_axes(found_.form.axes, (*labels)[queries], batch + scores[rank_ - 2] + width) ||
        !append_axes(found_.form.axes, (*labels)[1 - queries], batch + scores.back() + width))
      return false;
    found_.inputs = {node.inputs[queries], node.inputs[1 - queries]};
    take_factor(0);
    take_factor(1);
    return true;
  }

  // Exporters scale the queries, and perhaps the keys, in place of the products.
  void take_factor(int input) {
    std::vector<const Node*> passed;
    const Node* source = enter(found_.inputs[input], passed);
    if (!source || !source->is("Mul")) return;
    const Node& node = *source;
    const int scalar = is_scalar(node.inputs[1]);
    const Shape& shape = node.inputs[1 - scalar].type().shape;
    if (!is_scalar(node.inputs[scalar]) || !shape.has_rank() || shape.rank() != rank_) return;
    found_.inputs[input] = node.inputs[1 - scalar];
    found_.scaled.insert(found_.scaled.end(), passed.begin(), passed.end());
    add(InputRole::factor, node.inputs[scalar]);
  }

  const Node* last_;
  int rank_;
  // Which axis of the value that it has reached each axis of the scores is.
  Dims order_ = first_axes(rank_);
  FoundAttention found_;
};

}  // namespace

std::optional<FoundAttention> find_attention(const Node& node) {
  if (std::optional<AttentionForm> form = hinted_form(node)) {
    if (node.outputs.size() != 1 || !suits_attention_op(node.outputs[0].dtype)) return std::nullopt;
    return FoundAttention{std::move(*form), node.inputs};
  }
  const std::optional<Labels> labels = labels_of(node);
  for (int weights = 0; labels && weights < 2; ++weights) {
    if (auto found = Matcher(node).from_product(*labels, weights)) return found;
  }
  return std::nullopt;
}

}  // namespace weft
