// A layer and an optimiser of one's own. They train the same way in one process and, with no change
// to weft's tasks, on parameter servers:
//
//   weft launch --workers 1 --ps 2 -- own_optimizer

#include <weft/fit.h>
#include <weft/parameter_servers.h>

#include "example.h"
#include "fashion_data.h"

using namespace weft;

// Each output is the greatest of several linear functions.
class Maxout {
 public:
  Maxout(std::int64_t units, std::int64_t pieces) : units_(units), pieces_(pieces) {}

  Value operator()(const Value& x) {
    if (!kernel_)
      kernel_ = x.graph().variable("maxout/kernel", {x.shape()[1], units_ * pieces_},
                                   init::glorot_uniform());
    return max(reshape(matmul(x, kernel_), {-1, pieces_, units_}), 1);
  }

 private:
  std::int64_t units_, pieces_;
  Variable kernel_;
};

// Chen and others' Lion, which follows only the sign of a blend of the gradient and its average.
class Lion : public UpdateRule {
 public:
  explicit Lion(LearningRate rate) : UpdateRule("lion", std::move(rate)) {}

 private:
  Value change(Update& update) override {
    const Value average = update.state("average");
    update.set_state("average", 0.99 * average + 0.01 * update.gradient());
    return update.rate() * sign(0.9 * average + 0.1 * update.gradient());
  }
};

void example(const Arguments& arguments) {
  const Fashion training("train"), test("t10k");
  SupervisorOptions run{.steps = arguments.count(0, 2000)};
  Graph g;
  const FashionInputs inputs(g);
  const Value logits = Dense(10)(Maxout(32, 3)(inputs.pixels)), loss = inputs.loss(logits);
  const Effect update = Lion(schedule::linear(1e-3, 0, run.steps)).minimize(loss);
  if (const std::optional<ClusterConfig> cluster = find_cluster()) {
    run.session.target = cluster->target;
    place_on_parameter_servers(g, static_cast<int>(run.session.target->cluster["ps"].size()));
  }
  const Metrics metrics{{"loss", loss}, {"accuracy", inputs.accuracy(logits)}};
  const Scores scores =
      fit({inputs.feeds, update, metrics, training.source(), {.size = 100, .shuffle = 10'000}}, run,
          {.evaluation = Evaluation{inputs.feeds, metrics, test.source(), {.size = 1000}},
           .progress = &std::cout})
          .scores;
  std::printf("test loss %.6f accuracy %.4f\n", scores.at("loss"), scores.at("accuracy"));
}

int main(int argc, char** argv) { return run_example(argc, argv, "[STEPS]", example); }
