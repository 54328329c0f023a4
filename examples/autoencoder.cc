// An autoencoder learns 32 features of Fashion-MNIST without labels. A linear classifier on those
// features, taught with only 1,000 labels, shows how much they tell.

#include <weft/fit.h>

#include "example.h"
#include "fashion_data.h"

using namespace weft;

void example(const Arguments& arguments) {
  const Fashion training("train"), test("t10k");
  Graph g;
  const FashionInputs inputs(g);
  const Value code = Dense(32)(relu(Dense(256)(inputs.pixels)));
  const Value error = mean(square(sigmoid(Dense(28 * 28)(relu(Dense(256)(code)))) - inputs.pixels));
  const Effect learn_features = Adam({.learning_rate = 2e-3}).minimize(error);
  const Value logits = Dense(10)(LayerNorm()(stop_gradient(code)));
  const Effect learn_classes = Adam({.learning_rate = 0.03}).minimize(inputs.loss(logits));

  Session session =
      fit({inputs.feeds,
           learn_features,
           {{"error", error}},
           training.source(),
           {.size = 128, .shuffle = 10'000}},
          {.steps = arguments.count(0, 5000)}, {.report_every = 500, .progress = &std::cout})
          .session;
  const Step teach = session.prepare({.feeds = inputs.feeds, .effects = {learn_classes}});
  for (int i = 0; i < 200; ++i) teach(training.batch(0, 1000));
  const Scores scores =
      evaluate(session, {inputs.feeds,
                         {{"error", error}, {"accuracy", inputs.accuracy(logits)}},
                         test.source(),
                         {.size = 1000}});
  std::printf("test error %.4f accuracy %.4f\n", scores.at("error"), scores.at("accuracy"));
}

int main(int argc, char** argv) { return run_example(argc, argv, "[STEPS]", example); }
