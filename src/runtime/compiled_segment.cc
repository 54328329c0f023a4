#include "runtime/compiled_segment.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "core/device_buffer.h"
#include "core/dtypes.h"
#include "core/tensors.h"
#include "graph/variable_state.h"

namespace weft {

Tensors CompiledSegment::run(std::span<Tensor> inputs, const VariableBinding& binding) const {
  using Kind = Source::Kind;
  const auto variable = [&](int index) -> Tensor& { return binding.variables[index].state->value; };
  for (const int index : updated) {
    Tensor& value = variable(index);
    if (device_memory) {
      if (!device_memory->holds(value) || !claim_for_writing(value))
        value = device_memory->copy(value);
    } else if (!is_unique(value)) {
      value = value.clone();
    }
  }

  Tensors results, string_arguments;
  const auto held = [&](const Source& source) -> const Tensor& {
    return source.kind == Kind::input      ? inputs[source.index]
           : source.kind == Kind::variable ? variable(source.index)
           : source.kind == Kind::computed ? results[source.index]
                                           : source.constant;
  };
  StringIds ids(&strings);
  absl::InlinedVector<std::uint64_t, 4> counts(run_counts.size());
  absl::InlinedVector<std::byte*, 64> memory;
  Tensors enqueued;
  const auto pass = [&](const Tensor& tensor) {
    device_memory ? enqueued.push_back(tensor) : memory.push_back(tensor.bytes().data());
  };
  for (const Source& source : arguments) {
    if (source.kind == Kind::run_count) {
      counts[source.index] = run_counts[source.index]->fetch_add(1, std::memory_order_relaxed);
      memory.push_back(reinterpret_cast<std::byte*>(&counts[source.index]));
      if (device_memory) pass(Tensor::scalar(counts[source.index]));
    } else {
      const Tensor& tensor = held(source);
      const bool is_text = tensor.dtype() == DType::string;
      pass(is_text ? string_arguments.emplace_back(ids.ids_of(tensor)) : tensor);
    }
  }
  const auto steady = hoisted ? hoisted->current(binding) : nullptr;
  if (steady) std::ranges::for_each(steady->tensors, pass);
  results.reserve(computed.size());
  for (const TensorType& type : computed) {
    const DType dtype = type.dtype == DType::string ? i64 : type.dtype;
    pass(results.emplace_back(device_memory ? device_memory->allocate(dtype, type.shape)
                                            : uninitialized(dtype, type.shape)));
  }

  if (executable) device_memory ? executable->enqueue(enqueued) : executable->launch(memory);
  enqueued.clear();

  for (std::size_t i = 0; i < computed.size(); ++i) {
    if (computed[i].dtype == DType::string) results[i] = ids.strings_of(results[i]);
  }
  Tensors given;
  given.reserve(outputs.size());
  for (const Source& source : outputs) given.push_back(held(source).reshaped(source.shape));
  if (replaced.empty()) return given;

  Tensors replacements;
  for (const auto& [index, source] : replaced)
    replacements.push_back(held(source).reshaped(source.shape));
  // An input that nothing else holds is kept without a copy, as when a checkpoint is restored.
  for (Tensor& input : inputs) {
    if (input.dtype() != DType::resource) input = {};
  }
  for (std::size_t i = 0; i < replaced.size(); ++i) {
    const bool may_be_borrowed = replaced[i].second.kind == Kind::input;
    Tensor& value = replacements[i];
    if (may_be_borrowed) {
      value = device_memory && is_plain(value.dtype()) ? device_memory->own(std::move(value))
                                                       : unshared(std::move(value));
    }
    variable(replaced[i].first) = std::move(value);
  }
  return given;
}

}  // namespace weft
