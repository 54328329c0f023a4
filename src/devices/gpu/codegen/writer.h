#pragma once

// What the generators of all primitives write their kernels with.

#include <optional>
#include <utility>

#include "core/text.h"
#include "devices/gpu/codegen/launch.h"

namespace weft::gpu {

inline constexpr int64_t warp_threads = 32, block_threads = 256;

// An instruction as its generator sees it, and the launches planned so far.
struct Site {
  // In place of a buffer's number.
  static constexpr int scratch_buffer = -1;

  Site(const Program& whole_program, std::size_t instruction_position, const Target& gpu,
       const std::vector<bool>& ready_buffers);
  const View& operand(int index) const { return instruction.operands[index]; }
  const View& result(int index = 0) const { return instruction.results[index]; }
  bool is_in(Buffer::Kind kind, const View& view) const;
  bool is_ready_at_start(const View& view) const;
  View add_scratch(DType dtype, const Dims& dims);

  const Program& program;
  const Instruction& instruction;
  std::size_t position;
  const Target& target;
  const std::vector<bool>& is_ready;
  // Whether indices need 64 bits, which are much slower to divide.
  bool is_wide = false;
  Launches planned;
};

// One coordinate of an index, as a variable to declare.
struct Axis {
  std::string name;
  int64_t size;
};

// Builds one kernel's text and the arguments of one launch together. In the text, `Index` is a
// signed type that holds every count and offset, and `thread` is the thread's number in the grid.
class KernelWriter {
 public:
  KernelWriter(Site& site, std::string kind) : site_(site), kind_(std::move(kind)) {}

  // Each adds an argument, and gives the expression for its 64 bits.
  std::string word(int64_t value);
  std::string address(const View& view, Argument::Kind use);
  // The same, as an Index.
  std::string index(int64_t value) { return cat("Index(", word(value), ')'); }
  // Two arguments, for the prelude's `take`.
  std::string divisor(int64_t value);
  int64_t argument_count() const { return std::ssize(arguments_); }

  // Each adds an argument, and declares a variable for it at the top. The pointers point to
  // `type`, by default the view's dtype, and are null if there is no view.
  void size(const std::string& name, int64_t value);
  void scalar(const std::string& name, const Tensor& value);
  void input(const std::string& name, const std::optional<View>& view, std::string type = {});
  void output(const std::string& name, const std::optional<View>& view, std::string type = {});
  // Declares `fault` and `instruction`, for the prelude's `claim`.
  void may_fail();
  // Makes the kernel do nothing after a fault. Writing to a program's input implies this.
  void skip_after_fault() { is_guarded_ = true; }
  // The lines so far may run while earlier kernels still do. Without a call, none does.
  void await_earlier_kernels();
  // For a kernel whose blocks each keep a multiprocessor busy for long. It starts only when the
  // earlier ones have ended, and its text calls `admit_later_kernels` as it nears its own end.
  void run_alone() { runs_alone_ = true; }
  // Limits the registers, so that two blocks fit on a multiprocessor.
  void keep_two_blocks() { keeps_two_blocks_ = true; }

  template <class... Parts>
  void declare(const Parts&... parts) {
    declarations_ += cat(parts..., '\n');
  }
  template <class... Parts>
  void line(const Parts&... parts) {
    body_ += cat(parts..., '\n');
  }
  // Declares the row-major coordinates of `flat`. The first takes whatever is left.
  void unravel(const std::string& flat, const std::vector<Axis>& axes);
  // The offsets of the element `flat` in views of equal dims.
  std::vector<std::string> offsets(const std::string& flat, const std::vector<View>& views);

  void launch(int64_t blocks, int64_t threads) &&;
  // With at least this many threads, in whole warps.
  void launch_threads(int64_t count) &&;
  // With a thread for each of `count` things. The spare ones return at once.
  void launch_each(int64_t count) &&;

 private:
  std::string add(Argument argument);

  Site& site_;
  std::string kind_;
  std::string declarations_;
  std::optional<std::string> early_lines_;
  std::string body_;
  std::vector<Argument> arguments_;
  int unravellings_ = 0;
  bool is_guarded_ = false;
  bool runs_alone_ = false;
  bool keeps_two_blocks_ = false;
};

// The prelude's type for elements that are only moved: of 1, 2, 4, 8 or 16 bytes.
std::string unit_type(int64_t bytes);

// How many of a view's elements, up to four, one aligned load can take from runs of this length.
int64_t load_width(const View& view, int64_t run);

int64_t power_of_two_at_least(int64_t value);

}  // namespace weft::gpu
