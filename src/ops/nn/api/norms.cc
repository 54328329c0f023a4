#include "weft/ops/norms.h"

#include "ops/api/typed_call.h"
#include "weft/ops/movement.h"

namespace weft {
namespace {

class Norm : public TypedCall {
 public:
  Norm(const char* name, const Value& x, const NormOptions& options, Location where)
      : TypedCall(name, x, where), options_(options), dtype_(x.dtype()) {
    require(options.epsilon >= 0, "epsilon must not be negative, got ", options.epsilon);
  }

  Value inverse_deviation(const Value& variance) const {
    return rsqrt(variance + options_.epsilon);
  }
  Value scaled(const Value& x) const {
    return options_.scale ? x * cast(options_.scale, x.dtype()) : x;
  }
  Value shifted(const Value& x) const {
    return options_.offset ? x + cast(options_.offset, x.dtype()) : x;
  }
  Value of_rows(const Value& x) const {
    return cast(shifted(scaled(x * inverse_deviation(mean(square(x), -1, true)))), dtype_);
  }

 private:
  const NormOptions& options_;
  DType dtype_;
};

// [batch, 1..., channels]. Channels are grouped only after the positions are gone, so that all the
// large work runs along whole vectors of them.
Value group_means(const Value& x, int64_t groups) {
  const int rank = x.shape().rank();
  const int64_t channels = x.shape()[-1];
  const Value by_channel = mean(x, {.axes = subrange(first_axes(rank - 1), 1), .keep_dims = true});
  if (groups == channels) return by_channel;
  const Value grouped = unflatten(by_channel, -1, {groups, channels / groups});
  const Value spread = broadcast_to(mean(grouped, -1, true), shape_of(grouped));
  return reshape(spread, shape_of(by_channel));
}

}  // namespace

Value rms_norm(const Value& x, const NormOptions& options, Location where) {
  const Norm norm("rms_norm", x, options, where);
  return norm.of_rows(norm.wide(x));
}

Value layer_norm(const Value& x, const NormOptions& options, Location where) {
  const Norm norm("layer_norm", x, options, where);
  const Value wide = norm.wide(x);
  return norm.of_rows(wide - mean(wide, -1, true));
}

Value group_norm(const Value& x, std::int64_t groups, const NormOptions& options, Location where) {
  const Norm norm("group_norm", x, options, where);
  const Shape& shape = x.shape();
  norm.require(shape.rank() >= 2 && shape[-1] != dynamic,
               "it takes [batch, positions..., channels] with known channels, got ", shape);
  norm.require(groups > 0 && shape[-1] % groups == 0, groups, " groups cannot share ", shape[-1],
               " channels");
  const Value wide = norm.wide(x), center = group_means(wide, groups);
  // The variance has the value of the accurate formula and the derivatives of the short one, so
  // that the backward pass needs no tensor of the input's size but the input.
  const Value accurate = stop_gradient(group_means(square(wide - center), groups));
  const Value short_form = group_means(square(wide), groups) - square(center);
  const Value variance = accurate + (short_form - stop_gradient(short_form));
  const Value factor = norm.scaled(norm.inverse_deviation(variance));
  return cast(wide * factor + norm.shifted(-center * factor), x.dtype());
}

Value l2_normalize(const Value& x, int axis, Location where) {
  // The square of PyTorch's least length.
  constexpr double least_square = 1e-24;
  const TypedCall typed("l2_normalize", x, where);
  const Value wide = typed.wide(x);
  return cast(wide / sqrt(maximum(sum(square(wide), axis, true), least_square)), x.dtype());
}

}  // namespace weft
