#include "runtime/compile/steady_values.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/device_buffer.h"
#include "core/equal_weights.h"
#include "core/huge_pages.h"
#include "core/tensors.h"
#include "graph/state/variable_state.h"
#include "program/ir/trace.h"

namespace weft {
namespace {

std::uint64_t fresh_number() {
  static std::atomic<std::uint64_t> next;
  return ++next;
}

// Whether it has each element of the buffer once.
bool is_permutation(const View& view, const Buffer& buffer) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (std::size_t i = 0; i < view.dims.size(); ++i) {
    if (view.dims[i] > 1) axes.emplace_back(std::abs(view.strides[i]), view.dims[i]);
  }
  std::ranges::sort(axes);
  int64_t count = 1;
  for (const auto& [stride, size] : axes) {
    if (stride != count) return false;
    count *= size;
  }
  return count * size_of(view.dtype) == buffer.bytes;
}

// Puts elements that lie in a row back where the view has them.
void spread_to(const View& view, const std::byte* elements, std::byte* buffer) {
  const auto bytes = int64_t(size_of(view.dtype));
  Dims index(view.dims.size());
  for (int64_t left = view.count(), offset = view.offset; left > 0; --left, elements += bytes) {
    std::copy_n(elements, bytes, buffer + offset * bytes);
    for (std::size_t axis = index.size(); axis-- > 0; index[axis] = 0) {
      offset += view.strides[axis];
      if (++index[axis] < view.dims[axis]) break;
      offset -= view.strides[axis] * view.dims[axis];
    }
  }
}

// For one operation, perhaps after a transposition, such as a channels-first kernel needs.
SteadyWork::Undo undo_of(const Program& program) {
  const Instruction &first = program.instructions[0], &last = program.instructions.back();
  const auto* native = std::get_if<Native>(&last.primitive);
  if (program.instructions.size() > 2 || !native || !native->operation->undo ||
      first.operands.size() != 1)
    return {};
  const View &whole = first.operands[0], &operand = last.operands[0];
  const Buffer& source = program.buffers[whole.buffer];
  if (source.kind != Buffer::Kind::input || source.bytes < StoredValue::min_bytes ||
      !is_permutation(whole, source))
    return {};
  const SteadyWork::Undo undo = std::bind_front(native->operation->undo, operand);
  if (&first == &last) return undo;
  if (!std::holds_alternative<Copy>(first.primitive) || !program.is_whole(first.results[0]) ||
      !is_permutation(operand, source))
    return {};
  return [undo, whole](const std::byte* result, std::byte* input) {
    const Tensor transposed = uninitialized(whole.dtype, {whole.count()});
    undo(result, transposed.bytes().data());
    spread_to(whole, transposed.bytes().data(), input);
  };
}

Tensors constants_in(const Program& program) {
  Tensors constants;
  for (const Buffer& buffer : program.buffers) constants.push_back(buffer.value);
  return constants;
}

std::int64_t address_of(const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); }

}  // namespace

SteadyWork::SteadyWork(Program program, Device& device)
    : memory_(device.memory()),
      undo_(memory_ ? Undo() : undo_of(program)),
      constants_(constants_in(program)),
      part_(std::move(program), device) {}

std::shared_ptr<SteadyWork> SteadyWork::find(Hoisted hoisted, Device& device,
                                             Environment& environment) {
  const auto make = [&] {
    return std::make_shared<SteadyWork>(std::move(hoisted.program), device);
  };
  if (hoisted.fingerprint.empty()) return make();
  return environment.steady_work.find_or_make({&device, std::move(hoisted.fingerprint)}, make);
}

class SteadyValue {
 public:
  // A tensor, and a number that changes whenever it does.
  struct Versioned {
    Tensor tensor;
    std::uint64_t version = 0;
    // While anything holds this, no other session changes the tensor.
    std::shared_ptr<const EqualWeight> claim;
  };

  // If it `has_fixed_inputs`, whoever still holds an old result will never read it.
  SteadyValue(std::shared_ptr<const SteadyWork> its_work, bool has_fixed_inputs)
      : work(std::move(its_work)), is_fixed(has_fixed_inputs) {}

  // `versions` are those of its inputs now, which `arguments` gives if they are needed.
  Versioned get(std::span<const std::uint64_t> versions, absl::FunctionRef<Tensors()> arguments) {
    const std::lock_guard lock(mutex_);
    if (held_.tensor && std::ranges::equal(versions, versions_)) return held_;
    Tensors tensors = arguments();
    Versioned last = std::exchange(held_, {});
    if (last.claim) last.tensor = EqualWeight::take_back(std::move(last.claim));
    tensors.push_back(writable(std::move(last.tensor)));
    work->executable()->enqueue(tensors);
    versions_.assign(versions.begin(), versions.end());
    held_ = {std::move(tensors.back()), fresh_number()};
    if (work->memory_ || std::size_t(work->bytes()) < StoredValue::min_bytes) return held_;
    // These were unpacked for it, and an allocator might keep their pages.
    for (const Tensor& input : tensors) {
      if (input && is_unique(input)) release_pages(input.bytes());
    }
    held_.claim = EqualWeight::of(held_.tensor);
    held_.tensor = held_.claim->tensor;
    return held_;
  }

