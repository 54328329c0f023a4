#include "devices/cpu/cpu_device.h"

#include <algorithm>
#include <optional>

#include "core/denormals.h"
#include "core/interruption.h"
#include "core/tensors.h"
#include "core/text.h"
#include "devices/cpu/operation.h"
#include "devices/cpu/workspace_pool.h"
#include "program/ir/repeatable.h"
#include "program/ir/trace.h"
#include "program/passes/passes.h"

namespace weft::cpu {
namespace {

class CpuExecutable final : public RepeatableExecutable {
 public:
  CpuExecutable(const Program& program, WorkspacePool& pool, int threads)
      : pool_(pool), threads_(threads), arena_bytes_(program.arena_bytes) {
    for (const Instruction& instruction : program.instructions) {
      try {
        add(Site{program, instruction, threads});
      } catch (const Error& error) {
        throw InstructionError(error, instruction.origin);
      }
    }
  }

  void launch(std::span<std::byte* const> arguments) const override { repeat(arguments, 1, true); }

  void repeat(std::span<std::byte* const> arguments, int64_t times,
              const bool& goes_on) const override {
    std::optional<Computing> computing;
    if (threads_ > 1) computing.emplace();
    const WorkspacePool::Lease memory(pool_,
                                      threads_ * thread_bytes_ + shared_bytes_ + arena_bytes_);
    std::byte* const shared = memory.data() + threads_ * thread_bytes_;
    const Frame frame{arguments.data(), shared + shared_bytes_, shared,
                      memory.data(),    thread_bytes_,          threads_};
    const FlushDenormals flush;
    std::vector<TraceEvent>* const trace = current_trace;
    // Once it has begun to update its inputs, it goes on to the end.
    std::optional<Interruption::Scope> committed;
    for (; times > 0 && goes_on; --times) {
      for (std::size_t i = 0; i < kernels_.size(); ++i) {
        if (i == first_update_ && !committed) committed.emplace(nullptr);
        try {
          if (trace)
            trace->emplace_back(TraceEvent{work_[i]}).start = std::chrono::steady_clock::now();
          kernels_[i](frame);
          if (trace) trace->back().end = std::chrono::steady_clock::now();
          // A kernel leaves its work undone only if this then throws.
          Interruption::check();
        } catch (...) {
          throw InstructionError(current_error(), work_[i].origin);
        }
      }
    }
  }

 private:
  void add(const Site& site) {
    for (const View& result : site.instruction.results) {
      if (site.program.buffers[result.buffer].kind == Buffer::Kind::input)
        first_update_ = std::min(first_update_, kernels_.size());
    }
    Kernel kernel = compile(site);
    shared_bytes_ = std::max(shared_bytes_, whole_lines(kernel.shared_scratch_bytes));
    thread_bytes_ = std::max(thread_bytes_, whole_lines(kernel.thread_scratch_bytes));
    kernels_.push_back(std::move(kernel.run));
    work_.emplace_back(site.program, site.instruction);
    for (const View& operand : site.instruction.operands) {
      if (const Tensor& value = site.program.buffers[operand.buffer].value)
        constants_.push_back(value);
    }
  }

  WorkspacePool& pool_;
  int threads_;
  std::size_t arena_bytes_;
  std::size_t first_update_ = SIZE_MAX;
  std::size_t shared_bytes_ = 0;
  std::size_t thread_bytes_ = 0;
  std::vector<std::function<void(const Frame&)>> kernels_;
  std::vector<Work> work_;
  Tensors constants_;
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int threads) : threads_(threads) {}

  void specialize(Program& program) override {
    choose_algorithms(program, true);
    fuse_epilogues(program);
    remove_dead_code(program);
    fuse_bands(program, threads_);
  }

  void specialize_plainly(Program& program) override { choose_algorithms(program, false); }

  std::unique_ptr<Executable> compile(const Program& program) override {
    return std::make_unique<CpuExecutable>(program, pool_, threads_);
  }

  DeviceInfo info() const override { return {cat(threads_, threads_ == 1 ? " core" : " cores")}; }

 private:
  int threads_;
  WorkspacePool pool_;
};

}  // namespace

Kernel compile(const Site& site) {
  return std::visit([&](const auto& primitive) { return compile(primitive, site); },
                    site.instruction.primitive);
}

Kernel compile(const Native& native, const Site& site) {
  const auto& operation = static_cast<const Operation&>(*native.operation);
  return operation.compile(site, operation.epilogue);
}

Address Site::address(const View& view) const {
  const Buffer& buffer = program.buffers[view.buffer];
  const std::uintptr_t offset = view.offset * size_of(view.dtype);
  switch (buffer.kind) {
    case Buffer::Kind::temporary: return {Address::arena, buffer.place + offset};
    case Buffer::Kind::input: return {static_cast<int>(buffer.place), offset};
    case Buffer::Kind::output:
      return {static_cast<int>(program.input_count + buffer.place), offset};
    case Buffer::Kind::constant: break;
  }
  return {Address::absolute,
          reinterpret_cast<std::uintptr_t>(buffer.value.bytes().data()) + offset};
}

}  // namespace weft::cpu

std::unique_ptr<weft::Device> weft::make_cpu_device(int threads) {
  return std::make_unique<cpu::CpuDevice>(threads > 0 ? threads : usable_cores());
}
