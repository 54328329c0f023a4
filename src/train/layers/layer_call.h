#pragma once

#include "train/settings.h"
#include "weft/ops/math.h"
#include "weft/ops/random.h"

namespace weft::train {

// One call of a layer: its nodes go under the layer's name, and its errors to the caller's line.
class LayerCall {
 public:
  // `existing` is one of the layer's variables. Later calls take a scope of another name, so that
  // they do not change what the next layer's variables are called.
  LayerCall(const std::string& name, std::uint64_t number, const Variable& existing, const Value& x,
            Location where)
      : name_(name),
        number_(number),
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
                " or more whose last size is known, got " + type_text(x_.dtype(), shape));
    return shape[-1];
  }

  // Makes `variable` on the first call, and checks that it still fits on later ones.
  void need(Variable& variable, const char* name, const Dims& dims, const Initializer& initializer,
            VariableOptions options) {
    for (const std::int64_t size : dims) {
      require(size > 0,
              std::string("the ") + name + " cannot have a size of " + std::to_string(size));
    }
    options.layer_number = number_;
    if (!variable) variable = graph_.variable(name, dims, initializer, options);
    require(variable.graph() == graph_, "its variables are in another graph");
    require(variable.shape() == Shape(dims),
            std::string("the ") + name + " was made as " + to_string(variable.shape()) +
                ", but this input needs " + to_string(Shape(dims)));
  }

  // The same for weights, which it gives in the input's dtype.
  Value weights(Variable& variable, const char* name, const Dims& dims,
                const Initializer& initializer) {
    need(variable, name, dims, initializer, {statistics_dtype(x_.dtype())});
    return variable.dtype() == x_.dtype() ? variable.read() : cast(variable, x_.dtype());
  }

  // Uniform numbers in [0, 1), new on every step that runs `advance`. The place in their stream is
  // a variable.
  Value noise(const Value& shape, Effect& advance) {
    const auto anywhere = [](Graph& graph, DType dtype, const Shape& sizes) {
      return cast(random_uniform(graph, sizes.dims(), {.high = 0x1p52, .dtype = f64}), dtype);
    };
    const Variable state = graph_.variable("seed", {2}, anywhere, {i64, false});
    const Value seed = state;
    advance = state.assign(seed + 1);
    return apply("StatelessRandomUniform", {shape, seed})[0];
  }

 private:
  const std::string& name_;
  std::uint64_t number_;
  const Value& x_;
  Location where_;
  Graph graph_;
  Graph::Guard blame_, scope_;
};

// As one matrix product, whatever the rank of `x`.
inline Value multiply_last_axis(const Value& x, const Value& kernel) {
  const int rank = x.shape().rank();
  if (rank == 2) return matmul(x, kernel);
  const std::string rows("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdef", rank - 1);
  return einsum(rows + "i,io->" + rows + "o", {x, kernel});
}

// `x`, which no step can compute without running `effects`.
inline Value along_with(const Effects& effects, const Value& x) {
  const auto after = x.graph().after(effects);
  return identity(x);
}

}  // namespace weft::train
