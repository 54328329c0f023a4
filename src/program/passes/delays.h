#pragma once

#include "program/ir/program.h"

namespace weft {

// Fusion moves an instruction down to its reader, and so keeps its operands in place of its
// results. A weight's gradient that waited for its update would keep a layer's activations to the
// step's end.
class Delays {
 public:
  // Positions are those that the program's instructions have now.
  explicit Delays(const Program& program);

  // Whether running `instruction` at `to`, and not at `from`, holds more memory for long.
  bool wastes_memory(const Instruction& instruction, int from, int to) const;

 private:
  const Program& program_;
  std::vector<int> last_read_, products_before_;
};

}  // namespace weft
