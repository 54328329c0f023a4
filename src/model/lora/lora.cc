#include "weft/lora.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "graph/build/successors.h"
#include "model/lora/rewiring.h"
#include "model/lora/weight_uses.h"
#include "weft/init.h"

namespace weft {
namespace {

// Runs `change` outside the caller's guards, and reports its errors at the caller's line.
template <class Change>
void change_graph(const Graph& graph, Location where, Change change) {
  GraphState& state = GraphAccess::state(graph);
  try {
    require(!state.building, "it cannot be used inside a branch or loop body");
    const Graph::Guard defaults = GraphAccess::guard(state, {.where = where});
    change(state);
  } catch (const Error& error) {
    throw Error(error.code(), "LoRA: " + error.message(), error.node(), where);
  }
}

// A read of the new variable succeeds the constant.
Variable variable_for_constant(Graph graph, Node& constant) {
  const Graph::Guard placed = graph.device(constant.device);
  const Tensor& value = constant.attr<Tensor>("value");
  const auto same_value = [&](Graph& within, DType dtype, const Shape&) {
    return within.apply("Const", {}, {{"value", value}, {"dtype", dtype}})[0];
  };
  Variable variable = graph.variable(constant.name + "/variable", value.shape(), same_value,
                                     {value.dtype(), false});
  Node read = *GraphAccess::node(variable.read());
  read.name = constant.name;
  read.control_inputs = constant.control_inputs;
  succeed(constant, std::move(read));
  return variable;
}

const VariableRecord* record_of(const GraphState& graph, const Node* source) {
  const auto found = std::ranges::find(graph.variables, source, &VariableRecord::handle);
  return found == graph.variables.end() ? nullptr : &*found;
}

// What the names of A and B start with.
std::string stem_of(const GraphState& graph, const Node* source) {
  const VariableRecord* record = record_of(graph, source);
  const std::string& name = record ? record->name : source->name;
  constexpr std::string_view suffix = ".weight";
  return name.substr(0, name.size() - (name.ends_with(suffix) ? suffix.size() : 0)) + ".lora_";
}

LoRA::Adapter new_adapter(const Variable& weight, const std::string& stem,
                          const LoRAOptions& options) {
  Graph graph = weight.graph();
  const Graph::Guard placed = beside(weight);
  const Shape& shape = weight.shape();
  Dims rows = shape.dims();
  rows.back() = options.rank;
  const double limit = std::sqrt(double(shape[-1]) / double(shape.count()));
  const VariableOptions kind{weight.dtype() == f64 ? f64 : f32};
  return {weight,
          graph.variable(stem + "A.weight", rows,
                         options.initializer ? options.initializer : init::uniform(-limit, limit),
                         kind),
          graph.variable(stem + "B.weight", {options.rank, shape[-1]}, init::zeros(), kind)};
}

}  // namespace

struct LoRA::State {
  Graph graph;
  double scale;
  std::vector<Adapter> adapters;
};

LoRA::LoRA(Graph graph, const std::vector<std::string>& names, const LoRAOptions& options,
           Location where) {
  change_graph(graph, where, [&](GraphState& state) {
    const double rank = double(options.rank), alpha = options.alpha.value_or(rank);
    require(rank > 0, "the rank must be positive, got ", options.rank);
    require(std::isfinite(alpha), "alpha must be finite, got ", alpha);
    require(!names.empty(), "it needs the name of a matrix");
    const std::vector<Node*> sources = lora::find_matrices(state, names);
    for (const Node* source : sources) {
      const std::string name = stem_of(state, source) + "A.weight";
      if (state.names.find(name)) fail(Code::already_exists, "the graph already has ", quote(name));
    }

    state_ = std::make_shared<State>(State{graph, alpha / rank, {}});
    const Variables others = graph.variables();
    for (Node* source : sources) {
      const std::string stem = stem_of(state, source);
      const VariableRecord* record = record_of(state, source);
      const Variable weight =
          record ? GraphAccess::variable(*record) : variable_for_constant(graph, *source);
      state_->adapters.push_back(new_adapter(weight, stem, options));
    }
    lora::adapt_uses(graph, state_->adapters, state_->scale);
    if (!options.freezes_others) return;
    for (const Variable& variable : others) variable.set_trainable(false);
  });
}

const std::vector<LoRA::Adapter>& LoRA::adapters() const { return state_->adapters; }

Variables LoRA::variables() const {
  Variables all;
  for (const Adapter& adapter : adapters()) all.insert(all.end(), {adapter.a, adapter.b});
  return all;
}

void LoRA::extend(Location where) const {
  change_graph(state_->graph, where,
               [&](GraphState&) { lora::adapt_uses(state_->graph, adapters(), state_->scale); });
}

void LoRA::merge(Session session, Location where) const {
  Graph& graph = state_->graph;
  Effects effects;
  change_graph(graph, where, [&](GraphState&) {
    require(session.graph() == graph, "the session is of another graph");
    for (const Adapter& adapter : adapters()) {
      const Graph::Guard placed = beside(adapter.weight);
      const Effect added = adapter.weight.assign_add(lora::update_of(adapter, state_->scale));
      const Graph::Guard after = graph.after({added});
      effects.push_back(adapter.b.assign(0));
    }
  });
  session.run({.effects = effects});
}

}  // namespace weft
