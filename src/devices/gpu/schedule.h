#pragma once

// A program as a list of calls to CUDA and its libraries.

#include <functional>

#include "devices/gpu/gpu.h"

namespace weft::gpu {

// Every buffer starts at a multiple of this many bytes.
inline constexpr std::size_t buffer_alignment = 64;
// The most memory that one call of a library may work in.
inline constexpr std::size_t max_workspace_bytes = 256 << 20;

// Where something will be: an offset from one of a launch's bases.
struct Address {
  // The arguments follow these, and the constants follow those.
  static constexpr int zero = 0, arena = 1, fault = 2, first_argument = 3;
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

struct Schedule {
  enum class Use { none, read, written };
  // It only adds work to the stream, as a capture demands. It runs during a Gpu::Turn.
  using Call = std::function<void(const Frame& frame)>;

  std::vector<Call> calls;
  // For each argument.
  std::vector<Use> uses;
  Tensors constants;
  // For the temporaries, and the scratch memory after them.
  std::size_t arena_bytes = 0;
  bool can_fail = false;
};

// Throws InstructionError.
Schedule schedule_program(const Program& program, Gpu& gpu, bool allow_tf32);

// What the code for a library builds a schedule with.
class Scheduler {
 public:
  Scheduler(Program scheduled, Gpu& scheduled_gpu, bool may_use_tf32);
  Schedule run() &&;

  // The instruction after this one, or null. `absorb_next` says that this one does its work too.
  const Instruction* next() const;
  void absorb_next() { ++position_; }
  bool is_read_after_next(int buffer) const { return last_read_[buffer] > position_ + 1; }
  const Buffer& buffer_of(const View& view) const { return program_.buffers[view.buffer]; }

  // Dense memory that lasts for this instruction. The first is a view, and the second raw.
  View scratch(DType dtype, const Dims& dims);
  Address workspace(std::size_t bytes);
  // A view of zeros that takes no memory.
  View zeros(DType dtype, const Dims& dims);
  // Adds a Copy of each of `from` to the view of the same number.
  void copy(std::vector<View> from, std::vector<View> to);

  Address reading(const View& view) { return address(view, Schedule::Use::read); }
  Address writing(const View& view) { return address(view, Schedule::Use::written); }
  // The greatest power of two, up to `buffer_alignment`, of which its address is a multiple.
  static std::size_t alignment_of(const View& view);
  // A library cannot see the Fault, so after a refusal it would still change a variable.
  bool library_may_write(const View& view) const;
  void add(Schedule::Call call) { schedule_.calls.push_back(std::move(call)); }

  Gpu& gpu;
  const bool allow_tf32;

 private:
  // A launch that waits for its function.
  struct Pending {
    std::size_t call;
    unsigned blocks, threads;
    std::vector<Address> arguments;
  };

  void add_instruction(const Instruction& instruction);
  void add_kernels(std::size_t instruction);
  void load_kernels();
  Address address(const View& view, Schedule::Use use);
  Address address(int buffer, std::int64_t offset, Schedule::Use use);

  // With the buffers and copies that the libraries need appended.
  Program program_;
  const std::size_t instruction_count_;
  std::size_t position_ = 0;
  std::size_t scratch_end_ = 0;
  std::vector<std::size_t> last_read_;
  std::map<int, int> constant_bases_;
  std::vector<KernelSource> kernels_;
  std::vector<Pending> pending_;
  Schedule schedule_;
};

// The factors by which the libraries scale a result, and what it replaces. The dtype is f32 or f64.
const void* one_of(DType dtype);
const void* zero();

// These add nothing, and give false, for what their library cannot do.
bool add_cublas(Scheduler& scheduler, const Instruction& matmul);
bool add_cudnn(Scheduler& scheduler, const Conv& conv, const Instruction& instruction);
bool add_cudnn(Scheduler& scheduler, const Pool& pool, const Instruction& instruction);

}  // namespace weft::gpu
