#include "runtime/lower/scan.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "graph/op/function_signature.h"
#include "graph/op/registry.h"
#include "runtime/lower/unrolling.h"

namespace weft {
namespace {

bool is_list(const Output& value) { return value.type().dtype == DType::variant; }

bool is_integer_constant(Output value, int64_t wanted) {
  const Tensor* constant = constant_value(through_identities(value));
  return constant && is_integer(constant->dtype()) && constant->shape().rank() == 0 &&
         to_ints(*constant)[0] == wanted;
}

class Recognizer {
 public:
  Recognizer(const Node& loop, const Users& users)
      : loop_(loop),
        users_(users),
        body_(*loop.attr<FunctionRef>("body")),
        condition_(*loop.attr<FunctionRef>("cond")) {}

  std::optional<ScanLoop> run() && {
    if (!find_bounds()) return std::nullopt;
    for (int i = 0; i < std::ssize(loop_.inputs); ++i) {
      const bool stays = forwarded_parameter(body_, i) == i;
      if (!is_list(loop_.inputs[i])) {
        (stays ? scan_.invariants : scan_.states).push_back(i);
        if (!stays) changing_.insert(body_.parameters[i]);
      } else if (stays ? users_.contains(output(i)) : !add_collected(i)) {
        return std::nullopt;
      }
    }
    for (const Node& node : body_.nodes) {
      if (!add_node(node)) return std::nullopt;
    }
    // Nothing would bound its length, and it may be repeated instead.
    if (scan_.reads.empty() && scan_.collected.empty()) return std::nullopt;
    std::erase_if(scan_.states, [&](int variable) { return only_counts(variable); });
    return std::move(scan_);
  }

 private:
  Output output(int index) const { return {const_cast<Node*>(&loop_), index}; }

  // The loop variable that a value within `function` is, or -1.
  static int variable_of(const Function& function, Output value) {
    const auto found = std::ranges::find(function.parameters, through_identities(value).node);
    return found == function.parameters.end() ? -1 : int(found - function.parameters.begin());
  }

  bool is_counter(int variable) const {
    if (variable < 0 || !is_integer(loop_.outputs[variable].dtype)) return false;
    const Node& next = *through_identities(body_.results[variable]).node;
    return (next.is("AddV2") || next.is("Add")) && variable_of(body_, next.inputs[0]) == variable &&
           is_integer_constant(next.inputs[1], 1);
  }

  // Whether it is a counter whose value nothing computes with, in the loop or after it.
  bool only_counts(int variable) {
    if (!is_counter(variable) || users_.contains(output(variable))) return false;
    const Node* const next = through_identities(body_.results[variable]).node;
    const auto is_count = [&](const Output& value) {
      return through_identities(value).node == next || variable_of(body_, value) == variable;
    };
    const auto takes_count = [&](const Node* node) {
      return std::ranges::any_of(node->inputs, is_count);
    };
    const auto computes_with_it = [&](const Node* node) {
      return node != next && !node->is("Identity") && takes_count(node);
    };
    if (std::ranges::any_of(scan_.nodes, computes_with_it) ||
        std::ranges::count_if(body_.results, is_count) > 1 ||
        std::ranges::any_of(scan_.collected, is_count, &ScanLoop::Collected::row))
      return false;
    std::erase_if(scan_.nodes, takes_count);
    return true;
  }

  bool find_bounds() {
    const auto only_compares = [](const Node& node) {
      return node.is("_Arg") || node.is("Const") || node.is("Identity") || node.is("Less") ||
             node.is("LogicalAnd") || node.is("NoOp");
    };
    if (!std::ranges::all_of(condition_.nodes, only_compares)) return false;
    for (std::vector<Output> terms{condition_.results[0]}; !terms.empty();) {
      const Node& term = *through_identities(terms.back()).node;
      terms.pop_back();
      if (term.is("LogicalAnd") && terms.size() + scan_.bounds.size() < loop_.inputs.size()) {
        terms.insert(terms.end(), term.inputs.begin(), term.inputs.end());
        continue;
      }
      if (!term.is("Less")) return false;
      const int counter = variable_of(condition_, term.inputs[0]),
                limit = variable_of(condition_, term.inputs[1]);
      const Output fixed = through_identities(term.inputs[1]);
      if (!is_counter(counter) ||
          (limit < 0 ? !constant_value(fixed) : forwarded_parameter(body_, limit) != limit))
        return false;
      scan_.bounds.push_back({loop_.inputs[counter], limit < 0 ? fixed : loop_.inputs[limit]});
    }
    return true;
  }

