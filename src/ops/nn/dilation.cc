// Greyscale dilation: in each window, the greatest sum of a pixel and the filter's entry for it.

#include "ops/nn/layout.h"
#include "ops/nn/sliding_window.h"
#include "ops/op_kit.h"

namespace weft::nn {
namespace {

Window dilation_window(const Inference& op) {
  const Dims input = dims_of_rank(op, 0, 4);
  const Dims filter = dims_of_rank(op, 1, 3);
  require(sizes_match(input[3], filter[2]), "the input has ", input[3],
          " channels but the filter has ", filter[2]);
  require(filter[0] != 0 && filter[1] != 0, "the filter must not be empty, got ", op.shape(1));
  const auto spatial = [&](std::string_view name) {
    return spatial_entries(name, per_axis_list(op, name, op.attr<Dims>(name), 4));
  };
  return padded(op, input, {subrange(filter, 0, 2), spatial("strides"), spatial("rates")});
}

Shapes dilated_shape(Inference& op) {
  const Dims input = dims_of_rank(op, 0, 4);
  return {dilation_window(op).output_shape(input, input[3])};
}

// Where the sums lie in [batch, rows, columns, window's rows, window's columns, channels].
const Dims window_axes = {3, 4};

class Sums {
 public:
  explicit Sums(const Lowering& op) : window_(dilation_window(op)) {
    const Prim sums = windows_of(op.in(0)) + op.in(1);
    const Prim lowest = op.constant(identity_of(Fn::max, sums.dtype()));
    const Shape& input = op.shape(0);
    is_inside_ = windows_of(full(op.program(), boolean, {1, input[1], input[2], 1}, 1));
    // As in TensorFlow, a NaN never wins.
    sums_ = where(is_inside_ & equal(sums, sums), sums, lowest);
  }

  Prim windows_of(Prim x) const { return windows(x, window_, 0); }
  Prim greatest() const { return reduce(Fn::max, sums_, window_axes); }

  // Whether each sum is the first of its window's greatest.
  Prim wins() const {
    const Shape shape = joined({window_.size, {1}});
    const Prim tap = reshape(iota(sums_.builder(), i64, {shape.count()}), shape);
    const Prim is_greatest = is_inside_ & equal(sums_, reduce(Fn::max, sums_, window_axes, true));
    return equal(tap, reduce(Fn::min, where(is_greatest, tap, shape.count()), window_axes, true));
  }

 private:
  Window window_;
  Prim is_inside_;
  Prim sums_;
};

bool has_no_sums(Lowering& op) {
  return op.shape(0).count() == 0 || dilated_shape(op)[0].count() == 0;
}

Prims lower_input_gradient(Lowering& op) {
  if (has_no_sums(op)) return {op.full(0)};
  const Sums sums(op);
  const int64_t count = op.shape(0).count();
  const Prim positions = sums.windows_of(reshape(iota(op.program(), i64, {count}), op.shape(0)));
  const Prim winners = reduce(Fn::max, where(sums.wins(), positions, -1), window_axes);
  const Prim dy = widened(op.in(2));
  const Prim zeros = full(op.program(), dy.dtype(), {count}, 0);
  return {reshape(scatter(Fn::add, zeros, winners, dy, Negative::skipped), op.shape(0))};
}

Prims lower_filter_gradient(Lowering& op) {
  if (has_no_sums(op)) return {op.full(0)};
  const Prim dy = expand_dims(expand_dims(op.in(2), 3), 3);
  return {reduce(Fn::add, where(Sums(op).wins(), dy, 0), {0, 1, 2})};
}

Attrs window_of(const Backward& op) { return op.attrs({"strides", "rates", "padding"}); }

Values both_gradients(const Backward& op) {
  const Values inputs{op.in(0), op.in(1), op.dy()};
  return {call("Dilation2DBackpropInput", inputs, window_of(op)),
          call("Dilation2DBackpropFilter", inputs, window_of(op))};
}

// The gradient of input 0 or 1.
template <int input>
constexpr OpDef backprop(std::string_view schema, Prims (*lower)(Lowering&)) {
  constexpr auto shape = [](Inference& op) -> Shapes {
    require_shape(op, 2, dilated_shape(op)[0]);
    return {op.shape(input)};
  };
  return {
      .schema = schema,
      .shape = shape,
      .partial_shape = shape,
      .gradient = [](const Backward& op) -> Values {
        Values inputs{op.in(0), op.in(1), zeros_like(op.in(0)), zeros_like(op.in(1))};
        inputs[2 + input] = op.dy();
        return {{}, {}, call("_Dilation2DChange", inputs, window_of(op))};
      },
      .lower = lower,
  };
}

#define WEFT_DILATION "; T: number_types; strides: ints; rates: ints; padding: 'SAME'|'VALID'"

constexpr OpDef table[] = {
    {
        .schema = "Dilation2D(input: T, filter: T) -> (output: T)" WEFT_DILATION,
        .shape = dilated_shape,
        .partial_shape = dilated_shape,
        .gradient = both_gradients,
        .lower = [](Lowering& op) -> Prims {
          return {has_no_sums(op) ? op.full(0) : Sums(op).greatest()};
        },
    },
    backprop<0>("Dilation2DBackpropInput(input: T, filter: T, out_backprop: T) -> "
                "(in_backprop: T)" WEFT_DILATION,
                lower_input_gradient),
    backprop<1>("Dilation2DBackpropFilter(input: T, filter: T, out_backprop: T) -> "
                "(filter_backprop: T)" WEFT_DILATION,
                lower_filter_gradient),
    {
        // How the output changes with small changes of the input and the filter.
        .schema = "_Dilation2DChange(input: T, filter: T, input_change: T, filter_change: T) -> "
                  "(output: T)" WEFT_DILATION,
        .shape =
            [](Inference& op) {
              for (const int input : {0, 1}) require_shape(op, 2 + input, op.shape(input));
              return dilated_shape(op);
            },
        .gradient = [](const Backward& op) -> Values {
          const Values gradients = both_gradients(op);
          return {{}, {}, gradients[0], gradients[1]};
        },
        .lower = [](Lowering& op) -> Prims {
          if (has_no_sums(op)) return {op.full(0)};
          const Sums sums(op);
          const Prim changes = sums.windows_of(op.in(2)) + op.in(3);
          return {reduce(Fn::add, where(sums.wins(), changes, 0), window_axes)};
        },
    },
};

}  // namespace

OpFamily dilation_ops() { return table; }

}  // namespace weft::nn
