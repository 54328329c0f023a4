#include "devices/gpu/codegen/writer.h"

#include <absl/strings/str_format.h>
#include <farmhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace weft::gpu {
namespace {

// Leaves room for grids that overshoot their work.
constexpr int64_t max_narrow_index = int64_t{1} << 29;

}  // namespace

Site::Site(const Program& whole_program, std::size_t instruction_position, const Target& gpu,
           const std::vector<bool>& ready_buffers)
    : program(whole_program),
      instruction(program.instructions[instruction_position]),
      position(instruction_position),
      target(gpu),
      is_ready(ready_buffers) {
  for (const auto* views : {&instruction.operands, &instruction.results}) {
    for (const View& view : *views) {
      const auto held = int64_t(program.buffers[view.buffer].bytes / size_of(view.dtype));
      is_wide |= std::max(held, view.count()) > max_narrow_index;
    }
  }
}

bool Site::is_in(Buffer::Kind kind, const View& view) const {
  return view.buffer != scratch_buffer && program.buffers[view.buffer].kind == kind;
}

bool Site::is_ready_at_start(const View& view) const {
  return view.buffer < std::ssize(is_ready) && is_ready[view.buffer];
}

View Site::add_scratch(DType dtype, const Dims& dims) {
  View view = dense_view(scratch_buffer, dtype, dims);
  view.offset = int64_t(planned.scratch_bytes / size_of(dtype));
  planned.scratch_bytes += round_up(view.count() * int64_t(size_of(dtype)), kernel_alignment);
  return view;
}

std::string KernelWriter::add(Argument argument) {
  arguments_.push_back(argument);
  return cat("words.at[", arguments_.size() - 1, ']');
}

std::string KernelWriter::word(int64_t value) { return add({Argument::Kind::number, value}); }

std::string KernelWriter::address(const View& view, Argument::Kind use) {
  const int64_t bytes = view.offset * int64_t(size_of(view.dtype));
  if (view.buffer == Site::scratch_buffer) return add({Argument::Kind::scratch, bytes});
  is_guarded_ |= use == Argument::Kind::written && site_.is_in(Buffer::Kind::input, view);
  return add({use, bytes, view.buffer});
}

std::string KernelWriter::divisor(int64_t value) {
  const std::string itself = word(value);
  // Wide indices do without the inverse.
  const auto narrow = std::uint64_t(std::min<int64_t>(value, INT32_MAX));
  const std::uint64_t shift = std::bit_width(narrow - 1);
  const std::uint64_t inverse = shift << 32 | ((std::uint64_t{1} << (31 + shift)) / narrow + 1);
  return cat(itself, ", ", word(int64_t(inverse)));
}

void KernelWriter::size(const std::string& name, int64_t value) {
  declare("const Index ", name, " = ", index(value), ';');
}

void KernelWriter::scalar(const std::string& name, const Tensor& value) {
  int64_t bits = 0;
  std::memcpy(&bits, value.bytes().data(), size_of(value.dtype()));
  declare("const auto ", name, " = from_bits<", value.dtype(), ">(", word(bits), ");");
}

void KernelWriter::input(const std::string& name, const std::optional<View>& view,
                         std::string type) {
  if (type.empty()) type = name_of(view.value().dtype);
  declare("const auto ", name, " = (const ", type, "*)",
          view ? address(*view, Argument::Kind::read) : word(0), ';');
}

void KernelWriter::output(const std::string& name, const std::optional<View>& view,
                          std::string type) {
  if (type.empty()) type = name_of(view.value().dtype);
  declare("const auto ", name, " = (", type, "*)",
          view ? address(*view, Argument::Kind::written) : word(0), ';');
}

void KernelWriter::may_fail() {
  site_.planned.can_fail = true;
  declare("const auto fault = (Fault*)", add({Argument::Kind::fault}), ';');
  declare("const u64 instruction = ", word(int64_t(site_.position) + 1), ';');
}

void KernelWriter::await_earlier_kernels() {
  if (!early_lines_) early_lines_ = std::exchange(body_, {});
}

void KernelWriter::unravel(const std::string& flat, const std::vector<Axis>& axes) {
  if (axes.size() == 1) return line("const Index ", axes[0].name, " = ", flat, ';');
  const std::string rest = cat("rest", unravellings_++);
  line("Index ", rest, " = ", flat, ';');
  for (std::size_t i = axes.size(); i-- > 1;)
    line("const Index ", axes[i].name, " = take(", rest, ", ", divisor(axes[i].size), ");");
  line("const Index ", axes[0].name, " = ", rest, ';');
}

std::vector<std::string> KernelWriter::offsets(const std::string& flat,
                                               const std::vector<View>& views) {
  std::vector<Axis> axes;
  for (const int64_t size : views[0].dims)
    axes.push_back({cat("at", unravellings_, '_', axes.size()), size});
  if (axes.size() > 1) unravel(flat, axes);
  if (axes.size() == 1) axes[0].name = flat;
  std::vector<std::string> sums;
  for (const View& view : views) {
    std::string sum = axes.empty() ? "0" : "";
    for (std::size_t i = 0; i < axes.size(); ++i)
      sum += cat(i > 0 ? " + " : "", axes[i].name, " * ", index(view.strides[i]));
    sums.push_back(cat('(', sum, ')'));
  }
  return sums;
}

void KernelWriter::launch(int64_t blocks, int64_t threads) && {
  if (blocks > INT32_MAX)
    fail(Code::resource_exhausted, "needs ", blocks, " blocks, which is more than a GPU launches");
  std::string entry =
      cat("await_earlier_kernels();\n", runs_alone_ ? "" : "admit_later_kernels();\n");
  if (is_guarded_) {
    declare("const auto earlier = (const Fault*)", add({Argument::Kind::fault}), ';');
    entry += "if (earlier && earlier->instruction != 0) return;\n";
  }
  const std::string definition =
      cat("(const __grid_constant__ Words<", arguments_.size(),
          "> words) {\nusing Index = ", site_.is_wide ? i64 : i32,
          ";\nconst Index thread = Index(blockIdx.x) * Index(blockDim.x) + Index(threadIdx.x);\n",
          declarations_, early_lines_.value_or(""), entry, body_, "}\n");
  const util::uint128_t hash = util::Fingerprint128(definition);
  std::string name =
      absl::StrFormat("%s_%016x%016x", kind_, util::Uint128High64(hash), util::Uint128Low64(hash));
  std::string text = cat("extern \"C\" __global__ void __launch_bounds__(", block_threads,
                         keeps_two_blocks_ ? ", 2" : "", ")\n", name, definition);
  site_.planned.launches.push_back({{std::move(name), std::move(text)},
                                    unsigned(blocks),
                                    unsigned(threads),
                                    std::move(arguments_),
                                    !runs_alone_});
}

void KernelWriter::launch_threads(int64_t count) && {
  const int64_t threads = std::min(block_threads, round_up(count, warp_threads));
  std::move(*this).launch(ceil_div(count, threads), threads);
}

void KernelWriter::launch_each(int64_t count) && {
  declare("if (thread >= ", index(count), ") return;");
  std::move(*this).launch_threads(count);
}

std::string unit_type(int64_t bytes) { return cat('u', 8 * bytes); }

int64_t load_width(const View& view, int64_t run) {
  const auto widest = std::min<int64_t>(4, int64_t(kernel_alignment / size_of(view.dtype)));
  return std::gcd(std::gcd(widest, view.offset), run);
}

int64_t power_of_two_at_least(int64_t value) {
  return int64_t(std::bit_ceil(std::uint64_t(value)));
}

}  // namespace weft::gpu
