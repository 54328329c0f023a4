// Runs a chain as a small program for one band, whose temporaries are a thread's own.

#include <algorithm>
#include <map>
#include <utility>

#include "devices/cpu/bands/chain.h"
#include "devices/cpu/simd/depthwise.h"
#include "devices/cpu/strided.h"
#include "program/passes/passes.h"

namespace weft::cpu {
namespace {

using Cut = Link::Cut;

// The axis along which lines follow one another, or -1.
int axis_of_lines(const View& view, int64_t items, int64_t lines) {
  if (view.count() % (items * lines) != 0) return -1;
  const int64_t item = view.count() / items, line = item / lines;
  int64_t inner = 1;
  for (int axis = int(view.dims.size()); axis-- > 0 && line % inner == 0;
       inner *= view.dims[axis]) {
    if (inner * view.dims[axis] % item == 0) return axis;
  }
  return -1;
}

// Lines of one item.
struct Span {
  int64_t first, count;
};

// Where one argument of a band's program lies, in a view of an operand or of the result.
struct Argument {
  int outer;
  View view;
  // In elements of the view.
  int64_t per_item = 0, within_item = 0;
};

// The link as it runs on a band, with the lines of its operands that it reads then.
Span narrow(Primitive& primitive, const Link& link, int64_t items, Span out) {
  const Slide& lines = link.lines;
  const int64_t top = lines.position(out.first, 0);
  const int64_t end = lines.position(out.first + out.count - 1, lines.size - 1) + 1;
  const int64_t first = std::max<int64_t>(top, 0);
  if (auto* map = std::get_if<Map>(&primitive)) {
    if (map->is_flat()) *map = {map->count(), 1, map->steps, map->stored};
    map->rows = map->rows / (items * lines.output) * out.count;
  } else if (const Operation* whole = operation_of(link.instruction);
             whole && std::holds_alternative<Window>(whole->form)) {
    Operation part = *whole;
    Window window = std::get<Window>(part.form);
    window.pad_before[0] = first - top;
    part.compile = std::bind_front(compile_depthwise, window);
    primitive = Native{std::make_shared<Operation>(part)};
  }
  return {first, std::min(end, lines.input) - first};
}

struct Band {
  Band(const Chain& chain, int outer_count, Span span) : chain_(chain) {
    program.instructions.resize(chain.links.size());
    int outer = outer_count, passed = 0;
    for (std::size_t i = chain.links.size(); i-- > 0;) {
      const Link& link = chain.links[i];
      Instruction& part = program.instructions[i] = link.instruction;
      View& written = part.results[0];
      if (i + 1 == chain.links.size()) {
        written = argument(outer, written, link.lines.output, span);
      } else {
        written = cut(written, link.lines.output, span);
        written.buffer = passed;
      }
      const int64_t top = link.lines.position(span.first, 0);
      const Span out = std::exchange(span, narrow(part.primitive, link, chain.items, span));
      shape.insert(shape.end(), {out.count, span.count, span.first - top});
      const int inner = i == 0 ? -1 : chain.links[i - 1].instruction.results[0].buffer;
      passed = static_cast<int>(program.buffers.size());
      program.buffers.emplace_back();
      for (std::size_t k = part.operands.size(); k-- > 0;) {
        View& operand = part.operands[k];
        if (operand.buffer == inner) {
          operand = cut(operand, link.lines.input, span);
          operand.buffer = passed;
          program.buffers[passed].bytes = operand.count() * size_of(operand.dtype);
        } else if (link.cuts[k] == Cut::lines) {
          // A residual lines up with the result.
          operand = k == 0 ? argument(--outer, operand, link.lines.input, span)
                           : argument(--outer, operand, link.lines.output, out);
        } else {
          operand = argument(--outer, operand, link.cuts[k] == Cut::item, {0, 1});
        }
      }
    }
  }

  Program program;
  std::vector<Argument> arguments;
  // Bands with the same one can share a program.
  Dims shape;

 private:
  // The first lines of the first item.
  View cut(View view, int64_t lines, Span span) const {
    const int axis = axis_of_lines(view, chain_.items, lines);
    const int64_t count = view.count() / (chain_.items * lines) * span.count;
    std::fill_n(view.dims.begin(), axis, 1);
    view.dims[axis] = count / product(view.dims, axis + 1);
    view.offset = 0;
    return view;
  }

