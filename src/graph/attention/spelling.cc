#include "graph/attention/spelling.h"

#include <limits>

#include "graph/build/backward.h"
#include "graph/build/function_copy.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

using InputRole = AttentionForm::Role;

constexpr double infinity = std::numeric_limits<double>::infinity();

Value permuted(const Value& x, const Dims& order) {
  return order == first_axes(int(order.size())) ? x : transpose(x, order);
}

class Speller {
 public:
  Speller(const AttentionForm& form, const Values& inputs)
      : form_(form),
        inputs_(inputs),
        queries_(permuted(inputs[0], form.axes_of(0))),
        keys_(for_each_head(permuted(like_queries(inputs[1]), form.axes_of(1)))),
        values_(for_each_head(permuted(like_queries(inputs[2]), form.axes_of(2)))),
        is_seen_(seen_keys()) {}

  Value output() const {
    Value queries = queries_;
    for_each(InputRole::factor, [&](const Value& x) { queries = queries * x; });
    for_each(InputRole::divisor, [&](const Value& x) { queries = queries / x; });
    Value scores = adjusted(matmul(queries, keys_, {.transpose_b = true}));
    const Value is_blank = blank_rows();
    if (is_blank) scores = where(is_blank, 0, scores);
    Value weights = call("Softmax", {scores});
    if (form_.rules.blanks == AttentionRules::Blanks::rows_with_nan)
      weights = where(call("IsNan", {weights}), 0, weights);
    for_each(InputRole::gate,
             [&](const Value& x) { weights = weights * cast(x, weights.dtype()); });
    for_each(InputRole::inverse_gate, [&](const Value& x) { weights = where(x, 0, weights); });
    for_each(InputRole::seed, [&](const Value& seed) {
      const Value noise =
          call("StatelessRandomUniform", {shape_of(weights), seed}, {{"dtype", f32}});
      weights = where(noise < form_.rules.dropout, 0, weights * (1 / (1.0 - form_.rules.dropout)));
    });
    const Value mixed = matmul(weights, values_);
    return permuted(is_blank ? where(is_blank, 0, mixed) : mixed,
                    form_.inverse_axes_of(AttentionForm::output));
  }

 private:
  const Value& input(std::size_t role) const { return inputs_[AttentionForm::first_role + role]; }

  template <class Visitor>
  void for_each(InputRole role, Visitor visit) const {
    for (std::size_t i = 0; i < form_.roles.size(); ++i) {
      if (form_.roles[i] == role) visit(input(i));
    }
  }

  Value like_queries(const Value& x) const {
    return x.dtype() == queries_.dtype() ? x : cast(x, queries_.dtype());
  }

  Value for_each_head(const Value& shared) const {
    if (!form_.is_grouped) return shared;
    const Value heads = size_of(queries_, 1);
    const Value repeated = gather(shared, range(0, heads) / (heads / size_of(shared, 1)), 1);
    if (queries_.shape().has_rank())
      refine_shape(repeated, {dynamic, queries_.shape()[1], dynamic, dynamic});
    return repeated;
  }

  // Empty if it is all of them.
  Value seen_keys() const {
    const auto positions = [](const Value& x) { return cast(range(0, size_of(x, -2)), i64); };
    const auto by_batch = [&](const Value& x) {
      Dims sizes(form_.rank(), 1);
      sizes[0] = -1;
      return reshape(cast(x, i64), sizes);
    };
    Value is_seen;
    const auto allow = [&](const Value& x) { is_seen = is_seen ? logical_and(is_seen, x) : x; };
    for_each(InputRole::lengths, [&](const Value& x) { allow(positions(keys_) < by_batch(x)); });
    const AttentionRules& rules = form_.rules;
    if (!rules.has_window()) return is_seen;
    Value own = expand_dims(positions(queries_), 1);
    for_each(InputRole::offsets, [&](const Value& x) { own = own + by_batch(x); });
    if (rules.before < AttentionRules::unbounded) allow(positions(keys_) >= own - rules.before);
    if (rules.after < AttentionRules::unbounded) allow(positions(keys_) <= own + rules.after);
    return is_seen;
  }

  Value adjusted(Value scores) const {
    for (std::size_t i = 0; i < form_.roles.size(); ++i) {
      if (form_.roles[i] == InputRole::bias) scores = scores + input(i);
      if (form_.roles[i] == InputRole::mask) scores = where(input(i), scores, input(i + 1));
      if (form_.roles[i] == InputRole::inverse_mask) scores = where(input(i), input(i + 1), scores);
    }
    return is_seen_ ? where(is_seen_, scores, -infinity) : scores;
  }

  // It does not look at the products, so a device may still fuse them with the softmax.
  Value blank_rows() const {
    if (form_.rules.blanks != AttentionRules::Blanks::rows_that_see_nothing) return {};
    const Value zero = queries_.graph().constant(Tensor(queries_.dtype(), Dims(form_.rank(), 1)));
    const Value changes = adjusted(zero);
    if (GraphAccess::output(changes) == GraphAccess::output(zero)) return {};
    return equal(max(changes, {.axes = Dims{-1}, .keep_dims = true}), -infinity);
  }

  const AttentionForm& form_;
  const Values& inputs_;
  Value queries_, keys_, values_, is_seen_;
};

}  // namespace

Value spelled_attention(const AttentionForm& form, const Values& inputs) {
  return Speller(form, inputs).output();
}

Values add_hinted_call(const AttentionForm& form, std::string_view name, const Values& inputs,
                       const BuildBody& body) {
  const Graph graph = inputs[0].graph();
  const std::shared_ptr<Function> function = [&] {
    FunctionBuilder builder(graph, name);
    return builder.finish(body(add_parameters(builder, types_of(inputs))));
  }();
  make_names_unique(*function);
  Attrs attrs = form.as_hints();
  attrs.emplace_back("f", make_attr(FunctionRef(function)));
  attrs.emplace_back("Tout", dtypes_of(types_of(function->results)));
  return outputs_of(
      add_node(GraphAccess::state(graph), "PartitionedCall", inputs, std::move(attrs), {}));
}

Value add_attention(const AttentionForm& form, const Values& inputs) {
  return add_hinted_call(form, "attention", inputs, [&](const Values& parameters) -> Values {
    return {spelled_attention(form, parameters)};
  })[0];
}

}  // namespace weft
