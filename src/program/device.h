#pragma once

#include <memory>
#include <span>

#include "program/program.h"
#include "weft/error.h"

namespace weft {

// An instruction's refusal of its data, such as an index that is out of range.
struct InstructionError : Error {
  InstructionError(const Error& error, int instruction_origin)
      : Error(error), origin(instruction_origin) {}
  int origin;
};

// A compiled program. Any number of threads may launch it at once.
class Executable {
 public:
  virtual ~Executable() = default;
  // Takes the memory of each input, then of each output. Throws InstructionError.
  virtual void launch(std::span<std::byte* const> arguments) const = 0;
};

// Something that runs primitives, and knows nothing of ops. Thread-safe.
class Device {
 public:
  virtual ~Device() = default;
  // The program's memory is planned. The device must outlive the result.
  virtual std::unique_ptr<Executable> compile(const Program& program) = 0;
};

}  // namespace weft
