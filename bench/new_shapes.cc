// Times a step's first call at each of 500 sizes against its next call at the same size.
//
//   new_shapes [NAME]           the models below, or those whose name contains NAME
//   new_shapes MODEL WIDTH      a model whose input "x" is [1, length, WIDTH], as cold.py exports

#include <weft/weft.h>

#include <cstdio>
#include <fstream>
#include <numeric>
#include <random>
#include <string>

#include "timing.h"

using namespace weft;

namespace {

constexpr int size_count = 500;

struct Workload {
  Step step;
  // For a number below `size_count`.
  std::function<Tensors(std::int64_t)> feeds;
  // As a decoder's cache grows. Otherwise the sizes come in no order.
  bool is_in_order = false;
};

Tensor noise(const Shape& shape) {
  Tensor values(f32, shape);
  for (std::uint32_t i = 0; float& value : values.data<float>())
    value = float(++i * 2654435761U >> 20) / 2048 - 1;
  return values;
}

Workload over_lengths(Step step, std::int64_t width) {
  return {std::move(step), [width](std::int64_t i) { return Tensors{noise({1, 13 + i, width})}; }};
}

Value feed_forward(const Value& h) { return h + Dense(256)(gelu(Dense(1024)(LayerNorm()(h)))); }

Workload transformer() {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, dynamic, 256});
  Value h = x;
  for (int layer = 0; layer < 4; ++layer) h = feed_forward(h + Attention(4)(LayerNorm()(h)));
  return over_lengths(Session(g).prepare({{x}, {h}}), 256);
}

// Takes and gives a token's vector, and then the keys and values of each layer.
class Decoder {
 public:
  static constexpr int layers = 8;

  static Values inputs(Graph& g) {
    Values all{g.input("x", f32, {1, 256})};
    for (int i = 0; i < 2 * layers; ++i)
      all.push_back(g.input("cache" + std::to_string(i), f32, {1, dynamic, 4, 64}));
    return all;
  }

  static Tensors feeds(std::int64_t length) {
    Tensors all{noise({1, 256})};
    for (int i = 0; i < 2 * layers; ++i) all.push_back(noise({1, length, 4, 64}));
    return all;
  }

  static Values next(Values state) {
    Value& h = state[0];
    for (int layer = 0; layer < layers; ++layer) {
      Values qkv = split(Dense(768)(LayerNorm()(h)), 3, 1);
      for (Value& part : qkv) part = reshape(part, {1, 1, 4, 64});
      for (const int i : {1, 2})
        qkv[i] = state[2 * layer + i] = concat({state[2 * layer + i], qkv[i]}, 1);
      const Value attended = scaled_dot_product_attention(qkv[0], qkv[1], qkv[2]);
      h = feed_forward(h + Dense(256)(reshape(attended, {1, 256})));
    }
    return state;
  }
};

Workload decoder() {
  Graph g;
  const Values inputs = Decoder::inputs(g);
  const Values outputs = Decoder::next(inputs);
  return {Session(g).prepare({inputs, outputs}),
          [](std::int64_t i) { return Decoder::feeds(1 + i); }, true};
}

Workload decoder_in_graph() {
  static constexpr int tokens = 2;
  Graph g;
  Values inputs = Decoder::inputs(g);
  LoopOptions options;
  for (const Value& input : inputs) options.shapes.push_back(input.shape());
  // The end is data, as it is when it follows from the tokens.
  const Value end = g.input("end", i32, {});
  const Values outputs = while_loop(
      inputs, [&](const Values& state) { return size_of(state[1], 1) < end; }, Decoder::next,
      options);
  inputs.push_back(end);
  const auto feeds = [](std::int64_t i) {
    Tensors all = Decoder::feeds(1 + tokens * i);
    all.push_back(Tensor::scalar(int(1 + tokens * (i + 1))));
    return all;
  };
  return {Session(g).prepare({inputs, outputs}), feeds, true};
}

Workload bilstm() {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, dynamic, 128});
  const auto reversed = [](const Value& steps) { return flip(steps, 1); };
  Value h = x;
  for (int layer = 0; layer < 2; ++layer)
    h = concat({LSTM(128)(h).sequence, reversed(LSTM(128)(reversed(h)).sequence)}, 2);
  const Value y = Dense(16)(h);
  return over_lengths(Session(g).prepare({{x}, {y}}), 128);
}

