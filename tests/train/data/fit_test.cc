#include "weft/fit.h"

#include <catch2/catch.hpp>

#include <cmath>
#include <sstream>

#include "formats/image.h"
#include "proto/weft/summary.pb.h"
#include "support/elements.h"
#include "support/scratch_folder.h"
#include "weft/summary_writer.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

TEST_CASE("a run that is stopped after every step ends as one that never was") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 1});
  const Value y = Dense(1)(Dropout(0.3)(Dense(4)(x + random_normal(g, {1})), Mode::training));
  const Value loss = mean(square(y - 3 * x));
  const Training training{{x},
                          Accumulated(Adam({schedule::cosine(0.1, 0, 5)}), 2).minimize(loss),
                          {{"loss", loss}},
                          tensor_source({Tensor::of<float>({1, 2, 3, 4, 5}, {5, 1})}),
                          {.size = 2, .shuffle = 5}};
  std::ostringstream progress;
  const FitResult whole =
      fit(training, {.steps = 9},
          {.report_every = 4,
           .evaluation = Evaluation{{x}, {{"x", mean(x)}}, training.data, {.size = 3}},
           .evaluate_every = 6,
           .progress = &progress});
  CHECK(whole.scores == Scores{{"x", 3}});
  CHECK_THAT(progress.str(),
             Catch::Contains("step 6/9  evaluation  x 3\nstep 8/9  training  loss") &&
                 Catch::EndsWith("step 9/9  evaluation  x 3\n"));

  const ScratchFolder folder;
  std::stop_source stop;
  stop.request_stop();
  for (int step = 1; step <= 9; ++step) {
    const FitResult part =
        fit(training, {.steps = 9, .folder = folder.path(), .stop = stop.get_token()});
    REQUIRE(part.is_finished == (step == 9));
    CHECK((numbers_in(get_variable(part.session, "dense/kernel")) ==
           numbers_in(get_variable(whole.session, "dense/kernel"))) == (step >= 8));
  }
}

TEST_CASE("an image is logged as a PNG") {
  const ScratchFolder folder;
  const SummaryWriter logs(folder.path());
  logs.image("picture", Tensor::of<float>({-1, 0.2, 7}, {1, 3}), 4);
  CHECK_THROWS_WITH(logs.image("flat", Tensor(f32, {3}), 5), Catch::Contains("flat"));
  const Tensors records =
      tfrecord_source({*std::filesystem::directory_iterator(folder.path())}).open()();
  proto::Event event;
  REQUIRE(event.ParseFromString(texts_in(records[0]).back()));
  CHECK(event.step() == 4);
  CHECK(numbers_in(decode_png(event.summary().value(0).image().png(), 0, u8)) ==
        Numbers{0, 51, 255});
}

TEST_CASE("evaluations change nothing in the training") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 1});
  const Value normal = BatchNorm()(x + random_normal(g, {1}), Mode::training);
  const Value loss = mean(square(Dropout(0.3)(Dense(1)(normal), Mode::training) - x));
  const Training training{
      {x}, SGD().minimize(loss), {}, tensor_source({Tensor::of<float>({1, 2, 4}, {3, 1})})};
  const Evaluation far_away{
      {x}, {{"loss", loss}}, tensor_source({Tensor::of<float>({100, 200}, {2, 1})})};
  const FitResult plain = fit(training, {.steps = 4});
  const FitResult evaluated =
      fit(training, {.steps = 4}, {.evaluation = far_away, .evaluate_every = 1});
  for (const auto& [name, value] : get_variables(plain.session)) {
    INFO(name);
    CHECK(numbers_in(get_variable(evaluated.session, name)) == numbers_in(value));
  }
  CHECK(evaluated.scores == evaluate(plain.session, far_away));
}

TEST_CASE("a run that diverges stops, and keeps its good checkpoints") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic});
  g.variable("mask", Tensor::scalar(-INFINITY));
  const Value loss = mean(square(x * g.variable("w", {}, init::ones())));
  const Source data = tensor_source({Tensor::of<float>({1, 1, 1, 1, GENERATE(NAN, 1e30F), 1})});
  const ScratchFolder folder;
  CHECK_THROWS_WITH(fit({{x}, SGD().minimize(loss), {}, data, {.size = 1}},
                        {.steps = 100, .folder = folder.path(), .save_every = 2}),
                    Catch::Contains("\"w\" has a NaN or an infinity after step 6"));
  CHECK(Checkpoints(folder.path()).steps() == std::vector<std::int64_t>{0, 2, 4});
}

TEST_CASE("a metric that turns NaN tells the very step, but only if a weight has too") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic});
  const Value loss = mean(square(x * g.variable("w", {}, init::ones())));
  const Source data = tensor_source({Tensor::of<float>({1, 0, 1, 1, NAN, 1})});
  const Metrics metrics{{"loss", loss}, {"ratio", mean(x) / mean(x)}};
  CHECK_THROWS_WITH(fit({{x}, SGD().minimize(loss), metrics, data, {.size = 1}}, {.steps = 100}),
                    Catch::EndsWith("\"w\" has a NaN after step 5"));
}

TEST_CASE("the best checkpoint stays, also over a resume") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic});
  const Variable w = g.variable("w", {}, init::zeros());
  const Source data = tensor_source({Tensor::of<float>({3})});
  const bool higher_is_better = GENERATE(false, true);
  const Metrics metrics{{"gap", mean(square(x - w)) * (higher_is_better ? -1 : 1)}};
  const Training training{{x}, w.assign_add(1), {}, data, {.size = 1}};
  const ScratchFolder folder;
  for (const int steps : {5, 9}) {
    fit(training, {.steps = steps, .folder = folder.path()},
        {.evaluation = Evaluation{{x}, metrics, data},
         .evaluate_every = 1,
         .keep_best = KeepBest{"gap", higher_is_better}});
    CHECK(Checkpoints(folder / "best").steps() == std::vector<std::int64_t>{3});
  }
  CHECK(read_weights(folder / "best").at("w").item<float>() == 3);
}

}  // namespace
}  // namespace weft::test
