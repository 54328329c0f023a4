// Loads a classifier from a SavedModel, trains it further on examples in .npy files, and saves it.
// Its default signature must take one batch, and give one batch of logits. With CLASSES, those are
// taken for features, and a new last layer is trained along with them.
//
//   fine_tune MODEL INPUTS.npy LABELS.npy OUT [EPOCHS [CLASSES]]

#include <weft/weft.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

using namespace weft;

namespace {

constexpr std::int64_t batch_size = 32;

void fine_tune(const std::vector<std::string>& paths, int epochs, int classes) {
  const Model model(paths[0]);
  Signature signature = model.signature();
  if (signature.inputs.size() != 1 || signature.outputs.size() != 1)
    throw Error(Code::invalid_argument, "the model must have one input and one output");
  const Value inputs = signature.inputs.begin()->second;
  Value& logits = signature.outputs.begin()->second;

  const Tensor xs = read_npy(paths[1]).cast(inputs.dtype()), ys = read_npy(paths[2]).cast(i32);
  const std::int64_t count = ys.count();
  if (count == 0 || xs.shape()[0] != count)
    throw Error(Code::invalid_argument, "there must be some inputs, and one label for each");

  // A loaded graph grows like any other. Gradients reach its variables through its functions.
  if (classes > 0) logits = Dense(classes, {.name = "head"})(logits);
  Graph g = model.graph();
  const auto scope = g.scope("fine_tune");
  const Value labels = g.input("labels", i32, {dynamic});
  const Value loss = mean(sparse_softmax_cross_entropy(logits, labels));
  const Effect update = Adam({.learning_rate = 1e-3}).minimize(loss);

  Session session = model.session();
  const Step train =
      session.prepare({.feeds = {inputs, labels}, .fetches = {loss}, .effects = {update}});
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    double total = 0;
    for (std::int64_t first = 0; first < count; first += batch_size) {
      const std::int64_t size = std::min(batch_size, count - first);
      total +=
          size * train({xs.rows(first, size), ys.rows(first, size)})[0].cast(f64).item<double>();
    }
    std::printf("epoch %d/%d  loss %.4f\n", epoch, epochs, total / count);
  }

  // Only what the signature needs is saved: neither the loss nor the optimiser.
  session.save(paths[3], signature);
  std::printf("saved %s\n", paths[3].c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  const int epochs = argc > 5 ? std::atoi(argv[5]) : 5, classes = argc > 6 ? std::atoi(argv[6]) : 0;
  if (argc < 5 || argc > 7 || epochs < 1 || (argc > 6 && classes < 1)) {
    std::fputs("usage: fine_tune MODEL INPUTS.npy LABELS.npy OUT [EPOCHS [CLASSES]]\n", stderr);
    return 2;
  }
  fine_tune({argv + 1, argv + 5}, epochs, classes);
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
