#include "ops/nn/api/sliding.h"

#include <algorithm>
#include <utility>

#include "weft/ops/movement.h"

namespace weft::nn {

Sliding::Sliding(const char* name, const Value& x, Numbers strides, const WindowPadding& padding,
                 Location where)
    : TypedCall(name, x, where),
      axes_(int(strides.size())),
      is_same_(padding.rule == Padding::same),
      strides_(per_axis(strides)),
      widths_(strides_.size()) {
  const Shape expected = Dims(axes_ + 2, dynamic);
  require(x.shape().compatible_with(expected), "it takes [batch, positions..., channels] of rank ",
          axes_ + 2, ", got ", x.shape());
  const int64_t count = std::ssize(padding.widths);
  require(count <= 1 || count == axes_, "the padding has widths for ", count, " axes, not ", axes_);
  require(count == 0 || !is_same_, "the padding has both a rule and widths");
  for (int axis = 0; count > 0 && axis < axes_; ++axis) {
    const WindowPadding::Sides sides = padding.widths[count == 1 ? 0 : axis];
    for (const int64_t width : sides)
      require(width >= 0 && std::in_range<int>(width), "the padding cannot be ", width);
    widths_[widths_.size() - 1 - axes_ + axis] = sides;
  }
  input_ = x.shape().has_rank() ? x : ensure_shape(x, expected);
  if (axes_ == 1) input_ = expand_dims(input_, 1);
}

bool Sliding::has_widths() const {
  return std::ranges::count(widths_, WindowPadding::Sides{}) != std::ssize(widths_);
}

Value Sliding::kernel(const Value& given) const {
  const Shape expected = Dims(axes_ + 2, dynamic);
  require(given.shape().compatible_with(expected), "the kernel must have rank ", axes_ + 2,
          ", got ", given.shape());
  const Value ranked = given.shape().has_rank() ? given : ensure_shape(given, expected);
  return axes_ == 1 ? expand_dims(ranked, 0) : ranked;
}

Dims Sliding::per_axis(Numbers numbers, int64_t filler) const {
  return joined({Dims(axes_ == 1 ? 2 : 1, filler), {numbers.begin(), numbers.end()}, {filler}});
}

Attrs Sliding::attrs(bool takes_widths) const {
  if (!takes_widths || !has_widths())
    return {{"strides", strides_}, {"padding", is_same_ ? "SAME" : "VALID"}};
  Dims flat;
  for (const WindowPadding::Sides& sides : widths_)
    flat.insert(flat.end(), sides.begin(), sides.end());
  return {{"strides", strides_}, {"padding", "EXPLICIT"}, {"explicit_paddings", flat}};
}

}  // namespace weft::nn
