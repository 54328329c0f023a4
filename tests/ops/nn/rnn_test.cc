#include <catch2/catch.hpp>

#include <cmath>
#include <numeric>

#include "ops/nn/reference_kit.h"
#include "weft/gradients.h"
#include "weft/ops/math.h"
#include "weft/session.h"

namespace weft::testing {
namespace {

using std::int64_t;
using Vector = std::vector<double>;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// cuDNN's equations, one sequence and one unit at a time.
struct Network {
  Network(const Attrs& attrs, int64_t layer_count, int64_t unit_count, int64_t input_width)
      : mode(setting<std::string>(attrs, "rnn_mode", "lstm")),
        skips(setting<std::string>(attrs, "input_mode") == "skip_input"),
        is_time_major(setting(attrs, "time_major", true)),
        gates(mode == "lstm"  ? 4
              : mode == "gru" ? 3
                              : 1),
        sides(setting<std::string>(attrs, "direction") == "bidirectional" ? 2 : 1),
        layers(layer_count),
        units(unit_count),
        projection(setting<int64_t>(attrs, "num_proj")),
        size(projection > 0 ? projection : units) {
    for (int64_t pass = 0; pass < layers * sides; ++pass) {
      starts.push_back(biases);
      const int64_t inputs = pass >= sides ? sides * size : skips ? 0 : input_width;
      biases += gates * units * (inputs + size) + projection * units;
    }
  }

  int64_t params_size() const { return biases + layers * sides * 2 * gates * units; }
  Dims order(int64_t first, int64_t batch, int64_t last) const {
    return is_time_major ? Dims{first, batch, last} : Dims{batch, first, last};
  }

  void step(const double* params, int64_t pass, const Vector& x, Vector& h, Vector& c) const {
    const double* next = params + starts[pass];
    const auto multiply = [&](const Vector& v, int64_t rows, const double* bias) {
      Vector result;
      for (int64_t row = 0; row < rows; ++row, next += v.size()) {
        result.push_back(std::inner_product(v.begin(), v.end(), next, bias ? bias[row] : 0.0));
      }
      return result;
    };
    const bool is_skipped = skips && pass < sides;
    const double* bias = params + biases + pass * 2 * gates * units;
    Vector w = multiply(is_skipped ? Vector() : x, gates * units, bias);
    for (int64_t row = 0; is_skipped && row < gates * units; ++row) w[row] += x[row % units];
    const Vector r = multiply(h, gates * units, bias + gates * units);
    h.resize(units);
    for (int64_t u = 0; u < units; ++u) {
      const auto sum = [&](int gate) { return w[gate * units + u] + r[gate * units + u]; };
      if (mode == "lstm") {
        c[u] = logistic(sum(1)) * c[u] + logistic(sum(0)) * std::tanh(sum(2));
        h[u] = logistic(sum(3)) * std::tanh(c[u]);
      } else if (mode == "gru") {
        const double fresh = std::tanh(w[2 * units + u] + logistic(sum(0)) * r[2 * units + u]);
        h[u] = (1 - logistic(sum(1))) * fresh + logistic(sum(1)) * h[u];
      } else {
        h[u] = mode == "rnn_tanh" ? std::tanh(sum(0)) : std::max(sum(0), 0.0);
      }
    }
    if (projection > 0) h = multiply(h, projection, nullptr);
  }

