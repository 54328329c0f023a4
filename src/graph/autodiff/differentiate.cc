#include "graph/autodiff/differentiate.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "graph/autodiff/attention_gradient.h"
#include "graph/autodiff/liveness.h"
#include "graph/autodiff/paths.h"
#include "graph/autodiff/saved_gradient.h"
#include "graph/build/builder.h"
#include "graph/build/function_copy.h"
#include "graph/ir/hints.h"
#include "graph/ir/recomputation.h"
#include "graph/op/blame.h"
#include "graph/op/function_signature.h"
#include "graph/op/resolve.h"

namespace weft {
namespace {

// Every Backward is one of these.
struct PassBackward : Backward {
  using Backward::Backward;
  GradientPass pass;
};

// The nodes on the paths, each before those that it takes inputs from.
std::vector<Node*> reverse_order(const std::vector<Output>& ys, const GradientPaths& paths) {
  std::vector<Node*> nodes;
  absl::flat_hash_set<Node*> seen;
  // An enclosing function is found only through the captures of the one inside it.
  absl::flat_hash_map<const Function*, int> levels;
  const auto visit = [&](Output output) {
    if (!paths.contains(output) || !seen.insert(output.node).second) return;
    nodes.push_back(output.node);
    levels.try_emplace(output.node->owner, static_cast<int>(levels.size()));
  };
  std::ranges::for_each(ys, visit);
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    std::ranges::for_each(nodes[next]->inputs, visit);
  }
  std::ranges::sort(nodes, [&](const Node* a, const Node* b) {
    return a->owner == b->owner ? a->id > b->id : levels.at(a->owner) < levels.at(b->owner);
  });
  return nodes;
}

Values apply_custom_gradient(const Function& gradient, const Backward& op) {
  Values gradients(op.input_count());
  for (int i = 1; i < op.input_count(); ++i) {
    if (op.has_dy(i)) gradients[i] = op.dy(i);
  }
  if (!op.has_dy(0)) return gradients;
  Values arguments = op.ins();
  arguments[0] = op.dy(0);
  int input = 1;
  for (const Value& result : inline_function(op.graph(), gradient, arguments).results) {
    Value& total = gradients[input++];
    total = total ? call("AddN", {total, result}) : result;
  }
  return gradients;
}

// A file may hold a node whose inputs break its shape rule, which gradient rules rely on.
void require_fitting_shapes(const Node& node) {
  const auto is_inferred = [](const TensorType& type) { return type.shape.has_rank(); };
  if (runs_functions(node) || std::ranges::any_of(node.outputs, is_inferred)) return;
  Node copy = node;
  infer_static_shapes(copy);
}

Values input_gradients(const Backward& op) {
  const Node& node = op.node();
  if (node.defect) throw Error(*node.defect);
  if (node.op->def.role == Role::parameter) return {op.dy()};
  if (const Function* custom = custom_gradient_of(node)) return apply_custom_gradient(*custom, op);
  if (saved_gradient_slots(node)) return apply_saved_gradient(op);
  const OpDef* const owner = gradient_owner(node);
  if (!owner) {
    fail(Code::unimplemented, "takes the model's own gradient ",
         quote(node.attr<std::string>(gradient_name_hint)),
         ", which the file lacks or weft cannot use; a SavedModel of TensorFlow 2 keeps those");
  }
  if (!owner->gradient) fail(Code::unimplemented, "has no gradient");
  require_fitting_shapes(node);
  Values gradients = owner->gradient(op);
  require(gradients.size() <= node.inputs.size(), "has ", node.inputs.size(), " inputs, but gave ",
          gradients.size(), " gradients");
  return gradients;
}

void fit_to_primal(const Value& gradient, Output primal) {
  const TensorType expected = gradient_type(primal.type());
  const bool dtype_fits = expected.dtype == gradient.dtype() || expected.dtype == DType::unknown;
  require(dtype_fits && expected.shape.compatible_with(gradient.shape()), "the gradient for ",
          quote(primal.name()), " must be ", expected.dtype, expected.shape, ", got ",
          gradient.dtype(), gradient.shape());
  refine_shape(gradient, expected.shape);
}

class ReversePass {
 public:
  ReversePass(GraphState& graph, const GradientPaths& paths, std::span<const Output> starts,
              const GradientPass* outer)
      : graph_(graph),
        paths_(paths),
        starts_(starts),
        liveness_(current_function(graph)),
        scope_(graph.names.claim("gradients")) {
    pass_ = outer ? *outer : GradientPass{cat(scope_, '_', graph.main.nodes.size())};
  }

  void add(Output primal, Value gradient) { terms_[primal].push_back(std::move(gradient)); }

  // Empty if there is none. It must not be asked for before every term has been added.
  Value total(Output primal) {
    const auto found = terms_.find(primal);
    if (found == terms_.end()) return {};
    Values& terms = found->second;
    if (terms.size() > 1) terms = {call("AddN", terms)};
    return terms[0];
  }

