// Lowers a segment's nodes to one program.

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "core/dtypes.h"
#include "graph/lowering.h"
#include "graph/registry.h"
#include "graph/variable_state.h"
#include "program/builder.h"
#include "runtime/compiled_segment.h"

namespace weft {
namespace {

using Source = CompiledSegment::Source;
using Kind = Source::Kind;

// An edge, as far as it is known. A constant gets its Prim when a node first uses it.
struct Symbol {
  Prim prim;
  Tensor constant;
  Shape handle_shape;
  int variable = -1;
};

struct VariableSymbol {
  const VariableState* state;
  Prim initial;
  VariableValue value;
  int checks_before = 0;
  bool is_updated_in_place = false;
};

class SegmentCompiler {
 public:
  SegmentCompiler(const SegmentSpec& spec, Environment& environment)
      : spec_(spec), environment_(environment), program_(environment.host(), compiled_->strings) {}

  std::shared_ptr<const CompiledSegment> run(std::span<const Tensor> inputs,
                                             const VariableBinding& binding, Device& device,
                                             SteadyValuePool& pool) {
    compiled_->device_memory = device.memory();
    declare(inputs, binding);
    for (int i = 0; i < std::ssize(spec_.nodes); ++i) {
      program_.set_origin(i);
      std::vector<TensorType> types;
      try {
        lower(*spec_.nodes[i], types);
      } catch (...) {
        throw blame(*spec_.nodes[i], current_error(), types);
      }
    }
    commit_variables();
    for (const Output& output : spec_.outputs) {
      const Symbol& symbol = symbols_.at(output);
      compiled_->outputs.push_back(
          symbol.constant ? Source{Kind::constant, 0, symbol.constant.shape(), symbol.constant}
                          : source_of(symbol.prim));
    }
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      const Prim initial = variables_[i].initial;
      if (initial && initial.dtype() != DType::string && !binding.variables[i].is_written)
        program_.mark_steady(initial);
    }
    Program program = std::move(program_).unplanned();
    if (environment_.optimizes()) optimize(program, device, pool);
    plan_memory(program);
    if (!program.instructions.empty()) compiled_->executable = device.compile(program);
    return compiled_;
  }

 private:
  void optimize(Program& program, Device& device, SteadyValuePool& pool) {
    fuse_maps(program);
    device.specialize(program);
    // Hoisted values are kept in host memory.
    if (device.memory()) return;
    std::vector<int> variables;
    for (const Source& argument : compiled_->arguments) variables.push_back(argument.index);
    std::vector<Hoisted> hoisted = hoist_steady_work(program);
    if (!hoisted.empty())
      compiled_->hoisted.emplace(pool.adopt(std::move(hoisted), variables, device));
  }

  Prim add_argument(Kind kind, std::size_t index, DType dtype, const Shape& shape) {
    compiled_->arguments.push_back({kind, static_cast<int>(index)});
    argument_dtypes_.push_back(dtype);
    return program_.add_input(dtype, shape);
  }

  void declare(std::span<const Tensor> inputs, const VariableBinding& binding) {
    symbols_.reserve(spec_.constants.size() + inputs.size() + spec_.nodes.size());
    for (const auto& [value, tensor] : spec_.constants)
      symbols_[value] = {.constant = tensor, .handle_shape = tensor.shape()};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Symbol& symbol = symbols_[spec_.inputs[i].value];
      if (is_handle(inputs[i].dtype())) {
        symbol.handle_shape = inputs[i].shape();
      } else if (spec_.inputs[i].is_key) {
        symbol.constant = inputs[i].clone();
      } else {
        symbol.prim = add_argument(Kind::input, i, inputs[i].dtype(), inputs[i].shape());
      }
    }
    for (const auto& [value, variable] : binding.handles) symbols_[value].variable = variable;
    for (const VariableBinding::Use& use : binding.variables) {
      const Tensor& value = use.state->value;
      const bool is_usable = value && !is_handle(value.dtype());
      const Prim initial =
          is_usable ? add_argument(Kind::variable, variables_.size(), value.dtype(), value.shape())
                    : Prim();
      variables_.push_back({use.state, initial, {initial}});
    }
  }

  TensorType variable_type(const VariableSymbol& variable, bool stands_for_value) const {
    const Prim current = variable.value.current;
    const Tensor& stored = variable.state->value;
    if (stands_for_value && !current) variable.state->require_initialized();
    const Shape shape = current ? current.shape() : stored ? stored.shape() : Shape::unknown();
    const auto content =
        std::make_shared<const TensorType>(TensorType{variable.state->dtype, shape});
    return stands_for_value ? TensorType{content->dtype, shape, content}
                            : TensorType{DType::resource, {}, content};
  }

