#include "ops/array/band.h"

#include <algorithm>
#include <cstdlib>
#include <string>

namespace weft {
namespace {

// `x` with its last `count` axes as one.
Prim flatten_last(Prim x, int count) {
  const int first = x.rank() - count;
  return reshape(x, joined({subrange(x.dims(), 0, first), {product(x.dims(), first)}}));
}

Prim length_of_each(Prim diagonals, const Shape& matrices) {
  return minimum(matrices[-2] + minimum(diagonals, 0), matrices[-1] - maximum(diagonals, 0));
}

}  // namespace

Band::Band(const Inference& op, int k_input) {
  if (k_input >= op.input_count()) return;
  const Dims k = op.ints(k_input);
  require(op.rank(k_input) <= 1 && (k.size() == 1 || k.size() == 2),
          "k must be one or two integers, got the shape ", op.shape(k_input));
  lower_ = k.front();
  upper_ = k.back();
  require(lower_ <= upper_, "k must name the lower diagonal first, got ", k);
  if (!op.has_attr("align")) return;
  right_aligns_upper_ = op.attr<std::string>("align").starts_with("RIGHT");
  right_aligns_lower_ = op.attr<std::string>("align").ends_with("RIGHT");
}

Shape Band::packed_shape(const Shape& matrices) const {
  require(matrices.rank() >= 2, "input must have rank 2 or more, got ", matrices);
  const int64_t rows = matrices[-2];
  const int64_t columns = matrices[-1];
  for (const int64_t k : {lower_, upper_}) {
    const int64_t size = k < 0 ? rows : columns;
    require(k == 0 || size == dynamic || std::abs(k) < size, "the matrices ", matrices,
            " have no diagonal ", k);
  }
  Dims dims = subrange(matrices.dims(), 0, matrices.rank() - 2);
  if (count() > 1) dims.push_back(count());
  dims.push_back(
      rows == dynamic || columns == dynamic
          ? dynamic
          : std::min(rows + std::min<int64_t>(upper_, 0), columns - std::max<int64_t>(lower_, 0)));
  return dims;
}

Shape Band::matrices_shape(const Shape& packed, int64_t rows, int64_t columns) const {
  const int batch_rank = packed.rank() - (count() > 1 ? 2 : 1);
  require(batch_rank >= 0 && (count() == 1 || sizes_match(packed[-2], count())), "the shape ",
          packed, " does not hold ", count(), count() > 1 ? " diagonals" : " diagonal");
  require(rows >= -1 && columns >= -1, "a matrix cannot be ", rows, " by ", columns);
  const int64_t least_rows = add_sizes(packed[-1], std::max<int64_t>(-upper_, 0));
  const int64_t least_columns = add_sizes(packed[-1], std::max<int64_t>(lower_, 0));
  if (rows == -1 && columns == -1) rows = columns = std::max(least_rows, least_columns);
  if (rows == -1) rows = least_rows;
  if (columns == -1) columns = least_columns;
  require(packed[-1] == dynamic || std::min(rows - least_rows, columns - least_columns) == 0,
          "diagonals of length ", packed[-1], " do not fit a ", rows, " by ", columns, " matrix");
  return joined({subrange(packed.dims(), 0, batch_rank), {rows, columns}});
}

Prim Band::start_of(Prim diagonals, const Shape& matrices, int64_t length) const {
  const Prim slack = length - length_of_each(diagonals, matrices);
  return where(diagonals >= 0, slack * int{right_aligns_upper_}, slack * int{right_aligns_lower_});
}

Prim Band::pack(Prim matrices, Prim fill) const {
  const Shape whole = matrices.shape();
  const Shape packed = packed_shape(whole);
  if (packed.count() == 0) return broadcast_to(fill, packed);
  const Prim k = upper_ - iota(matrices.builder(), i64, {count(), 1});
  const Prim along = iota(matrices.builder(), i64, {packed[-1]}) - start_of(k, whole, packed[-1]);
  const Prim is_inside = (along >= 0) & (along < length_of_each(k, whole));
  const Prim flat = (along + maximum(-k, 0)) * whole[-1] + along + maximum(k, 0);
  const Prim picked =
      gather(flatten_last(matrices, 2), where(is_inside, flat, 0), whole.rank() - 2);
  return reshape(where(is_inside, picked, fill), packed);
}

Prim Band::replace(Prim matrices, Prim packed) const {
  if (packed.count() == 0) return matrices;
  const Shape whole = matrices.shape();
  const int64_t length = packed.shape()[-1];
  const Prim row = iota(matrices.builder(), i64, {whole[-2], 1});
  const Prim column = iota(matrices.builder(), i64, {whole[-1]});
  const Prim k = column - row;
  const Prim is_inside = (k >= lower_) & (k <= upper_);
  const Prim flat = (upper_ - k) * length + start_of(k, whole, length) + minimum(row, column);
  const Prim elements = flatten_last(packed, count() > 1 ? 2 : 1);
  return where(is_inside, gather(elements, where(is_inside, flat, 0), whole.rank() - 2), matrices);
}

}  // namespace weft
