#include "runtime/placement/work.h"

#include <algorithm>
#include <numeric>

#include "core/dtypes.h"
#include "graph/op/registry.h"
#include "graph/state/variable_state.h"
#include "program/build/builder.h"
#include "program/ir/trace.h"
#include "runtime/lower/declined.h"
#include "runtime/lower/node_lowerer.h"
#include "runtime/lower/unrolling.h"

namespace weft {
namespace {

constexpr int64_t usual_size = 32, usual_iterations = 32;
constexpr int no_origin = -1;
// Bounds the work on functions that call one another many times.
constexpr int max_depth = 8;
constexpr std::size_t max_inner_nodes = 1'000'000;

Shape guess(const Shape& shape) {
  Dims dims = shape.dims();
  for (int guessed = 0; int64_t & size : dims) {
    if (size == dynamic) size = ++guessed <= 4 ? usual_size : 1;
  }
  return dims;
}

std::vector<const Node*> nodes_of(const Function& function) {
  std::vector<const Node*> nodes;
  for (const Node& node : function.nodes) nodes.push_back(&node);
  return nodes;
}

class Estimator {
 public:
  Estimator(const Function& function, const Environment& environment, int depth,
            std::size_t& inner_nodes)
      : function_(function),
        environment_(environment),
        depth_(depth),
        inner_nodes_(inner_nodes),
        work_(function.nodes.size(), {std::vector<DeviceWork>(environment.devices.size())}) {}

  std::vector<NodeWork> run(std::span<const Shape> parameters) && {
    for (std::size_t i = 0; i < std::min(parameters.size(), function_.parameters.size()); ++i)
      stand_in_for({function_.parameters[i], 0}, parameters[i]);
    for (const Node& node : function_.nodes) add(node);
    program_.set_origin(no_origin);
    for (const VariableSymbol& variable : lowerer_.variables) {
      if (variable.value.is_assigned) program_.add_output(variable.value.current);
    }
    const Program program = std::move(program_).unplanned();
    for (const Instruction& instruction : program.instructions) {
      if (instruction.origin != no_origin) count(program, instruction);
    }
    return std::move(work_);
  }

 private:
  // For a value that the program does not compute.
  void stand_in_for(const Output& value, const Shape& shape) {
    const TensorType& type = value.type();
    Symbol& symbol = lowerer_.symbols[value] = {};
    if (const Tensor* constant = constant_value(value)) {
      symbol.constant = *constant;
    } else if (is_bytes(type.dtype) || type.dtype == DType::string) {
      symbol.prim = program_.add_input(type.dtype, guess(shape));
    } else if (type.dtype == DType::resource && type.content && is_bytes(type.content->dtype)) {
      const Prim initial = program_.add_input(type.content->dtype, guess(type.content->shape));
      symbol.variable = static_cast<int>(lowerer_.variables.size());
      lowerer_.variables.push_back(
          {&states_.emplace_back(value.name(), initial.dtype()), initial, {initial}});
    }
  }

  bool try_lowering(const Node& node) {
    if (node.defect || node.is("Const") || !(has_lowering(node) || is_identity(node))) return false;
    try {
      lowerer_.lower(node, node.id);
      return true;
    } catch (const Error&) {
      // A size was guessed wrong. If the fault is real, the step reports it.
      return false;
    } catch (const Declined&) {
      return false;
    }
  }

  void add(const Node& node) {
    const bool is_lowered = try_lowering(node);
    for (DeviceWork& work : work_[node.id].on) work.is_supported = is_lowered;
    if (!is_lowered && !node.defect) add_bodies(node);
    program_.set_origin(no_origin);
    for (int i = 0; i < std::ssize(node.outputs); ++i) {
      const Output value = output_of(node, i);
      if (!lowerer_.symbols.contains(value)) stand_in_for(value, value.type().shape);
      const Symbol& symbol = lowerer_.symbols[value];
      if (is_lowered && symbol.prim) program_.add_output(symbol.prim);
      const Prim held =
          symbol.variable >= 0 ? lowerer_.variables[symbol.variable].initial : symbol.prim;
      work_[node.id].output_bytes.push_back(
          held              ? double(held.count()) * double(size_of(held.dtype()))
          : symbol.constant ? double(symbol.constant.bytes().size())
                            : 0);
    }
  }

