#include "weft/layers.h"

#include <numeric>

#include "train/settings.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/ops/random.h"

namespace weft {
namespace {

using train::expect;

// One call of a layer: its nodes go under the layer's name, and its errors to the caller's line.
class LayerCall {
 public:
  // `existing` is one of the layer's variables. Later calls take a scope of another name, so that
  // they do not change what the next layer's variables are called.
  LayerCall(const std::string& name, const Variable& existing, const Value& x, Location where)
      : name_(name),
        x_(x),
        where_(where),
        graph_(x.graph()),
        blame_(graph_.attribute_to(where)),
        scope_(graph_.scope(existing ? name + "_shared" : name)) {}

  Graph& graph() { return graph_; }

  void require(bool holds, const std::string& clause) const {
    expect(holds, "layer \"" + name_ + "\": " + clause, where_);
  }

  // The size of the last axis of the input, which must be floats of at least `min_rank`.
  std::int64_t channels(int min_rank) const {
    const Shape& shape = x_.shape();
    require(is_float(x_.dtype()) && shape.rank() >= min_rank && shape[-1] != dynamic,
            "the input must be floats of rank " + std::to_string(min_rank) +
                " or more whose last size is known, got " + std::string(name_of(x_.dtype())) +
                to_string(shape));
    return shape[-1];
  }

  // Makes `variable` on the first call, and checks that it still fits on later ones.
  void need(Variable& variable, const char* name, const Dims& dims, const Initializer& initializer,
            VariableOptions options) {
    for (const std::int64_t size : dims) {
      require(size > 0,
              std::string("the ") + name + " cannot have a size of " + std::to_string(size));
    }
    if (!variable) variable = graph_.variable(name, dims, initializer, options);
    require(variable.graph() == graph_, "its variables are in another graph");
    require(variable.shape() == Shape(dims),
            std::string("the ") + name + " was made as " + to_string(variable.shape()) +
                ", but this input needs " + to_string(Shape(dims)));
  }

