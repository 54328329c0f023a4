#include "devices/gpu/executable.h"

#include <algorithm>
#include <cstring>

#include "core/text.h"
#include "devices/gpu/replay.h"

namespace weft::gpu {
namespace {

using Use = Schedule::Use;

// Larger inputs take the upload stream, where the host fills one chunk while another crosses.
constexpr std::size_t max_pack_bytes = 1 << 20;

// Pinned memory, which goes back to its pool with the last pointer into it.
std::shared_ptr<std::byte> hold(const std::shared_ptr<Gpu>& gpu, MemoryPool& pool,
                                const MemoryPool::Block& block) {
  return {reinterpret_cast<std::byte*>(block.address),
          [gpu, &pool, bytes = block.bytes](std::byte* memory) {
            pool.give_back({reinterpret_cast<CUdeviceptr>(memory), bytes}, gpu->last_work());
          }};
}

// The memory of one launch.
class Operands {
 public:
  Operands(const std::shared_ptr<Gpu>& gpu, const Schedule& schedule,
           std::span<const Tensor> arguments, std::vector<CUdeviceptr> fixed_bases)
      : bases(std::move(fixed_bases)), gpu_(*gpu), schedule_(schedule) {
    static constexpr std::array<std::byte, sizeof(Fault)> no_fault{};
    if (schedule.can_fail) add_to_pack(Address::pack, no_fault);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (schedule.uses[i] != Use::none)
        add(Address::first_argument + int(i), arguments[i], schedule.uses[i]);
    }
    if (pack_bytes_ > 0) fill_inbox(gpu);
    if (schedule.outbox_bytes == 0) return;
    if (const auto block = gpu->outboxes.try_take(schedule.outbox_bytes, MemoryPool::User::compute))
      outbox = hold(gpu, gpu->outboxes, *block);
    // When pinned memory has run out, the GPU's takes its place.
    bases[Address::outbox] = outbox ? reinterpret_cast<CUdeviceptr>(outbox.get())
                                    : keep(gpu->allocate(schedule.outbox_bytes));
  }

  // The pack follows the temporaries.
  void place_arena(Gpu::Turn& turn) {
    const std::size_t pack = round_up(int64_t(schedule_.arena_bytes), buffer_alignment);
    const std::size_t end = pack + pack_bytes_;
    if (end > 0) bases[Address::arena] = turn.arena(end);
    bases[Address::pack] = bases[Address::arena] + pack;
    for (const Packed& part : packed_) bases[part.base] = bases[Address::pack] + part.offset;
  }

  std::vector<CUdeviceptr> bases;
  std::shared_ptr<std::byte> outbox;
  std::vector<GpuBuffer*> written;
  // The caller's, which other streams wrote.
  std::vector<const GpuBuffer*> foreign;

 private:
  struct Packed {
    int base;
    std::size_t offset;
    std::span<const std::byte> bytes;
  };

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
    } else if (!buffer && use == Use::read &&
               pack_bytes_ + tensor.bytes().size() <= max_pack_bytes) {
      add_to_pack(base, tensor.bytes());
    } else {
      bases[base] = keep(gpu_.copy(tensor));
    }
  }

  void add_to_pack(int base, std::span<const std::byte> bytes) {
    packed_.push_back({base, pack_bytes_, bytes});
    pack_bytes_ += round_up(std::ssize(bytes), buffer_alignment);
  }

  CUdeviceptr keep(std::shared_ptr<GpuBuffer> buffer) {
    return kept_.emplace_back(std::move(buffer))->address();
  }

  void fill_inbox(const std::shared_ptr<Gpu>& gpu) {
    const MemoryPool::Block block = gpu->inboxes.take(pack_bytes_, MemoryPool::User::copy);
    inbox_ = hold(gpu, gpu->inboxes, block);
    block.last_use.wait();
    for (const Packed& part : packed_)
      std::memcpy(inbox_.get() + part.offset, part.bytes.data(), part.bytes.size());
    bases[Address::inbox] = block.address;
    bases[Address::pack_units] = pack_bytes_ / transfer_unit;
  }

  Gpu& gpu_;
  const Schedule& schedule_;
  std::vector<Packed> packed_;
  std::size_t pack_bytes_ = 0;
  std::shared_ptr<std::byte> inbox_;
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
    Operands operands(gpu_, schedule_, arguments, fixed_bases_);
    const Fence end = issue(operands);
    for (const auto [argument, offset] : schedule_.mirrors) {
      if (operands.outbox)
        GpuBuffer::of(arguments[argument])->mirror = {operands.outbox,
                                                      operands.outbox.get() + offset};
    }
    if (!schedule_.can_fail) return;
    Fault fault;
    end.wait();
    if (operands.outbox) {
      std::memcpy(&fault, operands.outbox.get(), sizeof fault);
    } else {
      gpu_->download(operands.bases[Address::outbox], end,
                     std::as_writable_bytes(std::span(&fault, 1)));
    }
    if (fault.instruction == 0) return;
    const Instruction& refuser = instructions_.at(fault.instruction - 1);
    throw InstructionError(fault_error(refuser, fault), refuser.origin);
  }

 private:
  Fence issue(Operands& operands) const {
    Gpu::Turn turn(*gpu_);
    operands.place_arena(turn);
    for (const GpuBuffer* buffer : operands.foreign) turn.compute().follow(buffer->ready);
    replay_.issue(schedule_, {operands.bases, turn.compute().handle()}, gpu_->context);
    Fence end = turn.finish();
    for (GpuBuffer* buffer : operands.written) {
      buffer->ready = end;
      buffer->mirror.reset();
    }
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