  std::string mode;
  bool skips, is_time_major;
  int64_t gates, sides, layers, units, projection, size;
  // Where each pass's matrices start, and where the biases do.
  Dims starts;
  int64_t biases = 0;
};

Tensors recurrence(const Tensors& in, const Attrs& attrs) {
  const int time_axis = setting(attrs, "time_major", true) ? 0 : 1;
  const int64_t time = in[0].shape()[time_axis], batch = in[0].shape()[1 - time_axis];
  const int64_t passes = in[1].shape()[time_axis], width = in[0].shape()[2];
  const bool has_c = in[2].shape().rank() == 3;
  const Network net(attrs, find_attr(attrs, "direction") ? passes / 2 : passes,
                    in[has_c ? 2 : 1].shape()[2], width);
  const Tensor y(f64, net.order(time, batch, net.sides * net.size));
  const Tensor all_h = in[1].clone(), all_c = has_c ? in[2].clone() : real(0);

  for (int64_t b = 0; b < batch; ++b) {
    std::vector<Vector> rows(in.size() > 4 ? listed_in(in[4])[b] : time);
    const int64_t length = std::ssize(rows);
    for_each_index({length, width},
                   [&](auto& i) { rows[i[0]].push_back(at(in[0], net.order(i[0], b, i[1]))); });
    for (int64_t layer = 0; layer < net.layers; ++layer) {
      std::vector<Vector> outputs(length);
      for (int64_t pass = layer * net.sides; pass < (layer + 1) * net.sides; ++pass) {
        double* kept_h = &all_h.data<double>()[(pass * batch + b) * net.size];
        double* kept_c = &all_c.data<double>()[has_c ? (pass * batch + b) * net.units : 0];
        Vector h(kept_h, kept_h + net.size), c(kept_c, kept_c + (has_c ? net.units : 0));
        for (int64_t step = 0; step < length; ++step) {
          const int64_t t = pass % net.sides == 1 ? length - 1 - step : step;
          net.step(in[3].data<double>().data(), pass, rows[t], h, c);
          outputs[t].insert(outputs[t].end(), h.begin(), h.end());
        }
        std::ranges::copy(h, kept_h);
        std::ranges::copy(c, kept_c);
      }
      rows = outputs;
    }
    for_each_index({length, net.sides * net.size},
                   [&](auto& i) { element(y, net.order(i[0], b, i[1])) = rows[i[0]][i[1]]; });
  }
  return {y, all_h, all_c};
}

// `count` is how many inputs the forward op has.
Reference backpropagation(int count) {
  return [=](const Tensors& in, const Attrs& attrs) {
    Tensors gradients;
    for (int input = 0; input < 4; ++input) {
      const auto forward = [&](const Tensor& x) {
        Tensors moved(in.begin(), in.begin() + count);
        moved[input] = x;
        return recurrence(moved, attrs);
      };
      gradients.push_back(
          numeric_gradient(forward, in[input], {in[count + 3], in[count + 4], in[count + 5]}));
    }
    return gradients;
  };
}

// Two sequences of three inputs, for three units.
Sample sample(const Attrs& attrs, int64_t layers, const Dims& lengths = {}, int64_t time = 3) {
  const Network net(attrs, layers, 3, 3);
  const int64_t passes = layers * net.sides;
  Sample made = {{uniform(net.order(time, 2, 3)), uniform(net.order(passes, 2, net.size), -1, 1),
                  net.mode == "lstm" ? uniform(net.order(passes, 2, 3), -1, 2) : real(0),
                  uniform({net.params_size()}, -0.7, 0.8)},
                 attrs};
  if (!lengths.empty()) made.inputs.push_back(ints(lengths));
  return made;
}

Tensors tensors_of(const Sample& sample) {
  Tensors tensors;
  for (const Input& input : sample.inputs) tensors.push_back(input.tensor);
  return tensors;
}

// The forward ops' second derivatives check the gradients of these.
Sample backward(Sample made, bool has_host_input) {
  const Tensors outputs = recurrence(tensors_of(made), made.attrs);
  made.inputs.insert(made.inputs.end(), outputs.begin(), outputs.end());
  for (const Tensor& output : outputs) made.inputs.push_back(uniform(output.shape(), -1, 1.5));
  made.inputs.push_back(uniform({0}));
  if (has_host_input) made.inputs.push_back(Tensor(i8, {0}));
  made.differentiate = false;
  return made;
}

// The two conversions between a vector of parameters and its `parts`.
std::vector<OpCase> conversions(const std::string& version, const Attrs& attrs, const Attrs& counts,
                                const std::vector<Shape>& parts) {
  const std::vector<Input> sizes = {integer(1), integer(2), integer(3)};
  const Tensor params = uniform({Network(attrs, 1, 2, 3).params_size()});
  Sample split = {sizes, with_settings(attrs, counts)}, join = {sizes, split.attrs, {params}};
  split.inputs.push_back(params);
  int64_t offset = 0;
  for (const Shape& shape : parts) {
    split.expected.push_back(params.rows(offset, shape.count()).reshaped(shape));
    join.inputs.push_back(split.expected.back());
    offset += shape.count();
  }
  return {{.op = "CudnnRNNParamsToCanonical" + version, .samples = {split}},
          {.op = "CudnnRNNCanonicalToParams" + version, .samples = {join}}};
}

const OpCases sequence_cases([] {
  const Attrs::value_type gru = {"rnn_mode", "gru"}, both_ways = {"direction", "bidirectional"};
  const Attrs::value_type batch_first = {"time_major", false}, projected = {"num_proj", 2};
  Tensors short_params = tensors_of(sample({}, 1));
  short_params[3] = uniform({5});
  return std::vector<OpCase>{
      {
          .op = "CudnnRNN",
          .reference = recurrence,
          .samples = {sample({}, 1), sample({gru, both_ways}, 2),
                      sample({{"rnn_mode", "rnn_tanh"}, {"input_mode", "skip_input"}}, 2),
                      sample({{"rnn_mode", "rnn_relu"}}, 1), sample({}, 1, {}, 0)},
          .rejects = {{short_params, {}, "params must have the shape [96]"},
                      {tensors_of(sample({}, 1)), {both_ways}, "two states for each layer"}},
      },
      {
          .op = "CudnnRNNV2",
          .reference = recurrence,
          .samples = {sample({{"dropout", 0.5}, {"is_training", false}}, 2)},
      },
      {
          .op = "CudnnRNNV3",
          .reference = recurrence,
          .samples = {sample({both_ways, projected}, 2, {3, 2}),
                      sample({gru, batch_first}, 1, {0, 2})},
          .rejects = {{tensors_of(sample({}, 1, {1, 4})), {}, "sequence length 4"}},
      },
      {
          .op = "CudnnRNNBackprop",
          .reference = backpropagation(4),
          .samples = {backward(sample({}, 1), false)},
      },
      {
          .op = "CudnnRNNBackpropV2",
          .reference = backpropagation(4),
          .samples = {backward(sample({gru}, 2), true)},
      },
      {
          .op = "CudnnRNNBackpropV3",
          .reference = backpropagation(5),
          .samples = {backward(sample({both_ways, batch_first, projected}, 1, {1, 3}), true)},
      },
  };
});

const OpCases params_cases([] {
  std::vector<OpCase> rows =
      conversions("", {{"rnn_mode", "rnn_tanh"}}, {{"num_params", 2}}, {{2, 3}, {2, 2}, {2}, {2}});
  std::vector<Shape> parts(4, {2, 3});
  parts.resize(8, {2, 1});
  parts.push_back({1, 2});
  parts.resize(17, {2});
  for (const OpCase& row : conversions(
           "V2", {{"num_proj", 1}}, {{"num_params_weights", 9}, {"num_params_biases", 8}}, parts)) {
    rows.push_back(row);
  }
  const Attrs types = {{"T", f32}, {"S", i32}};
  rows.push_back({
      .op = "CudnnRNNParamsSize",
      .samples = {{{integer(2), integer(5), integer(3)},
                   with_settings(types, {{"direction", "bidirectional"}}),
                   {ints({2 * 4 * 5 * ((3 + 5 + 2) + (10 + 5 + 2))})}}},
      .rejects = {{{integer(0), integer(5), integer(3)}, types, "num_layers must be positive"}},
  });
  return rows;
});

TEST_CASE("a recurrent network's gradient sees the dropout that its output did") {
  // Two layers that each pass their input on, so the output is the mask, and so is the gradient.
  Graph g;
  const Value x = g.constant(tabulate({1, 4000, 1}, [](const Dims&) { return 1; }));
  const Value y = apply("CudnnRNN",
                        {x, g.constant(Tensor(f64, {2, 4000, 1})), g.constant(real(0)),
                         g.constant(values({1, 0, 1, 0, 0, 0, 0, 0}))},
                        {{"rnn_mode", "rnn_relu"}, {"dropout", 0.25}})[0];
  const Value mismatch = max(abs(gradients(y, x)[0] - y));
  const Tensors found =
      Session(g).run({.fetches = {mean(cast(equal(y, 0), f64)), max(y), mismatch}});
  CHECK(found[0].item<double>() == Approx(0.25).margin(0.03));
  CHECK(found[1].item<double>() == Approx(4.0 / 3));
  CHECK(found[2].item<double>() < 1e-12);
}

}  // namespace
}  // namespace weft::testing
