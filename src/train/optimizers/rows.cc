#include "train/optimizers/rows.h"

#include "weft/ops/array.h"

namespace weft::train {

Value read_rows(const Variable& table, const Value& indices) {
  return apply("ResourceGather", {table.handle(), indices}, {{"dtype", table.dtype()}})[0];
}

Effect set_rows(const Variable& table, const Value& indices, const Value& rows) {
  return table.graph().effect("ResourceScatterUpdate", {table.handle(), indices, rows});
}

Shape shape_of_rows(const Variable& table) {
  Dims dims = table.shape().dims();
  dims.at(0) = dynamic;
  return dims;
}

SparseRows merged(const SparseRows& sparse) {
  const Values unique = apply("Unique", {sparse.indices});
  return {unique[0],
          apply("UnsortedSegmentSum", {sparse.rows, unique[1], size_of(unique[0], 0)})[0]};
}

Value first_places(const Value& indices) {
  const Value labels = apply("Unique", {indices})[1], count = size_of(labels, 0);
  return gather(apply("UnsortedSegmentMin", {range(0, count), labels, count})[0], labels);
}

Value summed_at(const Value& places, const Value& rows) {
  return apply("UnsortedSegmentSum", {rows, places, size_of(places, 0)})[0];
}

Effect add_gradient(const Variable& variable, const Value& gradient) {
  const std::optional<SparseRows> sparse = sparse_rows(gradient);
  return sparse ? variable.scatter_add(sparse->indices, sparse->rows)
                : variable.assign_add(gradient);
}

void await_gradient(const Value& gradient, Effects& awaited) {
  // Within a branch, a value from outside can be used, but not waited for.
  const std::optional<SparseRows> sparse = sparse_rows(gradient);
  if (sparse) awaited.push_back(identity(sparse->indices));
  awaited.push_back(identity(sparse ? sparse->rows : gradient));
}

}  // namespace weft::train
