#pragma once

#include <mutex>

#include "program/passes/hoisting.h"
#include "runtime/compile/segment.h"
#include "runtime/compile/stages.h"

namespace weft {

class SteadyValue;

// A hoisted program, which all of a session's programs that have one like it share. Thread-safe.
class SteadyWork {
 public:
  using Undo = std::function<void(const std::byte* result, std::byte* input)>;

  static std::shared_ptr<SteadyWork> find(Hoisted hoisted, Device& device,
                                          Environment& environment);
  SteadyWork(Program program, Device& device);

  std::int64_t bytes() const { return part_.bytes; }
  const std::shared_ptr<const Executable>& executable() const { return part_.executable; }

 private:
  friend SteadyValue;
  friend class SteadyValues;

  DeviceMemory* const memory_;
  // Empty unless it only rearranges the whole of a large input.
  const Undo undo_;
  // Its fingerprint may hold their addresses.
  const Tensors constants_;
  const CompiledPart part_;
  // By what their inputs are.
  WeakTable<Axes, SteadyValue> values_;
};

// The hoisted values of one compiled segment. Each is computed again only when a variable that it
// depends on has been written, and is shared with the session's other programs.
class SteadyValues {
 public:
  struct Input {
    enum class Kind { variable, earlier, constant };

    Kind kind;
    int number = 0;
    Tensor constant;
  };
  struct Use {
    std::shared_ptr<SteadyWork> work;
    absl::InlinedVector<Input, 2> inputs;
    // Of the work's instructions.
    absl::InlinedVector<int, 4> origins;
  };
  struct Snapshot {
    std::vector<std::uint64_t> versions;
    Tensors tensors;
  };

  // Most of a segment's programs have the same, and find them in its `table`. `binding` is that of
  // all its runs, or null if they may differ.
  static std::shared_ptr<const SteadyValues> find(std::vector<Use> uses,
                                                  const VariableBinding* binding,
                                                  WeakTable<Dims, const SteadyValues>& table);
  SteadyValues(std::vector<Use> uses, const VariableBinding* binding);

  // Thread-safe. The caller holds the variables' locks.
  std::shared_ptr<const Snapshot> current(const VariableBinding& binding) const;

 private:
  const std::vector<Use> uses_;
  std::vector<std::shared_ptr<SteadyValue>> values_;
  std::vector<int> variables_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace weft
