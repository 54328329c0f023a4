#include "devices/gpu/codegen/factors.h"

#include <numeric>

#include "devices/gpu/codegen/slides.h"

namespace weft::gpu {
namespace {

using Space = Slides::Space;

Factors of_matmul(const Contraction& contraction, const Site& site, KernelWriter& kernel) {
  const View &a = site.operand(0), b = transposed(site.operand(1));
  const int64_t rows = a.dims.end()[-2], columns = b.dims.end()[-2];
  return {product(a.dims, 0, a.dims.size() - 2),
          rows,
          columns,
          a.dims.back(),
          rows * columns,
          columns,
          matrices(kernel, a, rows),
          matrices(kernel, b, columns / contraction.gates)};
}

// Each group is one product of the batch.
class ConvFactors {
 public:
  ConvFactors(const Conv& conv, const View& sums, Site& site, KernelWriter& kernel)
      : kernel_(kernel),
        views_(conv, site.instruction, sums),
        slides_(kernel, site, conv.window, views_.input.dims, views_.output.dims),
        taps_(product(conv.window.size)),
        channels_(views_.group_channels()),
        filters_(views_.group_filters()) {
    kernel.size("group_channels", channels_);
    kernel.size("group_filters", filters_);
  }

  Factors output() {
    return combined(positions(views_.output), filters_, taps_ * channels_, windows("line", "k"),
                    by_filter(views_.kernel));
  }

  Factors kernel_gradient() {
    return combined(taps_ * channels_, filters_, positions(views_.output), windows("k", "line"),
                    by_filter(views_.output));
  }

  Factors input_gradient() {
    const Factor gradient{
        views_.output, true, load_width(views_.output, filters_), [*this]() mutable {
          slides_.unravel("line", "image", Space::input, {});
          slides_.unravel("k", "beyond", Space::window, {{"filter", filters_}});
          std::string exists = slides_.find_output();
          kernel_.line("const Index offset = ", slides_.position("image", Space::output),
                       " * filters + batch * group_filters + filter;");
          return exists;
        }};
    const View weights = by_filter_view(views_.kernel);
    const int64_t filter_stride = weights.strides[1], channel_stride = weights.strides[2];
    const Factor kernel{
        weights, true, filter_stride == 1 ? load_width(weights, filters_) : 1, [=, *this] {
          kernel_.unravel("k", {{"tap", 0}, {"filter", filters_}});
          const std::string channel_step = kernel_.index(channel_stride);
          kernel_.line("const Index offset = (tap * group_channels + line) * ", channel_step,
                       " + (batch * group_filters + filter) * ", kernel_.index(filter_stride), ';');
          return "true";
        }};
    return combined(positions(views_.input), channels_, taps_ * filters_, gradient, kernel);
  }

 private:
  static int64_t positions(const View& view) { return view.count() / view.dims.back(); }

  Factors combined(int64_t rows, int64_t columns, int64_t depth, Factor a, Factor b) const {
    const int64_t groups = views_.groups();
    return {groups, rows, columns, depth, columns, groups * columns, std::move(a), std::move(b)};
  }

  // The input, where one variable names an output's position and the other a tap and a channel.
  Factor windows(const std::string& position, const std::string& tap) {
    return {views_.input, tap == "k", load_width(views_.input, channels_), [=, *this]() mutable {
              slides_.unravel(position, "image", Space::output, {});
              slides_.unravel(tap, "beyond", Space::window, {{"channel", channels_}});
              std::string exists = slides_.find_input();
              kernel_.line("const Index offset = ", slides_.input_offset(), ';');
              return exists;
            }};
  }

  // The kernel or the output as [groups, filters, the rest].
  View by_filter_view(const View& whole) const {
    View view = reshaped(whole, {positions(whole), views_.groups(), filters_}).value();
    for (Axes* dims : {&view.dims, &view.strides})
      std::rotate(dims->begin(), dims->begin() + 1, dims->end());
    view.strides[1] = whole.strides.back();
    return view;
  }
  Factor by_filter(const View& whole) const {
    return matrices(kernel_, by_filter_view(whole), filters_);
  }

  KernelWriter& kernel_;
  ConvViews views_;
  Slides slides_;
  // The channels and filters are those of one group.
  int64_t taps_, channels_, filters_;
};

}  // namespace

View transposed(View matrices) {
  for (Axes* dims : {&matrices.dims, &matrices.strides})
    std::swap(dims->end()[-1], dims->end()[-2]);
  return matrices;
}

View batches_of(View matrices) {
  for (Axes* dims : {&matrices.dims, &matrices.strides}) dims->resize(dims->size() - 2);
  return collapsed(std::move(matrices));
}

Factor matrices(KernelWriter& kernel, const View& view, int64_t line_run,
                std::optional<bool> along_depth) {
  const std::size_t depth = view.dims.size() - 1, lines = depth - 1;
  const auto distance = [&](std::size_t axis) {
    return view.dims[axis] == 1 || view.strides[axis] == 0 ? INT64_MAX
                                                           : std::abs(view.strides[axis]);
  };
  const bool runs_along_depth = along_depth.value_or(distance(depth) <= distance(lines));
  const std::size_t fast = runs_along_depth ? depth : lines;
  int64_t width =
      view.strides[fast] == 1 ? load_width(view, runs_along_depth ? view.dims[fast] : line_run) : 1;
  for (std::size_t axis = 0; axis <= depth; ++axis) {
    if (axis != fast && view.dims[axis] > 1) width = std::gcd(width, view.strides[axis]);
  }
  return {view, runs_along_depth, width, [=, &kernel] {
            const auto times = [&](std::size_t axis) {
              return axis == fast && width > 1 ? "" : " * " + kernel.index(view.strides[axis]);
            };
            const std::string start = kernel.offsets("batch", {batches_of(view)})[0];
            kernel.line("const Index offset = ", start, " + line", times(lines), " + k",
                        times(depth), ';');
            return "true";
          }};
}

Factors Factors::of(const Contraction& contraction, Site& site, KernelWriter& kernel) {
  const Conv* conv = std::get_if<Conv>(&contraction.form);
  if (!conv) return of_matmul(contraction, site, kernel);
  ConvFactors factors(*conv, contraction.sums, site, kernel);
  switch (conv->gives) {
    case Conv::Gives::input_gradient: return factors.input_gradient();
    case Conv::Gives::kernel_gradient: return factors.kernel_gradient();
    case Conv::Gives::output: break;
  }
  return factors.output();
}

}  // namespace weft::gpu
