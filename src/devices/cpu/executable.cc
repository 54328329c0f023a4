#include "devices/cpu/executable.h"

#include <algorithm>
#include <optional>

#include "core/denormals.h"
#include "core/text.h"
#include "devices/cpu/kernel.h"
#include "program/ir/repeatable.h"
#include "program/ir/trace.h"

namespace weft::cpu {
namespace {

// What a thread needs while it runs kernels.
class Workplace {
 public:
  Workplace(WorkspacePool& pool, std::size_t bytes, int threads) : lease_(pool, bytes) {
    if (threads > 1) computing_.emplace();
  }
  std::byte* memory() const { return lease_.data(); }

 private:
  WorkspacePool::Lease lease_;
  std::optional<Computing> computing_;
  FlushDenormals flush_;
};

class Kernels final : public RepeatableExecutable {
 public:
  Kernels(const Program& program, WorkspacePool& pool, int threads)
      : pool_(pool), threads_(threads), arena_bytes_(program.arena_bytes) {
    kernels_.reserve(program.instructions.size());
    work_.reserve(program.instructions.size());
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
    const Workplace place(pool_, workspace_bytes(), threads_);
    for (; times > 0 && goes_on; --times) run(arguments.data(), place.memory(), {});
  }

  std::size_t workspace_bytes() const {
    return threads_ * thread_bytes_ + shared_bytes_ + arena_bytes_;
  }

  // `origins`, if any, renumbers those of its instructions.
  void run(std::byte* const* arguments, std::byte* workspace, std::span<const int> origins) const {
    std::byte* const shared = workspace + threads_ * thread_bytes_;
    const Frame frame{arguments, shared + shared_bytes_, shared,
                      workspace, thread_bytes_,          threads_};
    const auto origin_of = [&](std::size_t i) {
      const int own = work_[i].origin;
      return origins.empty() ? own : origins[std::min<std::size_t>(own, origins.size() - 1)];
    };
    std::vector<TraceEvent>* const trace = current_trace;
    // Once it has begun to update its inputs, it goes on to the end.
    std::optional<Interruption::Scope> committed;
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      if (i == first_update_) committed.emplace(nullptr);
      try {
        if (trace) {
          trace->emplace_back(TraceEvent{work_[i]}).work.origin = origin_of(i);
          trace->back().start = std::chrono::steady_clock::now();
        }
        kernels_[i](frame);
        if (trace) trace->back().end = std::chrono::steady_clock::now();
        // A kernel leaves its work undone only if this then throws.
        Interruption::check();
      } catch (...) {
        throw InstructionError(current_error(), origin_of(i));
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

class Linked final : public Executable {
 public:
  Linked(Linking linking, WorkspacePool& pool, int threads)
      : linking_(std::move(linking)), pool_(pool), threads_(threads) {
    for (const Linking::Launch& launch : linking_.launches) {
      table_bytes_ = std::max(table_bytes_, whole_lines(launch.place_count * sizeof(std::byte*)));
      inner_bytes_ = std::max(inner_bytes_, kernels_of(launch).workspace_bytes());
    }
  }

  void launch(std::span<std::byte* const> arguments) const override {
    const Workplace place(pool_, table_bytes_ + linking_.arena_bytes + inner_bytes_, threads_);
    auto** const table = reinterpret_cast<std::byte**>(place.memory());
    std::byte* const arena = place.memory() + table_bytes_;
    const Linking::Place* places = linking_.places.data();
    for (const Linking::Launch& launch : linking_.launches) {
      for (int64_t time = 0; time < launch.times; ++time) {
        Interruption::check();
        for (std::size_t i = 0; i < launch.place_count; ++i) {
          const auto& [argument, offset, step] = places[i];
          table[i] = (argument < 0 ? arena : arguments[argument]) + offset + time * step;
        }
        kernels_of(launch).run(table, arena + linking_.arena_bytes, launch.origins);
      }
      places += launch.place_count;
    }
  }

 private:
  static const Kernels& kernels_of(const Linking::Launch& launch) {
    return static_cast<const Kernels&>(*launch.executable);
  }

  Linking linking_;
  WorkspacePool& pool_;
  int threads_;
  std::size_t table_bytes_ = 0, inner_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Program& program, WorkspacePool& pool,
                                            int threads) {
  return std::make_unique<Kernels>(program, pool, threads);
}

std::unique_ptr<Executable> make_executable(Linking linking, WorkspacePool& pool, int threads) {
  return std::make_unique<Linked>(std::move(linking), pool, threads);
}

}  // namespace weft::cpu
