#pragma once

// A program as calls to CUDA and its libraries, and the order that they need.

#include <functional>
#include <variant>

#include "devices/gpu/calls.h"

namespace weft::gpu {

// Every buffer starts at a multiple of this many bytes.
inline constexpr std::size_t buffer_alignment = 64;

// Where something will be: an offset from one of a launch's bases.
struct Address {
  // The arguments follow these, and the constants follow those. The inbox and the outbox are
  // pinned host memory. `pack_units` is no address, but how much the inbox holds.
  enum Base { zero, arena, pack, pack_units, inbox, outbox, first_argument };
  int base = zero;
  std::uint64_t offset = 0;
};

// The memory and stream of one launch.
struct Frame {
  CUdeviceptr number_of(Address address) const { return bases[address.base] + address.offset; }
  void* at(Address address) const { return reinterpret_cast<void*>(number_of(address)); }

  std::span<const CUdeviceptr> bases;
  CUstream stream;
};

// A launch's small host inputs cross together, from its inbox to its pack, after a zeroed Fault.
// Its small outputs and its Fault come back through its outbox. Kernels move both, so that a whole
// step is one graph and one wait.
struct Schedule {
  // What is read early must be on the GPU before the first call.
  enum class Use { none, read, read_early, written };
  struct Kernel {
    CUfunction function;
    unsigned blocks, threads;
    std::vector<Address> arguments;
    bool may_start_early = true;
  };
  // It only adds work to the stream, as a capture demands.
  using LibraryCall = std::function<void(const Frame& frame)>;
  struct Call {
    std::variant<Kernel, LibraryCall> work;
    // The earlier calls that it needs.
    std::vector<int> after;
  };
  // A copy of an output in the outbox.
  struct Mirror {
    std::size_t argument, offset;
  };

  // It comes before all the calls, if there is anything to pack.
  Kernel unpack;
  std::vector<Call> calls;
  // For each argument.
  std::vector<Use> uses;
  Tensors constants;
  // For the temporaries, and the scratch memory after them.
  std::size_t arena_bytes = 0;
  bool can_fail = false;
  std::vector<Mirror> mirrors;
  std::size_t outbox_bytes = 0;
};

}  // namespace weft::gpu
