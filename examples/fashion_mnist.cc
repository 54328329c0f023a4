// Trains a convolutional network on Fashion-MNIST, and saves it as a SavedModel.
//
//   fashion_mnist [MODEL_FOLDER [DATA_FOLDER]]

#include <unistd.h>
#include <weft/weft.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <numeric>
#include <random>
#include <string>
#include <vector>

using namespace weft;
namespace fs = std::filesystem;

namespace {

constexpr int epochs = 3, batch_size = 64;

// Images stay as bytes, a quarter of the size of floats, until a batch needs them.
class Dataset {
 public:
  Dataset(const fs::path& folder, const std::string& part)
      : images_(read_idx(folder / (part + "-images-idx3-ubyte.gz"))),
        labels_(read_idx(folder / (part + "-labels-idx1-ubyte.gz"))),
        order_(labels_.count()) {
    images_ = images_.reshaped({size(), 28 * 28});
    std::iota(order_.begin(), order_.end(), 0);
  }

  int size() const { return static_cast<int>(order_.size()); }
  int batches() const { return (size() + batch_size - 1) / batch_size; }
  void shuffle() { std::shuffle(order_.begin(), order_.end(), random_); }

  // The images, with pixels in [0, 1], and their labels.
  std::array<Tensor, 2> batch(int index) const {
    const int first = index * batch_size, count = std::min(batch_size, size() - first);
    const Tensor images(f32, {count, 28, 28, 1}), labels(i32, {count});
    float* pixel = images.data<float>().data();
    for (int i = 0; i < count; ++i) {
      const Tensor image = images_.rows(order_[first + i], 1);
      for (const float byte : image.data<std::uint8_t>()) *pixel++ = byte * (1.0f / 255);
      labels.data<int>()[i] = labels_.data<std::uint8_t>()[order_[first + i]];
    }
    return {images, labels};
  }

 private:
  Tensor images_, labels_;
  std::vector<int> order_;
  std::mt19937 random_;
};

// A terminal sees the bar grow; a log gets it once, when it is full.
void show_progress(int epoch, int done, int total, double loss) {
  if (done < total && (done % 8 != 0 || !isatty(STDOUT_FILENO))) return;
  const std::string bar(30 * done / total, '#');
  std::printf("\repoch %d/%d [%-30s] loss %.3f", epoch, epochs, bar.c_str(), loss);
  std::fflush(stdout);
}

Value classify(Value x) {
  for (const int filters : {32, 64}) {
    Conv2D conv(filters, {3, 3}, {.padding = Padding::same, .initializer = init::he_normal()});
    x = max_pool(relu(conv(x)), {.window = {2, 2}});
  }
  x = relu(Dense(128)(reshape(x, {-1, 7 * 7 * 64})));
  return Dense(10)(x);
}

void train_and_save(const fs::path& model_folder, const fs::path& data_folder) {
  Dataset training(data_folder, "train"), test(data_folder, "t10k");

  Graph g;
  Value images = g.input("images", f32, {dynamic, 28, 28, 1});
  Value labels = g.input("labels", i32, {dynamic});
  Value logits = classify(images);
  Value loss = mean(sparse_softmax_cross_entropy(logits, labels));
  Value correct = sum(cast(equal(argmax(logits), labels), i32));
  Value rate = g.input("learning_rate", f32, {});
  Effect update = Adam({.learning_rate = rate}).minimize(loss);

  Session session(g);  // Nothing has run before this line.
  Step train =
      session.prepare({.feeds = {images, labels, rate}, .fetches = {loss}, .effects = {update}});
  Step evaluate = session.prepare({.feeds = {images, labels}, .fetches = {correct}});

  const int steps = epochs * training.batches();
  int steps_left = steps;
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    const auto start = std::chrono::steady_clock::now();
    training.shuffle();
    double total_loss = 0;
    for (int i = 0; i < training.batches(); ++i) {
      const auto [x, y] = training.batch(i);
      const float falling_rate = 2e-3f * steps_left-- / steps;
      total_loss += train({x, y, Tensor::scalar(falling_rate)})[0].item<float>();
      show_progress(epoch, i + 1, training.batches(), total_loss / (i + 1));
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

    int right = 0;
    for (int i = 0; i < test.batches(); ++i) right += evaluate(test.batch(i))[0].item<int>();
    std::printf("  %.1f s  test accuracy %.2f%%\n", time.count(), 100.0 * right / test.size());
  }

  session.save(model_folder, {.inputs = {{"images", images}}, .outputs = {{"logits", logits}}});
  std::printf("saved %s\n", model_folder.c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 3 || (argc > 1 && argv[1][0] == '-')) {
    std::fputs("usage: fashion_mnist [MODEL_FOLDER [DATA_FOLDER]]\n", stderr);
    return 2;
  }
  // The second default is where Debian's dataset-fashion-mnist package puts the data.
  train_and_save(argc > 1 ? argv[1] : "build/fashion_mnist_model",
                 argc > 2 ? argv[2] : "/usr/share/datasets/fashion-mnist");
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
