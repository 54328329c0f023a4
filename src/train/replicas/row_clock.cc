#include "train/replicas/row_clock.h"

#include "train/optimizers/rows.h"
#include "weft/init.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft::train {

RowClock::RowClock(const Variable& table) : table_(table) {
  Graph graph = table.graph();
  const auto on = beside(table);
  now_ = graph.variable(table.name() + "/now", {}, init::zeros(), {i64});
  changed_at_ =
      graph.variable(table.name() + "/changed_at", {table.shape()[0]}, init::zeros(), {i64});
}

Effect RowClock::stamp(const Value& indices) const {
  const auto on = beside(table_);
  const Value next = now_ + 1;
  const auto after = table_.graph().after({set_rows(changed_at_, indices, next)});
  return now_.assign(next);
}

Effect RowClock::stamp_all() const {
  const auto on = beside(table_);
  return stamp(range(0, table_.graph().constant(Tensor::scalar(table_.shape()[0]))));
}

RowClock::Changes RowClock::since(const Value& time) const {
  const auto on = beside(table_);
  // What changes after this read may be sent twice, but is never missed.
  const Value now = now_;
  const auto after = table_.graph().after({now});
  const Value indices = reshape(nonzero(changed_at_ > time), {-1});
  return {indices, read_rows(table_, indices), now};
}

}  // namespace weft::train
