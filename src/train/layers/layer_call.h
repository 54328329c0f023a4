#pragma once

#include "train/settings.h"
#include "weft/layer.h"
#include "weft/ops/math.h"
#include "weft/ops/random.h"

namespace weft {

// One call of a layer: its nodes go under the layer's name, and its errors to the caller's line.
class LayerCall {
 public:
  // `name` is for a layer outside any module.
  LayerCall(const Layer& layer, const std::string& name, const Value& x, Location where);

  Graph& graph() { return graph_; }

  void require(bool holds, const std::string& clause) const {
    train::expect(holds, "layer \"" + name_ + "\": " + clause, where_);
  }

  // The size of the last axis of the input, which must be floats of at least `min_rank`.
  std::int64_t channels(int min_rank) const;

  // Makes `variable` on the first call, and checks that it still fits on later ones.
  void need(Variable& variable, const char* name, const Dims& dims, const Initializer& initializer,
            VariableOptions options);
  // The same for weights, which it gives in the input's dtype.
  Value weights(Variable& variable, const char* name, const Dims& dims,
                const Initializer& initializer);
  // The same for a norm's vector, which it gives as it is.
  Value for_each_channel(Variable& variable, const char* name, const Initializer& initializer);
  // `y` plus a bias along its last axis, which has that `size`.
  Value biased(const Value& y, Variable& bias, std::int64_t size);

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
  Variable add_variable(std::string_view name, const Dims& dims, const Initializer& initializer,
                        VariableOptions options);

  const Layer& layer_;
  const std::string& name_;
  const Value& x_;
  Location where_;
  Graph graph_;
  Graph::Guard blame_, scope_;
};

namespace train {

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

}  // namespace train
}  // namespace weft
