#include "runtime/compile/steady_values.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/device_buffer.h"
#include "core/huge_pages.h"
#include "core/tensors.h"
#include "core/text.h"
#include "graph/state/variable_state.h"
#include "program/passes/passes.h"

namespace weft {
namespace {

std::uint64_t version_of(const VariableBinding& binding, int variable) {
  return binding.variables[variable].state->mutex.version();
}

std::uint64_t fresh_number() {
  static std::atomic<std::uint64_t> next;
  return ++next;
}

}  // namespace

class SteadyValue {
 public:
  // A variable, or else an earlier value.
  struct Input {
    int variable;
    std::shared_ptr<SteadyValue> value;
  };
  // A tensor, and a number that changes whenever it does.
  struct Versioned {
    Tensor tensor;
    std::uint64_t version = 0;
  };

  SteadyValue(Program program, std::vector<Input> value_inputs, Device& device)
      : inputs(std::move(value_inputs)), memory_(device.memory()) {
    bytes_ = std::ranges::find(program.buffers, Buffer::Kind::output, &Buffer::kind)->bytes;
    // A fingerprint may hold their addresses.
    for (const Buffer& buffer : program.buffers) constants_.push_back(buffer.value);
    plan_memory(program);
    executable_ = device.compile(program);
  }

  // `arguments` are the current values of its inputs.
  Versioned get(const std::vector<Versioned>& arguments) {
    std::vector<std::uint64_t> versions;
    Tensors tensors;
    for (const Versioned& argument : arguments) {
      versions.push_back(argument.version);
      tensors.push_back(argument.tensor);
    }
    const std::lock_guard lock(mutex_);
    if (held_.tensor && versions == versions_) return held_;
    Tensor result = writable(std::exchange(held_.tensor, {}));
    tensors.push_back(result);
    executable_->enqueue(tensors);
    versions_ = std::move(versions);
    return held_ = {std::move(result), fresh_number()};
  }

  const std::vector<Input> inputs;
  const std::uint64_t identity = fresh_number();

 private:
  // The last value's memory, unless a step is still reading it.
  Tensor writable(Tensor last) const {
    if (last && (memory_ ? claim_for_writing(last) : is_unique(last))) return last;
    return memory_ ? memory_->allocate(u8, {int64_t(bytes_)}) : uninitialized_lasting(bytes_);
  }

  DeviceMemory* memory_;
  std::size_t bytes_;
  Tensors constants_;
  std::unique_ptr<Executable> executable_;
  std::mutex mutex_;
  std::vector<std::uint64_t> versions_;
  Versioned held_;
};

std::vector<std::shared_ptr<SteadyValue>> SteadyValuePool::adopt(std::vector<Hoisted> hoisted,
                                                                 const std::vector<int>& variables,
                                                                 Device& device) {
  std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
  std::vector<std::shared_ptr<SteadyValue>> adopted;
  for (Hoisted& part : hoisted) {
    std::vector<SteadyValue::Input> inputs;
    std::string key = part.fingerprint;
    for (const std::size_t input : part.inputs) {
      const bool is_variable = input < variables.size();
      inputs.push_back({is_variable ? variables[input] : -1,
                        is_variable ? nullptr : adopted[input - variables.size()]});
      key += is_variable ? cat(" v", variables[input]) : cat(" h", inputs.back().value->identity);
    }
    std::shared_ptr<SteadyValue> value = part.fingerprint.empty() ? nullptr : values_[key].lock();
    if (!value)
      value = std::make_shared<SteadyValue>(std::move(part.program), std::move(inputs), device);
    if (!part.fingerprint.empty()) values_[key] = value;
    adopted.push_back(std::move(value));
  }
  return adopted;
}

SteadyValues::SteadyValues(std::vector<std::shared_ptr<SteadyValue>> values)
    : values_(std::move(values)) {
  for (const auto& value : values_) {
    for (const SteadyValue::Input& input : value->inputs) {
      if (!input.value) variables_.push_back(input.variable);
    }
  }
  std::ranges::sort(variables_);
  variables_.erase(std::unique(variables_.begin(), variables_.end()), variables_.end());
}

std::shared_ptr<const SteadyValues::Snapshot> SteadyValues::current(
    const VariableBinding& binding) const {
  const auto version = [&](int variable) { return version_of(binding, variable); };
  const std::lock_guard lock(mutex_);
  if (snapshot_ && std::ranges::equal(variables_, snapshot_->versions, {}, version))
    return snapshot_;

  snapshot_.reset();
  auto snapshot = std::make_shared<Snapshot>();
  std::map<const SteadyValue*, SteadyValue::Versioned> known;
  for (const auto& value : values_) {
    std::vector<SteadyValue::Versioned> arguments;
    for (const auto& [variable, earlier] : value->inputs) {
      arguments.push_back(earlier ? known.at(earlier.get())
                                  : SteadyValue::Versioned{binding.variables[variable].state->value,
                                                           version(variable)});
    }
    snapshot->tensors.push_back((known[value.get()] = value->get(arguments)).tensor);
  }
  for (const int variable : variables_) snapshot->versions.push_back(version(variable));
  return snapshot_ = std::move(snapshot);
}

}  // namespace weft
