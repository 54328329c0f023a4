#include "runtime/lower/node_lowerer.h"

#include "core/dtypes.h"
#include "graph/ir/hints.h"
#include "graph/ir/recomputation.h"
#include "graph/op/blame.h"
#include "graph/op/registry.h"
#include "graph/state/variable_state.h"
#include "program/build/contractions.h"
#include "runtime/lower/conditions.h"
#include "runtime/lower/declined.h"
#include "runtime/lower/unrolling.h"

namespace weft {
namespace {

// These bound the time that compiling takes.
constexpr int max_unrolled_iterations = 512;
constexpr std::size_t max_unrolled_nodes = 100'000;

TensorType variable_type(const VariableSymbol& variable, bool stands_for_value) {
  const Prim current = variable.value.current;
  if (stands_for_value && !current && !variable.stored) variable.state->refuse_as_uninitialized();
  const Shape shape = current ? current.shape() : variable.stored.value_or(Shape::unknown());
  const auto content = std::make_shared<const TensorType>(TensorType{variable.state->dtype, shape});
  return stands_for_value ? TensorType{content->dtype, shape, content}
                          : TensorType{DType::resource, {}, content};
}

}  // namespace

NodeLowerer::NodeLowerer(ProgramBuilder& program, std::span<const Node* const> nodes,
                         RunCounter counter)
    : program_(program), nodes_(nodes), counter_(std::move(counter)) {
  for (int i = 0; i < std::ssize(nodes); ++i) {
    if (!is_outermost(*nodes[i])) inner_origins_[nodes[i]] = i;
  }
}

void NodeLowerer::lower_all() {
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    if (is_outermost(*nodes_[i])) lower(*nodes_[i], i);
  }
}

Symbols NodeLowerer::call(const Function& function, const Symbols& arguments) {
  unrolled_nodes_ += function.nodes.size();
  decline_unless(unrolled_nodes_ <= max_unrolled_nodes);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    symbols[Output{function.parameters[i], 0}] = arguments[i];
  for (const Node& node : function.nodes) {
    const Output output = output_of(node);
    if (const Tensor* value = constant_value(output)) {
      symbols.try_emplace(output, Symbol{.constant = *value});
    } else if (node.op->def.role != Role::parameter) {
      lower(node, inner_origins_.at(&node));
    }
  }
  return symbols_of(function.results);
}

void NodeLowerer::lower(const Node& node, int origin) {
  program_.set_origin(origin);
  if (!std::exchange(is_repeating_, is_repeat(node)) && is_repeating_)
    program_.forget_applications();
  const auto give = [&](Symbols outputs) {
    for (int i = 0; i < std::ssize(outputs); ++i)
      symbols[output_of(node, i)] = std::move(outputs[i]);
  };
  std::vector<TensorType> types;
  try {
    if (node.op->def.role == Role::loop) return give(unroll(node));
    if (is_identity(node)) return give(symbols_of(node.inputs));
    if (node.op->def.role == Role::send) return;
    if (node.op->def.role == Role::receive) return give(symbols_of(sender_of(node).inputs));
    if (is_symbolic_list_op(node)) return give(lists_.lower(node, symbols_of(node.inputs)));
    lower_op(node, types);
  } catch (const Declined&) {
    throw;
  } catch (...) {
    throw blame(node, current_error(), types);
  }
}

Symbols NodeLowerer::unroll(const Node& loop) {
  Symbols values = symbols_of(loop.inputs);
  for (int iteration = 0; iteration <= max_unrolled_iterations; ++iteration) {
    const Prim condition = call(*loop.attr<FunctionRef>("cond"), values)[0].prim;
    const Tensor holds = condition ? program_.known_value(condition) : Tensor();
    decline_unless(holds && holds.dtype() == boolean && holds.shape().rank() == 0);
    if (!holds.item<bool>()) return values;
    values = call(*loop.attr<FunctionRef>("body"), values);
  }
  throw Declined();
}

// A constant gets its Prim before it is copied, so that all its users see one buffer.
Symbols NodeLowerer::symbols_of(const std::vector<Output>& values) {
  Symbols found;
  for (const Output& value : values) {
    Symbol& symbol = symbols.at(value);
    if (!symbol.prim && !is_handle(value.type().dtype))
      symbol.prim = program_.add_constant(symbol.constant);
    found.push_back(symbol);
  }
  return found;
}

void NodeLowerer::lower_op(const Node& node, std::vector<TensorType>& types) {
  const std::vector<const ArgSchema*> args = input_args(node);
  std::vector<LoweringInput> inputs(args.size());
  Tensors values(args.size());
  types.reserve(args.size());
  bool takes_variable = false;
  for (std::size_t i = 0; i < args.size(); ++i) {
    Symbol& symbol = symbols.at(node.inputs[i]);
    if (symbol.variable >= 0 && node.op->def.purity != Purity::pure) {
      takes_variable = true;
      inputs[i].variable = &variables[symbol.variable].value;
      types.push_back(variable_type(variables[symbol.variable], args[i]->is_variable));
    } else if (const DType dtype = node.inputs[i].type().dtype; is_handle(dtype)) {
      if (!node.op->def.reads_only_shapes)
        fail(Code::unimplemented, "cannot take a tensor of ", dtype);
      types.push_back({dtype, symbol.handle_shape});
    } else {
      if (!symbol.prim) symbol.prim = program_.add_constant(symbol.constant);
      if (args[i]->is_const && !symbol.constant) {
        symbol.constant = is_outermost(node) ? program_.compute_value(symbol.prim)
                                             : program_.known_value(symbol.prim);
        decline_unless(bool(symbol.constant));
      }
      inputs[i].prim = symbol.prim;
      values[i] = symbol.constant;
      types.push_back({symbol.prim.dtype(), symbol.prim.shape()});
    }
  }
  const bool counts_runs = node.op->def.purity >= Purity::reads_state && !takes_variable;
  Lowering lowering(node, types, values, inputs, program_, counts_runs ? counter_(node) : Prim());
  std::optional<ExactProducts> exact;
  if (find_attr(node.attrs, exact_products_hint)) exact.emplace(program_);
  record_outputs(lowering, node.op->def.lower(lowering));
  if (node.op->def.purity != Purity::changes_state) return;
  for (const Output& input : node.inputs) {
    if (const int variable = symbols.at(input).variable; variable >= 0)
      variables[variable].checks_before = program_.check_count();
  }
}

void NodeLowerer::record_outputs(const Lowering& lowering, const Prims& outputs) {
  if (std::ssize(outputs) != lowering.output_count())
    fail(Code::internal, "was lowered to ", outputs.size(), " outputs, not ",
         lowering.output_count());
  for (int i = 0; i < lowering.output_count(); ++i) {
    // A declared shape is a hint that old graphs get wrong.
    if (!lowering.out_shape(i).compatible_with(outputs[i].shape()) &&
        !lowering.node().is("PlaceholderWithDefault"))
      fail(Code::internal, "output ", i, " was lowered to the shape ", outputs[i].shape(), ", not ",
           lowering.out_shape(i));
    symbols[output_of(lowering.node(), i)] = {cast(outputs[i], lowering.out_dtype(i))};
  }
}

}  // namespace weft
