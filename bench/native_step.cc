// Training steps built with weft's own API. peers.py and training.py drive it: after "ready", it
// times one round for each line that it reads, and prints the median in milliseconds.
//
//   native_step WORKLOAD THREADS SECONDS

#include <weft/weft.h>

#include <iostream>
#include <map>
#include <random>
#include <string>

#include "../examples/llama.h"
#include "../examples/recommender.h"
#include "../examples/unet.h"
#include "models.h"
#include "timing.h"

using namespace weft;

namespace {

struct Workload {
  StepSpec step;
  // Each step takes the next.
  std::vector<Tensors> batches;
};

std::mt19937 engine;

Tensor noise(const Shape& shape) {
  const Tensor x(f32, shape);
  std::normal_distribution<float> normal;
  for (float& element : x.data<float>()) element = normal(engine);
  return x;
}

Tensor integers(const Shape& shape, std::int64_t end) {
  const Tensor x(i32, shape);
  for (int& element : x.data<int>()) element = int(engine() % end);
  return x;
}

Workload training(const Values& feeds, const Value& loss, std::vector<Tensors> batches) {
  return {{feeds, {loss}, {Adam({.learning_rate = 1e-5}).minimize(loss)}}, std::move(batches)};
}

Workload classifier(Graph g, Value (*network)(const Value&), const Shape& shape) {
  const Value x = g.input("x", f32, shape), labels = range(0, size_of(x, 0)) % 10;
  return training({x}, mean(sparse_softmax_cross_entropy(network(x), labels)), {{noise(shape)}});
}

Workload per_example(Graph g, Value (*network)(const Value&), const Shape& shape) {
  const Value x = g.input("x", f32, shape);
  const Values each = vmap(
      [&](const Values& example) {
        const Value loss = cross_entropy(network(example[0][new_axis]), example[1][new_axis]);
        return gradients(loss, trainable_variables(loss));
      },
      {x, range(0, size_of(x, 0)) % 10});
  return {{{x}, each}, {{noise(shape)}}};
}

Workload language_model(Graph g, std::int64_t sequences, std::int64_t length) {
  const Value lines = g.input("lines", i32, {sequences, length + 1});
  return training({lines}, llama::Llama().loss(lines), {{integers(lines.shape(), llama::symbols)}});
}

Workload diffusion(Graph g) {
  const Value images = g.input("images", f32, {batch, 28, 28, 1}),
              times = g.input("times", f32, {batch});
  return training({images, times}, mse_loss(unet::UNet()(images, times), images),
                  {{noise(images.shape()), noise({batch})}});
}

Workload recommender(Graph g) {
  constexpr int items = 2'000'000, people = 1024;
  const Recommender model(std::move(g), items);
  Workload workload{{model.feeds, {model.loss}, {model.update}}};
  for (int i = 0; i < 64; ++i)
    workload.batches.push_back(
        {integers({people, Recommender::history + 1}, items), integers({people}, 2)});
  return workload;
}

Workload gaussian_process(Graph g) {
  constexpr int points = 1000, features = 4;
  const Value x = g.input("x", f64, {points, features}), y = g.input("y", f64, {points, 1});
  const auto positive = [&](const char* name, const Shape& shape) {
    return exp(g.variable(name, shape, init::zeros(), {.dtype = f64}));
  };
  const Value z = x / positive("scales", {features}), lengths = sum(square(z), 1, true);
  const Value distances =
      lengths + matrix_transpose(lengths) - 2 * matmul(z, z, {.transpose_b = true});
  const Value factor = cholesky(positive("variance", {}) * exp(-0.5 * distances) +
                                positive("noise", {}) * eye(g, points, f64));
  const Value loss =
      0.5 * sum(square(solve_triangular(factor, y, {.lower = true}))) + sum(log(diagonal(factor)));
  return training({x, y}, loss, {{noise(x.shape()).cast(f64), noise(y.shape()).cast(f64)}});
}

// The sizes of its graphs do not recur for 1,000 steps.
Workload graph_network(Graph g) {
  constexpr int width = 64, most = 2000, degree = 6;
  const Value x = g.input("x", f32, {dynamic, 16}), labels = g.input("labels", i32, {dynamic});
  const Value from = g.input("from", i32, {dynamic}), to = g.input("to", i32, {dynamic});
  Value h = Dense(width)(x);
  for (int layer = 0; layer < 3; ++layer) {
    const Value messages = relu(Dense(width)(concat({gather(h, from), gather(h, to)}, 1)));
    h = h + relu(Dense(width)(concat({h, segment_sum(messages, to, size_of(h, 0))}, 1)));
  }
  const Tensor nodes = noise({most, 16}), classes = integers({most}, 8),
               ends = integers({degree * most + 1}, most / 2);
  std::vector<Tensors> batches;
  for (int i = 0; i < most / 2; ++i) {
    const int count = most / 2 + i * 387 % (most / 2);
    batches.push_back({nodes.rows(0, count), classes.rows(0, count), ends.rows(0, degree * count),
                       ends.rows(1, degree * count)});
  }
  return training({x, labels, from, to}, cross_entropy(Dense(8)(h), labels), std::move(batches));
}

Value convolutional(const Value& x) { return cnn(x); }

const std::map<std::string, Workload (*)(Graph)> workloads = {
    {"train_mlp",
     [](Graph g) {
       return classifier(g, mlp, {batch, 784});
     }},
    {"train_cnn",
     [](Graph g) {
       return classifier(g, convolutional, {batch, 28, 28, 1});
     }},
    {"llama", [](Graph g) { return language_model(g, 8, llama::context); }},
    {"llama_4096", [](Graph g) { return language_model(g, 1, 4096); }},
    {"unet", diffusion},
    {"recommender", recommender},
    {"per_example",
     [](Graph g) {
       return per_example(g, mlp, {batch, 784});
     }},
    {"per_example_cnn",
     [](Graph g) {
       return per_example(g, convolutional, {batch, 28, 28, 1});
     }},
    {"gaussian_process", gaussian_process},
    {"graph_network", graph_network},
};

}  // namespace

int main(int argc, char** argv) try {
  const bool rounds = argc == 5 && argv[4] == std::string_view("bf16");
  if (argc != 4 + rounds || !workloads.contains(argv[1])) {
    std::cerr
        << "usage: native_step WORKLOAD THREADS SECONDS [bf16], with one of these workloads:\n";
    for (const auto& [name, make] : workloads) std::cerr << "  " << name << '\n';
    return 2;
  }
  const Graph g;
  const Workload workload = workloads.at(argv[1])(g);
  const SessionOptions options{.threads = std::stoi(argv[2]), .precision = rounds ? bf16 : f32};
  const Step step = Session(g, options).prepare(workload.step);
  std::size_t count = 0;
  const auto round = [&] {
    return median_ms(std::stod(argv[3]),
                     [&] { step(workload.batches[count++ % workload.batches.size()]); });
  };
  round();
  std::cout << "ready" << std::endl;
  for (std::string line; std::getline(std::cin, line);) std::cout << round() << std::endl;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
