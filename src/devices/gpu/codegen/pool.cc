// Pooling and its gradients. A thread takes one element, so that a warp runs along the channels.

#include <limits>

#include "devices/gpu/codegen/generators.h"
#include "devices/gpu/codegen/slides.h"

namespace weft::gpu {
namespace {

using Space = Slides::Space;

Tensor lowest_of(DType dtype) {
  return dtype == f32   ? Tensor::scalar(std::numeric_limits<float>::lowest())
         : dtype == f64 ? Tensor::scalar(std::numeric_limits<double>::lowest())
                        : Tensor::scalar(std::numeric_limits<int64_t>::lowest());
}

// Gives each window's greatest element, or else that element's offset.
void add_maxima(Site& site, const Window& window, const View& input, const View& output,
                bool gives_offsets) {
  KernelWriter kernel(site, "max_pool");
  Slides slides(kernel, site, window, input.dims, output.dims);
  kernel.input("x", input);
  kernel.output("y", output);
  kernel.scalar("lowest", lowest_of(input.dtype));
  slides.unravel("thread", "image", Space::output, {{"channel", input.dims.back()}});
  kernel.line("auto best = lowest;\nIndex winner = -1;");
  slides.loop_over_inputs();
  kernel.line("const Index offset = ", slides.position("image", Space::input),
              " * channels + channel;");
  kernel.line(R"cuda(const auto value = x[offset];
if (winner < 0 || (best == best && !(value <= best))) best = value, winner = offset;)cuda");
  slides.close_loops();
  kernel.line("y[thread] = ", gives_offsets ? "winner;" : "best;");
  std::move(kernel).launch_each(output.count());
}

void add_averages(Site& site, const Window& window, const View& input, const View& output) {
  KernelWriter kernel(site, "average_pool");
  Slides slides(kernel, site, window, input.dims, output.dims);
  kernel.input("x", input);
  kernel.output("y", output);
  slides.unravel("thread", "image", Space::output, {{"channel", input.dims.back()}});
  kernel.line(input.dtype, " total = 0;\nIndex count = 0;");
  slides.loop_over_inputs();
  kernel.line("total += x[", slides.position("image", Space::input),
              " * channels + channel];\n++count;");
  slides.close_loops();
  kernel.line("y[thread] = count > 0 ? total / count : 0;");
  std::move(kernel).launch_each(output.count());
}

// Each input collects from its windows, so that no atomics are needed and every run is the same.
void add_gradient(Site& site, const Pool& pool) {
  const View &dy = site.operand(0), &dx = site.result();
  std::optional<View> winners;
  if (pool.pooling == Pooling::max) {
    winners = site.add_scratch(site.is_wide ? i64 : i32, dy.dims);
    add_maxima(site, pool.window, site.operand(1), *winners, true);
  }
  KernelWriter kernel(site, "pool_gradient");
  Slides slides(kernel, site, pool.window, dx.dims, dy.dims);
  kernel.input("dy", dy);
  kernel.output("dx", dx);
  if (winners) kernel.input("winners", winners);
  slides.unravel("thread", "image", Space::input, {{"channel", dx.dims.back()}});
  kernel.line(dx.dtype, " total = 0;");
  slides.loop_over_outputs();
  kernel.line("const Index offset = ", slides.position("image", Space::output),
              " * channels + channel;");
  kernel.line(winners ? "if (winners[offset] == thread) total = sum(total, dy[offset]);"
                      : cat("total += dy[offset] / (", slides.inputs_in_window(), ");"));
  slides.close_loops();
  kernel.line("dx[thread] = total;");
  std::move(kernel).launch_each(dx.count());
}

}  // namespace

void generate(const Pool& pool, Site& site) {
  if (pool.is_gradient) return add_gradient(site, pool);
  if (pool.pooling == Pooling::average)
    return add_averages(site, pool.window, site.operand(0), site.result());
  add_maxima(site, pool.window, site.operand(0), site.result(), false);
}

}  // namespace weft::gpu
