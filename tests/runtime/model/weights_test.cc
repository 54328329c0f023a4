#include "runtime/model/fixtures.h"

namespace weft::test {
namespace {

using Steps = std::vector<std::int64_t>;

TEST_CASE_METHOD(Affine, "variables are got and set by name, as copies") {
  const Step step = session.prepare({.feeds = {x}, .fetches = {y}});
  CHECK(floats(step({Tensor::of(Floats{1, 1})})[0]) == Floats{12, 13});
  const Tensor value = Tensor::of(Floats{4, 5});
  set_variable(session, "scale", value);
  value.data<float>()[0] = 0;
  get_variable(session, "scale").data<float>()[1] = 0;
  get_variables(session).at("shift").data<float>()[0] = 0;
  CHECK(floats(step({Tensor::of(Floats{1, 1})})[0]) == Floats{14, 15});
  CHECK_THROWS_WITH(get_variable(session, "scal"), Contains("did you mean \"scale\""));
  CHECK_THROWS_WITH(set_variable(session, "scale", Tensor(f64, {2})),
                    Contains("cannot take f64[2]"));
}

TEST_CASE("a prepared step sees the weights of a product change") {
  Graph graph;
  const Value x = graph.input("x", f32, {4, 64});
  const Value y = sum(matmul(x, graph.variable("w", {64, 64}, init::constant(1))));
  Session session(graph);
  const Step step = session.prepare({.feeds = {x}, .fetches = {y}});
  const Tensor ones = Tensor::of(Floats(4 * 64, 1), {4, 64});
  for (const float weight : {1.f, 2.f, 3.f}) {
    set_variable(session, "w", Tensor::of(Floats(64 * 64, weight), {64, 64}));
    for (int call = 0; call < 3; ++call)
      CHECK(step({ones})[0].item<float>() == weight * 4 * 64 * 64);
  }
}

TEST_CASE_METHOD(Affine, "weights come and go in each format") {
  const fs::path path = folder / GENERATE("w.safetensors", "w.npz", "deep/checkpoint-1");
  set_variable(session, "shift", Tensor::scalar(7.f));
  save_weights(session, path);
  CHECK(read_weights(path).size() == 2);
  const Session other(graph);
  CHECK(restore_weights(other, path).restored == Names{"scale", "shift"});
  CHECK(get_variable(other, "shift").item<float>() == 7);
}

TEST_CASE_METHOD(Affine, "a subset is restored under other names, all or nothing") {
  const fs::path path = folder / "w.npz";
  write_weights(path, {{"old/scale", Tensor::of(Floats{8, 9})}, {"spare", Tensor(f32, {3})}});
  RestoreOptions options{.key_of = [](const std::string& name) { return "old/" + name; }};
  CHECK_THROWS_WITH(restore_weights(session, path, options), Contains("lacks \"old/shift\""));
  CHECK_THROWS_WITH(restore_weights(session, path,
                                    {.key_of =
                                         [](const std::string& name) {
                                           return name == "scale" ? "old/scale" : "spare";
                                         }}),
                    Contains("\"shift\" is f32[]"));
  CHECK(floats(get_variable(session, "scale")) == Floats{2, 3});

  options.allow_missing = true;
  const RestoreReport report = restore_weights(session, path, options);
  CHECK(report.restored == Names{"scale"});
  CHECK(report.missing == Names{"old/shift"});
  CHECK(report.unused == Names{"spare"});
  CHECK(floats(get_variable(session, "scale")) == Floats{8, 9});
}

TEST_CASE_METHOD(Affine, "only the last checkpoints are kept") {
  const Checkpoints checkpoints(folder / "run", {.keep = 2});
  CHECK(!checkpoints.restore_latest(session));
  for (const int step : {10, 30, 20, 20}) {
    set_variable(session, "shift", Tensor::scalar<float>(step));
    checkpoints.save(session, step);
  }
  CHECK(checkpoints.steps() == Steps{30, 20});
  CHECK(!fs::exists(folder / "run/ckpt-10.index"));
  CHECK(!fs::exists(folder / "run/ckpt-10.data-00000-of-00001"));
  const Session other(graph);
  CHECK(Checkpoints(folder / "run").restore_latest(other) == 20);
  CHECK(get_variable(other, "shift").item<float>() == 20);
  CHECK(read_weights(folder / "run").at("shift").item<float>() == 20);

  graph.variable("added", Tensor::scalar(1));
  CHECK_THROWS_WITH(checkpoints.restore_latest(other), Contains("lacks \"added\""));
  folder.write("checkpoint", "model_checkpoint_path: 'model.ckpt-4'");
  CHECK_THROWS_WITH(Checkpoints(folder.path()).save(session, 1), Contains("model.ckpt-4"));
}

// Each is built anew, as in a new process.
struct Training {
  Graph graph;
  Value noise = random_normal(graph, {8, 4});
  Value loss = mean(square(Dense(1)(Dropout(0.5)(Dense(16)(noise), Mode::training)) - 1));
  Effect update = Adam().minimize(loss);
  Session session{graph};

  void run(int steps) {
    for (int i = 0; i < steps; ++i) session.run({.effects = {update}});
  }
};

TEST_CASE("training resumes bit for bit, with its optimiser and its random numbers") {
  const ScratchFolder folder;
  const Checkpoints checkpoints(folder.path());
  Training whole, resumed;
  whole.run(5);
  checkpoints.save(whole.session, 5);
  whole.run(4);
  REQUIRE(checkpoints.restore_latest(resumed.session) == 5);
  resumed.run(4);
  for (const auto& [name, value] : get_variables(whole.session)) {
    INFO(name);
    CHECK(identical(get_variable(resumed.session, name), value));
  }
}

}  // namespace
}  // namespace weft::test
