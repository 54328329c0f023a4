// Plain products and convolutions, for the dtypes and windows that the libraries lack.

#include "devices/gpu/codegen/generators.h"
#include "devices/gpu/codegen/slides.h"

namespace weft::gpu {
namespace {

using Space = Slides::Space;

// One convolution's kernel, with its three tensors declared as `x`, `w` and `y`.
class ConvWriter {
 public:
  ConvWriter(const Conv& conv, Site& site)
      : x_(conv.gives == Conv::Gives::input_gradient ? site.result() : site.operand(0)),
        w_(conv.gives == Conv::Gives::kernel_gradient
               ? site.result()
               : site.operand(conv.gives == Conv::Gives::output ? 1 : 0)),
        y_(conv.gives == Conv::Gives::output ? site.result() : site.operand(1)),
        group_channels_(w_.dims.end()[-2]),
        group_filters_(y_.dims.back() / (x_.dims.back() / group_channels_)),
        kernel_(site, "conv"),
        slides_(kernel_, site, conv.window, x_.dims, y_.dims) {
    for (const auto& [name, view] : {std::pair{"x", &x_}, {"w", &w_}, {"y", &y_}}) {
      if (view == &site.result()) {
        kernel_.output(name, *view);
      } else {
        kernel_.input(name, *view);
      }
    }
    kernel_.size("group_channels", group_channels_);
    kernel_.size("group_filters", group_filters_);
    kernel_.line("using T = ", x_.dtype, ";\nT total = 0;");
  }

  void write_output() && {
    slides_.unravel("thread", "image", Space::output,
                    {{"group", groups()}, {"filter", group_filters_}});
    slides_.loop_over_inputs();
    kernel_.line("for (Index channel = 0; channel < group_channels; ++channel)");
    accumulate(input(), weight());
    slides_.close_loops();
    kernel_.line("y[thread] = total;");
    std::move(kernel_).launch_each(y_.count());
  }

  void write_input_gradient() && {
    slides_.unravel("thread", "image", Space::input,
                    {{"group", groups()}, {"channel", group_channels_}});
    slides_.loop_over_outputs();
    kernel_.line("for (Index filter = 0; filter < group_filters; ++filter)");
    accumulate(weight(), output());
    slides_.close_loops();
    kernel_.line("x[thread] = total;");
    std::move(kernel_).launch_each(x_.count());
  }

  // A block takes eight weights, and shares the output's positions among its threads.
  void write_kernel_gradient() && {
    constexpr int64_t across = 8;
    const int64_t positions = y_.count() / y_.dims.back();
    kernel_.size("across", across);
    kernel_.size("weights", w_.count());
    kernel_.size("positions", positions);
    kernel_.unravel("Index(threadIdx.x)", {{"level", 0}, {"lane", across}});
    kernel_.line("const Index weight = Index(blockIdx.x) * across + lane;");
    slides_.unravel(
        "weight", "beyond", Space::window,
        {{"channel", group_channels_}, {"group", groups()}, {"filter", group_filters_}});
    kernel_.line("const Index end = weight < weights ? positions : 0, down = blockDim.x / across;");
    kernel_.line("for (Index position = level; position < end; position += down) {");
    slides_.unravel("position", "image", Space::output, {});
    slides_.skip_padding();
    accumulate(input(), output());
    kernel_.line("}\ntotal = all_reduce<T, sum<T>>(total, across, blockDim.x);");
    kernel_.line("if (level == 0 && weight < weights) w[weight] = total;");
    std::move(kernel_).launch(ceil_div(w_.count(), across),
                              positions < block_threads ? warp_threads : block_threads);
  }

 private:
  int64_t groups() const { return x_.dims.back() / group_channels_; }
  std::string input() const {
    return cat("x[", slides_.position("image", Space::input),
               " * channels + group * group_channels + channel]");
  }
  std::string weight() const {
    return cat("w[(", slides_.position("0", Space::window),
               " * group_channels + channel) * filters + group * group_filters + filter]");
  }
  std::string output() const {
    return cat("y[", slides_.position("image", Space::output),
               " * filters + group * group_filters + filter]");
  }
  void accumulate(const std::string& a, const std::string& b) {
    kernel_.line("  total = sum(total, product(", a, ", ", b, "));");
  }

  const View &x_, &w_, &y_;
  int64_t group_channels_, group_filters_;
  KernelWriter kernel_;
  Slides slides_;
};

}  // namespace

void generate(const Matmul&, Site& site) {
  // Both become views of the result's dims, which lead to the first element of each product.
  View a = site.operand(0), b = site.operand(1);
  KernelWriter kernel(site, "matmul");
  kernel.size("depth", a.dims.back());
  kernel.size("a_step", std::exchange(a.strides.back(), 0));
  kernel.size("b_step", std::exchange(b.strides.end()[-2], 0));
  a.dims = b.dims = site.result().dims;
  collapse_together(a, b);
  kernel.input("a", a);
  kernel.input("b", b);
  kernel.output("y", site.result());
  const std::vector<std::string> starts = kernel.offsets("thread", {a, b});
  kernel.line(a.dtype, " total = 0;\nfor (Index k = 0; k < depth; ++k)");
  kernel.line("  total = sum(total, product(a[", starts[0], " + k * a_step], b[", starts[1],
              " + k * b_step]));\ny[thread] = total;");
  std::move(kernel).launch_each(site.result().count());
}

void generate(const Conv& conv, Site& site) {
  switch (conv.gives) {
    case Conv::Gives::output: return ConvWriter(conv, site).write_output();
    case Conv::Gives::input_gradient: return ConvWriter(conv, site).write_input_gradient();
    case Conv::Gives::kernel_gradient: return ConvWriter(conv, site).write_kernel_gradient();
  }
}

}  // namespace weft::gpu
