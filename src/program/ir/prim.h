#pragma once

// The language of lowerings. Each function adds primitives to the program of its arguments, and
// computes nothing unless they are all small constants. Shapes are always static.
//
// Arithmetic on f16 and bf16 gives f32, and such operands mix freely with f32 ones; an op's results
// are rounded once, at its end. Functions that only move elements keep their dtype, and take
// strings too. Other dtypes never mix.

#include <string>
#include <type_traits>
#include <vector>

#include "program/ir/functions.h"
#include "program/ir/window.h"
#include "weft/tensor.h"

namespace weft {

class ProgramBuilder;

// A tensor in a program that is being built: a strided view of a buffer.
class Prim {
 public:
  Prim() = default;
  Prim(ProgramBuilder& builder, int id) : builder_(&builder), id_(id) {}

  explicit operator bool() const { return builder_ != nullptr; }
  DType dtype() const;
  const Shape& shape() const;
  const Dims& dims() const { return shape().dims(); }
  int rank() const { return shape().rank(); }
  std::int64_t count() const { return shape().count(); }

  ProgramBuilder& builder() const;
  int id() const { return id_; }

 private:
  ProgramBuilder* builder_ = nullptr;
  int id_ = 0;
};

using Prims = std::vector<Prim>;

// A Prim, or a literal that takes the dtype of the Prim beside it.
struct Term {
  Term(Prim value) : prim(value) {}
  template <class T>
  Term(T value) requires std::is_integral_v<T> : integer(static_cast<std::int64_t>(value)) {}
  template <class T>
  Term(T value) requires std::is_floating_point_v<T> : real(value), is_real(true) {}