 private:
  const std::string& name_;
  const Value& x_;
  Location where_;
  Graph graph_;
  Graph::Guard blame_, scope_;
};

// As one matrix product, whatever the rank of `x`.
Value multiply_last_axis(const Value& x, const Value& kernel) {
  const int rank = x.shape().rank();
  if (rank == 2) return matmul(x, kernel);
  const std::string rows("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdef", rank - 1);
  return einsum(rows + "i,io->" + rows + "o", {x, kernel});
}

struct Normalized {
  Value y;
  // Of the batch, in training. The variance is the unbiased estimate.
  Value mean, variance;
};

// `vectors` are the scale, the offset, the moving mean and the moving variance.
Normalized normalize_images(const Value& x, const Values& vectors, double epsilon, Mode mode) {
  const Values outputs =
      apply("FusedBatchNormV3", {x, vectors[0], vectors[1], vectors[2], vectors[3]},
            {{"epsilon", epsilon}, {"is_training", mode == Mode::training}});
  return {outputs[0], outputs[1], outputs[2]};
}

// The same for the ranks and dtypes that TensorFlow has no fused kernel for.
Normalized normalize_any(const Value& input, const Values& vectors, double epsilon, Mode mode) {
  const Value x = cast(input, vectors[0].dtype());
  Value center = vectors[2], variance = vectors[3], unbiased;
  if (mode == Mode::training) {
    Dims axes(x.shape().rank() - 1);
    std::iota(axes.begin(), axes.end(), 0);
    center = mean(x, {.axes = axes});
    variance = mean(square(x - center), {.axes = axes});
    const Value samples = prod(cast(slice(shape_of(x), {0}, {std::ssize(axes)}), x.dtype()));
    unbiased = variance * (samples / maximum(samples - 1, 1));
  }
  const Value y = (x - center) * (vectors[0] * rsqrt(variance + epsilon)) + vectors[1];
  return {cast(y, input.dtype()), center, unbiased};
}

// `x`, which no step can compute without running `effects`.
Value along_with(const Effects& effects, const Value& x) {
  const auto after = x.graph().after(effects);
  return identity(x);
}

}  // namespace

Value Dense::operator()(const Value& x, Location where) {
  LayerCall call(options_.name, kernel_, x, where);
  call.need(kernel_, "kernel", {call.channels(1), units_}, options_.initializer, {x.dtype()});
  const Value y = multiply_last_axis(x, kernel_);
  if (!options_.use_bias) return y;
  call.need(bias_, "bias", {units_}, init::zeros(), {x.dtype()});
  return x.shape().rank() == 1 ? y + bias_ : bias_add(y, bias_);
}

Value Conv2D::operator()(const Value& images, Location where) {
  LayerCall call(options_.name, kernel_, images, where);
  const std::int64_t channels = call.channels(4), groups = options_.groups;
  call.require(groups > 0 && channels % groups == 0 && filters_ % groups == 0,
               std::to_string(groups) + " groups must divide both " + std::to_string(channels) +
                   " channels and " + std::to_string(filters_) + " filters");
  call.need(kernel_, "kernel", {window_[0], window_[1], channels / groups, filters_},
            options_.initializer, {images.dtype()});
  const Value y = conv2d(images, kernel_, {options_.strides, options_.padding, options_.dilations});
  if (!options_.use_bias) return y;
  call.need(bias_, "bias", {filters_}, init::zeros(), {images.dtype()});
  return bias_add(y, bias_);
}

Value BatchNorm::operator()(const Value& x, Mode mode, Location where) {
  train::expect_fraction(options_.momentum, "batch norm's momentum", where);
  train::expect_epsilon(options_.epsilon, where);
  LayerCall call(options_.name, scale_, x, where);
  const Dims vector = {call.channels(2)};
  const DType dtype = train::statistics_dtype(x.dtype());
  call.need(scale_, "scale", vector, init::ones(), {dtype});
  call.need(offset_, "offset", vector, init::zeros(), {dtype});
  call.need(moving_mean_, "moving_mean", vector, init::zeros(), {dtype, false});
  call.need(moving_variance_, "moving_variance", vector, init::ones(), {dtype, false});

  const Value old_mean = moving_mean_, old_variance = moving_variance_;
  const auto normalize = x.shape().rank() == 4 && dtype == f32 ? normalize_images : normalize_any;
  const Normalized batch =
      normalize(x, {scale_, offset_, old_mean, old_variance}, options_.epsilon, mode);
  if (mode == Mode::inference) return batch.y;
  const double pace = 1 - options_.momentum;
  return along_with({moving_mean_.assign_add((batch.mean - old_mean) * pace),
                     moving_variance_.assign_add((batch.variance - old_variance) * pace)},
                    batch.y);
}

Value LayerNorm::operator()(const Value& x, Location where) {
  train::expect_epsilon(options_.epsilon, where);
  LayerCall call(options_.name, scale_, x, where);
  const Dims vector = {call.channels(1)};
  const DType dtype = train::statistics_dtype(x.dtype());
  call.need(scale_, "scale", vector, init::ones(), {dtype});
  call.need(offset_, "offset", vector, init::zeros(), {dtype});

  const ReduceOptions rows = {.axes = Dims{-1}, .keep_dims = true};
  const Value wide = cast(x, dtype), centered = wide - mean(wide, rows);
  const Value normalized = centered * rsqrt(mean(square(centered), rows) + options_.epsilon);
  return cast(normalized * scale_ + offset_, x.dtype());
}

Value Dropout::operator()(const Value& x, Mode mode, Location where) const {
  train::expect_fraction(rate_, "dropout's rate", where);
  if (mode == Mode::inference || rate_ == 0) return x;
  LayerCall call(options_.name, {}, x, where);
  call.require(is_float(x.dtype()),
               "the input must be floats, got " + std::string(name_of(x.dtype())));
  const auto anywhere = [](Graph& graph, DType dtype, const Shape& shape) {
    return cast(random_uniform(graph, shape.dims(), {.high = 0x1p52, .dtype = f64}), dtype);
  };
  const Variable state = call.graph().variable("seed", {2}, anywhere, {i64, false});

  const Value seed = state;
  const Value noise = apply("StatelessRandomUniform", {shape_of(x), seed})[0];
  const Value y = weft::where(noise >= rate_, x * (1 / (1 - rate_)), 0);
  return along_with({state.assign(seed + 1)}, y);
}

Value Embedding::operator()(const Value& ids, Location where) {
  LayerCall call(options_.name, table_, ids, where);
  call.need(table_, "table", {count_, width_}, options_.initializer, {options_.dtype});
  return apply("ResourceGather", {table_.handle(), ids}, {{"dtype", options_.dtype}})[0];
}

}  // namespace weft
