#pragma once

#include <mutex>

#include "program/passes/hoisting.h"
#include "runtime/compile/segment.h"

namespace weft {

// The hoisted values of one compiled segment. Each is computed again only when a variable that it
// depends on has been written, and is shared with the session's other programs. Thread-safe.
class SteadyValues {
 public:
  struct Snapshot {
    std::vector<std::uint64_t> versions;
    Tensors tensors;
  };

  // `variables` has the variable's number for each input of the parent program that is one.
  // `binding` is that of all its runs, or null if they may differ.
  SteadyValues(std::vector<Hoisted> hoisted, const std::vector<int>& variables,
               const VariableBinding* binding, Device& device, Environment& environment);

  // The caller holds the variables' locks.
  std::shared_ptr<const Snapshot> current(const VariableBinding& binding) const;

 private:
  // A variable's number, or else the position of an earlier value.
  struct Input {
    bool is_variable;
    std::size_t number;
  };
  struct Use {
    std::shared_ptr<SteadyValue> value;
    std::vector<Input> inputs;
  };

  std::vector<Use> uses_;
  std::vector<std::size_t> variables_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace weft
