#include "runtime/compile/segment.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <chrono>

#include "core/dtypes.h"
#include "core/interruption.h"
#include "graph/op/blame.h"
#include "graph/op/registry.h"
#include "graph/state/variable_state.h"
#include "runtime/compile/keys.h"
#include "runtime/compile/residence.h"
#include "runtime/compile/scan_linking.h"
#include "runtime/lower/declined.h"
#include "runtime/lower/unrolling.h"

namespace weft {
namespace {

// For inputs that keep growing.
constexpr int max_programs_ahead = 15;
constexpr std::chrono::milliseconds max_time_ahead{1};

class VariableLocks {
 public:
  explicit VariableLocks(const VariableBinding& binding) : VariableLocks() {
    // Since it has delegated, it is destroyed even if a wait is interrupted.
    for (const VariableBinding::Use& use : binding.variables) {
      use.is_written ? use.state->mutex.lock() : use.state->mutex.lock_shared();
      uses_ = {binding.variables.data(), uses_.size() + 1};
    }
  }
  VariableLocks(const VariableLocks&) = delete;
  ~VariableLocks() {
    for (const VariableBinding::Use& use : uses_)
      use.is_written ? use.state->mutex.unlock() : use.state->mutex.unlock_shared();
  }

 private:
  VariableLocks() = default;

  std::span<const VariableBinding::Use> uses_;
};

void append_type(Dims& key, const Tensor& tensor) {
  if (!tensor) return key.push_back(dynamic);
  const Dims& dims = tensor.shape().dims();
  key.push_back(std::ssize(dims) << 8 | static_cast<int>(tensor.dtype()));
  for (const int64_t size : dims) key.push_back(size);
}

}  // namespace

Segment::Segment(SegmentSpec spec, Device& device, Environment& environment)
    : spec_(std::move(spec)), device_(device), environment_(environment) {
  find_handles();
  if (std::ranges::all_of(handles_, [](const Handle& handle) { return bool(handle.constant); }))
    fixed_binding_ = bind({});
  if (device.links() && environment.optimizes()) blocks_ = cut_into_blocks(spec_);
}

Segment::~Segment() {
  environment_.programs.forget(this);
  if (!blocks_) return;
  for (const Block& block : blocks_->all) environment_.programs.forget(&block);
}

void Segment::find_handles() {
  absl::flat_hash_map<Output, Handle> outside;
  for (int i = 0; i < std::ssize(spec_.inputs); ++i) {
    const Output value = spec_.inputs[i].value;
    if (value.type().dtype == DType::resource) outside[value] = {i};
  }
  for (int slot = int(spec_.inputs.size()); const auto& [value, tensor] : spec_.constants) {
    if (tensor.dtype() == DType::resource) outside[value] = {.slot = slot, .constant = tensor};
    ++slot;
  }
  for (const Output& value : spec_.unsteady) outside.at(value).is_unsteady = true;
  for (const Node* node : spec_.nodes) {
    const bool forwards = node->op->def.role == Role::loop || is_identity(*node);
    if (!forwards && node->op->def.purity == Purity::pure) continue;
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      const auto found = outside.find(node->inputs[i]);
      if (found == outside.end()) continue;
      if (forwards) {
        const Handle handle = found->second;
        for (const Output& copy : copies_of_handle(*node, i)) outside[copy] = handle;
        continue;
      }
      handles_.push_back(found->second);
      handles_.back().user = node;
      handles_.back().is_written = node->op->def.purity == Purity::changes_state;
    }
  }
}

VariableBinding Segment::bind(std::span<const Tensor> inputs) const {
  std::vector<std::pair<VariableState*, const Handle*>> found;
  for (const Handle& handle : handles_) {
    try {
      found.emplace_back(
          &object_as<VariableState>(handle.constant ? handle.constant : inputs[handle.slot]),
          &handle);
    } catch (const Error& error) {
      throw blame(*handle.user, error);
    }
  }
  std::ranges::sort(found);
  VariableBinding binding;
  binding.handles.resize(handles_.size());
  for (const auto& [state, handle] : found) {
    if (binding.variables.empty() || binding.variables.back().state != state)
      binding.variables.push_back({state});
    binding.variables.back().is_written |= handle->is_written;
    binding.variables.back().is_unsteady |= handle->is_unsteady;
    binding.handles[handle - handles_.data()] = {handle->slot,
                                                 static_cast<int>(binding.variables.size()) - 1};
  }
  return binding;
}