Workload lstm_training() {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, dynamic, 64});
  const Value loss = mean(square(Dense(10)(LSTM(128)(x).sequence) - 1));
  const Effect update = Adam().minimize(loss);
  return {Session(g).prepare({{x}, {loss}, {update}}), [](std::int64_t i) {
            return Tensors{noise({16, 13 + i, 64})};
          }};
}

Workload cnn() {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, dynamic, dynamic, 3});
  const auto conv = [](const Value& images, std::int64_t filters, std::int64_t stride) {
    Conv2D layer(filters, {3, 3}, {.strides = {stride, stride}, .padding = Padding::same});
    return BatchNorm()(layer(images), Mode::inference);
  };
  Value h = x;
  for (const int filters : {32, 64, 128, 256}) {
    h = relu(conv(h, filters, 2));
    for (int block = 0; block < 2; ++block)
      h = relu(h + conv(relu(conv(h, filters, 1)), filters, 1));
  }
  const Value y = Dense(10)(mean(h, {.axes = Dims{1, 2}}));
  return {Session(g).prepare({{x}, {y}}), [](std::int64_t i) {
            return Tensors{noise({1, 96 + 7 * (i % 20), 96 + 5 * (i / 20), 3})};
          }};
}

Workload graph_network_training() {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 32}), y = g.input("y", f32, {dynamic, 1});
  const Value from = g.input("from", i32, {dynamic}), to = g.input("to", i32, {dynamic});
  Value h = Dense(64)(x);
  for (int layer = 0; layer < 4; ++layer) {
    const Value messages = relu(Dense(64)(concat({gather(h, from), gather(h, to)}, 1)));
    const Value received = segment_sum(messages, to, size_of(x, 0));
    h = h + relu(Dense(64)(LayerNorm()(received)));
  }
  const Value loss = mean(square(Dense(1)(h) - y));
  const Effect update = Adam().minimize(loss);
  const auto feeds = [](std::int64_t i) {
    const std::int64_t nodes = 100 + i, edges = 4 * nodes + i % 7;
    Tensors all{noise({nodes, 32}), noise({nodes, 1}), Tensor(i32, {edges}), Tensor(i32, {edges})};
    std::minstd_rand random(i + 1);
    for (const int k : {2, 3})
      std::ranges::generate(all[k].data<int>(), [&] { return int(random() % nodes); });
    return all;
  };
  return {Session(g).prepare({{x, y, from, to}, {loss}, {update}}), feeds};
}

// Not getrusage, which would count the peak of the process that started this one.
long peak_mib() {
  std::ifstream status("/proc/self/status");
  long kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kib;
  }
  return kib / 1024;
}

void measure(const char* name, const Workload& work) {
  std::vector<int> sizes(size_count);
  std::iota(sizes.begin(), sizes.end(), 0);
  if (!work.is_in_order) std::ranges::shuffle(sizes, std::mt19937());
  work.step(work.feeds(size_count));
  std::vector<double> ratios, extras, warm;
  for (const int size : sizes) {
    const auto call = [&] {
      const Tensors feeds = work.feeds(size);
      return milliseconds_of([&] { work.step(feeds); });
    };
    const double first = call();
    warm.push_back(call());
    ratios.push_back(first / warm.back());
    extras.push_back(first - warm.back());
  }
  std::ranges::sort(ratios);
  std::printf("%-24s %8.2f %9.2f %8.2f %8.2f %9ld\n", name, median(warm), median(extras),
              median(ratios), ratios[size_count * 99 / 100 - 1], peak_mib());
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) try {
  std::printf("%-24s %8s %9s %8s %8s %9s\n", "first call over second", "warm ms", "extra ms",
              "median", "99th", "peak MiB");
  if (argc == 3) {
    measure(std::filesystem::path(argv[1]).filename().c_str(),
            over_lengths(Model(argv[1]).prepare({"x"}, {"y"}), std::stoi(argv[2])));
    return 0;
  }
  const std::pair<const char*, Workload (*)()> workloads[] = {
      {"transformer", transformer},
      {"decoder_in_host_loop", decoder},
      {"decoder_in_graph", decoder_in_graph},
      {"bilstm", bilstm},
      {"lstm_training", lstm_training},
      {"cnn", cnn},
      {"graph_network_training", graph_network_training},
  };
  for (const auto& [name, make] : workloads) {
    if (argc < 2 || std::string_view(name).find(argv[1]) != std::string_view::npos)
      measure(name, make());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
