#include "runtime/compile/steady_values.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/device_buffer.h"
#include "core/huge_pages.h"
#include "core/tensors.h"
#include "core/text.h"
#include "graph/state/variable_state.h"
#include "runtime/compile/stages.h"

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

using Undo = std::function<void(const std::byte* result, std::byte* input)>;

// Empty unless the program only rearranges the whole of a large input.
Undo undo_of(const Program& program) {
  constexpr std::size_t min_bytes = 1 << 15;
  const Instruction& first = program.instructions[0];
  const auto* native = std::get_if<Native>(&first.primitive);
  if (program.instructions.size() != 1 || !native || !native->operation->undo) return {};
  const Buffer& source = program.buffers[first.operands[0].buffer];
  if (source.kind != Buffer::Kind::input || source.bytes < min_bytes ||
      !is_permutation(first.operands[0], source))
    return {};
  return std::bind_front(native->operation->undo, first.operands[0]);
}

}  // namespace

class SteadyValue {
 public:
  // A tensor, and a number that changes whenever it does.
  struct Versioned {
    Tensor tensor;
    std::uint64_t version = 0;
  };

  // If it `has_fixed_inputs`, whoever still holds an old result will never read it.
  SteadyValue(Program program, Device& device, bool has_fixed_inputs)
      : undo(device.memory() || !has_fixed_inputs ? Undo() : undo_of(program)),
        memory_(device.memory()),
        overwrites_(has_fixed_inputs && !memory_),
        constants_(constants_in(program)),
        part_(std::move(program), device) {}

  // `versions` are those of its inputs now, which `arguments` gives if they are needed.
  Versioned get(std::vector<std::uint64_t> versions, absl::FunctionRef<Tensors()> arguments) {
    const std::lock_guard lock(mutex_);
    if (held_.tensor && versions == versions_) return held_;
    Tensors tensors = arguments();
    tensors.push_back(writable(std::exchange(held_.tensor, {})));
    part_.executable->enqueue(tensors);
    versions_ = std::move(versions);
    return held_ = {std::move(tensors.back()), fresh_number()};
  }

  const Undo undo;
  const std::uint64_t identity = fresh_number();

 private:
  // A fingerprint may hold their addresses.
  static Tensors constants_in(const Program& program) {
    Tensors constants;
    for (const Buffer& buffer : program.buffers) constants.push_back(buffer.value);
    return constants;
  }

  // The last value's memory, unless a step may still be reading it.
  Tensor writable(Tensor last) const {
    if (last && (overwrites_ || (memory_ ? claim_for_writing(last) : is_unique(last)))) return last;
    return memory_ ? memory_->allocate(u8, {part_.bytes}) : uninitialized_lasting(part_.bytes);
  }

  DeviceMemory* memory_;
  bool overwrites_;
  Tensors constants_;
  CompiledPart part_;
  std::mutex mutex_;
  std::vector<std::uint64_t> versions_;
  Versioned held_;
};

SteadyValues::SteadyValues(std::vector<Hoisted> hoisted, const std::vector<int>& variables,
                           const VariableBinding* binding, Device& device,
                           Environment& environment) {
  const auto address = [](const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
  };
  const std::lock_guard lock(environment.steady_mutex);
  auto& known = environment.steady_values;
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  for (Hoisted& part : hoisted) {
    Use use;
    std::string key = cat(part.fingerprint, address(&device), binding ? 'f' : 'v');
    for (const std::size_t input : part.inputs) {
      if (input >= variables.size()) {
        use.inputs.push_back({false, input - variables.size()});
        key += cat(" h", uses_[input - variables.size()].value->identity);
        continue;
      }
      const std::size_t variable = variables_.emplace_back(variables[input]);
      use.inputs.push_back({true, variable});
      key += cat(" v", binding ? address(binding->variables[variable].state) : variable);
    }
    if (!part.fingerprint.empty()) use.value = known[key].lock();
    if (!use.value)
      use.value =
          std::make_shared<SteadyValue>(std::move(part.program), device, binding != nullptr);
    if (!part.fingerprint.empty()) known[key] = use.value;
    uses_.push_back(std::move(use));
  }
  std::ranges::sort(variables_);
  variables_.erase(std::unique(variables_.begin(), variables_.end()), variables_.end());
}

std::shared_ptr<const SteadyValues::Snapshot> SteadyValues::current(
    const VariableBinding& binding) const {
  const auto state = [&](std::size_t variable) -> VariableState& {
    return *binding.variables[variable].state;
  };
  const auto version = [&](std::size_t variable) { return state(variable).mutex.version(); };
  const std::lock_guard lock(mutex_);
  if (snapshot_ && std::ranges::equal(variables_, snapshot_->versions, {}, version))
    return snapshot_;

  snapshot_.reset();
  auto snapshot = std::make_shared<Snapshot>();
  std::vector<std::uint64_t> made;
  for (const Use& use : uses_) {
    std::vector<std::uint64_t> versions;
    for (const auto& [is_variable, number] : use.inputs)
      versions.push_back(is_variable ? version(number) : made[number]);
    const SteadyValue::Versioned result = use.value->get(std::move(versions), [&] {
      Tensors tensors;
      for (const auto& [is_variable, number] : use.inputs)
        tensors.push_back(is_variable ? state(number).value.shared() : snapshot->tensors[number]);
      return tensors;
    });
    snapshot->tensors.push_back(result.tensor);
    made.push_back(result.version);
    if (!use.value->undo || !use.inputs[0].is_variable) continue;
    state(use.inputs[0].number)
        .value.hollow([undo = use.value->undo, packed = result.tensor](const Tensor& into) {
          undo(packed.bytes().data(), into.bytes().data());
        });
  }
  for (const std::size_t variable : variables_) snapshot->versions.push_back(version(variable));
  return snapshot_ = std::move(snapshot);
}

}  // namespace weft
