#pragma once

#include <functional>
#include <span>

#include "graph/ir/node.h"
#include "program/ir/device.h"
#include "runtime/environment/program_cache.h"

namespace weft {

// A loop whose body and condition are one program, which updates the loop's variables in place and
// is launched over and over. Thread-safe.
class RepeatedLoop {
 public:
  // Whether the node is a loop over plain tensors that touches no state.
  static bool suits(const Node& node);

  // The device computes in host memory.
  RepeatedLoop(const Node& loop, Device& device, ProgramCache& cache);
  ~RepeatedLoop();

  // The condition must hold for `variables`. Runs iterations until it does not, or until
  // `must_pause`, which it asks about every millisecond. Returns false, having done nothing, if it
  // has no program for these shapes.
  bool advance(std::span<Tensor> variables, const std::function<bool()>& must_pause) const;

  // The nodes that the origins of its instructions stand for.
  std::span<const Node* const> nodes() const { return nodes_; }

 private:
  struct Compiled;

  std::shared_ptr<const Compiled> compiled_for(std::span<const Tensor> variables) const;
  std::unique_ptr<const Compiled> compile(std::span<const Tensor> variables) const;

  std::vector<const Node*> nodes_;
  Device& device_;
  ProgramCache& cache_;
};

}  // namespace weft
