#pragma once

#include <span>

#include "ops/api/typed_call.h"
#include "weft/ops/convolutions.h"

namespace weft::nn {

// One call of a function that slides a window. The ops have two or three axes of positions, so a
// sequence goes through them as an image of one row, and the lists here have that axis too.
class Sliding : public TypedCall {
 public:
  using Numbers = std::span<const int64_t>;

  Sliding(const char* name, const Value& x, Numbers strides, const WindowPadding& padding,
          Location where);

  bool is_volume() const { return axes_ == 3; }
  bool is_same() const { return is_same_; }
  // Whether widths were given, and not all zeros.
  bool has_widths() const;
  // Before and after each of the op's axes.
  const std::vector<WindowPadding::Sides>& widths() const { return widths_; }

  // The input and a kernel as the op takes them, and its result as the caller does.
  const Value& input() const { return input_; }
  Value kernel(const Value& given) const;
  Value result(const Value& y) const { return axes_ == 1 ? squeeze(y, 1) : y; }

  // With `filler` for the op's other axes.
  Dims per_axis(Numbers numbers, int64_t filler = 1) const;
  // The strides and the padding. The widths are left out unless the op `takes_widths`.
  Attrs attrs(bool takes_widths) const;

 private:
  int axes_;
  bool is_same_;
  Dims strides_;
  std::vector<WindowPadding::Sides> widths_;
  Value input_;
};

}  // namespace weft::nn
