// Reading and updating the rows of a variable.

#include "graph/builder.h"
#include "ops/state/variable_rules.h"

namespace weft {
namespace {

Shapes gathered_shape(Inference& op) {
  require_variable_dtype(op.dtype(0), op.out_dtype());
  const auto batch_dims = op.attr<int64_t>("batch_dims");
  require(batch_dims >= 0 && batch_dims < op.rank(0) && batch_dims <= op.rank(1), "batch_dims is ",
          batch_dims, ", but must be below the variable's rank and at most that of indices");
  const Dims& variable = op.shape(0).dims();
  const Dims& indices = op.shape(1).dims();
  const Shape batch = merge_shapes(subrange(variable, 0, batch_dims),
                                   subrange(indices, 0, batch_dims), "the batches");
  return {
      joined({batch.dims(), subrange(indices, batch_dims), subrange(variable, batch_dims + 1)})};
}

Value row_count(const Value& handle) {
  const auto& content = GraphAccess::output(handle).type().content;
  if (content && content->shape.rank() > 0 && content->shape[0] != dynamic)
    return handle.graph().constant(Tensor::scalar(content->shape[0]), {});
  return squeeze(slice(call("VariableShape", {handle}), {0}, {1}), 0);
}

Values gather_gradient(const Backward& op) {
  const auto batch_dims = op.attr<int64_t>("batch_dims");
  // sparse_rows recognises this one node.
  if (batch_dims == 0)
    return {call("UnsortedSegmentSum", {op.dy(), op.in(1), row_count(op.in(0))})};

  // Number the rows of all batches together.
  const Value sizes = call("VariableShape", {op.in(0)});
  const Value batches = prod(slice(sizes, {0}, {batch_dims}));
  const Value rows = prod(slice(sizes, {batch_dims}, {1}));
  const Value index_sizes = shape_of(op.in(1));
  const Value offset_sizes = concat(
      {slice(sizes, {0}, {batch_dims}), ones_like(slice(index_sizes, {batch_dims}, {-1}))}, 0);
  const Value ids = cast(op.in(1), i32) + reshape(range(0, batches) * rows, offset_sizes);
  return {reshape(call("UnsortedSegmentSum", {op.dy(), ids, batches * rows}), sizes)};
}

Shapes check_row_updates(Inference& op) {
  require_variable_dtype(op.dtype(0), op.dtype(2));
  op.require_min_rank(0, 1);
  const Shape rows = joined({op.shape(1).dims(), subrange(op.shape(0).dims(), 1)});
  require(op.rank(2) == 0 || op.shape(2).compatible_with(rows),
          "updates must be a scalar or have shape ", rows, ", got ", op.shape(2));
  return {};
}

template <Fn combine>
Prims update_rows(Lowering& op) {
  if (combine == Fn::div && is_integer(op.dtype(2)))
    check(not_equal(op.in(2), 0), "integer division by zero");
  op.assign(0, scatter(combine, op.in(0), op.in(1), op.in(2)));
  return {};
}

#define WEFT_ROW_UPDATE(name, combine, dtypes)                                      \
  variable_update(name                                                              \
                  "(resource: variable, indices: Tindices, updates: dtype) -> (); " \
                  "dtype: " dtypes "; Tindices: index",                             \
                  check_row_updates, update_rows<combine>)

constexpr OpDef table[] = {
    {
        .schema = "ResourceGather(resource: variable, indices: Tindices) -> (output: dtype); "
                  "batch_dims: int = 0; validate_indices: bool = true; dtype: any; Tindices: index",
        .shape = gathered_shape,
        .gradient = gather_gradient,
        .lower = [](Lowering& op) -> Prims {
          const auto batch_dims = static_cast<int>(op.attr<int64_t>("batch_dims"));
          return {gather(op.in(0), op.in(1), batch_dims, batch_dims)};
        },
        .purity = Purity::reads_state,
    },
    WEFT_ROW_UPDATE("ResourceScatterUpdate", Fn::second, "any"),
    WEFT_ROW_UPDATE("ResourceScatterAdd", Fn::add, "number_types"),
    WEFT_ROW_UPDATE("ResourceScatterSub", Fn::sub, "number_types"),
    WEFT_ROW_UPDATE("ResourceScatterMul", Fn::mul, "number_types"),
    WEFT_ROW_UPDATE("ResourceScatterDiv", Fn::div, "number_types"),
    WEFT_ROW_UPDATE("ResourceScatterMin", Fn::min, "number_types"),
    WEFT_ROW_UPDATE("ResourceScatterMax", Fn::max, "number_types"),
};

}  // namespace

OpFamily variable_row_ops() { return table; }

}  // namespace weft
