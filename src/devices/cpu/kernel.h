#pragma once

// What the CPU device compiles each instruction to.

#include <functional>

#include "core/interruption.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "program/ir/program.h"

namespace weft::cpu {

// Where a view's first element will be.
struct Address {
  static constexpr int arena = -1, absolute = -2;
  // One of those, or the number of an argument.
  int base = absolute;
  std::uintptr_t offset = 0;
};

// The memory and threads of one launch.
struct Frame {
  template <class T = std::byte>
  T* at(Address address) const {
    const std::byte* base = address.base >= 0                ? arguments[address.base]
                            : address.base == Address::arena ? arena
                                                             : nullptr;
    return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(base) + address.offset);
  }
  std::byte* scratch_of(int thread) const { return thread_scratch + thread * thread_scratch_bytes; }

  std::byte* const* arguments;
  std::byte* arena;
  std::byte* shared_scratch;
  std::byte* thread_scratch;
  std::size_t thread_scratch_bytes;
  int threads;
};

struct Kernel {
  // Throws Error for bad data. It may return early if an interruption is pending.
  std::function<void(const Frame& frame)> run;
  // Memory that it may use while it runs: one block for all threads, and one for each.
  std::size_t shared_scratch_bytes = 0;
  std::size_t thread_scratch_bytes = 0;
};

// An instruction as its compiler sees it.
struct Site {
  Address address(const View& view) const;
  const View& operand(int index) const { return instruction.operands[index]; }
  const View& result(int index = 0) const { return instruction.results[index]; }
  Address operand_address(int index) const { return address(operand(index)); }
  Address result_address(int index = 0) const { return address(result(index)); }

  const Program& program;
  const Instruction& instruction;
  // The most that a launch will have.
  int threads;
};

inline std::size_t whole_lines(std::size_t bytes) {
  return round_up(int64_t(bytes), memory_alignment);
}

// The site's instruction, whatever its primitive.
Kernel compile(const Site& site);

Kernel compile(const Map& map, const Site& site);
Kernel compile(const Copy& copy, const Site& site);
Kernel compile(const Scan& scan, const Site& site);
Kernel compile(const Sort& sort, const Site& site);
Kernel compile(const Gather& gather, const Site& site);
Kernel compile(const Scatter& scatter, const Site& site);
Kernel compile(const Iota& iota, const Site& site);
Kernel compile(const RandomBits& bits, const Site& site);
Kernel compile(const Check& check, const Site& site);
Kernel compile(const Matmul& matmul, const Site& site);
Kernel compile(const SparseMatmul& product, const Site& site);
Kernel compile(const Conv& conv, const Site& site);
Kernel compile(const Pool& pool, const Site& site);
Kernel compile(const Attend& attend, const Site& site);
Kernel compile(const QuantizedProduct& product, const Site& site);
Kernel compile(const Native& native, const Site& site);

}  // namespace weft::cpu
