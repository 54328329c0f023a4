#include "graph/autodiff/function_gradients.h"

#include <algorithm>

#include "graph/autodiff/row_gradients.h"
#include "graph/autodiff/split_function.h"
#include "graph/build/functional.h"
#include "graph/op/function_signature.h"

namespace weft {
namespace {

Values arguments_of(const Backward& op) {
  return {op.ins().begin() + selector_count(op.node()), op.ins().end()};
}

SplitRequest request_for(const Backward& op) {
  SplitRequest request{.parameter_types = types_of(arguments_of(op))};
  for (int i = 0; i < op.output_count(); ++i) {
    request.seeds.push_back(op.has_dy(i) ? op.dy(i) : Value());
  }
  for (int i = selector_count(op.node()); i < op.input_count(); ++i) {
    request.is_wanted.push_back(op.wants(i));
  }
  return request;
}

// The branches of one node, each of which gives what all of them save: its own, or stand-ins.
class Branches {
 public:
  Branches(const Backward& op, const SplitRequest& request)
      : own_count_(op.output_count()), types_(op.node().outputs) {
    for (const FunctionRef& function : producing_functions(op.node())) {
      splits_.push_back(split_function(op, *function, request));
      first_saved_.push_back(static_cast<int>(types_.size()));
      const std::vector<TensorType> results = types_of(splits_.back().forward->results);
      types_.insert(types_.end(), results.begin() + own_count_, results.end());
    }
  }

  const std::vector<SplitFunction>& splits() const { return splits_; }

  // The node's output for a result of one branch's forward half.
  int output_of(int branch, int result) const {
    return result < own_count_ ? result : first_saved_[branch] + result - own_count_;
  }

  Values extend(const Backward& op, const std::vector<TensorType>& parameter_types) const {
    if (std::ssize(types_) == own_count_) return op.outs();
    std::vector<FunctionRef> functions;
    for (int branch = 0; branch < std::ssize(splits_); ++branch) {
      functions.push_back(adapted_function(
          op.graph(), *splits_[branch].forward, parameter_types,
          [&](const Values&, const Values& results) { return padded(op, branch, results); }));
    }
    Attrs changes{{"Tout", dtypes_of(types_)}, {"output_shapes", Shapes()}};
    if (op.node().op->def.role == Role::select) {
      changes.emplace_back("branches", make_attr(functions));
    } else {
      changes.emplace_back("then_branch", make_attr(functions[0]));
      changes.emplace_back("else_branch", make_attr(functions[1]));
    }
    return extend_forward_node(op, op.node().op_name, changes);
  }

 private:
  Values padded(const Backward& op, int branch, const Values& results) const {
    Values all(types_.size());
    for (int i = 0; i < std::ssize(results); ++i) all[output_of(branch, i)] = results[i];
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!all[i]) all[i] = unused_value(op.graph(), types_[i]);
    }
    return all;
  }

  int own_count_;
  std::vector<TensorType> types_;
  std::vector<SplitFunction> splits_;
  std::vector<int> first_saved_;
};

}  // namespace

// The backward half is inlined, so that a gather's gradient can still be seen to be rows.
Values call_gradient(const Backward& op) {
  const SplitRequest request = request_for(op);
  const SplitFunction split = split_function(op, *op.attr<FunctionRef>("f"), request);
  Values outputs = op.outs();
  if (split.forward->results.size() > outputs.size()) {
    outputs = extend_forward_node(
        op, op.node().op_name,
        {{"f", make_attr(split.forward)}, {"Tout", dtypes_of(types_of(split.forward->results))}});
  }
  return add_backward_half(split, op.ins(), request.seeds,
                           [&](int result) { return outputs[result]; });
}

Values branch_gradient(const Backward& op) {
  const Values arguments = arguments_of(op);
  const SplitRequest request = request_for(op);
  const Branches branches(op, request);
  std::vector<int> reached;
  for (const SplitFunction& split : branches.splits()) {
    reached.insert(reached.end(), split.differentiated.begin(), split.differentiated.end());
  }
  std::ranges::sort(reached);
  reached.erase(std::unique(reached.begin(), reached.end()), reached.end());
  if (reached.empty()) return {};

  const Values outputs = branches.extend(op, request.parameter_types);
  std::vector<bool> is_rows;
  for (const Value& argument : arguments) is_rows.push_back(prefers_rows(argument));
  for (const SplitFunction& split : branches.splits()) {
    for (std::size_t k = 0; k < split.differentiated.size(); ++k) {
      if (!has_rows(split.backward->results[k])) is_rows[split.differentiated[k]] = false;
    }
  }
  std::vector<BuildBranch> backward;
  for (int branch = 0; branch < std::ssize(branches.splits()); ++branch) {
    backward.emplace_back([&, branch] {
      const Values found = add_backward_half(
          branches.splits()[branch], arguments, request.seeds,
          [&](int result) { return outputs[branches.output_of(branch, result)]; });
      Values results;
      for (const int i : reached) {
        if (is_rows[i]) {
          const SparseRows sparse = rows_for(arguments[i], found[i]);
          results.insert(results.end(), {sparse.indices, sparse.rows});
        } else {
          results.push_back(found[i] ? found[i] : zero_gradient(arguments[i]));
        }
      }
      return results;
    });
  }
  const Values results = add_branches(op.node().op->def.role, op.in(0), backward,
                                      FunctionBuilder::Order::by_edges, {});
  Values gradients(op.input_count());
  for (auto next = results.begin(); const int i : reached) {
    gradients[i + 1] = is_rows[i] ? row_gradient({next[0], next[1]}, arguments[i]) : *next;
    next += is_rows[i] ? 2 : 1;
  }
  return gradients;
}

}  // namespace weft
