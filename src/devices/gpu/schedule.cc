#include "devices/gpu/schedule.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <numeric>

#include "program/device.h"

namespace weft::gpu {
namespace {

// What cuBLASLt asks of its workspace.
constexpr int64_t scratch_alignment = 256;

}  // namespace

Scheduler::Scheduler(Program scheduled, Gpu& scheduled_gpu, bool may_use_tf32)
    : gpu(scheduled_gpu),
      allow_tf32(may_use_tf32),
      program_(std::move(scheduled)),
      instruction_count_(program_.instructions.size()),
      last_read_(program_.buffers.size()) {
  schedule_.uses.resize(program_.input_count + program_.output_count);
  schedule_.arena_bytes = program_.arena_bytes;
  for (std::size_t i = 0; i < instruction_count_; ++i) {
    for (const View& operand : program_.instructions[i].operands) last_read_[operand.buffer] = i;
  }
}

Schedule Scheduler::run() && {
  for (; position_ < instruction_count_; ++position_) {
    scratch_end_ = program_.arena_bytes;
    // A copy, since the list grows.
    const Instruction instruction = program_.instructions[position_];
    try {
      add_instruction(instruction);
    } catch (const Error& error) {
      throw InstructionError(error, instruction.origin);
    }
  }
  load_kernels();
  return std::move(schedule_);
}

void Scheduler::add_instruction(const Instruction& instruction) {
  const Primitive& primitive = instruction.primitive;
  if (std::holds_alternative<Matmul>(primitive) && add_cublas(*this, instruction)) return;
  const Conv* conv = std::get_if<Conv>(&primitive);
  if (conv && add_cudnn(*this, *conv, instruction)) return;
  const Pool* pool = std::get_if<Pool>(&primitive);
  if (pool && add_cudnn(*this, *pool, instruction)) return;
  add_kernels(position_);
}

void Scheduler::add_kernels(std::size_t instruction) {
  Launches planned = plan_launches(program_, instruction);
  schedule_.can_fail |= planned.can_fail;
  const Address memory = workspace(planned.scratch_bytes);
  const auto address_of = [&](const Argument& argument) -> Address {
    const auto [kind, value, buffer] = argument;
    switch (kind) {
      case Argument::Kind::read: return address(buffer, value, Schedule::Use::read);
      case Argument::Kind::written: return address(buffer, value, Schedule::Use::written);
      case Argument::Kind::scratch: return {memory.base, memory.offset + value};
      case Argument::Kind::fault: return {schedule_.can_fail ? Address::fault : Address::zero};
      case Argument::Kind::number: break;
    }
    return {Address::zero, static_cast<std::uint64_t>(value)};
  };
  for (Launch& launch : planned.launches) {
    pending_.push_back({schedule_.calls.size(), launch.blocks, launch.threads});
    for (const Argument& argument : launch.arguments)
      pending_.back().arguments.push_back(address_of(argument));
    kernels_.push_back(std::move(launch.kernel));
    add(nullptr);
  }
}

// All at once, so that they compile side by side.
void Scheduler::load_kernels() {
  const std::vector<CUfunction> functions = gpu.context.functions(kernels_);
  for (std::size_t i = 0; i < pending_.size(); ++i) {
    Schedule::Call& call = schedule_.calls[pending_[i].call];
    call = [function = functions[i], launch = std::move(pending_[i])](const Frame& frame) {
      absl::InlinedVector<std::uint64_t, 64> words;
      for (const Address& argument : launch.arguments) words.push_back(frame.number_of(argument));
      void* parameter = words.data();
      WEFT_CUDA(cuLaunchKernel, function, launch.blocks, 1, 1, launch.threads, 1, 1, 0,
                frame.stream, &parameter, nullptr);
    };
  }
}

const Instruction* Scheduler::next() const {
  return position_ + 1 < instruction_count_ ? &program_.instructions[position_ + 1] : nullptr;
}

Address Scheduler::workspace(std::size_t bytes) {
  if (bytes == 0) return {};
  const std::size_t start = round_up(int64_t(scratch_end_), scratch_alignment);
  scratch_end_ = add_sizes(int64_t(start), int64_t(bytes));
  schedule_.arena_bytes = std::max(schedule_.arena_bytes, scratch_end_);
  return {Address::arena, start};
}

View Scheduler::scratch(DType dtype, const Dims& dims) {
  const std::size_t bytes = multiply_sizes(product(dims), int64_t(size_of(dtype)));
  program_.buffers.push_back({Buffer::Kind::temporary, bytes, workspace(bytes).offset});
  return dense_view(int(program_.buffers.size()) - 1, dtype, dims);
}

View Scheduler::zeros(DType dtype, const Dims& dims) {
  program_.buffers.push_back({Buffer::Kind::constant, size_of(dtype), 0, Tensor(dtype, {})});
  return {int(program_.buffers.size()) - 1, dtype, 0, dims, Dims(dims.size(), 0)};
}

void Scheduler::copy(std::vector<View> from, std::vector<View> to) {
  program_.instructions.push_back({Copy(), std::move(from), std::move(to)});
  add_kernels(program_.instructions.size() - 1);
}

std::size_t Scheduler::alignment_of(const View& view) {
  return std::gcd(view.offset * size_of(view.dtype), buffer_alignment);
}

bool Scheduler::library_may_write(const View& view) const {
  return !schedule_.can_fail || buffer_of(view).kind != Buffer::Kind::input;
}

Address Scheduler::address(const View& view, Schedule::Use use) {
  return address(view.buffer, view.offset * int64_t(size_of(view.dtype)), use);
}

Address Scheduler::address(int number, std::int64_t signed_offset, Schedule::Use use) {
  const Buffer& buffer = program_.buffers[number];
  const auto offset = static_cast<std::uint64_t>(signed_offset);
  if (buffer.kind == Buffer::Kind::temporary) return {Address::arena, buffer.place + offset};
  if (buffer.kind == Buffer::Kind::constant) {
    const auto [found, is_new] = constant_bases_.try_emplace(
        number, int(Address::first_argument + schedule_.uses.size() + schedule_.constants.size()));
    if (is_new) schedule_.constants.push_back(buffer.value);
    return {found->second, offset};
  }
  const std::size_t argument =
      buffer.place + (buffer.kind == Buffer::Kind::output ? program_.input_count : 0);
  schedule_.uses[argument] = std::max(schedule_.uses[argument], use);
  return {int(Address::first_argument + argument), offset};
}

const void* one_of(DType dtype) {
  static constexpr float narrow = 1;
  static constexpr double wide = 1;
  return dtype == f32 ? static_cast<const void*>(&narrow) : &wide;
}

const void* zero() {
  static constexpr double no_bits = 0;
  return &no_bits;
}

Schedule schedule_program(const Program& program, Gpu& gpu, bool allow_tf32) {
  return Scheduler(program, gpu, allow_tf32).run();
}

}  // namespace weft::gpu
