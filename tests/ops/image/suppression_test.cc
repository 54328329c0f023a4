#include <cmath>

#include "ops/op_case.h"

namespace weft::testing {
namespace {

Tensor single(double scalar) { return real(scalar).cast(f32); }

const OpCases cases([] {
  // Box 1 overlaps box 0 by 3/5 and box 2, whose corners are swapped, by 1/3. Box 3 stands alone.
  const Tensor boxes = values({0, 0, 1, 4, 0, 1, 1, 5, 1, 7, 0, 3, 5, 5, 6, 6}, {4, 4}).cast(f32);
  const Tensor scores = values({0.75, 1, 0.5, 0.25}).cast(f32);
  const Attrs padded = {{"pad_to_max_output_size", true}};
  const Tensor batch = boxes.reshaped({1, 4, 1, 4});
  const Tensor by_class = values({0.75, 0.875, 1, 0, 0.5, 0, 0.25, 0}, {1, 4, 2}).cast(f32);
  return std::vector<OpCase>{
      {
          .op = "NonMaxSuppression",
          .samples = {{{boxes, scores, integer(9)}, {}, {ints({1, 2, 3})}},
                      {{boxes, scores, integer(9)}, {{"iou_threshold", 0.3}}, {ints({1, 3})}},
                      {{boxes, Tensor(f32, {4}), integer(2)}, {}, {ints({0, 2})}},
                      {{Tensor(f32, {0, 4}), Tensor(f32, {0}), integer(2)}, {}, {ints({})}}},
          .rejects = {{{boxes, scores.rows(0, 3), integer(1)}, {}, "3 elements for 4 boxes"},
                      {{boxes, scores, integer(-1)}, {}, "must not be negative"}},
      },
      {
          .op = "NonMaxSuppressionV2",
          .samples = {{{boxes.cast(f16), scores.cast(f16), integer(3), single(0.7)},
                       {},
                       {ints({1, 0, 2})}}},
          .rejects = {{{boxes, scores, integer(1), single(2)}, {}, "from 0 to 1"}},
      },
      {
          .op = "NonMaxSuppressionV3",
          .samples = {{{boxes, scores, integer(9), single(0.5), single(0.25)}, {}, {ints({1, 2})}}},
      },
      {
          .op = "NonMaxSuppressionV4",
          .samples = {{{boxes, scores, integer(5), single(0.5), single(0)},
                       padded,
                       {ints({1, 2, 3, 0, 0}), integer(3)}}},
      },
      {
          .op = "NonMaxSuppressionV5",
          .samples = {{{boxes, scores, integer(2), single(0.5), single(0), single(0)},
                       {},
                       {ints({1, 2}), values({1, 0.5}), integer(2)}},
                      // Box 0 falls behind the others, and is lowered again for box 2.
                      {{boxes, scores, integer(4), single(1), single(0), single(0.125)},
                       {},
                       {ints({1, 2, 3, 0}),
                        values({1, 0.5 * std::exp(-4.0 / 9), 0.25,
                                0.75 * std::exp(-4 * (0.36 + 1.0 / 49))}),
                        integer(4)}}},
      },
      {
          .op = "CombinedNonMaxSuppression",
          .samples = {{{batch, by_class, integer(2), integer(4), single(0.5), single(0.1)},
                       {{"clip_boxes", false}},
                       {values({0, 1, 1, 5, 0, 0, 1, 4, 1, 7, 0, 3, 0, 0, 0, 0}, {1, 4, 4}),
                        values({1, 0.875, 0.5, 0}, {1, 4}), values({0, 1, 0, 0}, {1, 4}),
                        ints({3})}},
                      {{batch, by_class, integer(1), integer(9), single(0.5), single(0.1)},
                       {{"pad_per_class", true}},
                       {values({0, 1, 1, 1, 0, 0, 1, 1}, {1, 2, 4}), values({1, 0.875}, {1, 2}),
                        values({0, 1}, {1, 2}), ints({2})}}},
          .rejects = {{{boxes.reshaped({1, 2, 2, 4}), by_class, integer(1), integer(1), single(0.5),
                        single(0)},
                       {},
                       "boxes must be"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
