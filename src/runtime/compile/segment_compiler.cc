// Lowers a segment's nodes to one program.

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "core/dtypes.h"
#include "core/interruption.h"
#include "graph/state/variable_state.h"
#include "program/build/builder.h"
#include "program/ir/duration.h"
#include "program/passes/batching.h"
#include "runtime/compile/compiled_segment.h"
#include "runtime/compile/stages.h"
#include "runtime/lower/node_lowerer.h"

namespace weft {
namespace {

using Source = CompiledSegment::Source;
using Kind = Source::Kind;

constexpr double max_unrolled_nanoseconds = 1e9;

class SegmentCompiler {
 public:
  SegmentCompiler(const SegmentSpec& spec, Environment& environment)
      : spec_(spec), environment_(environment), program_(environment.host(), compiled_->strings) {}

  std::shared_ptr<const CompiledSegment> run(std::span<const Tensor> inputs,
                                             const VariableTypes& types, Device& device) {
    compiled_->device_memory = device.memory();
    declare(inputs, types);
    lowerer_.lower_all();
    commit_variables();
    for (const Output& output : spec_.outputs) {
      const Symbol& symbol = symbols_.at(output);
      compiled_->outputs.push_back(
          symbol.constant     ? Source{Kind::constant, 0, symbol.constant.shape(), symbol.constant}
          : symbol.input >= 0 ? Source{Kind::input, symbol.input, symbol.handle_shape}
                              : source_of(symbol.prim));
    }
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      const Prim initial = variables_[i].initial;
      if (initial && initial.dtype() != DType::string && !types.binding.variables[i].is_written)
        program_.mark_steady(initial);
    }
    Program program = std::move(program_).unplanned();
    if (spec_.unrolls_loops) {
      require_brief_loops(program);
      batch_products(program);
    }
    environment_.optimizes() ? optimize_and_hoist(program, device, types)
                             : device.specialize_plainly(program);
    compiled_->executable = compile(program, device, device.slack_bytes());
    compiled_->footprint = footprint_of(program);
    note_unread_arguments(program);
    return compiled_;
  }

 private:
  // A program cannot be stopped halfway, as a loop can.
  void require_brief_loops(const Program& program) const {
    double nanoseconds = 0;
    for (const Instruction& instruction : program.instructions) {
      if (is_in_loop(instruction)) nanoseconds += rough_nanoseconds(program, instruction);
    }
    require(nanoseconds <= max_unrolled_nanoseconds, "the loops take too long to unroll");
  }

  // Where a loop's state depends on no feed, hoisting would keep the values of all its iterations,
  // or compute each from the start.
  bool loops_suit_hoisting(const Program& program) const {
    constexpr int max_depth = 16;
    const std::vector<bool> is_steady = find_steady_buffers(program);
    std::vector<int> depths(program.buffers.size());
    std::size_t kept = 0, weights = 0;
    for (const Buffer& buffer : program.buffers) {
      if (buffer.is_steady || buffer.kind == Buffer::Kind::constant) weights += buffer.bytes;
    }
    for (const Instruction& instruction : program.instructions) {
      if (!is_in_loop(instruction) || instruction.results.empty() ||
          !is_steady[instruction.results[0].buffer])
        continue;
      int depth = 1;
      for (const View& operand : instruction.operands)
        depth = std::max(depth, depths[operand.buffer] + 1);
      if (depth > max_depth) return false;
      for (const View& result : instruction.results) {
        depths[result.buffer] = depth;
        kept += result.count() * size_of(result.dtype);
      }
    }
    return kept <= 8 * weights + (16 << 20);
  }

  bool is_in_loop(const Instruction& instruction) const {
    return spec_.nodes[instruction.origin]->owner != spec_.nodes[0]->owner;
  }

  void note_unread_arguments(const Program& program) {
    for (Source& argument : compiled_->arguments) argument.is_read = false;
    for (const Instruction& instruction : program.instructions) {
      for (const View& operand : instruction.operands) {
        const Buffer& buffer = program.buffers[operand.buffer];
        if (buffer.kind == Buffer::Kind::input && buffer.place < compiled_->arguments.size())
          compiled_->arguments[buffer.place].is_read = true;
      }
    }
  }

  void optimize_and_hoist(Program& program, Device& device, const VariableTypes& types) {
    optimize(program, device);
    if (!device.is_general() || (spec_.unrolls_loops && !loops_suit_hoisting(program))) return;
    std::vector<int> variables;
    for (const Source& argument : compiled_->arguments) variables.push_back(argument.index);
    std::vector<Hoisted> hoisted = hoist_steady_work(program);
    if (!hoisted.empty())
      compiled_->hoisted.emplace(std::move(hoisted), variables,
                                 types.is_fixed ? &types.binding : nullptr, device, environment_);
  }

  Prim add_argument(Kind kind, std::size_t index, DType dtype, const Shape& shape) {
    compiled_->arguments.push_back({kind, static_cast<int>(index)});
    argument_dtypes_.push_back(dtype);
    return program_.add_input(dtype, shape);
  }

  void declare(std::span<const Tensor> inputs, const VariableTypes& types) {
    const VariableBinding& binding = types.binding;
    symbols_.reserve(spec_.constants.size() + inputs.size() + spec_.nodes.size());
    for (const auto& [value, tensor] : spec_.constants)
      symbols_[value] = {.constant = tensor, .handle_shape = tensor.shape()};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Symbol& symbol = symbols_[spec_.inputs[i].value];
      if (is_handle(inputs[i].dtype())) {
        symbol.handle_shape = inputs[i].shape();
        symbol.input = static_cast<int>(i);
      } else if (spec_.inputs[i].is_key) {
        symbol.constant = inputs[i].clone();
      } else {
        symbol.prim = add_argument(Kind::input, i, inputs[i].dtype(), inputs[i].shape());
      }
    }
    for (const auto& [value, variable] : binding.handles) symbols_[value].variable = variable;
    for (const VariableBinding::Use& use : binding.variables) {
      const std::optional<Shape>& shape = types.shapes[variables_.size()];
      const bool is_usable = shape && !is_handle(use.state->dtype);
      const Prim initial =
          is_usable ? add_argument(Kind::variable, variables_.size(), use.state->dtype, *shape)
                    : Prim();
      variables_.push_back({use.state, initial, {initial}, shape});
    }
  }

  Prim add_run_count(const Node& node) {
    compiled_->run_counts.push_back(&environment_.run_count(node));
    return add_argument(Kind::run_count, compiled_->run_counts.size() - 1, u64, {});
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
  NodeLowerer lowerer_{program_, spec_.nodes,
                       [this](const Node& node) { return add_run_count(node); }};
  absl::flat_hash_map<Output, Symbol>& symbols_ = lowerer_.symbols;
  std::vector<VariableSymbol>& variables_ = lowerer_.variables;
  std::vector<DType> argument_dtypes_;
};

}  // namespace

std::shared_ptr<const CompiledSegment> compile_segment(const SegmentSpec& spec,
                                                       std::span<const Tensor> inputs,
                                                       const VariableTypes& variables,
                                                       Device& device, Environment& environment) {
  // The program is for other calls too.
  const Interruption::Scope uninterrupted(nullptr);
  try {
    return SegmentCompiler(spec, environment).run(inputs, variables, device);
  } catch (const Error&) {
    // If the fault is the graph's, running the nodes one by one reports it.
    if (!spec.unrolls_loops) throw;
    const auto none = std::make_shared<CompiledSegment>();
    none->declines = true;
    return none;
  }
}

}  // namespace weft
