// The references sum over every path through the frames.

#include <catch2/catch.hpp>

#include <cmath>
#include <map>

#include "core/dims.h"
#include "ops/nn/reference_kit.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

using std::int64_t;

// The probability of each transcript of one sequence.
std::map<Dims, double> transcripts(const Tensor& logits, int64_t sequence, int64_t frames,
                                   int64_t blank, bool merges_repeats) {
  const int64_t classes = logits.shape()[2];
  std::map<Dims, double> weights;
  double total = 0;
  for_each_index(Dims(frames, classes), [&](const Dims& path) {
    Dims labels;
    double sum = 0;
    for (int64_t t = 0; t < frames; ++t) {
      sum += at(logits, {t, sequence, path[t]});
      if (path[t] != blank && !(merges_repeats && t > 0 && path[t] == path[t - 1]))
        labels.push_back(path[t]);
    }
    weights[labels] += std::exp(sum);
    total += std::exp(sum);
  });
  for (auto& entry : weights) entry.second /= total;
  return weights;
}

Reference loss_with_blank(int64_t blank) {
  return [=](const Tensors& in, const Attrs& attrs) -> Tensors {
    const auto losses = [&](const Tensor& logits) -> Tensors {
      return {tabulate(in[3].shape(), [&](const Dims& i) {
        Dims labels;
        for (int64_t k = 0; k < in[2].count(); ++k) {
          if (at(in[1], {k, 0}) == double(i[0])) labels.push_back(listed_in(in[2])[k]);
        }
        if (setting<bool>(attrs, "preprocess_collapse_repeated")) {
          labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
        }
        return -std::log(transcripts(logits, i[0], listed_in(in[3])[i[0]], blank,
                                     setting(attrs, "ctc_merge_repeated", true))[labels]);
      })};
    };
    return {losses(in[0])[0], numeric_gradient(losses, in[0], {values({1, 1})})};
  };
}

// With a beam that is wide enough for all transcripts of one sequence.
Tensors two_likeliest(const Tensors& in, const Attrs&) {
  std::multimap<double, Dims, std::greater<>> ranked;
  for (const auto& [labels, chance] : transcripts(in[0], 0, 4, 2, true))
    ranked.emplace(chance, labels);
  const auto &first = *ranked.begin(), &second = *std::next(ranked.begin());
  return {{},
          {},
          ints(first.second),
          ints(second.second),
          ints({1, std::ssize(first.second)}),
          {},
          values({std::log(first.first), std::log(second.first)}, {1, 2})};
}

const Tensor logits = uniform({4, 2, 3}), lengths = ints({4, 3});
const Tensor places = ints({0, 0, 0, 1, 1, 0, 1, 1}, {4, 2}).cast(i64), labels = ints({1, 1, 0, 1});

const OpCases cases([] {
  // The loss has no second derivative, so its first is checked below.
  const auto sample = [](const Tensor& x, const Tensor& given, Attrs attrs = {}) {
    return Sample{
        .inputs = {x, places, given, lengths}, .attrs = std::move(attrs), .differentiate = false};
  };
  // In frame t, the classes from t on are the likeliest.
  const Tensor tied = tabulate({36, 1, 37}, [](const Dims& i) { return i[2] >= i[0]; });
  const Tensor certain =
      values({9, 0, 0, 0, 0, 5, 8, 0, 0, 0, 6, 6, 0, 0, 7, 1, 0, 0, 3, 0, 0, 9, 9, 9}, {4, 2, 3});
  return std::vector<OpCase>{
      {
          .op = "CTCLoss",
          .dtypes = {f32, f64},
          .reference = loss_with_blank(2),
          .samples = {sample(logits, labels),
                      sample(logits, labels, {{"ctc_merge_repeated", false}}),
                      sample(logits, labels, {{"preprocess_collapse_repeated", true}}),
                      {{logits, places, labels, ints({1, 0})},
                       {{"ignore_longer_outputs_than_inputs", true}},
                       {values({0, 0}), Tensor(f64, logits.shape())},
                       {},
                       false}},
          .rejects = {{{logits, places, labels, ints({5, 3})}, {}, "from 0 to 4, got 5"},
                      {{logits, places, labels, ints({1, 3})}, {}, "2 labels but only 1 frames"},
                      {{logits, places, ints({2, 1, 0, 1}), lengths}, {}, "has the label 1"},
                      {{logits, places, ints({1, 1, -1, 1}), lengths}, {}, "has the label -1"}},
          .tolerance = 100,
      },
      {
          .op = "CTCLossV2",
          .dtypes = {f32},
          .reference = loss_with_blank(0),
          .samples = {sample(logits, ints({2, 2, 1, 2}))},
          .rejects = {{{logits.cast(f32), places, labels, lengths}, {}, "has the label 0"}},
      },
      {
          .op = "CTCGreedyDecoder",
          .dtypes = {f32, f64},
          .samples = {{{tied, ints({36})}, {}, {{}, ints(first_axes(36))}},
                      {{certain, lengths},
                       {{"merge_repeated", true}},
                       {places, ints({0, 0, 1, 0}), ints({2, 2}), values({-27, -12}, {2, 1})}},
                      {{certain, lengths},
                       {{"blank_index", 1}},
                       {{}, ints({0, 0, 2, 0, 2, 0}), ints({2, 4})}}},
          .rejects = {{{certain, lengths}, {{"blank_index", 3}}, "out of range"}},
      },
      {
          .op = "CTCBeamSearchDecoder",
          .dtypes = {f32, f64},
          .reference = two_likeliest,
          .samples = {{{uniform({4, 1, 3}), ints({4})},
                       {{"beam_width", 40}, {"top_paths", 2}, {"merge_repeated", false}}},
                      {{certain, ints({4, 1})},
                       {{"beam_width", 2}, {"top_paths", 1}},
                       {{}, ints({0}), ints({2, 1})}}},
          .rejects = {{{logits, lengths},
                       {{"beam_width", 1}, {"top_paths", 2}},
                       "top_paths must be"},
                      {{logits, ints({0, 0})},
                       {{"beam_width", 2}, {"top_paths", 2}},
                       "only 1 transcripts"}},
      },
  };
});

TEST_CASE("the CTC loss has a gradient, and refuses to give a second") {
  Graph g;
  const Value x = g.constant(logits);
  const Value losses =
      apply("CTCLoss", {x, g.constant(places), g.constant(labels), g.constant(lengths)})[0];
  const Value dx = gradients(sum(losses * g.constant(values({2, -3}))), {x})[0];
  const Tensor found = Session(g).run({.fetches = {dx}})[0];
  const Tensor each = loss_with_blank(2)({logits, places, labels, lengths}, {})[1];
  for_each_index(logits.shape(), [&](const Dims& i) {
    CHECK(at(found, i) == Approx(at(each, i) * (i[1] == 0 ? 2 : -3)).margin(1e-7));
  });
  CHECK_THROWS_WITH(gradients(sum(dx * dx), {x}), Catch::Contains("no second derivative"));
}

}  // namespace
}  // namespace weft::testing
