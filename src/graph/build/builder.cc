#include "graph/build/builder.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <unordered_set>

#include "core/dims.h"
#include "core/text.h"
#include "graph/ir/composition.h"
#include "graph/op/blame.h"
#include "graph/op/resolve.h"

namespace weft {

struct FunctionBuilder::State {
  std::shared_ptr<GraphState> graph;
  FunctionBuilder* enclosing;
  Order order;
  std::shared_ptr<Function> function = std::make_shared<Function>();
  NameTable names;
  Values captures;
  std::map<Output, Output> parameter_for;
  Node* last_stateful = nullptr;
};

namespace {

// TensorFlow's rule, so that it can open what weft saves.
void check_name(const std::string& name) {
  const auto may_start = [](unsigned char c) { return std::isalnum(c) || c == '.'; };
  const auto may_follow = [&](char c) {
    return may_start(c) || std::string_view("_/->").find(c) != std::string_view::npos;
  };
  require(!name.empty() && may_start(name[0]) && std::ranges::all_of(name, may_follow),
          "a name must start with a letter, a digit or \".\", and go on with those or \"_/->\"");
}

void check_attr_names(const Node& node) {
  std::vector<std::string_view> known;
  for (const AttrSchema& attr : node.op->schema.attrs) known.push_back(attr.name);
  for (const auto& [name, value] : node.attrs) {
    if (name.starts_with('_') || std::ranges::find(known, name) != known.end()) continue;
    fail(Code::invalid_argument, "has no attribute ", quote(name), suggest(name, known));
  }
}

[[noreturn]] void refuse_foreign(const Node& node, const GraphState& graph) {
  fail(Code::invalid_argument, quote(node.name),
       node.owner->graph == &graph
           ? " belongs to another branch or loop body, and cannot be used outside it"
           : " belongs to another graph");
}

}  // namespace

GraphState::GraphState(const Registry& builtin, GraphOptions graph_options)
    : options(graph_options), registry(&builtin) {
  main.graph = this;
}

Node* add_node(GraphState& graph, std::string_view op, const Values& inputs, Attrs attrs,
               Location where, std::string_view name) {
  FunctionBuilder::State* const building = graph.building ? graph.building->state_.get() : nullptr;
  Function& function = building ? *building->function : graph.main;
  NameTable& names = building ? building->names : graph.names;
  const NodeSettings& settings = graph.settings.back();
  // An internal op's name starts with "_", and a node's cannot.
  const std::string_view own_name = op.substr(settings.prefix.empty() && op.starts_with('_'));
  Node node{
      .name = cat(settings.prefix, name.empty() ? own_name : name),
      .op_name = std::string(op),
      .control_inputs = settings.after,
      .attrs = std::move(attrs),
      .device = settings.device,
      .where = settings.where.file ? settings.where : where,
  };
  if (settings.stage != 0) set_attr(node.attrs, stage_hint, settings.stage);
  try {
    node.op = &graph.registry.get(op);
    check_name(node.name);
    if (name.empty()) {
      node.name = names.claim(node.name);
    } else if (names.find(node.name)) {
      fail(Code::already_exists, "the graph already has a node of this name");
    }
    for (const Value& input : inputs) {
      const Output output = GraphAccess::output(building ? graph.building->capture(input) : input);
      if (output.node->owner != &function) refuse_foreign(*output.node, graph);
      node.inputs.push_back(output);
    }
    for (const Node* effect : node.control_inputs) {
      if (effect->owner != &function) refuse_foreign(*effect, graph);
    }
    check_attr_names(node);
    resolve_signature(node);
    infer_static_shapes(node);
    if (is_composition(node)) expand_composition(node, graph);
  } catch (const Error& error) {
    throw blame(node, error);
  }
  const bool is_ordered =
      building && building->order == FunctionBuilder::Order::as_added && touches_state(node);
  if (is_ordered && building->last_stateful) node.control_inputs.push_back(building->last_stateful);
  Node* added = function.add(std::move(node));
  names.bind(added);
  if (is_ordered) building->last_stateful = added;
  return added;
}

std::int64_t stage_of(const Node& node) {
  const Attr* hint = find_attr(node.attrs, stage_hint);
  return hint && kind_of(*hint) == AttrKind::integer ? attr_as<std::int64_t>(*hint) : 0;
}

Values outputs_of(Node* node) {
  Values values;
  for (int i = 0; i < std::ssize(node->outputs); ++i) {
    values.push_back(GraphAccess::value({node, i}));
  }
  return values;
}

void refine_shape(const Value& value, const Shape& shape) {
  const Output output = GraphAccess::output(value);
  Shape& known = output.node->outputs[output.index].shape;
  if (known.compatible_with(shape)) known = merge_shapes(known, shape, value.name());
}

FunctionBuilder::FunctionBuilder(const Graph& graph, std::string_view name, Order order) {
  GraphState& state = GraphAccess::state(graph);
  state_.reset(new State{state.shared_from_this(), state.building, order});
  state_->function->name = name;
  state_->function->graph = &state;
  state.functions.push_back(state_->function);
  const NodeSettings& outer = state.settings.back();
  state.settings.push_back({.device = outer.device, .where = outer.where});
  state.building = this;
}

FunctionBuilder::~FunctionBuilder() {
  for (Node* parameter : state_->function->parameters) parameter->inputs.clear();
  state_->graph->building = state_->enclosing;
  state_->graph->settings.pop_back();
}

Value FunctionBuilder::parameter(const TensorType& type) {
  Node* node = state_->function->add({
      .name = state_->names.claim("arg"),
      .op_name = "_Arg",
      .attrs = {{"T", type.dtype}},
      .op = &state_->graph->registry.get("_Arg"),
      .outputs = {type},
  });
  state_->names.bind(node);
  state_->function->parameters.push_back(node);
  return GraphAccess::value({node, 0});
}

Value FunctionBuilder::capture(const Value& outer) {
  const Node& producer = *GraphAccess::output(outer).node;
  if (producer.owner == state_->function.get()) return outer;
  if (!state_->enclosing && producer.owner != &state_->graph->main) {
    refuse_foreign(producer, *state_->graph);
  }
  const Value argument = state_->enclosing ? state_->enclosing->capture(outer) : outer;
  const Output output = GraphAccess::output(argument);
  Output& inner = state_->parameter_for[output];
  if (!inner.node) {
    state_->captures.push_back(argument);
    inner = GraphAccess::output(parameter(output.type()));
    // Until the builder ends, so that a gradient taken in here can follow the capture outwards.
    inner.node->inputs = {output};
  }
  return GraphAccess::value(inner);
}

const Values& FunctionBuilder::captures() const { return state_->captures; }

std::shared_ptr<Function> FunctionBuilder::finish(const Values& results) {
  Function& function = *state_->function;
  function.results.clear();
  for (const Value& result : results) {
    function.results.push_back(GraphAccess::output(capture(result)));
  }
  if (state_->last_stateful) function.effects = {state_->last_stateful};
  return state_->function;
}

bool touches_state(const Node& node) {
  std::vector<const Node*> pending{&node};
  std::unordered_set<const Function*> seen;
  while (!pending.empty()) {
    const Node& next = *pending.back();
    pending.pop_back();
    const std::vector<FunctionRef> functions = functions_of(next);
    if (!next.op) return true;
    if (functions.empty() && next.op->def.purity >= Purity::reads_state) return true;
    for (const FunctionRef& function : functions) {
      if (!seen.insert(function.get()).second) continue;
      for (const Node& inner : function->nodes) pending.push_back(&inner);
    }
  }
  return false;
}

}  // namespace weft