  bool add_collected(int variable) {
    const Node& writer = *through_identities(body_.results[variable]).node;
    const bool pushes = writer.is("TensorListPushBack");
    if (!pushes && !writer.is("TensorListSetItem")) return false;
    ScanLoop::Collected list{.maker = through_identities(loop_.inputs[variable]).node,
                             .row = writer.inputs.back()};
    if (variable_of(body_, writer.inputs[0]) != variable ||
        !list.maker->is(pushes ? "EmptyTensorList" : "TensorListReserve") ||
        list.maker->attr<DType>("element_dtype") != list.row.type().dtype)
      return false;
    if (!pushes) {
      const int index = variable_of(body_, writer.inputs[1]);
      list.keeps_last = is_integer_constant(writer.inputs[1], 0);
      if (!list.keeps_last && !is_counter(index)) return false;
      list.start = list.keeps_last ? through_identities(writer.inputs[1]) : loop_.inputs[index];
    }
    for (std::vector<Output> copies{output(variable)}; !copies.empty();) {
      const auto found = users_.find(copies.back());
      copies.pop_back();
      if (found == users_.end()) continue;
      for (const Node* user : found->second) {
        if (user->is("Identity")) {
          copies.push_back({const_cast<Node*>(user), 0});
        } else if (user->is("TensorListStack") && user->outputs[0].dtype == list.row.type().dtype) {
          list.stacks.push_back(user);
        } else {
          return false;
        }
      }
    }
    writers_.insert(&writer);
    scan_.collected.push_back(std::move(list));
    return true;
  }

  bool add_read(const Node& node) {
    const int list = variable_of(body_, node.inputs[0]), index = variable_of(body_, node.inputs[1]);
    if (list < 0 || forwarded_parameter(body_, list) != list || !is_counter(index)) return false;
    const Node& maker = *through_identities(loop_.inputs[list]).node;
    if (!maker.is("TensorListFromTensor") || maker.inputs[0].type().dtype != node.outputs[0].dtype)
      return false;
    scan_.reads.push_back(
        {{const_cast<Node*>(&node), 0}, maker.inputs[0], loop_.inputs[index], maker.inputs[1]});
    changing_.insert(&node);
    if (node.outputs[0].shape.rank() == 2) matrices_of_rows_.insert(&node);
    return true;
  }

  bool add_node(const Node& node) {
    const OpDef& def = node.op->def;
    if (def.role == Role::parameter || node.is("Const") || writers_.contains(&node)) return true;
    if (node.is("TensorListGetItem")) return add_read(node);
    if (std::ranges::any_of(node.inputs, is_list)) return node.is("Identity");
    const bool reads_variable = def.purity == Purity::reads_state && !node.inputs.empty() &&
                                node.inputs[0].type().dtype == DType::resource;
    if (!is_identity(node) && !has_lowering(node)) return false;
    if (def.purity != Purity::pure && !reads_variable) return false;

    const std::vector<const ArgSchema*> args = input_args(node);
    for (std::size_t i = 0; i < args.size(); ++i) {
      if (!changing_.contains(node.inputs[i].node) || def.reads_only_shapes) continue;
      if (args[i]->is_const) return false;
      changing_.insert(&node);
    }
    scan_.nodes.push_back(&node);
    if (takes_rows_alone(node)) {
      matrices_of_rows_.insert(&node);
      scan_.lifted.push_back(&node);
    }
    return true;
  }

  // Whether each row of its result follows from the same row of its first input.
  bool takes_rows_alone(const Node& node) const {
    const bool is_product = node.is("MatMul") && !node.attr<bool>("transpose_a");
    const bool adds_bias = node.is("BiasAdd") && node.inputs[0].node->is("MatMul");
    return (is_product || adds_bias) && matrices_of_rows_.contains(node.inputs[0].node) &&
           is_fixed(node.inputs[1]);
  }

  // Whether it is an invariant, a constant or a variable, perhaps converted.
  bool is_fixed(Output value) const {
    while (value.node->inputs.size() == 1 && !value.node->op->def.reads_only_shapes)
      value = value.node->inputs[0];
    return value.node->inputs.empty() && !changing_.contains(value.node);
  }

  const Node& loop_;
  const Users& users_;
  const Function &body_, &condition_;
  ScanLoop scan_{&loop_};
  absl::flat_hash_set<const Node*> writers_, changing_, matrices_of_rows_;
};

}  // namespace

std::optional<ScanLoop> as_scan(const Node& loop, const Users& users) {
  return Recognizer(loop, users).run();
}

}  // namespace weft
