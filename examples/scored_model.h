#pragma once

#include "fashion_data.h"

// A classifier of Fashion-MNIST in this process, to see how weights from a cluster are doing.
class ScoredModel {
 public:
  explicit ScoredModel(weft::Value (*classify)(const weft::Value& pixels))
      : logits(classify(inputs.pixels)),
        score_(session.prepare({inputs.feeds, {inputs.loss(logits), inputs.accuracy(logits)}})) {}

  void take(const weft::NamedTensors& weights) {
    for (const weft::Variable& variable : trainable_variables(logits))
      set_variable(session, variable.name(), weights.at(variable.name()));
  }

  void report(std::int64_t examples_seen) const {
    const weft::Tensors score = score_({test_.images, test_.labels});
    std::printf("after %ld examples: test loss %.6f accuracy %.4f\n", examples_seen,
                score[0].item<float>(), score[1].item<float>());
  }

  weft::Graph graph;
  const FashionInputs inputs{graph};
  const weft::Value logits;
  weft::Session session{graph};

 private:
  const Fashion test_{"t10k"};
  weft::Step score_;
};

inline weft::Value two_layers(const weft::Value& pixels) {
  // Centred pixels flatten the loss's steepest direction, along which stale gradients overshoot.
  const weft::Value hidden = relu(weft::Dense(64)(pixels - 0.3));
  return weft::Dense(10)(hidden);
}
