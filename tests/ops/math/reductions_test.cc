// Ops that combine elements: along axes, as running totals, and by segment.

#include <algorithm>
#include <numeric>

#include "core/tensors.h"
#include "ops/math/rows.h"

namespace weft::testing {
namespace {

using Group = std::vector<double>;
using Fold = double (*)(const Group&);

double sum(const Group& group) { return std::accumulate(group.begin(), group.end(), 0.0); }
double mean(const Group& group) { return sum(group) / static_cast<double>(group.size()); }

double product(const Group& group) {
  return std::accumulate(group.begin(), group.end(), 1.0, std::multiplies());
}

template <int sign>
double extreme(const Group& group) {
  double best = -sign * inf;
  for (const double x : group) best = std::isnan(x) || sign * x > sign * best ? x : best;
  return best;
}

double norm(const Group& group) {
  return std::sqrt(std::inner_product(group.begin(), group.end(), group.begin(), 0.0));
}

double log_sum_exp(const Group& group) {
  double total = 0;
  for (const double x : group) total += std::exp(x);
  return std::log(total);
}

// Each result folds the elements of `x` that `belong` to it.
Tensor fold_groups(const Tensor& x, const Shape& shape,
                   const std::function<double(const Group&)>& fold,
                   const std::function<bool(const Dims& element, const Dims& result)>& belong) {
  return tabulate(shape, [&](const Dims& result) {
    Group group;
    for_each_index(x.shape(), [&](const Dims& element) {
      if (belong(element, result)) group.push_back(at(x, element));
    });
    return fold(group);
  });
}

Reference reducing(Fold fold) {
  return [=](const Tensors& inputs, const Attrs& attrs) -> Tensors {
    const int rank = inputs[0].shape().rank();
    std::vector<bool> is_reduced(rank);
    for (const std::int64_t axis : to_ints(inputs[1])) is_reduced[(axis + rank) % rank] = true;
    const auto kept = [&](const Dims& all) {
      Dims result;
      for (int axis = 0; axis < rank; ++axis) {
        if (!is_reduced[axis]) result.push_back(all[axis]);
      }
      return result;
    };
    Dims dims = inputs[0].shape().dims();
    const Tensor result =
        fold_groups(inputs[0], kept(dims), fold,
                    [&](const Dims& from, const Dims& to) { return kept(from) == to; });
    for (int axis = 0; axis < rank; ++axis) dims[axis] = is_reduced[axis] ? 1 : dims[axis];
    return {flag(attrs, "keep_dims") ? result.reshaped(dims) : result};
  };
}

OpCase reduction(const char* op, Fold fold, std::vector<Sample> more = {}) {
  const Tensor x = uniform({2, 3, 5}, 0.3, 1.7);
  const std::vector<Sample> samples = {
      {{x, integer(-1)}, {}, {}, floats},
      {{x, ints({2, 0})}, {{"keep_dims", true}}},
      {{x, ints({0, -1}).cast(i64)}},
      {{x, ints({0, 1, 2})}},
      {{x, ints({})}},
      {{real(1.5), ints({})}},
      {{uniform({35, 3}, 0.5, 1.5), integer(0)}},
      {{uniform({0, 3}), integer(1)}},
      values_only({uniform({3, 0}), integer(1)}),
      values_only({values({1, not_a_number, 2, inf, 1, -inf, inf, 0, 1}, {3, 3}), integer(1)}),
      {{uniform({4, 3}, 1, 6), integer(1)}, {}, {}, integers},
      {{uniform({4, 3}, -5, 5), integer(1)}, {}, {}, {i32, i64}},
  };
  more.insert(more.end(), samples.begin(), samples.end());
  return {op,
          {f32, f64},
          reducing(fold),
          std::move(more),
          {{{x, integer(3)}, {}, "axis 3"}, {{x, ints({1, -2})}, {}, "axis 1 is given twice"}}};
}

OpCase logical_reduction(const char* op, Fold fold) {
  const Tensor x = bools({true, true, false, true, false, false}).reshaped({3, 2});
  return {.op = op,
          .reference = reducing(fold),
          .samples = {{{x, integer(1)}},
                      {{x, ints({0, 1})}, {{"keep_dims", true}}},
                      {{Tensor(boolean, {2, 0}), integer(1)}}}};
}

const OpCases reductions([] {
  const Tensor many = tabulate({5000}, [](const Dims&) { return 1; });
  return std::vector<OpCase>{
      reduction("Sum", sum, {gives({many, integer(0)}, {real(5000)}, {f16, bf16})}),
      reduction("Mean", mean, {gives({values({100, 120, 127}), integer(0)}, {real(115)}, {i8})}),
      reduction("Prod", product, {{{values({0, 2, 3, 0, 4, 0}, {2, 3}), integer(1)}}}),
      reduction("Max", extreme<1>),
      reduction("Min", extreme<-1>),
      reduction("EuclideanNorm", norm),
      logical_reduction("All", [](const Group& group) { return product(group); }),
      logical_reduction("Any", [](const Group& group) -> double { return sum(group) > 0; }),
  };
});

Reference scanning(Fold fold) {
  return [=](const Tensors& inputs, const Attrs& attrs) -> Tensors {
    const Tensor& x = inputs[0];
    const std::int64_t axis = (to_ints(inputs[1])[0] + x.shape().rank()) % x.shape().rank();
    return {fold_groups(x, x.shape(), fold, [&](Dims from, const Dims& to) {
      const std::int64_t ahead = (to[axis] - from[axis]) * (flag(attrs, "reverse") ? -1 : 1);
      from[axis] = to[axis];
      return from == to && ahead >= (flag(attrs, "exclusive") ? 1 : 0);
    })};
  };
}

OpCase scan(const char* op, Fold fold, std::vector<Sample> more) {
  const Tensor x = uniform({2, 5, 3}, -1.5, 1.5);
  const std::vector<Sample> samples = {
      {{x, integer(1)}},
      {{x, integer(-1).cast(i64)}, {{"reverse", true}}},
      {{uniform({2, 0}), integer(1)}},
  };
  more.insert(more.end(), samples.begin(), samples.end());
  // The logarithm of an empty sum is infinite, and has no differences.
  const bool is_finite = std::isfinite(fold({}));
  more.push_back({{x, integer(0)}, {{"exclusive", true}}, {}, {}, is_finite});
  more.push_back({{x, integer(1)}, {{"exclusive", true}, {"reverse", true}}, {}, {}, is_finite});
  return {.op = op,
          .reference = scanning(fold),
          .samples = std::move(more),
          .rejects = {{{x, integer(-4)}, {}, "axis -4"}}};
}

const OpCases scans([] {
  const Sample whole = {{uniform({2, 5}, 1, 6), integer(1)}, {}, {}, {i32, i64, u8}};
  const Tensor zeros = values({2, 0, 3, 0, 5, 0, 1.5, 2, 3, 0.5}, {2, 5});
  return std::vector<OpCase>{
      scan("Cumsum", sum, {whole}),
      scan("Cumprod", product,
           {whole,
            {{zeros, integer(1)}},
            {{zeros, integer(1)}, {{"exclusive", true}, {"reverse", true}}}}),
      scan("CumulativeLogsumexp", log_sum_exp,
           {gives({values({-inf, 1000, 1000}), integer(0)},
                  {values({-inf, 1000, 1000 + std::log(2)})})}),
  };
});

// With two inputs, the last id decides how many segments there are, and `empty` fills the gaps.
Reference by_segment(Fold fold, double empty) {
  return [=](const Tensors& inputs, const Attrs&) -> Tensors {
    const Tensor& ids = inputs[1];
    const int id_rank = ids.shape().rank();
    const Dims& data = inputs[0].shape().dims();
    Dims dims = {inputs.size() == 3 ? to_ints(inputs[2])[0]
                 : ids.count() > 0  ? to_ints(ids).back() + 1
                                    : 0};
    dims.insert(dims.end(), data.begin() + id_rank, data.end());
    return {fold_groups(
        inputs[0], dims, [&](const Group& group) { return group.empty() ? empty : fold(group); },
        [&](const Dims& from, const Dims& to) {
          return at(ids, {from.begin(), from.begin() + id_rank}) == static_cast<double>(to[0]) &&
                 std::equal(to.begin() + 1, to.end(), from.begin() + id_rank);
        })};
  };
}

OpCase sorted_segments(const char* op, Fold fold, double empty) {
  const Tensor ids = ints({1, 1, 1, 3, 4, 4});
  return {
      .op = op,
      .dtypes = {f32, f64, f16, i32, u64},
      .reference = by_segment(fold, empty),
      .samples = {{{uniform({6, 2, 2}, 1, 5), ids}},
                  {{values({0, 2, 3, 1, 0.5, 4}), ids.cast(i64)}},
                  {{values({0, 2, 0, 1, 0, 4}), ids}, {}, {}, {f64}, empty == 1},
                  {{uniform({0, 2}), ints({})}}},
      .rejects = {{{uniform({2}), ints({1, 0})}, {}, "must be sorted"},
                  {{uniform({2}), ints({-1, 0})}, {}, "must not be negative"},
                  {{uniform({3}), ints({0, 0})}, {}, "data has 3 rows"}},
  };
}

// An empty segment holds `empty`, clamped to the finite values of the dtype.
OpCase counted_segments(const std::string& op, Fold fold, double empty) {
  const Tensor x = uniform({4, 3}, 1, 5);
  const Tensor gap = ints({0, 0, 0, 2});
  const auto with_gap = [&](DType dtype, double lowest, double highest) {
    const Tensors inputs = {x.cast(dtype).cast(f64), gap, integer(4)};
    return gives({x, gap, integer(4)},
                 by_segment(fold, std::clamp(empty, lowest, highest))(inputs, {}), {dtype});
  };
  const double float_max = std::numeric_limits<float>::max();
  OpCase row = {
      .op = op,
      .dtypes = {f32, f64, f16, i64},
      .reference = by_segment(fold, empty),
      .samples = {{{x, ints({0, 0, 1, 1}), integer(2)}},
                  with_gap(f32, -float_max, float_max),
                  with_gap(f16, -65504, 65504),
                  with_gap(i32, INT32_MIN, INT32_MAX),
                  with_gap(u8, 0, 255)},
      .rejects = {{{x, gap, integer(2)}, {}, "2"},
                  {{x, gap, integer(-1)}, {}, "num_segments must not be negative"},
                  {{x, ints({0, 0}), integer(1)}, {}, "must start with that of segment_ids"}},
  };
  if (!op.starts_with("Unsorted")) return row;
  row.samples.push_back({{x, ints({1, -1, 0, 1}).cast(i64), integer(2).cast(i64)}});
  row.samples.push_back(
      {{uniform({2, 2, 3}, 1, 5), ints({1, 0, 1, 1}, {2, 2}).cast(i16), integer(2)}});
  row.samples.push_back({{x, integer(0), integer(1)}});
  return row;
}

const OpCases segments([] {
  return std::vector<OpCase>{
      sorted_segments("SegmentSum", sum, 0),
      sorted_segments("SegmentMean", mean, 0),
      sorted_segments("SegmentProd", product, 1),
      sorted_segments("SegmentMax", extreme<1>, 0),
      sorted_segments("SegmentMin", extreme<-1>, 0),
      counted_segments("SegmentSumV2", sum, 0),
      counted_segments("SegmentProdV2", product, 1),
      counted_segments("SegmentMaxV2", extreme<1>, -inf),
      counted_segments("SegmentMinV2", extreme<-1>, inf),
      counted_segments("UnsortedSegmentSum", sum, 0),
      counted_segments("UnsortedSegmentProd", product, 1),
      counted_segments("UnsortedSegmentMax", extreme<1>, -inf),
      counted_segments("UnsortedSegmentMin", extreme<-1>, inf),
  };
});

}  // namespace
}  // namespace weft::testing
