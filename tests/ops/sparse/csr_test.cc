#include "ops/array/moves.h"

namespace weft::testing {
namespace {

// An element of the matrix that starts at the input `first`.
double element(const Tensors& in, int first, std::int64_t row, std::int64_t column) {
  const Dims starts = to_ints(in[first]), columns = to_ints(in[first + 1]);
  const std::int64_t chosen = to_ints(in[first + 3])[row];
  for (std::int64_t entry = starts[chosen]; entry < starts[chosen + 1]; ++entry) {
    if (columns[entry] == column) return at(in[first + 2], {entry});
  }
  return 0;
}

Tensors product(const Tensors& in, const Attrs&) {
  const bool is_dense = in.size() == 5;
  return {tabulate({in[3].count(), is_dense ? in[4].shape()[1] : in[7].count()},
                   [&](const Dims& index) {
                     double total = 0;
                     for (int k = 0; k < 4; ++k)
                       total += element(in, 0, index[0], k) *
                                (is_dense ? at(in[4], {k, index[1]}) : element(in, 4, index[1], k));
                     return total;
                   })};
}

const OpCases cases([] {
  const Tensor starts = longs({0, 2, 2, 5}), columns = ints({0, 3, 1, 2, 3}),
               entries = uniform({5});
  const Tensor rows = ints({2, 1, 0, 2}), dense = uniform({4, 3});
  Dims many(83);
  for (int i = 0; i < 83; ++i) many[i] = i * i % 5 % 3;
  const Attrs width{{"width", 4}};
  return std::vector<OpCase>{
      {.op = "WeftCsrMatMul",
       .reference = product,
       .samples = {{{starts, columns, entries, rows, dense}, width},
                   {.inputs = {starts, columns, entries, rows, uniform({4, 83})},
                    .attrs = width,
                    .differentiate = false},
                   {{longs({0, 0}), ints({}), values({}), ints({0}), dense}, width}},
       .rejects =
           {{{starts, ints({0, 4, 1, 2, 3}), entries, rows, dense}, width, "row 2 taken from a"},
            {{longs({0, 2, 2, 6}), columns, entries, rows, dense}, width, "row 0 taken from a"},
            {{starts, columns, entries, ints({3}), dense}, width, "index 3"},
            {{starts, columns, entries, rows, uniform({3, 3})}, width, "of 4 rows"}}},
      {.op = "WeftCsrMatMulTransposed",
       .reference = product,
       .samples = {{{starts, columns, entries, rows, longs({0, 1, 3}), ints({3, 0, 1}),
                     uniform({3}), ints({1, 0})},
                    width},
                   {.inputs = {starts, columns, entries, rows, starts, columns, entries,
                               ints(many)},
                    .attrs = width,
                    .differentiate = false}},
       .rejects = {{{starts, columns, entries, rows, starts, ints({0, 3, 2, 2, 3}), entries,
                     ints({0, 2})},
                    width,
                    "row 1 taken from b"}}},
  };
});

}  // namespace
}  // namespace weft::testing
