// The SparseSegment ops, against the matrix that each of them multiplies by.

#include <algorithm>
#include <cmath>

#include "ops/array/moves.h"

namespace weft::testing {
namespace {

// How much of a row of the table goes into a segment, whose sum is divided by a power of its size.
double weight(const Tensors& in, double power, std::int64_t segment, std::int64_t row) {
  const Dims rows = to_ints(in[1]);
  const Dims segments = to_ints(in[2]);
  double picks = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) picks += rows[i] == row && segments[i] == segment;
  return picks == 0 ? 0 : picks / std::pow(double(std::ranges::count(segments, segment)), power);
}

// Row i of the result is the sum over j of `factor(i, j)` times row j of `x`.
Tensor mixed(const Tensor& x, std::int64_t rows,
             const std::function<double(std::int64_t, std::int64_t)>& factor) {
  Dims dims = x.shape().dims();
  dims[0] = rows;
  return tabulate(dims, [&](const Dims& index) {
    double total = 0;
    Dims source = index;
    for (source[0] = 0; source[0] < x.shape()[0]; ++source[0]) {
      total += factor(index[0], source[0]) * at(x, source);
    }
    return total;
  });
}

void add_rows(std::vector<OpCase>& rows, const std::string& op, double power) {
  const Reference forward = [=](const Tensors& in, const Attrs&) -> Tensors {
    const Dims ids = to_ints(in[2]);
    const std::int64_t count = in.size() > 3 ? to_ints(in[3])[0] : ids.empty() ? 0 : ids.back() + 1;
    return {mixed(in[0], count, [&](auto i, auto j) { return weight(in, power, i, j); })};
  };
  const Reference backward = [=](const Tensors& in, const Attrs&) -> Tensors {
    return {
        mixed(in[0], to_ints(in[3])[0], [&](auto i, auto j) { return weight(in, power, j, i); })};
  };
  const Tensor picks = ints({3, 0, 3, 1, 3});
  const Tensor ids = ints({0, 0, 0, 2, 2});
  const Reference distinct_backward = [=](const Tensors& in, const Attrs&) -> Tensors {
    const Dims distinct{0, 1, 3};
    return {mixed(in[0], 3, [&](auto i, auto j) { return weight(in, power, j, distinct[i]); }),
            longs(distinct)};
  };
  const Tensor table = uniform({4, 19});
  const Tensor dy = uniform({3, 2, 2});

  rows.push_back({.op = op,
                  .reference = forward,
                  .samples = {{{table, picks, ids}},
                              {{uniform({4}), picks.cast(i64), ids.cast(i64)}},
                              {{table, ints({}), ints({})}}},
                  .rejects = {{{table, ints({4}), ints({0})}, {}, "index 4 is out of range"},
                              {{table, ints({0, 0}), ints({1, 0})}, {}, "must be sorted"},
                              {{table, picks, ints({0})}, {}, "same length"}}});
  rows.push_back(
      {.op = op + "WithNumSegments",
       .reference = forward,
       .samples = {{{table, picks, ids, integer(5)}}, {{table, ints({}), ints({}), integer(2)}}},
       .rejects = {{{table, picks, ids, integer(2)}, {}, "2 is not in [0, 2)"}}});
  rows.push_back({.op = op + "Grad",
                  .reference = backward,
                  .samples = {{{dy, picks, ids, integer(5)}}},
                  .rejects = {{{dy, picks, ids, integer(3)}, {}, "3 is not in [0, 3)"}}});
  rows.push_back({.op = op + "GradV2",
                  .reference = distinct_backward,
                  .samples = {{{dy, picks, ids, integer(5)}}},
                  .rejects = {{{dy, picks, ids, integer(3)}, {}, "out of range"}}});
}

const OpCases cases([] {
  std::vector<OpCase> rows;
  add_rows(rows, "SparseSegmentSum", 0);
  add_rows(rows, "SparseSegmentMean", 1);
  add_rows(rows, "SparseSegmentSqrtN", 0.5);
  return rows;
});

}  // namespace
}  // namespace weft::testing
