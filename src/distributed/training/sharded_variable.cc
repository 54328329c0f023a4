#include "distributed/training/sharding.h"
#include "graph/build/builder.h"
#include "ops/op_kit.h"
#include "weft/parameter_servers.h"

namespace weft {

ShardedVariable::ShardedVariable(Graph graph, std::string_view name, const Shape& shape, int shards,
                                 const Initializer& initializer, VariableOptions options,
                                 Location where) {
  if (!shape.is_static() || shape.rank() < 1 || shards < 1 || shards > shape[0]) {
    throw Error(Code::invalid_argument,
                cat("variable ", quote(name), ": cannot divide the rows of ", shape, " into ",
                    shards, " shards"),
                {}, where);
  }
  const auto scope = graph.scope(name);
  std::string whole_name = GraphAccess::state(graph).settings.back().prefix, sizes, other_axes;
  whole_name.pop_back();
  for (const std::int64_t size : shape.dims()) sizes += cat(size, ' ');
  for (int axis = 1; axis < shape.rank(); ++axis) other_axes += ":-";

  rows_per_shard_ = (shape[0] - 1) / shards + 1;
  for (std::int64_t first = 0; first < shape[0]; first += rows_per_shard_) {
    const std::int64_t rows = std::min(rows_per_shard_, shape[0] - first);
    shards_.push_back(graph.variable(cat("part_", shards_.size()),
                                     joined({{rows}, subrange(shape.dims(), 1)}), initializer,
                                     options, where));
    Attrs& attrs = GraphAccess::output(shards_.back().handle()).node->attrs;
    set_attr(attrs, whole_name_hint, whole_name);
    set_attr(attrs, slice_hint, cat(sizes, first, ',', rows, other_axes));
  }
}

Value ShardedVariable::gather(const Value& indices, Location where) const {
  Graph graph = shards_[0].graph();
  const auto blame = graph.attribute_to(where);
  const auto rows_of = [](const Variable& shard, const Value& at) {
    return call("ResourceGather", {shard.handle(), at}, {{"dtype", shard.dtype()}});
  };
  if (shards_.size() == 1) return rows_of(shards_[0], indices);
  if (indices.dtype() != i32 && indices.dtype() != i64)
    throw Error(Code::invalid_argument, cat("indices must be i32 or i64, got ", indices.dtype()),
                {}, where);

  const std::int64_t count = std::ssize(shards_);
  const Value flat = cast(reshape(indices, {-1}), i64);
  // An index out of range goes to the first or last shard, which refuses it.
  const Value shard =
      minimum(call("FloorDiv", {maximum(flat, 0), graph.constant(Tensor::scalar(rows_per_shard_))}),
              count - 1);
  const auto by_shard = [&, owners = cast(shard, i32)](const Value& x) {
    return apply("DynamicPartition", {x, owners}, {{"num_partitions", count}});
  };
  const Values local = by_shard(flat - shard * rows_per_shard_);
  Values positions_then_rows = by_shard(range(0, size_of(flat, 0)));
  for (int i = 0; i < count; ++i) positions_then_rows.push_back(rows_of(shards_[i], local[i]));
  const Dims row = subrange(shards_[0].shape().dims(), 1);
  const Value sizes = concat({shape_of(indices), graph.constant(Tensor::of(row).cast(i32))}, 0);
  const Value rows = reshape(call("DynamicStitch", positions_then_rows, {{"N", count}}), sizes);
  if (indices.shape().has_rank()) refine_shape(rows, joined({indices.shape().dims(), row}));
  return rows;
}

}  // namespace weft