  // With no lines, it is the whole view.
  View argument(int outer, const View& whole, int64_t lines, Span span) {
    View part = lines == 0 ? whole : cut(whole, lines, span);
    const int64_t per_item = lines == 0 ? 0 : whole.count() / chain_.items;
    arguments.push_back({outer, whole, per_item, lines == 0 ? 0 : per_item / lines * span.first});
    part.offset = 0;
    part.buffer = static_cast<int>(program.buffers.size());
    program.buffers.push_back({.kind = Buffer::Kind::input, .place = program.input_count++});
    return part;
  }

  const Chain& chain_;
};

class ChainKernel {
 public:
  ChainKernel(const Chain& chain, const Site& site) : items_(chain.items) {
    const int outer_count = static_cast<int>(site.instruction.operands.size());
    for (int i = 0; i < outer_count; ++i) addresses_.push_back(site.operand_address(i));
    addresses_.push_back(site.result_address());
    std::map<Dims, std::size_t> known;
    const int64_t lines = chain.links.back().lines.output, count = chain.bands_per_item;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t first = lines * i / count;
      Band band(chain, outer_count, {first, lines * (i + 1) / count - first});
      const auto [found, is_new] = known.try_emplace(band.shape, programs_.size());
      if (is_new) add_program(band.program);
      bands_.push_back({found->second, std::move(band.arguments)});
    }
  }

  Kernel kernel() && {
    const std::size_t bytes = table_bytes() + arena_bytes_ + shared_bytes_ + thread_bytes_;
    return {std::move(*this), 0, bytes};
  }

  void operator()(const Frame& frame) const {
    const int64_t count = items_ * std::ssize(bands_);
    parallel_for(
        frame.threads, count,
        [&](int64_t first, int64_t last, int thread) {
          for (int64_t band = first; band < last && !Interruption::is_pending(); ++band)
            run(frame, band, frame.scratch_of(thread));
        },
        count);
  }

 private:
  struct Placed {
    std::size_t program;
    std::vector<Argument> arguments;
  };

  void add_program(Program& program) {
    plan_memory(program);
    arena_bytes_ = std::max(arena_bytes_, whole_lines(program.arena_bytes));
    auto& kernels = programs_.emplace_back();
    for (const Instruction& instruction : program.instructions) {
      Kernel kernel = compile(Site{program, instruction, 1});
      shared_bytes_ = std::max(shared_bytes_, whole_lines(kernel.shared_scratch_bytes));
      thread_bytes_ = std::max(thread_bytes_, whole_lines(kernel.thread_scratch_bytes));
      kernels.push_back(std::move(kernel.run));
    }
  }

  std::size_t table_bytes() const { return whole_lines(addresses_.size() * sizeof(std::byte*)); }

  void run(const Frame& frame, int64_t index, std::byte* scratch) const {
    const Placed& band = bands_[index % std::ssize(bands_)];
    const int64_t item = index / std::ssize(bands_);
    auto** const table = reinterpret_cast<std::byte**>(scratch);
    for (std::byte** entry = table; const auto& [outer, view, per_item, within] : band.arguments) {
      *entry++ = frame.at(addresses_[outer]) +
                 offset_of(view, view.dims.size(), item * per_item + within) *
                     int64_t(size_of(view.dtype));
    }
    std::byte *const arena = scratch + table_bytes(), *const shared = arena + arena_bytes_;
    const Frame inner{table, arena, shared, shared + shared_bytes_, thread_bytes_, 1};
    for (const auto& kernel : programs_[band.program]) kernel(inner);
  }

  int64_t items_;
  std::vector<Address> addresses_;
  std::vector<std::vector<decltype(Kernel::run)>> programs_;
  std::vector<Placed> bands_;
  std::size_t arena_bytes_ = 0, shared_bytes_ = 0, thread_bytes_ = 0;
};

}  // namespace

bool can_cut(const View& view, int64_t items, int64_t lines) {
  return axis_of_lines(view, items, lines) >= 0;
}

std::vector<View> outer_operands(const Chain& chain) {
  std::vector<View> operands;
  for (int inner = -1; const Link& link : chain.links) {
    for (const View& operand : link.instruction.operands) {
      if (operand.buffer != inner) operands.push_back(operand);
    }
    inner = link.instruction.results[0].buffer;
  }
  return operands;
}

Kernel compile_chain(const Chain& chain, const Site& site) {
  return ChainKernel(chain, site).kernel();
}

}  // namespace weft::cpu
