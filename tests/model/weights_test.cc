#include <atomic>
#include <future>
#include <thread>

#include "graph/build/builder.h"
#include "model/fixtures.h"
#include "runtime/session/session_state.h"

namespace weft::test {
namespace {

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

TEST_CASE("weights are restored between the calls of busy servers, and all at once") {
  Graph graph;
  Values parts;
  NamedTensors ones;
  for (int i = 0; i < 50; ++i) {
    parts.push_back(graph.variable(cat('w', i), {1000}, init::zeros()));
    ones[cat('w', i)] = Tensor::of(Floats(1000, 1));
  }
  const Value total = sum(stack(parts));
  Session session(graph,
                  GENERATE(SessionOptions{.threads = 1},
                           SessionOptions{.threads = 1, .cpu_devices = 3, .scatter_seed = 1}));
  const ScratchFolder folder;
  save_weights(session, folder / "0.safetensors");
  write_weights(folder / "1.safetensors", ones);
  const Step serve = session.prepare({.fetches = {total}});
  std::atomic<int> mixtures = 0;
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const auto answer = serve()[0].item<float>();
        mixtures += answer != 0 && answer != 50'000;
      }
    });
  }
  for (int i = 0; i < 100; ++i) restore_weights(session, folder / cat(i % 2, ".safetensors"));
  callers.clear();
  CHECK(mixtures == 0);
}

TEST_CASE_METHOD(Affine, "an update that waits for a variable keeps to its timeout") {
  const Step update = session.prepare({.effects = {shift.assign_add(1)}});
  Node* const handle = GraphAccess::output(shift.handle()).node;
  const Tensor state = handles_of(session, {&handle, 1})[0];
  std::shared_lock reading(object_as<VariableState>(state).mutex);
  auto waiting = std::async(std::launch::async,
                            [&] { update({}, {.timeout = std::chrono::milliseconds(5)}); });
  CHECK_THROWS_WITH(waiting.get(), Contains("DEADLINE_EXCEEDED"));
  reading.unlock();
  update();
  CHECK(get_variable(session, "shift").item<float>() == 11);
}

}  // namespace
}  // namespace weft::test
