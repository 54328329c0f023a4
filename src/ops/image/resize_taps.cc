// Positions are worked out in f32, as TensorFlow does, so that both pick the same pixels.

#include "ops/image/resize_taps.h"

#include <cmath>

namespace weft {
namespace {

// How the pixels along one axis of the resized images lie on those of the original.
class Axis {
 public:
  Axis(const Lowering& op, int64_t original, int64_t resized)
      : program_(op.program()),
        original_(original),
        resized_(resized),
        aligns_corners_(
            op.attr<bool>(op.has_attr("align_corners") ? "align_corners" : "resize_align_corners")),
        has_half_pixels_(op.has_attr("half_pixel_centers") && op.attr<bool>("half_pixel_centers")),
        scale_(aligns_corners_ && resized > 1 ? float(original - 1) / float(resized - 1)
                                              : float(original) / float(resized)) {}

  Taps taps(Resampling method) const {
    switch (method) {
      case Resampling::nearest: return nearest_taps();
      case Resampling::bilinear: return linear_taps();
      case Resampling::bicubic: return cubic_taps();
      default: return area_taps();
    }
  }

 private:
  Prim pixels() const { return iota(program_, f32, {1, resized_}, 1); }
  Prim offsets(int64_t count) const { return iota(program_, f32, {count, 1}, 0); }
  Prim centers() const {
    return has_half_pixels_ ? (pixels() + 0.5) * scale_ - 0.5 : pixels() * scale_;
  }
  Prim clamped(Prim position) const {
    return minimum(maximum(cast(position, i64), 0), original_ - 1);
  }

  Taps nearest_taps() const {
    const Prim position = (has_half_pixels_ ? pixels() + 0.5 : pixels()) * scale_;
    const Prim below = floor(position);
    const Prim chosen = aligns_corners_ ? below + cast(position - below >= 0.5, f32) : below;
    return {clamped(chosen), full_like(position, 1)};
  }

  Taps linear_taps() const {
    const Prim center = centers();
    const Prim fraction = center - floor(center);
    return {clamped(concat({floor(center), map(Fn::ceil, center)}, 0)),
            concat({1 - fraction, fraction}, 0)};
  }

  Taps cubic_taps() const {
    constexpr int steps_per_pixel = 1024;  // TensorFlow looks its weights up in such a table.
    const Prim center = centers();
    const Prim fraction = map(Fn::round, (center - floor(center)) * steps_per_pixel);
    const Prim position = floor(center) + (offsets(4) - 1);
    const Prim distance = abs(offsets(4) - 1 - fraction / steps_per_pixel);
    const double a = has_half_pixels_ ? -0.5 : -0.75;
    const Prim weights =
        where(distance <= 1, ((a + 2) * distance - (a + 3)) * distance * distance + 1,
              a * (distance - 1) * (distance - 2) * (distance - 2));
    if (!has_half_pixels_) return {clamped(position), weights};
    const Prim inside = where((position >= 0) & (position < original_), weights, 0);
    return {clamped(position), inside / reduce(Fn::add, inside, {0}, true)};
  }

  Taps area_taps() const {
    if (original_ == 1) return nearest_taps();  // With aligned corners, its pixels have no width.
    const Prim start = pixels() * scale_;
    const Prim end = (pixels() + 1) * scale_;
    const Prim position = floor(start) + offsets(static_cast<int64_t>(std::ceil(scale_)) + 1);
    const Prim overlap = minimum(position + 1, end) - maximum(position, start);
    return {clamped(position), maximum(overlap, 0) / scale_};
  }

  ProgramBuilder& program_;
  int64_t original_;
  int64_t resized_;
  bool aligns_corners_;
  bool has_half_pixels_;
  float scale_;
};

}  // namespace

Taps resize_taps(const Lowering& op, Resampling method, int64_t original, int64_t resized) {
  return Axis(op, original, resized).taps(method);
}

}  // namespace weft
