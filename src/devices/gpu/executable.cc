#include "devices/gpu/executable.h"

#include <algorithm>

#include "core/text.h"
#include "devices/gpu/replay.h"

namespace weft::gpu {
namespace {

using Use = Schedule::Use;

constexpr std::size_t max_packed_bytes = 16 << 10;

// The memory of one launch. Small host inputs and the zeroed Fault cross in one copy: the pack.
class Operands {
 public:
  Operands(Gpu& gpu, const Schedule& schedule, std::span<const Tensor> arguments,
           std::vector<CUdeviceptr> fixed_bases)
      : bases(std::move(fixed_bases)), gpu_(gpu) {
    if (schedule.can_fail) add_to_pack(Address::fault, std::array<std::byte, sizeof(Fault)>());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (schedule.uses[i] != Use::none)
        add(Address::first_argument + int(i), arguments[i], schedule.uses[i]);
    }
    if (schedule.arena_bytes > 0) bases[Address::arena] = keep(gpu.allocate(schedule.arena_bytes));
    if (pack.empty()) return;
    pack_address = keep(gpu.allocate(pack.size()));
    for (const int base : packed_bases_) bases[base] += pack_address;
  }

  std::vector<CUdeviceptr> bases;
  std::vector<std::byte> pack;
  CUdeviceptr pack_address = 0;
  std::vector<GpuBuffer*> written;
  // The caller's, which other streams wrote.
  std::vector<const GpuBuffer*> foreign;

 private:
  void add(int base, const Tensor& tensor, Use use) {
    GpuBuffer* const buffer = GpuBuffer::of(tensor);
    if (buffer && buffer->gpu.get() == &gpu_) {
      bases[base] = buffer->address();
      if (use == Use::written) written.push_back(buffer);
    } else if (use == Use::written) {
      fail(Code::internal, "a program's result is not in its GPU's memory");
    } else if (buffer && is_borrowed(tensor) && &buffer->gpu->context == &gpu_.context &&
               buffer->address() % buffer_alignment == 0) {
      bases[base] = buffer->address();
      foreign.push_back(buffer);
    } else if (!buffer && tensor.bytes().size() <= max_packed_bytes) {
      add_to_pack(base, tensor.bytes());
    } else {
      bases[base] = keep(gpu_.copy(tensor));
    }
  }

  void add_to_pack(int base, std::span<const std::byte> bytes) {
    bases[base] = round_up(std::ssize(pack), buffer_alignment);
    pack.resize(bases[base] + bytes.size());
    std::ranges::copy(bytes, pack.data() + bases[base]);
    packed_bases_.push_back(base);
  }

  CUdeviceptr keep(std::shared_ptr<GpuBuffer> buffer) {
    return kept_.emplace_back(std::move(buffer))->address();
  }

  Gpu& gpu_;
  std::vector<int> packed_bases_;
  std::vector<std::shared_ptr<GpuBuffer>> kept_;
};

class GpuExecutable final : public Executable {
 public:
  GpuExecutable(const Program& program, Schedule schedule,
                std::vector<std::shared_ptr<const GpuBuffer>> constants, std::shared_ptr<Gpu> gpu)
      : gpu_(std::move(gpu)),
        schedule_(std::move(schedule)),
        constants_(std::move(constants)),
        fixed_bases_(Address::first_argument + schedule_.uses.size()),
        argument_bytes_(schedule_.uses.size()) {
    for (const auto& constant : constants_) fixed_bases_.push_back(constant->address());
    for (const Buffer& buffer : program.buffers) {
      if (buffer.kind == Buffer::Kind::input) argument_bytes_[buffer.place] = buffer.bytes;
      if (buffer.kind == Buffer::Kind::output)
        argument_bytes_[program.input_count + buffer.place] = buffer.bytes;
    }
    if (schedule_.can_fail) instructions_ = program.instructions;
  }

  void launch(std::span<std::byte* const> arguments) const override {
    Tensors tensors(arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (schedule_.uses[i] == Use::none) continue;
      const Shape shape{int64_t(argument_bytes_[i])};
      tensors[i] = Tensor::wrap(u8, {arguments[i], argument_bytes_[i]}, shape);
      if (schedule_.uses[i] == Use::written)
        tensors[i] = device_tensor(u8, shape, gpu_->copy(tensors[i]));
    }
    enqueue(tensors);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (schedule_.uses[i] == Use::written)
        device_buffer(tensors[i])->read({arguments[i], argument_bytes_[i]});
    }
  }

  void enqueue(std::span<const Tensor> arguments) const override {
    const Operands operands(*gpu_, schedule_, arguments, fixed_bases_);
    const Fence end = issue(operands);
    if (!schedule_.can_fail) return;
    Fault fault;
    gpu_->download(operands.bases[Address::fault], end,
                   std::as_writable_bytes(std::span(&fault, 1)));
    if (fault.instruction == 0) return;
    const Instruction& refuser = instructions_.at(fault.instruction - 1);
    throw InstructionError(fault_error(refuser, fault), refuser.origin);
  }

 private:
  Fence issue(const Operands& operands) const {
    Gpu::Turn turn(*gpu_);
    for (const GpuBuffer* buffer : operands.foreign) turn.compute().follow(buffer->ready);
    turn.upload_in_order(operands.pack, operands.pack_address);
    replay_.issue(schedule_.calls, {operands.bases, turn.compute().handle()}, gpu_->context);
    Fence end = turn.finish();
    for (GpuBuffer* buffer : operands.written) buffer->ready = end;
    return end;
  }

  std::shared_ptr<Gpu> gpu_;
  Schedule schedule_;
  std::vector<std::shared_ptr<const GpuBuffer>> constants_;
  // With zeros for those that each launch fills in.
  std::vector<CUdeviceptr> fixed_bases_;
  std::vector<std::size_t> argument_bytes_;
  // To explain a Fault.
  std::vector<Instruction> instructions_;
  mutable Replay replay_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Program& program, Schedule schedule,
                                            std::vector<std::shared_ptr<const GpuBuffer>> constants,
                                            std::shared_ptr<Gpu> gpu) {
  return std::make_unique<GpuExecutable>(program, std::move(schedule), std::move(constants),
                                         std::move(gpu));
}

}  // namespace weft::gpu