  void add_bodies(const Node& node) {
    const Role role = node.op->def.role;
    const std::size_t selectors = role == Role::branch || role == Role::select;
    const std::vector<FunctionRef> bodies = functions_of(node);
    std::vector<Shape> arguments;
    for (std::size_t i = selectors; !bodies.empty() && i < node.inputs.size(); ++i) {
      const Prim prim = lowerer_.symbols[node.inputs[i]].prim;
      arguments.push_back(prim ? prim.shape() : node.inputs[i].type().shape);
    }
    for (const FunctionRef& body : bodies) {
      if (depth_ == max_depth || (inner_nodes_ += body->nodes.size()) > max_inner_nodes) return;
      const double times = role == Role::loop ? usual_iterations : 1.0 / double(bodies.size());
      for (const NodeWork& inner :
           Estimator(*body, environment_, depth_ + 1, inner_nodes_).run(arguments)) {
        for (std::size_t device = 0; device < inner.on.size(); ++device) {
          DeviceWork& total = work_[node.id].on[device];
          for (const auto part : {&DeviceWork::flops, &DeviceWork::bytes, &DeviceWork::launches,
                                  &DeviceWork::nanoseconds})
            total.*part += times * inner.on[device].*part;
        }
      }
    }
  }

  void count(const Program& program, const Instruction& instruction) {
    const Work work(program, instruction);
    // Several maps will be fused into one.
    const double share = std::holds_alternative<Map>(instruction.primitive) ? 0.3 : 1;
    for (std::size_t device = 0; device < environment_.devices.size(); ++device) {
      DeviceWork& total = work_[instruction.origin].on[device];
      const std::optional<double> own =
          environment_.devices[device].device->cost(program, instruction);
      total.is_supported &= own.has_value();
      total.launches += share;
      if (own > 0.0) {
        total.nanoseconds += *own;
      } else {
        total.flops += work.flops;
        total.bytes += share * work.bytes;
      }
    }
  }

  const Function& function_;
  const Environment& environment_;
  int depth_;
  std::size_t& inner_nodes_;
  std::vector<NodeWork> work_;
  std::vector<const Node*> nodes_ = nodes_of(function_);
  std::deque<VariableState> states_;
  StringIds strings_;
  ProgramBuilder program_{environment_.host(), strings_};
  NodeLowerer lowerer_{program_, nodes_,
                       [this](const Node&) { return program_.add_input(u64, {}); }};
};

}  // namespace

std::vector<NodeWork> estimate_work(const Function& function, std::span<const Shape> parameters,
                                    const Environment& environment) {
  std::size_t inner_nodes = 0;
  return Estimator(function, environment, 0, inner_nodes).run(parameters);
}

std::vector<double> stored_bytes(const Function& function, const std::vector<NodeWork>& work) {
  const std::size_t count = function.nodes.size();
  std::vector<double> bytes(count), changes(count + 1);
  std::vector<std::size_t> last_use(count);
  for (std::size_t id = count; id-- > 0;) {
    if (!function.nodes[id].defect && function.nodes[id].op->def.reads_only_shapes) continue;
    // A node that computes nothing keeps its inputs alive in place of its outputs.
    const bool is_view = work[id].on[0].launches == 0;
    for (const Output& input : function.nodes[id].inputs)
      last_use[input.node->id] =
          std::max({last_use[input.node->id], id, is_view ? last_use[id] : 0});
    if (is_view || last_use[id] <= id) continue;
    bytes[id] = std::accumulate(work[id].output_bytes.begin(), work[id].output_bytes.end(), 0.0);
    changes[id + 1] += bytes[id];
    changes[last_use[id]] -= bytes[id];
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  for (std::size_t id = 0; id < count; ++id) {
    if (work[id].on[0].launches == 0) changes[id] = 0;
  }
  const auto peak = std::size_t(std::ranges::max_element(changes) - changes.begin());
  for (std::size_t id = 0; id < count; ++id) {
    if (id >= peak || last_use[id] <= peak) bytes[id] = 0;
  }
  return bytes;
}

}  // namespace weft