  Prim prim;
  std::int64_t integer = 0;
  double real = 0;
  bool is_real = false;
};

// Sources.

Prim constant(ProgramBuilder& program, const Tensor& value);
// A literal, or a scalar, repeated. For strings, 0 is the empty one.
Prim full(ProgramBuilder& program, DType dtype, const Shape& shape, Term value);
Prim full_like(Prim x, Term value);
// Each element's index along `axis`.
Prim iota(ProgramBuilder& program, DType dtype, const Shape& shape, int axis = 0);
// `count` u32s of Philox4x32-10. `key` is one u64, and `counter` two, the low half first.
Prim random_bits(Prim key, Prim counter, std::int64_t count);

// Elementwise, with NumPy's broadcasting.

Prim map(Fn fn, Prim x);
Prim map(Fn fn, Term x, Term y);
Prim where(Prim condition, Term x, Term y);
Prim cast(Prim x, DType dtype);
// f16 and bf16 as f32; anything else as it is.
Prim widened(Prim x);

inline Prim operator+(Term x, Term y) { return map(Fn::add, x, y); }
inline Prim operator-(Term x, Term y) { return map(Fn::sub, x, y); }
inline Prim operator*(Term x, Term y) { return map(Fn::mul, x, y); }
inline Prim operator/(Term x, Term y) { return map(Fn::div, x, y); }
inline Prim operator%(Term x, Term y) { return map(Fn::rem, x, y); }
inline Prim operator&(Term x, Term y) { return map(Fn::bit_and, x, y); }
inline Prim operator|(Term x, Term y) { return map(Fn::bit_or, x, y); }
inline Prim operator^(Term x, Term y) { return map(Fn::bit_xor, x, y); }
inline Prim operator<<(Term x, Term y) { return map(Fn::shift_left, x, y); }
inline Prim operator>>(Term x, Term y) { return map(Fn::shift_right, x, y); }
inline Prim operator<(Term x, Term y) { return map(Fn::less, x, y); }
inline Prim operator<=(Term x, Term y) { return map(Fn::less_equal, x, y); }
inline Prim operator>(Term x, Term y) { return map(Fn::less, y, x); }
inline Prim operator>=(Term x, Term y) { return map(Fn::less_equal, y, x); }
inline Prim operator-(Prim x) { return map(Fn::neg, x); }
inline Prim operator~(Prim x) { return map(Fn::bit_not, x); }
inline Prim equal(Term x, Term y) { return map(Fn::equal, x, y); }
inline Prim not_equal(Term x, Term y) { return map(Fn::not_equal, x, y); }
inline Prim maximum(Term x, Term y) { return map(Fn::max, x, y); }
inline Prim minimum(Term x, Term y) { return map(Fn::min, x, y); }
inline Prim abs(Prim x) { return map(Fn::abs, x); }
inline Prim floor(Prim x) { return map(Fn::floor, x); }
inline Prim sqrt(Prim x) { return map(Fn::sqrt, x); }
inline Prim exp(Prim x) { return map(Fn::exp, x); }
inline Prim log(Prim x) { return map(Fn::log, x); }
inline Prim log1p(Prim x) { return map(Fn::log1p, x); }
inline Prim tanh(Prim x) { return map(Fn::tanh, x); }
inline Prim sigmoid(Prim x) { return map(Fn::sigmoid, x); }

// Views, which cost nothing until they are read. Axes may be negative.

// Copies only if no strides can express the result.
Prim reshape(Prim x, const Shape& shape);
Prim expand_dims(Prim x, int axis);
Prim transpose(Prim x, const Dims& order);
Prim move_axis(Prim x, int from, int to);
Prim broadcast_to(Prim x, const Shape& shape);
// Along each axis, `sizes[i]` elements from `begin[i]`, `steps[i]` apart. A step may be negative.
Prim slice(Prim x, const Dims& begin, const Dims& sizes, const Dims& steps = {});
// The same along one axis.
Prim narrow(Prim x, int axis, std::int64_t begin, std::int64_t size, std::int64_t step = 1);
Prim reverse(Prim x, int axis);
// The elements whose indices on two axes are equal. The axes give way to a new last one.
Prim diagonal(Prim x, int first_axis, int second_axis);
// The same bytes as another dtype, in a shape that has as many.
Prim bitcast(Prim x, DType dtype, const Shape& shape);
// [batch, positions..., window..., channels], with `fill` for the padding.
Prim windows(Prim x, const Window& window, Term fill);

// Copies.

// The same, side by side in memory, for a strided view that is read often.
Prim dense(Prim x);
Prim concat(const Prims& parts, int axis);
Prim pad(Prim x, const Dims& before, const Dims& after, Term fill);
// `base` with the elements that `slice(base, begin, update.dims(), steps)` views replaced.
Prim update_slice(Prim base, Prim update, const Dims& begin, const Dims& steps = {});

// Indexing by data. An index that is out of range, or negative, fails the step.

// As GatherV2: the shape is x[:axis] + indices[batch_dims:] + x[axis + 1:].
Prim gather(Prim x, Prim indices, int axis = 0, int batch_dims = 0);
enum class Negative { fails, skipped };
// For each index in order, row = combine(row, update). `updates` broadcasts to indices + base[1:].
// `combine` is second, add, sub, mul, div, min or max. A variable is updated in place.
Prim scatter(Fn combine, Prim base, Prim indices, Prim updates,
             Negative negative = Negative::fails);
// Fails the step with INVALID_ARGUMENT unless every element of `holds` does. The element of
// `witness` at the first that does not takes the place of "{}" in the message.
void check(Prim holds, std::string message, Prim witness = {});

// Along axes. `combine` is add, mul, min, max, bit_and or bit_or.

Prim reduce(Fn combine, Prim x, const Dims& axes, bool keep_dims = false);
// Inclusive, from the first element on.
Prim scan(Fn combine, Prim x, int axis);
enum class Order { ascending, descending };
// Along the last axis, the i64 indices of the first `count` elements of a stable sort.
// NaN is the greatest.
Prim argsort(Prim x, Order order, std::int64_t count);
// The scalar that `combine` leaves every element unchanged with.
Tensor identity_of(Fn combine, DType dtype);

// Contractions and pooling.

// Multiplies the last two axes, and broadcasts the others. Transposed views are not copied.
Prim matmul(Prim a, Prim b);
// `kernel` is [window..., channels / groups, filters]. Each group makes filters / groups outputs.
Prim conv(Prim x, Prim kernel, const Window& window);
Prim conv_input_grad(Prim dy, Prim kernel, const Shape& input, const Window& window);
Prim conv_kernel_grad(Prim x, Prim dy, const Shape& kernel, const Window& window);
// Pooling windows are not dilated. For an average, `pool_grad` takes only the shape of `x`.
Prim pool(Pooling pooling, Prim x, const Window& window);
Prim pool_grad(Pooling pooling, Prim x, Prim dy, const Window& window);

}  // namespace weft