  void propagate(Node& node) {
    NodeSettings settings = graph_.settings.back();
    settings.prefix = cat(scope_, '/', node.name, '/');
    if (!node.device.empty()) settings.device = node.device;
    if (const std::int64_t stage = stage_of(node)) settings.stage = stage;
    if (node.where.file) settings.where = node.where;
    const auto guard = GraphAccess::guard(graph_, std::move(settings));
    try {
      propagate_under_guard(node);
    } catch (const Error& error) {
      throw blame(node, error);
    }
  }

 private:
  void propagate_under_guard(Node& node) {
    Values output_gradients;
    for (int i = 0; i < std::ssize(node.outputs); ++i)
      output_gradients.push_back(total({&node, i}));
    const std::optional<FoundAttention> attention =
        pass_.spells_attention ? std::nullopt : attention_to_skip(node, paths_, starts_);
    const std::vector<Output>& sources = attention ? attention->inputs : node.inputs;
    Values inputs;
    std::vector<bool> wanted;
    for (const Output& input : sources) {
      inputs.push_back(GraphAccess::value(input));
      wanted.push_back(paths_.contains(input));
    }
    if (std::ranges::none_of(output_gradients, &Value::operator bool) ||
        std::ranges::count(wanted, true) == 0) {
      return;
    }
    PassBackward op(node, std::move(inputs), outputs_of(&node), std::move(output_gradients),
                    wanted);
    const bool is_local = node.owner == &current_function(graph_);
    op.pass = pass_;
    op.pass.may_repeat |= !is_local;
    Values gradients =
        attention ? attention_gradients(*attention, op.dy(), op.pass) : input_gradients(op);
    for (int i = 0; i < std::ssize(gradients); ++i) {
      Value& gradient = gradients[i];
      if (!gradient || !wanted[i]) continue;
      if (node.op->def.broadcasts) gradient = unbroadcast(gradient, op.in(i));
      fit_to_primal(gradient, sources[i]);
      // A dead term would kill the whole gradient of an input that is alive.
      if (is_local && !liveness_.follows(node, sources[i])) {
        gradient = alive_or(gradient, [&] { return zero_gradient(op.in(i)); })[0];
      }
      add(sources[i], std::move(gradient));
    }
  }

  GraphState& graph_;
  const GradientPaths& paths_;
  std::span<const Output> starts_;
  const Liveness liveness_;
  std::string scope_;
  GradientPass pass_;
  absl::flat_hash_map<Output, Values> terms_;
};

// For the gradients of factorisations and solvers, whose terms mostly cancel.
void keep_products_exact(Function& function, std::size_t first) {
  for (std::size_t id = first; id < function.nodes.size(); ++id) {
    Node& node = function.nodes[id];
    if (node.op_name.find("MatMul") != std::string::npos || node.is("Einsum"))
      set_attr(node.attrs, exact_products_hint, true);
  }
}

}  // namespace

const GradientPass& pass_of(const Backward& op) {
  return static_cast<const PassBackward&>(op).pass;
}

TensorType gradient_type(const TensorType& primal) {
  if (primal.dtype != DType::resource) return primal;
  return primal.content ? *primal.content : TensorType();
}

Values differentiate(const Values& ys, const Values& seeds, const Values& xs,
                     const GradientPass* outer) {
  if (ys.empty()) return Values(xs.size());
  GraphState& graph = GraphAccess::state(ys[0].graph());
  std::vector<Output> ends;
  for (const Value& y : ys) ends.push_back(local_output(graph, y));
  std::vector<Output> starts;
  for (const Value& x : xs) starts.push_back(GraphAccess::output(x));
  GradientPaths paths(ends);
  if (const Node* pop = paths.stack_pop()) {
    throw blame(*pop, Error(Code::unimplemented,
                            "cannot be differentiated, since no edge says which push its value "
                            "came from; use a list"));
  }
  paths.restrict_to(starts);

  Function& function = current_function(graph);
  const std::size_t forward_count = function.nodes.size();
  ReversePass pass(graph, paths, starts, outer);
  for (std::size_t i = 0; i < ends.size(); ++i) {
    if (paths.contains(ends[i])) pass.add(ends[i], seeds[i]);
  }
  for (Node* node : reverse_order(ends, paths)) {
    const std::size_t first = function.nodes.size();
    pass.propagate(*node);
    if (node->op && node->op->def.host && !node->op->def.lower)
      keep_products_exact(function, first);
  }
  Values gradients;
  for (const Output& start : starts) gradients.push_back(pass.total(start));
  for (std::size_t id = forward_count; id < function.nodes.size(); ++id)
    set_attr(function.nodes[id].attrs, backward_hint, std::int64_t(forward_count));
  return gradients;
}

}  // namespace weft