  void lower(const Node& node, std::vector<TensorType>& types) {
    const std::vector<const ArgSchema*> args = input_args(node);
    std::vector<LoweringInput> inputs(args.size());
    Tensors values(args.size());
    bool takes_variable = false;
    for (std::size_t i = 0; i < args.size(); ++i) {
      Symbol& symbol = symbols_.at(node.inputs[i]);
      if (symbol.variable >= 0 && node.op->def.purity != Purity::pure) {
        takes_variable = true;
        inputs[i].variable = &variables_[symbol.variable].value;
        types.push_back(variable_type(variables_[symbol.variable], args[i]->is_variable));
      } else if (const DType dtype = node.inputs[i].type().dtype; is_handle(dtype)) {
        if (!node.op->def.reads_only_shapes)
          fail(Code::unimplemented, "cannot take a tensor of ", dtype);
        types.push_back({dtype, symbol.handle_shape});
      } else {
        if (!symbol.prim) symbol.prim = program_.add_constant(symbol.constant);
        if (args[i]->is_const && !symbol.constant)
          symbol.constant = program_.compute_value(symbol.prim);
        inputs[i].prim = symbol.prim;
        values[i] = symbol.constant;
        types.push_back({symbol.prim.dtype(), symbol.prim.shape()});
      }
    }
    const bool counts_runs = node.op->def.purity >= Purity::reads_state && !takes_variable;
    Lowering lowering(node, types, values, inputs, program_,
                      counts_runs ? add_run_count(node) : Prim());
    record_outputs(lowering, node.op->def.lower(lowering));
    if (node.op->def.purity != Purity::changes_state) return;
    for (const Output& input : node.inputs) {
      if (const int variable = symbols_.at(input).variable; variable >= 0)
        variables_[variable].checks_before = program_.check_count();
    }
  }

  Prim add_run_count(const Node& node) {
    compiled_->run_counts.push_back(&environment_.run_count(node.name));
    return add_argument(Kind::run_count, compiled_->run_counts.size() - 1, u64, {});
  }

  void record_outputs(const Lowering& lowering, const Prims& outputs) {
    if (std::ssize(outputs) != lowering.output_count())
      fail(Code::internal, "was lowered to ", outputs.size(), " outputs, not ",
           lowering.output_count());
    for (int i = 0; i < lowering.output_count(); ++i) {
      // A declared shape is a hint that old graphs get wrong.
      if (!lowering.out_shape(i).compatible_with(outputs[i].shape()) &&
          !lowering.node().is("PlaceholderWithDefault"))
        fail(Code::internal, "output ", i, " was lowered to the shape ", outputs[i].shape(),
             ", not ", lowering.out_shape(i));
      symbols_[Output{const_cast<Node*>(&lowering.node()), i}].prim =
          cast(outputs[i], lowering.out_dtype(i));
    }
  }

  void commit_variables() {
    for (int i = 0; i < std::ssize(variables_); ++i) {
      VariableSymbol& variable = variables_[i];
      const Prim current = variable.value.current;
      variable.is_updated_in_place = variable.value.is_assigned && variable.initial &&
                                     current.dtype() != DType::string &&
                                     variable.initial.shape() == current.shape();
      if (!variable.is_updated_in_place) continue;
      program_.add_update(variable.initial, current, variable.checks_before);
      compiled_->updated.push_back(i);
    }
    for (int i = 0; i < std::ssize(variables_); ++i) {
      if (variables_[i].value.is_assigned && !variables_[i].is_updated_in_place)
        compiled_->replaced.emplace_back(i, source_of(variables_[i].value.current));
    }
  }

  Source source_of(Prim value) {
    if (Tensor known = program_.known_value(value))
      return {Kind::constant, 0, value.shape(), std::move(known)};
    if (const auto argument = program_.as_input(value);
        argument && argument_dtypes_[*argument] == value.dtype()) {
      const Source& source = compiled_->arguments[*argument];
      const bool lasts =
          source.kind == Kind::input ||
          (source.kind == Kind::variable && !variables_[source.index].is_updated_in_place);
      if (lasts) return {source.kind, source.index, value.shape()};
    }
    program_.add_output(value);
    compiled_->computed.push_back({value.dtype(), value.shape()});
    return {Kind::computed, static_cast<int>(compiled_->computed.size()) - 1, value.shape()};
  }

  const SegmentSpec& spec_;
  Environment& environment_;
  std::shared_ptr<CompiledSegment> compiled_ = std::make_shared<CompiledSegment>();
  ProgramBuilder program_;
  absl::flat_hash_map<Output, Symbol> symbols_;
  std::vector<VariableSymbol> variables_;
  std::vector<DType> argument_dtypes_;
};

}  // namespace

std::shared_ptr<const CompiledSegment> compile_segment(const SegmentSpec& spec,
                                                       std::span<const Tensor> inputs,
                                                       const VariableBinding& binding,
                                                       Device& device, Environment& environment,
                                                       SteadyValuePool& pool) {
  return SegmentCompiler(spec, environment).run(inputs, binding, device, pool);
}

}  // namespace weft
