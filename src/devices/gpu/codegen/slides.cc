#include "devices/gpu/codegen/slides.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

namespace weft::gpu {
namespace {

const char* name_of(Slides::Space space) {
  return space == Slides::Space::input ? "in" : space == Slides::Space::window ? "tap" : "out";
}

std::string on_axis(const std::string& text, int axis) {
  return absl::StrReplaceAll(text, {{"$", cat(axis)}});
}

}  // namespace

Slides::Slides(KernelWriter& kernel, Site& site, const Window& window, Dims input, Dims output)
    : kernel_(kernel), window_(window), input_(std::move(input)), output_(std::move(output)) {
  kernel.size("channels", input_.back());
  kernel.size("filters", output_.back());
  for (int i = 0; i < window.rank(); ++i) {
    kernel.size(cat("ins", i), input_[i + 1]);
    kernel.size(cat("taps", i), window.size[i]);
    kernel.size(cat("outs", i), output_[i + 1]);
    kernel.size(cat("stride", i), window.strides[i]);
    kernel.size(cat("dilation", i), window.dilations[i]);
    kernel.size(cat("pad", i), window.pad_before[i]);
  }
  site.is_wide |= needs_wide_indices(window);
}

bool Slides::has_few_taps(const Window& window) {
  constexpr int64_t few = 49;
  return std::ranges::max(window.size) <= few && product(window.size) <= few;
}

bool Slides::needs_wide_indices(const Window& window) {
  const Dims numbers =
      joined({window.strides, window.dilations, window.pad_before, window.pad_after});
  return std::ranges::max(numbers) > 1 << 28;
}

void Slides::unravel(const std::string& flat, const std::string& first, Space space,
                     const std::vector<Axis>& last) {
  std::vector<Axis> axes{{first, 0}};
  for (int i = 0; i < window_.rank(); ++i) {
    axes.push_back({cat(name_of(space), i), space == Space::input    ? input_[i + 1]
                                            : space == Space::window ? window_.size[i]
                                                                     : output_[i + 1]});
  }
  axes.insert(axes.end(), last.begin(), last.end());
  kernel_.unravel(flat, axes);
}

std::string Slides::position(const std::string& first, Space space) const {
  std::string text = first;
  for (int i = 0; i < window_.rank(); ++i)
    text = cat('(', text, " * ", name_of(space), 's', i, " + ", name_of(space), i, ')');
  return text;
}

void Slides::for_each_axis(const std::string& text) {
  for (int i = 0; i < window_.rank(); ++i) kernel_.line(on_axis(text, i));
}

// Without dilation the loops skip the padding, of which a pool's window may hold any amount.
void Slides::loop_over_inputs() {
  for (int i = 0; i < window_.rank(); ++i) {
    kernel_.line(on_axis(window_.dilations[i] == 1 ? R"cuda(
const Index start$ = out$ * stride$ - pad$, end$ = least(ins$, start$ + taps$);
#pragma unroll 1
for (Index in$ = greatest<Index>(0, start$); in$ < end$; ++in$) {
const Index tap$ = in$ - start$;)cuda"
                                                   : R"cuda(
#pragma unroll 1
for (Index tap$ = 0; tap$ < taps$; ++tap$) {
const Index in$ = out$ * stride$ - pad$ + tap$ * dilation$;
if (in$ < 0 || in$ >= ins$) continue;)cuda",
                         i));
  }
}

void Slides::loop_over_outputs() {
  for (int i = 0; i < window_.rank(); ++i) {
    const char* const text = window_.dilations[i] == 1 ? R"cuda(
Index first$ = greatest<Index>(0, in$ + pad$ - taps$ + stride$), last$ = in$ + pad$;
take(first$, STRIDE);
take(last$, STRIDE);
#pragma unroll 1
for (Index out$ = first$; out$ <= last$ && out$ < outs$; ++out$) {
const Index tap$ = in$ + pad$ - out$ * stride$;)cuda"
                                                       : R"cuda(
#pragma unroll 1
for (Index tap$ = 0; tap$ < taps$; ++tap$) {
Index out$ = in$ + pad$ - tap$ * dilation$;
if (out$ < 0 || take(out$, STRIDE) != 0 || out$ >= outs$) continue;)cuda";
    kernel_.line(
        absl::StrReplaceAll(on_axis(text, i), {{"STRIDE", kernel_.divisor(window_.strides[i])}}));
  }
}

void Slides::close_loops() { for_each_axis("}"); }

void Slides::loop_over_taps() {
  const bool unrolls = has_few_taps(window_);
  for (int i = 0; i < window_.rank(); ++i) {
    kernel_.line(
        on_axis(cat("#pragma unroll", unrolls ? "" : " 1", "\nfor (Index tap$ = 0; tap$ < ",
                    unrolls ? cat(window_.size[i]) : "taps$", "; ++tap$) {"),
                i));
  }
}

std::string Slides::find_input() {
  for_each_axis(R"cuda(const Index corner$ = out$ * stride$ - pad$, reach$ = tap$ * dilation$;
const Index in$ = corner$ + reach$;)cuda");
  std::string exists = "true";
  for (int i = 0; i < window_.rank(); ++i) exists += on_axis(" && is_below(in$, ins$)", i);
  return exists;
}

std::string Slides::input_offset() const {
  std::string corner = "image", reach = "0";
  for (int i = 0; i < window_.rank(); ++i) {
    corner = on_axis(cat('(', corner, " * ins$ + corner$)"), i);
    reach = on_axis(cat('(', reach, " * ins$ + reach$)"), i);
  }
  return cat('(', corner, " * channels + batch * group_channels) + (", reach,
             " * channels + channel)");
}

std::string Slides::find_output() {
  for_each_axis("Index out$ = in$ + pad$ - tap$ * dilation$;");
  std::string exists = "true";
  for (int i = 0; i < window_.rank(); ++i) {
    if (window_.strides[i] > 1) {
      kernel_.line(on_axis("const bool meets$ = out$ >= 0 && take(out$, ", i),
                   kernel_.divisor(window_.strides[i]), ") == 0;");
      exists += on_axis(" && meets$", i);
    }
    exists += on_axis(" && is_below(out$, outs$)", i);
  }
  return exists;
}

std::string Slides::inputs_in_window() const {
  std::string text = "1";
  for (int i = 0; i < window_.rank(); ++i) {
    text += on_axis(
        " * (least(ins$, out$ * stride$ - pad$ + taps$) - greatest<Index>(0, out$ * stride$ - "
        "pad$))",
        i);
  }
  return text;
}

}  // namespace weft::gpu
