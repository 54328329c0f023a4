// Reductions, scans, scatters and products of complex numbers.

#include "core/tensors.h"
#include "ops/complex/numbers.h"

namespace weft::testing {
namespace {

using Z = Complex;

// Along the middle one of three axes.
OpCase reduction(
    const char* op, Z start, std::function<Z(Z total, Z element, double count)> add,
    Z (*finish)(Z) = [](Z total) { return total; }) {
  const auto reference = [=](const Tensors& in, const Attrs&) -> Tensors {
    const Shape& shape = in[0].shape();
    return {tabulate_complex({shape[0], shape[2]}, [&](const Dims& i) {
      Z total = start;
      for (int64_t k = 0; k < shape[1]; ++k)
        total = add(total, complex_at(in[0], {i[0], k, i[1]}), double(shape[1]));
      return finish(total);
    })};
  };
  return {op,
          part_types,
          reference,
          {{{scattered({2, 7, 3}, 1.2), integer(1)}}, {{scattered({3, 4, 1}), integer(-2)}}}};
}

// Along the first of two.
OpCase scan(const char* op, Z start, std::function<Z(Z, Z)> combine) {
  const auto reference = [=](const Tensors& in, const Attrs& attrs) -> Tensors {
    return {tabulate_complex(in[0].shape(), [&](const Dims& i) {
      Z total = start;
      for (int64_t k = 0; k < in[0].shape()[0]; ++k) {
        if (k == i[0] ? !flag(attrs, "exclusive") : (k > i[0]) == flag(attrs, "reverse"))
          total = combine(total, complex_at(in[0], {k, i[1]}));
      }
      return total;
    })};
  };
  const std::vector<Input> inputs{scattered({7, 2}, 1.2), integer(0)};
  return {
      op, part_types, reference, {{inputs}, {inputs, {{"exclusive", true}, {"reverse", true}}}}};
}

// Only the first operand may have a batch.
Tensors product_of(const Tensors& in, const Attrs& attrs) {
  const bool is_flipped[] = {flag(attrs, "transpose_a") || flag(attrs, "adj_x"),
                             flag(attrs, "transpose_b") || flag(attrs, "adj_y")};
  const auto size = [&](int input, int axis) {
    return in[input].shape()[is_flipped[input] ? -3 - axis : axis];
  };
  const auto element = [&](int input, Dims index, int64_t row, int64_t column) {
    index.end()[-2] = is_flipped[input] ? column : row;
    index.end()[-1] = is_flipped[input] ? row : column;
    const Z z = complex_at(in[input], index);
    return flag(attrs, input == 0 ? "adj_x" : "adj_y") ? std::conj(z) : z;
  };
  const Dims batch = subrange(in[0].shape().dims(), 0, in[0].shape().rank() - 2);
  return {tabulate_complex(joined({batch, {size(0, -2), size(1, -1)}}), [&](const Dims& i) {
    Z total;
    for (int64_t k = 0; k < size(0, -1); ++k)
      total += element(0, i, i.end()[-2], k) * element(1, i, k, i.back());
    return total;
  })};
}

std::vector<Sample> flipped_each_way(const char* first, const char* second, const Dims& a_batch,
                                     const Dims& b_batch) {
  std::vector<Sample> samples;
  for (const bool a : {false, true}) {
    for (const bool b : {false, true}) {
      samples.push_back({{scattered(joined({a_batch, a ? Dims{4, 3} : Dims{3, 4}})),
                          scattered(joined({b_batch, b ? Dims{5, 4} : Dims{4, 5}}))},
                         {{first, a}, {second, b}}});
    }
  }
  return samples;
}

const OpCases cases([] {
  const Tensor z = numbers({{1, 2}, {3, -4}, {0, 5}});
  return std::vector<OpCase>{
      reduction("Sum", 0, [](Z total, Z x, double) { return total + x; }),
      reduction("Mean", 0, [](Z total, Z x, double count) { return total + x / count; }),
      reduction("Prod", 1, [](Z total, Z x, double) { return total * x; }),
      reduction(
          "EuclideanNorm", 0, [](Z total, Z x, double) { return total + std::norm(x); },
          [](Z total) { return std::sqrt(total); }),
      {"Prod", part_types, {}, {{{scattered({0, 1}), integer(0)}, {}, {numbers({1})}}}},
      {.op = "Max", .rejects = {{.inputs = {z, integer(0)}, .message = "got c128"}}},
      scan("Cumsum", 0, std::plus()),
      scan("Cumprod", 1, std::multiplies()),
      {"UnsortedSegmentSum",
       part_types,
       {},
       {{{z, ints({1, -1, 1}), integer(2)}, {}, {numbers({0, {1, 7}})}}}},
      {"SegmentSum", part_types, {}, {{{z, ints({0, 0, 2})}, {}, {numbers({{4, -2}, 0, {0, 5}})}}}},
      {"Where", part_types, {}, {{{numbers({0, {0, 1}, 1})}, {}, {ints({1, 2}, {2, 1})}}}},
      {"TensorScatterSub",
       part_types,
       {},
       {{{z, ints({2, 2, 0}, {3, 1}), z}, {}, {numbers({{1, -3}, {3, -4}, {-4, 7}})}}}},
      {"ConjugateTranspose",
       part_types,
       [](const Tensors& in, const Attrs&) -> Tensors {
         return {tabulate_complex({5, 4}, [&](const Dims& i) {
           return std::conj(complex_at(in[0], {i[1], i[0]}));
         })};
       },
       {{{scattered({4, 5}), ints({1, 0})}}}},
      {"MatMul", part_types, product_of, flipped_each_way("transpose_a", "transpose_b", {}, {})},
      {"BatchMatMul", part_types, product_of, flipped_each_way("adj_x", "adj_y", {2}, {2})},
      {"BatchMatMulV2", part_types, product_of, flipped_each_way("adj_x", "adj_y", {2}, {})},
      {"Einsum",
       part_types,
       product_of,
       {{{scattered({2, 3, 4}), scattered({4, 5})}, {{"equation", "bik,kj->bij"}}}}},
  };
});

}  // namespace
}  // namespace weft::testing
