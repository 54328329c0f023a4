#include "weft/ops/signal.h"

#include <numbers>

#include "ops/api/typed_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/movement.h"

namespace weft {
namespace {

Value rolled_by_half(const char* name, Value x, const AxisList& axes, int direction,
                     Location where) {
  const TypedCall typed(name, x, where);
  for (const int axis : typed.axes(x, axes.axes))
    x = roll(x, size_at(x, axis) / 2 * direction, axis);
  return x;
}

// `numbers / (count * spacing)`
Value fractions(const TypedCall& typed, const Value& numbers, const Value& count, double spacing,
                DType dtype) {
  typed.require(is_float(dtype), "it gives floats, not ", dtype);
  return cast(cast(numbers, f64) / (cast(count, f64) * spacing), dtype);
}

}  // namespace

Value fftshift(const Value& x, const AxisList& axes, Location where) {
  return rolled_by_half("fftshift", x, axes, 1, where);
}

Value ifftshift(const Value& x, const AxisList& axes, Location where) {
  return rolled_by_half("ifftshift", x, axes, -1, where);
}

Value fftfreq(Graph graph, const Operand& count, double spacing, DType dtype, Location where) {
  const TypedCall typed("fftfreq", graph, where);
  const Value size = typed.count(count), bins = range(0, size);
  return fractions(typed, weft::where(bins < (size + 1) / 2, bins, bins - size), size, spacing,
                   dtype);
}

Value rfftfreq(Graph graph, const Operand& count, double spacing, DType dtype, Location where) {
  const TypedCall typed("rfftfreq", graph, where);
  const Value size = typed.count(count);
  return fractions(typed, range(0, size / 2 + 1), size, spacing, dtype);
}

Value hann_window(Graph graph, const Operand& length, DType dtype, Location where) {
  const TypedCall typed("hann_window", graph, where);
  const Value size = typed.count(length);
  return square(sin(fractions(typed, range(0, size), size, std::numbers::inv_pi, dtype)));
}

Value sliding_windows(const Value& x, const Operand& length, int hop, Location where) {
  const TypedCall typed("sliding_windows", x, where);
  typed.require(hop > 0, "hop must be positive, got ", hop);
  const Value size = typed.count(length), end = size_at(x, -1) + 1;
  const Value starts = arange(x.graph(), 0, maximum(end, size) - size, hop);
  return gather(x, expand_dims(starts, 1) + range(0, size), -1);
}

Value stft(const Value& x, const Value& window, int hop, Location where) {
  const TypedCall typed("stft", x, where);
  typed.require(typed.rank(window) == 1, "the window must be a vector, got ", window.shape());
  return rfft(sliding_windows(x, size_at(window, 0), hop) * window);
}

}  // namespace weft
