#include "ops/image/sizes.h"

namespace weft {

Dims sizes_at_rank(const Inference& op, int input, int rank) {
  op.require_rank(input, rank);
  return op.shape(input).has_rank() ? op.shape(input).dims() : Dims(rank, dynamic);
}

Dims image_sizes(const Inference& op, int input) {
  Dims sizes = sizes_at_rank(op, input, 4);
  require(sizes[1] != 0 && sizes[2] != 0, op.name(input), " must have a height and a width, got ",
          op.shape(input));
  return sizes;
}

Dims positive_sizes(const Inference& op, int input, int count) {
  require(op.shape(input).compatible_with({count}), op.name(input), " must be ", count,
          " numbers, got shape ", op.shape(input));
  if (!op.knows(input)) return Dims(count, dynamic);
  Dims sizes = op.ints(input);
  for (const int64_t size : sizes) {
    require(size > 0, op.name(input), " must be positive, got ", sizes);
  }
  return sizes;
}

int64_t box_count(const Inference& op, int boxes, int companion) {
  const Dims corners = sizes_at_rank(op, boxes, 2);
  const int64_t count = sizes_at_rank(op, companion, 1)[0];
  require(sizes_match(corners[1], 4), op.name(boxes), " must have 4 columns, got ", corners[1]);
  require(sizes_match(corners[0], count), op.name(companion), " has ", count, " elements for ",
          corners[0], " boxes");
  return merge_sizes(corners[0], count);
}

}  // namespace weft