void Segment::write_key(std::span<const Tensor> inputs, Dims& key) const {
  key.clear();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    append_type(key, inputs[i]);
    if (spec_.inputs[i].is_key) append_value(key, inputs[i]);
  }
}

void Segment::append_variables(const VariableBinding& binding, Dims& key) const {
  for (const VariableBinding::Use& use : binding.variables)
    append_type(key, use.state->value.outline());
  if (fixed_binding_) return;
  for (const auto& [slot, variable] : binding.handles)
    key.push_back(variable << 8 | static_cast<int>(binding.variables[variable].state->dtype));
}

std::shared_ptr<const CompiledSegment> Segment::compile(std::span<const Tensor> inputs,
                                                        const VariableTypes& variables) const {
  // The program is for other calls too.
  const Interruption::Scope uninterrupted(nullptr);
  const auto link = [&](const Blocks& blocks) -> std::shared_ptr<const CompiledSegment> {
    try {
      Linker linker(spec_, blocks.slot_count, inputs, variables, device_, environment_);
      for (const auto& [block, scan] : blocks.stages) {
        linker.compile(*block);
        linker.launch();
        if (scan) link_scan(*scan, linker);
      }
      return std::move(linker).finish(blocks.outputs, steady_values_);
    } catch (const Declined&) {
      return nullptr;
    }
  };
  if (auto linked = blocks_ ? link(*blocks_) : nullptr) return linked;
  if (auto whole = link(as_one_block(spec_))) return whole;
  if (!spec_.has_loops) fail(Code::internal, "a value that decides a shape depends on data");
  const auto none = std::make_shared<CompiledSegment>();
  none->declines = true;
  return none;
}

void Segment::add_programs(std::span<const Tensor> inputs, const VariableTypes& variables,
                           const Dims& variables_key) const {
  const auto add = [&](std::span<const Tensor> given) {
    const auto compiled = compile(given, variables);
    Dims key;
    write_key(given, key);
    key.insert(key.end(), variables_key.begin(), variables_key.end());
    environment_.programs.add(this, std::move(key), compiled, compiled->footprint);
  };
  const auto deadline = std::chrono::steady_clock::now() + max_time_ahead;
  add(inputs);
  // Another device's programs may take its memory.
  if (!device_.links() || std::ranges::any_of(spec_.inputs, &SegmentSpec::Input::is_key)) return;
  const Dims change = growth_.note(inputs);
  if (change.empty()) return;
  Tensors next(inputs.begin(), inputs.end());
  try {
    for (int i = 0; i < max_programs_ahead && std::chrono::steady_clock::now() < deadline; ++i) {
      growth_.advance(next, change);
      add(next);
    }
  } catch (const Error&) {
    // Those sizes may never come. If they do, that call reports it.
  }
}

Tensors Segment::run(std::span<Tensor> inputs) const {
  Tensors outputs(output_count());
  try_run(inputs, outputs);
  return outputs;
}

bool Segment::try_run(std::span<Tensor> inputs, std::span<Tensor> outputs) const {
  const VariableBinding bound_now = fixed_binding_ ? VariableBinding() : bind(inputs);
  const VariableBinding& binding = fixed_binding_ ? *fixed_binding_ : bound_now;
  try {
    if (DeviceMemory* memory = device_.memory()) move_variables(binding, *memory);
    thread_local Dims key;
    // While it compiles, a variable's shape may change, and another program be needed.
    for (;;) {
      std::optional<VariableLocks> locks(std::in_place, binding);
      write_key(inputs, key);
      const auto inputs_end = std::ssize(key);
      append_variables(binding, key);
      auto compiled =
          std::static_pointer_cast<const CompiledSegment>(environment_.programs.find(this, key));
      if (compiled) {
        if (!compiled->declines) compiled->run(inputs, binding, outputs);
        return !compiled->declines;
      }
      VariableTypes types{binding, fixed_binding_.has_value()};
      types.shapes.reserve(binding.variables.size());
      for (const VariableBinding::Use& use : binding.variables) {
        const Tensor& value = use.state->value.outline();
        types.shapes.push_back(value ? std::optional(value.shape()) : std::nullopt);
      }
      locks.reset();
      add_programs(inputs, types, {key.begin() + inputs_end, key.end()});
    }
  } catch (const InstructionError& error) {
    throw blame(*spec_.nodes[error.origin], error);
  } catch (...) {
    throw spec_.nodes.empty() ? current_error() : blame(*spec_.nodes.back(), current_error());
  }
}

}  // namespace weft
