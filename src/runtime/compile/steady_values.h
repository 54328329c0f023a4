#pragma once

#include <map>
#include <mutex>

#include "program/passes/hoisting.h"
#include "runtime/compile/segment.h"

namespace weft {

// One hoisted value, computed again only when a variable that it depends on has been written.
class SteadyValue;

// A segment's hoisted values by fingerprint, so that all its shapes share them.
class SteadyValuePool {
 public:
  // `variables` has the variable's number for each input of the parent program that is one.
  std::vector<std::shared_ptr<SteadyValue>> adopt(std::vector<Hoisted> hoisted,
                                                  const std::vector<int>& variables,
                                                  Device& device);

 private:
  std::map<std::string, std::weak_ptr<SteadyValue>> values_;
};

// The hoisted values of one compiled segment. Thread-safe.
class SteadyValues {
 public:
  struct Snapshot {
    std::vector<std::uint64_t> versions;
    Tensors tensors;
  };

  explicit SteadyValues(std::vector<std::shared_ptr<SteadyValue>> values);

  // The caller holds the variables' locks.
  std::shared_ptr<const Snapshot> current(const VariableBinding& binding) const;

 private:
  std::vector<std::shared_ptr<SteadyValue>> values_;
  std::vector<int> variables_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace weft