  const std::shared_ptr<const SteadyWork> work;
  const bool is_fixed;
  const std::uint64_t identity = fresh_number();

 private:
  // The last value's memory, unless a step may still be reading it.
  Tensor writable(Tensor last) const {
    DeviceMemory* const memory = work->memory_;
    if (last && (memory ? claim_for_writing(last) : is_fixed || is_unique(last))) return last;
    return memory ? memory->allocate(u8, {work->bytes()}) : uninitialized_lasting(work->bytes());
  }

  std::mutex mutex_;
  std::vector<std::uint64_t> versions_;
  Versioned held_;
};

std::shared_ptr<const SteadyValues> SteadyValues::find(std::vector<Use> uses,
                                                       const VariableBinding* binding,
                                                       WeakTable<Dims, const SteadyValues>& table) {
  Dims key;
  key.reserve(3 * uses.size());
  for (const Use& use : uses) {
    key.push_back(address_of(use.work.get()));
    for (const auto& [kind, number, constant] : use.inputs)
      key.insert(key.end(),
                 {int(kind), constant ? address_of(constant_identity(constant)) : number});
  }
  return table.find_or_make(std::move(key), [&] {
    return std::make_shared<const SteadyValues>(std::move(uses), binding);
  });
}

SteadyValues::SteadyValues(std::vector<Use> uses, const VariableBinding* binding)
    : uses_(std::move(uses)) {
  for (const Use& use : uses_) {
    Axes key{binding != nullptr};
    for (const auto& [kind, number, constant] : use.inputs) {
      key.push_back(int(kind));
      // Whoever holds the value holds the constant, so that no other can have its address.
      key.push_back(constant                       ? address_of(constant_identity(constant))
                    : kind == Input::Kind::earlier ? std::int64_t(values_[number]->identity)
                    : binding                      ? address_of(binding->variables[number].state)
                                                   : number);
      if (kind == Input::Kind::variable) variables_.push_back(number);
    }
    values_.push_back(use.work->values_.find_or_make(std::move(key), [&] {
      return std::make_shared<SteadyValue>(use.work, binding != nullptr);
    }));
  }
}

std::shared_ptr<const SteadyValues::Snapshot> SteadyValues::current(
    const VariableBinding& binding) const {
  const auto state = [&](int variable) -> VariableState& {
    return *binding.variables[variable].state;
  };
  const auto version = [&](int variable) { return state(variable).mutex.version(); };
  const auto stored = [&](const Input& input) -> StoredValue* {
    if (input.constant) return stored_value(input.constant);
    return input.kind == Input::Kind::variable ? &state(input.number).value : nullptr;
  };
  const std::lock_guard lock(mutex_);
  if (snapshot_ && std::ranges::equal(variables_, snapshot_->versions, {}, version))
    return snapshot_;

  snapshot_.reset();
  auto snapshot = std::make_shared<Snapshot>();
  std::vector<std::uint64_t> made, versions;
  for (const Use& use : uses_) {
    SteadyValue& value = *values_[made.size()];
    versions.clear();
    for (const auto& [kind, number, constant] : use.inputs)
      versions.push_back(constant                        ? 0
                         : kind == Input::Kind::variable ? version(number)
                                                         : made[number]);
    const auto arguments = [&] {
      Tensors tensors;
      for (const Input& input : use.inputs) {
        const StoredValue* weight = stored(input);
        tensors.push_back(weight           ? weight->shared()
                          : input.constant ? input.constant
                                           : snapshot->tensors[input.number]);
      }
      return tensors;
    };
    const std::size_t traced = current_trace ? current_trace->size() : 0;
    SteadyValue::Versioned result;
    try {
      result = value.get(versions, arguments);
    } catch (const InstructionError& error) {
      throw InstructionError(error, use.origins[error.origin]);
    }
    for (std::size_t i = traced; current_trace && i < current_trace->size(); ++i)
      (*current_trace)[i].work.origin = use.origins[(*current_trace)[i].work.origin];
    snapshot->tensors.push_back(result.tensor);
    made.push_back(result.version);
    StoredValue* const source = use.work->undo_ ? stored(use.inputs[0]) : nullptr;
    if (!source || !(value.is_fixed || use.inputs[0].constant)) continue;
    source->hollow([undo = use.work->undo_, result](const Tensor& into) {
      undo(result.tensor.bytes().data(), into.bytes().data());
    });
  }
  for (const int variable : variables_) snapshot->versions.push_back(version(variable));
  return snapshot_ = std::move(snapshot);
}

}  // namespace weft
