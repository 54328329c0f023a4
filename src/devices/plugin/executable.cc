// Gives a plug-in the runs of instructions that it takes, and the CPU the rest.

#include "devices/plugin/executable.h"

#include <algorithm>
#include <deque>

#include "core/tensors.h"
#include "core/text.h"
#include "devices/plugin/description.h"
#include "program/ir/trace.h"

namespace weft::plugin {
namespace {

constexpr std::size_t max_offered = 32;

// An instruction that runs on the CPU, on copies of its buffers.
struct Fallback {
  Fallback(const Program& whole, Instruction instruction, Device& host) {
    Program part;
    for (auto* views : {&instruction.operands, &instruction.results}) {
      for (View& view : *views) {
        auto found = std::ranges::find(copies, view.buffer, &Copied::buffer);
        if (found == copies.end()) {
          found = copies.insert(found, {view.buffer});
          part.buffers.push_back(
              {Buffer::Kind::input, whole.buffers[view.buffer].bytes, part.input_count++});
        }
        (views == &instruction.results ? found->is_written : found->is_read) = true;
        view.buffer = static_cast<int>(found - copies.begin());
      }
    }
    part.instructions = {std::move(instruction)};
    executable = host.compile(part);
  }

  struct Copied {
    int buffer;
    bool is_read = false, is_written = false;
  };
  std::vector<Copied> copies;
  std::unique_ptr<Executable> executable;
};

class PluginExecutable final : public Executable {
 public:
  PluginExecutable(const Program& program, Context& context)
      : context_(context),
        buffers_(program.buffers),
        input_count_(program.input_count),
        arena_bytes_(program.arena_bytes) {
    for (const Instruction& instruction : program.instructions)
      offered_.push_back(descriptions_.emplace_back(program, instruction).get());
    mark_passed_results(program);
    for (std::size_t first = 0; first < offered_.size(); first += runs_.back().count)
      add_run(program, first);
  }

  void launch(std::span<std::byte* const>) const override {
    fail(Code::internal, "a plug-in computes in its own memory");
  }

  void enqueue(std::span<const Tensor> given) const override {
    Tensors arguments(given.begin(), given.end());
    for (Tensor& argument : arguments) {
      if (!context_.memory.holds(argument)) argument = context_.memory.copy(argument);
    }
    const std::lock_guard lock(context_.driver->mutex);
    if (arena_bytes_ > (context_.arena ? context_.arena->bytes : 0)) {
      context_.arena.reset();
      context_.arena = std::make_unique<Block>(context_.driver, arena_bytes_);
    }
    for (const Run& run : runs_) {
      try {
        const auto start = std::chrono::steady_clock::now();
        run.fallback ? run_on_host(*run.fallback, arguments) : run_on_device(run, arguments);
        if (current_trace)
          current_trace->push_back({run.work, start, std::chrono::steady_clock::now()});
      } catch (...) {
        throw InstructionError(current_error(), run.work.origin);
      }
    }
  }

 private:
  struct Run {
    std::size_t first, count;
    Work work;
    std::optional<Fallback> fallback;
  };

  void mark_passed_results(const Program& program) {
    // For each buffer, the next two instructions that read what it holds now.
    std::vector<std::array<std::size_t, 2>> readers(buffers_.size());
    for (std::size_t i = descriptions_.size(); i-- > 0;) {
      const Instruction& instruction = program.instructions[i];
      WeftView* view = descriptions_[i].views.data() + instruction.operands.size();
      for (const View& result : instruction.results) {
        view++->is_passed_on = buffers_[result.buffer].kind == Buffer::Kind::temporary &&
                               readers[result.buffer] == std::array<std::size_t, 2>{i + 1, 0};
        if (program.is_whole(result) && instruction.results.size() == 1)
          readers[result.buffer] = {};
      }
      for (const View& operand : instruction.operands) {
        auto& next = readers[operand.buffer];
        if (next[0] != i) next = {i, next[0]};
        const Tensor& value = buffers_[operand.buffer].value;
        if (value) constants_[operand.buffer] = context_.constants.in(context_.memory, value);
      }
    }
  }

  void add_run(const Program& program, std::size_t first) {
    const std::span ahead =
        std::span(offered_).subspan(first, std::min(max_offered, offered_.size() - first));
    const std::span offer(ahead.begin(), std::ranges::find(ahead, nullptr));
    double ignored = 0;
    const std::size_t taken = offer.empty() ? 0 : context_.driver->take(offer, ignored);
    const Instruction& instruction = program.instructions[first];
    Run& run =
        runs_.emplace_back(Run{first, std::max<std::size_t>(taken, 1), {program, instruction}});
    if (taken == 0) run.fallback.emplace(program, instruction, *context_.host);
    run.work.name =
        taken == 0 ? "on the CPU: " + run.work.name : cat(context_.driver->api.type, ':');
    for (const WeftInstruction* part : offer.first(taken))
      run.work.name += cat(' ', part->primitive);
  }

  // The block, and the offset in bytes.
  std::pair<void*, std::size_t> locate(std::int64_t number, const Tensors& arguments) const {
    const Buffer& buffer = buffers_[number];
    if (buffer.kind == Buffer::Kind::temporary) return {context_.arena->memory, buffer.place};
    const Tensor& tensor =
        buffer.kind == Buffer::Kind::constant
            ? *constants_.at(number)
            : arguments[buffer.place + (buffer.kind == Buffer::Kind::output ? input_count_ : 0)];
    return {Block::of(tensor)->memory, 0};
  }

  void run_on_device(const Run& run, const Tensors& arguments) const {
    for (std::size_t i = run.first; i < run.first + run.count; ++i) {
      const Instruction& original = descriptions_[i].original;
      WeftView* view = descriptions_[i].views.data();
      for (const auto* views : {&original.operands, &original.results}) {
        for (const View& planned : *views) {
          const auto [memory, start] = locate(planned.buffer, arguments);
          view->memory = memory;
          view++->offset = planned.offset + int64_t(start / size_of(planned.dtype));
        }
      }
    }
    context_.driver->run(std::span(offered_).subspan(run.first, run.count));
  }

  void run_on_host(const Fallback& fallback, const Tensors& arguments) const {
    Tensors copies;
    std::vector<std::byte*> addresses;
    for (const Fallback::Copied& copied : fallback.copies) {
      const auto [memory, start] = locate(copied.buffer, arguments);
      const std::span bytes =
          copies.emplace_back(uninitialized(u8, {int64_t(buffers_[copied.buffer].bytes)})).bytes();
      if (copied.is_read) context_.driver->download(memory, start, bytes);
      addresses.push_back(bytes.data());
    }
    fallback.executable->launch(addresses);
    for (std::size_t i = 0; i < copies.size(); ++i) {
      const auto [memory, start] = locate(fallback.copies[i].buffer, arguments);
      if (fallback.copies[i].is_written) context_.driver->upload(memory, start, copies[i].bytes());
    }
  }

  Context& context_;
  std::vector<Buffer> buffers_;
  std::size_t input_count_, arena_bytes_;
  std::map<std::int64_t, std::shared_ptr<const Tensor>> constants_;
  // The launch that holds the driver's lock fills in their addresses.
  mutable std::deque<Description> descriptions_;
  std::vector<const WeftInstruction*> offered_;
  std::vector<Run> runs_;
};

}  // namespace

std::unique_ptr<Executable> compile(const Program& program, Context& context) {
  return std::make_unique<PluginExecutable>(program, context);
}

}  // namespace weft::plugin
