// Ops that make a sparse tensor dense, or combine it with a dense one.

#include "ops/array/moves.h"

namespace weft::testing {
namespace {

bool flag(const Attrs& attrs, std::string_view name) {
  const Attr* attr = find_attr(attrs, name);
  return attr && attr_as<bool>(*attr);
}

Tensors product(const Tensors& in, const Attrs& attrs) {
  const int row_axis = flag(attrs, "adjoint_a") ? 1 : 0;
  const bool adjoint_b = flag(attrs, "adjoint_b");
  const Shape shape{to_ints(in[2])[row_axis], in[3].shape()[adjoint_b ? 0 : 1]};
  return {tabulate(shape, [&](const Dims& index) {
    double total = 0;
    for (std::int64_t entry = 0; entry < in[1].count(); ++entry) {
      if (at(in[0], {entry, row_axis}) != double(index[0])) continue;
      const auto k = std::int64_t(at(in[0], {entry, 1 - row_axis}));
      total += at(in[1], {entry}) * at(in[3], adjoint_b ? Dims{index[1], k} : Dims{k, index[1]});
    }
    return total;
  })};
}

const OpCases cases([] {
  // The matrix [[0, 6, 0], [8, 0, 12]].
  const Tensor indices = longs({0, 1, 1, 0, 1, 2}, {3, 2});
  const Tensor entries = values({6, 8, 12});
  const Tensor sizes = longs({2, 3});
  const Tensor unordered = longs({1, 2, 0, 1, 1, 2}, {3, 2});
  const Tensor outside = longs({0, 1, 0, 3, 1, 2}, {3, 2});
  const Tensor dense = counting({2, 3});
  const std::vector<DType> numbers{f32, f64, f16, i32};
  return std::vector<OpCase>{
      {.op = "SparseToDense",
       .dtypes = movable,
       .samples = {{{indices, sizes, entries, real(1)}, {}, {values({1, 6, 1, 8, 1, 12}, {2, 3})}},
                   {{ints({2, 0}), ints({3}), real(5), real(0)},
                    {{"validate_indices", false}},
                    {values({5, 0, 5})}},
                   {{integer(1), ints({2}), real(5), real(0)}, {}, {values({0, 5})}},
                   {{longs({}, {0, 1}), longs({1}), values({}), real(4)}, {}, {values({4})}}},
       .rejects = {{{unordered, sizes, entries, real(0)},
                    {},
                    "entry 1 is repeated or out of order"},
                   {{outside, sizes, entries, real(0)}, {}, "index 3 is out of range"},
                   {{indices, sizes, values({1, 2}), real(0)}, {}, "must be a scalar or have"}}},
      {.op = "SparseTensorDenseAdd",
       .dtypes = numbers,
       .samples = {{{unordered, entries, sizes, dense},
                    {},
                    {values({1, 10, 3, 4, 5, 24}, {2, 3})}}},
       .rejects = {{{outside, entries, sizes, dense}, {}, "out of range"},
                   {{indices, entries, sizes, counting({3, 2})}, {}, "same shape"}}},
      {.op = "SparseTensorDenseMatMul",
       .reference = product,
       .samples = {{{unordered, uniform({3}), sizes, uniform({3, 19})}},
                   {{indices.cast(i32), uniform({3}), sizes, uniform({2, 4})},
                    {{"adjoint_a", true}}},
                   {{indices, uniform({3}), sizes, uniform({4, 3})}, {{"adjoint_b", true}}},
                   {{longs({}, {0, 2}), values({}), sizes, uniform({3, 2})}}},
       .rejects = {{{indices, entries, sizes, dense}, {}, "a has 3 columns but b has 2 rows"},
                   {{outside, entries, sizes, counting({3, 2})}, {}, "3 is not in [0, 3)"}}},
      {.op = "SparseDenseCwiseAdd",
       .dtypes = numbers,
       .samples = {{{indices, entries, sizes, dense}, {}, {values({8, 12, 18})}}},
       .rejects = {{{indices, entries, sizes, values({1, 2})}, {}, "cannot broadcast"},
                   {{outside, entries, sizes, dense}, {}, "out of range"}}},
      {.op = "SparseDenseCwiseMul",
       .dtypes = numbers,
       .samples = {{{indices, entries, sizes, counting({2, 1})}, {}, {values({6, 16, 24})}},
                   {{indices, entries, sizes, real(2)}, {}, {values({12, 16, 24})}}}},
      {.op = "SparseDenseCwiseDiv",
       .dtypes = numbers,
       .samples = {{{indices, entries, sizes, counting({3})}, {}, {values({3, 8, 4})}}},
       .rejects = {{{indices, entries.cast(i32), sizes, integer(0)}, {}, "division by zero"}}},
      {.op = "SparseReduceSum",
       .dtypes = numbers,
       .samples = {{{indices, entries, sizes, integer(-1)}, {}, {values({6, 20})}},
                   {{indices, entries, sizes, ints({0})},
                    {{"keep_dims", true}},
                    {values({8, 6, 12}, {1, 3})}},
                   {{indices, entries, sizes, ints({1, 0})}, {}, {real(26)}}},
       .rejects = {{{indices, entries, sizes, integer(2)}, {}, "out of range"}}},
  };
});

}  // namespace
}  // namespace weft::testing
