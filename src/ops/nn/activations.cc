#include "ops/op_kit.h"

namespace weft {
namespace {

constexpr OpDef table[] = {
    {
        .schema = "Relu(features: T) -> (activations: T); T: number_types",
        .shape = same_as_input,
        .gradient = [](const Backward& op) -> Values {
          return {call("ReluGrad", {op.dy(), op.out()})};
        },
        .lower = [](Lowering& op) -> Prims { return {maximum(op.in(0), 0)}; },
    },
    {
        .schema = "ReluGrad(gradients: T, features: T) -> (backprops: T); T: number_types",
        .shape = all_inputs_alike,
        .gradient = [](const Backward& op) -> Values {
          return {call("ReluGrad", {op.dy(), op.in(1)})};
        },
        .lower = [](Lowering& op) -> Prims { return {where(op.in(1) > 0, op.in(0), 0)}; },
    },
    {
        .schema = "Softplus(features: T) -> (activations: T); T: float_types",
        .shape = same_as_input,
        .gradient = [](const Backward& op) -> Values { return {op.dy() * sigmoid(op.in(0))}; },
        .lower = [](Lowering& op) -> Prims {
          const Prim x = op.in(0);
          return {maximum(x, 0) + log1p(exp(-abs(x)))};  // exp never sees a positive argument.
        },
    },
};

}  // namespace

OpFamily activation_ops() { return table; }

}  // namespace weft
