#include "runtime/compile/segment.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstring>

#include "core/dtypes.h"
#include "graph/op/blame.h"
#include "graph/op/registry.h"
#include "graph/state/variable_state.h"
#include "runtime/compile/compiled_segment.h"
#include "runtime/compile/residence.h"
#include "runtime/lower/unrolling.h"

namespace weft {
namespace {

// Unrolling costs many steps, so it would never pay for lengths that keep changing.
constexpr std::size_t max_unrolled_shapes = 32;

class VariableLocks {
 public:
  explicit VariableLocks(const VariableBinding& binding) : VariableLocks() {
    // Since it has delegated, it is destroyed even if a wait is interrupted.
    for (const auto& [state, is_written] : binding.variables) {
      is_written ? state->mutex.lock() : state->mutex.lock_shared();
      uses_ = {binding.variables.data(), uses_.size() + 1};
    }
  }
  VariableLocks(const VariableLocks&) = delete;
  ~VariableLocks() {
    for (const auto& [state, is_written] : uses_)
      is_written ? state->mutex.unlock() : state->mutex.unlock_shared();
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

void append_bytes(Dims& key, std::span<const std::byte> bytes) {
  key.push_back(std::ssize(bytes));
  const std::size_t start = key.size();
  key.resize(start + ceil_div(std::ssize(bytes), sizeof(int64_t)));
  if (!bytes.empty()) std::memcpy(key.data() + start, bytes.data(), bytes.size());
}

void append_value(Dims& key, const Tensor& tensor) {
  if (tensor.dtype() != DType::string) return append_bytes(key, tensor.bytes());
  for (const std::string& text : tensor.data<std::string>())
    append_bytes(key, std::as_bytes(std::span(text)));
}

}  // namespace

Segment::Segment(SegmentSpec spec, Device& device, Environment& environment)
    : spec_(std::move(spec)), device_(device), environment_(environment) {
  find_handles();
  if (std::ranges::all_of(handles_, [](const Handle& handle) { return bool(handle.constant); }))
    fixed_binding_ = bind({});
}

Segment::~Segment() { environment_.programs.forget(this); }

void Segment::find_handles() {
  absl::flat_hash_map<Output, Handle> outside;
  for (int i = 0; i < std::ssize(spec_.inputs); ++i) {
    const Output value = spec_.inputs[i].value;
    if (value.type().dtype == DType::resource) outside[value] = {.value = value, .input = i};
  }
  for (const auto& [value, tensor] : spec_.constants) {
    if (tensor.dtype() == DType::resource) outside[value] = {.value = value, .constant = tensor};
  }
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
          &object_as<VariableState>(handle.constant ? handle.constant : inputs[handle.input]),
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
    binding.handles[handle - handles_.data()] = {handle->value,
                                                 static_cast<int>(binding.variables.size()) - 1};
  }
  return binding;
}

void Segment::write_key(std::span<const Tensor> inputs, const VariableBinding& binding,
                        Dims& key) const {
  key.clear();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    append_type(key, inputs[i]);
    if (spec_.inputs[i].is_key) append_value(key, inputs[i]);
  }
  for (const VariableBinding::Use& use : binding.variables)
    append_type(key, use.state->value.outline());
  if (fixed_binding_) return;
  for (const auto& [value, variable] : binding.handles)
    key.push_back(variable << 8 | static_cast<int>(binding.variables[variable].state->dtype));
}

bool Segment::may_compile(const Dims& key) const {
  if (!spec_.unrolls_loops) return true;
  const std::lock_guard lock(mutex_);
  if (unrolled_.size() < max_unrolled_shapes) unrolled_.insert(key);
  return unrolled_.contains(key);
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
      write_key(inputs, binding, key);
      auto compiled =
          std::static_pointer_cast<const CompiledSegment>(environment_.programs.find(this, key));
      if (compiled) {
        if (!compiled->declines) compiled->run(inputs, binding, outputs);
        return !compiled->declines;
      }
      if (!may_compile(key)) return false;
      VariableTypes types{binding, fixed_binding_.has_value()};
      for (const VariableBinding::Use& use : binding.variables) {
        const Tensor& value = use.state->value.outline();
        types.shapes.push_back(value ? std::optional(value.shape()) : std::nullopt);
      }
      locks.reset();
      Dims own_key = key;
      compiled = compile_segment(spec_, inputs, types, device_, environment_);
      environment_.programs.add(this, std::move(own_key), compiled, compiled->footprint);
    }
  } catch (const InstructionError& error) {
    throw blame(*spec_.nodes[error.origin], error);
  } catch (...) {
    throw spec_.nodes.empty() ? current_error() : blame(*spec_.nodes.back(), current_error());
  }
}

}  // namespace weft
