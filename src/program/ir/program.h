#pragma once

#include <vector>

#include "program/ir/primitives.h"
#include "program/ir/view.h"

namespace weft {

struct Buffer {
  enum class Kind { temporary, constant, input, output };

  Kind kind = Kind::temporary;
  std::size_t bytes = 0;
  // The number of an input or output, or a temporary's offset in the arena.
  std::size_t place = 0;
  // Of a constant.
  Tensor value;
  // Of an input or an output: whether it stays the same over many launches.
  bool is_steady = false;
};

struct Instruction {
  Primitive primitive;
  std::vector<View> operands;
  std::vector<View> results;
  // Whom to blame if it fails: a number that means something to the program's author.
  int origin = 0;
};

// A straight list of instructions for fixed shapes. Until its memory is planned, one instruction
// writes each temporary. After that, a result may share its buffer with operands that line up with
// it element for element: those of a Map, a Scatter's base, and a Copy's first.
struct Program {
  std::vector<Buffer> buffers;
  std::vector<Instruction> instructions;
  std::size_t input_count = 0;
  std::size_t output_count = 0;
  std::size_t arena_bytes = 0;

  // Whether the view is dense and covers its whole buffer.
  bool is_whole(const View& view) const;
};

}  // namespace weft
