#include "ops/image/sizes.h"

#include <algorithm>

namespace weft {

Dims image_sizes(const Inference& op, int input) {
  Dims sizes = dims_of_rank(op, input, 4);
  require(sizes[1] != 0 && sizes[2] != 0, op.name(input), " must have a height and a width, got ",
          op.shape(input));
  return sizes;
}

Dims positive_sizes(const Inference& op, int input, int count) {
  Dims sizes = nn::listed_dims(op, input, count);
  require(std::ranges::count(sizes, 0) == 0, op.name(input), " must be positive, got ", sizes);
  return sizes;
}

int64_t box_count(const Inference& op, int boxes, int companion) {
  const Dims corners = dims_of_rank(op, boxes, 2);
  const int64_t count = dims_of_rank(op, companion, 1)[0];
  require(sizes_match(corners[1], 4), op.name(boxes), " must have 4 columns, got ", corners[1]);
  require(sizes_match(corners[0], count), op.name(companion), " has ", count, " elements for ",
          corners[0], " boxes");
  return merge_sizes(corners[0], count);
}

}  // namespace weft
