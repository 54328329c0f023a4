// A program that was written against 1.0, and the files that it stored. Never change either.

#include <catch2/catch.hpp>

#include "weft/batches.h"
#include "weft/svm.h"
#include "weft/weft.h"

namespace {

using namespace weft;

const std::filesystem::path stored = WEFT_FIXTURES;

// Learns XOR, with dropout so that a checkpoint has random state too.
struct Program {
  Program() {
    Dense hidden(8), last(2);
    Dropout dropout(0.1);
    const auto logits = [&](Mode mode) { return last(dropout(tanh(hidden(x)), mode)); };
    loss = mean(sparse_softmax_cross_entropy(logits(Mode::training), labels));
    chances = softmax(logits(Mode::inference));
    update = Adam({.learning_rate = 0.1}).minimize(loss);
  }

  // Gives the last loss.
  float train(Session session, int steps) const {
    const Step step =
        session.prepare({.feeds = {x, labels}, .fetches = {loss}, .effects = {update}});
    float last = 0;
    for (const Tensors& batch :
         Batches(tensor_source({corners, answers}), {.size = 4, .epochs = steps}))
      last = step(batch)[0].item<float>();
    return last;
  }

  Tensor corners = Tensor::of<float>({0, 0, 0, 1, 1, 0, 1, 1}, {4, 2});
  Tensor answers = Tensor::of<int>({0, 1, 1, 0});
  Graph graph{{.seed = 1}};
  Value x = graph.input("x", f32, {dynamic, 2});
  Value labels = graph.input("labels", i32, {dynamic});
  Value loss, chances;
  Effect update;
};

TEST_CASE("the 1.0 program trains") {
  const Program program;
  CHECK(program.train(Session(program.graph), 100) < 0.2);
}

TEST_CASE("its checkpoint resumes as if it had never stopped") {
  const Program program;
  const Session session(program.graph);
  CHECK(Checkpoints(stored / "run").restore_latest(session) == 10);
  CHECK(program.train(session, 3) == Approx(0.663752).epsilon(1e-3));
}

TEST_CASE("its SavedModel answers") {
  const Tensor chances = Model(stored / "model")({{"x", Program().corners}}).at("chances");
  const std::vector<float> expected = {0.411891, 0.687186, 0.480764, 0.506897};
  for (int i = 0; i < 4; ++i)
    CHECK(chances.data<float>()[2 * i + 1] == Approx(expected[i]).margin(1e-4));
}

TEST_CASE("its SVM answers") {
  const svm::Rows rows = svm::rows_of(Program().corners);
  CHECK(svm::predict(svm::read_model(stored / "svm.model"), rows).values ==
        std::vector<double>{0, 1, 1, 0});
}

}  // namespace
