// Models and checkpoints go back and forth between weft and TensorFlow itself. WEFT_PYTHON names a
// Python that has TensorFlow and Keras 3; without it, these tests are skipped.

#include <catch2/catch.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/tensors.h"
#include "formats/checkpoint/checkpoint.h"
#include "support/scratch_folder.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

bool has_tensorflow() {
  const char* python = std::getenv("WEFT_PYTHON");
  if (python && *python) return true;
  WARN("skipped: WEFT_PYTHON is not set");
  return false;
}

// In `command`, "python" is the one that has TensorFlow.
void run_in(const ScratchFolder& folder, const std::string& command) {
  const std::string python = std::getenv("WEFT_PYTHON");
  const std::string program =
      python.find('/') == std::string::npos ? python : fs::absolute(python).string();
  const int status = std::system(cat("python() { command '", program, "' \"$@\"; }; cd '",
                                     folder.path().native(), "' && { ", command, "\n} > log 2>&1")
                                     .c_str());
  INFO(command << '\n' << read_file(folder / "log"));
  REQUIRE(status == 0);
}

void run_script(const ScratchFolder& folder, std::string_view script, std::string_view arguments) {
  run_in(folder, cat("python '", WEFT_SCRIPTS, '/', script, "' ", arguments));
}

// Made once, since Python takes seconds to start.
const ScratchFolder& originals() {
  static const auto folder = [] {
    auto made = std::make_unique<ScratchFolder>();
    run_script(*made, "make_models.py", ".");
    return made;
  }();
  return *folder;
}

NamedTensors inputs_of(std::string_view model) {
  return read_weights(originals() / cat(model, ".in.npz"));
}
NamedTensors outputs_of(std::string_view model) {
  return read_weights(originals() / cat(model, ".out.npz"));
}

void check_close(const NamedTensors& got, const NamedTensors& expected, double tolerance = 1e-5) {
  REQUIRE(got.size() == expected.size());
  for (const auto& [key, wanted] : expected) {
    INFO(key << ": " << got.at(key) << " against " << wanted);
    REQUIRE(type_text(got.at(key)) == type_text(wanted));
    const auto is_close = [&](float a, float b) { return std::abs(a - b) <= tolerance; };
    CHECK((wanted.dtype() == f32
               ? std::ranges::equal(got.at(key).data<float>(), wanted.data<float>(), is_close)
               : identical(got.at(key), wanted)));
  }
}

// Collects what TensorFlow is to read, and what it should get.
class Handover {
 public:
  void add(const std::string& name, const NamedTensors& expected) { expected_[name] = expected; }

  void add(const std::string& name, const Model& model, const NamedTensors& inputs,
           const NamedTensors& expected) {
    model.save(folder / name);
    write_weights(folder / (name + ".in.npz"), inputs);
    write_weights(folder / (name + ".out.npz"), expected);
    add(name, expected);
  }

  void check() const {
    std::string names;
    for (const auto& [name, expected] : expected_) names += name + ' ';
    run_script(folder, "load_models.py", names);
    for (const auto& [name, expected] : expected_) {
      INFO(name);
      check_close(read_weights(folder / (name + ".tf.npz")), expected);
    }
  }

  const ScratchFolder folder;

 private:
  std::map<std::string, NamedTensors> expected_;
};

TEST_CASE("LoRA adapts the matrices inside a Keras model's functions, for TensorFlow too") {
  if (!has_tensorflow()) return;
  const Model model(originals() / "keras"), merged(originals() / "keras");
  const NamedTensors inputs = inputs_of("keras");
  const LoRA lora(model.graph(), {"*kernel"}, {.rank = 2});
  check_close(model(inputs), outputs_of("keras"));

  const auto& [key, output] = *model.signature().outputs.begin();
  RunSpec training{.effects = {Adam({.learning_rate = 0.01}).minimize(sum(square(output)))}};
  for (const auto& [name, tensor] : inputs)
    training.feeds.emplace_back(model.signature().input(name), tensor);
  const Tensor before = model(inputs).at(key);
  model.session().run(training);
  const NamedTensors adapted = model(inputs);
  CHECK(!identical(adapted.at(key), before));
  Handover handover;
  handover.add("adapted", model, inputs, adapted);
  handover.check();

  lora.merge(model.session());
  for (const LoRA::Adapter& adapter : lora.adapters()) {
    const std::string name = adapter.weight.name();
    set_variable(merged.session(), name, get_variable(model.session(), name));
  }
  check_close(merged(inputs), adapted);
}

TEST_CASE("TensorFlow loads a model with a loop that was built and trained in C++") {
  if (!has_tensorflow()) return;
  Graph graph;
  const Value x = graph.input("x", f32, {dynamic, 4}), count = graph.input("count", i32, {});
  Dense cell(4);
  const Values last = while_loop(
      {graph.constant(Tensor::scalar(0)), x, empty_list(graph, f32, {dynamic, 4})},
      [&](const Values& v) { return v[0] < count; },
      [&](const Values& v) -> Values {
        const Value next = cond(
            equal(v[0], 1), [&] { return -v[1]; }, [&] { return tanh(cell(v[1])); });
        return {v[0] + 1, next, list_push(v[2], next)};
      });
  const Value states = list_stack(last[2]);
  const Effect update = Adam({.learning_rate = 0.1}).minimize(sum(square(states)));
  const NamedTensors inputs{{"x", Tensor::of<float>({1, 2, 3, 4, -1, 0, 1, 0}, {2, 4})},
                            {"count", Tensor::scalar(4)}};
  Session session(graph);
  session.run({.feeds = {{x, inputs.at("x")}, {count, inputs.at("count")}}, .effects = {update}});

  const Value slope = gradients(sum(last[1]), x)[0];
  const Model model(session,
                    {{default_signature,
                      {{{"x", x}, {"count", count}}, {{"states", states}, {"slope", slope}}}}});
  Handover handover;
  handover.add("saved", model, inputs, model(inputs));
  handover.add("frozen.pb", model.frozen(), inputs, model(inputs));
  Checkpoints(handover.folder / "run").save(session, 1);
  handover.add("run", get_variables(session));

  const NamedTensors others{{"text", Tensor::of<std::string>({"a", std::string(200, 'b')})},
                            {"flags", Tensor::of<bool>({true, false})},
                            {"halves", Tensor::of<int>({1, 2}).cast(f16)},
                            {"parts", Tensor::of<std::int64_t>({7, 8, 9})}};
  std::vector<TensorToSave> tensors{
      {"parts", others.at("parts").rows(0, 1), parse_slice_spec("3 0,1")},
      {"parts", others.at("parts").rows(1, 2), parse_slice_spec("3 1,2")}};
  for (const char* key : {"text", "flags", "halves"}) tensors.push_back({key, others.at(key)});
  write_bundle(handover.folder / "bundle", tensors);
  handover.add("bundle", others);
  handover.check();
}

TEST_CASE("TensorFlow's models give the same values in weft, and again once converted") {
  if (!has_tensorflow()) return;
  Handover handover;
  for (const std::string name : {"module", "buckets", "keras", "not_exported", "session"}) {
    INFO(name);
    const Model model(originals() / name);
    check_close(model(inputs_of(name)), outputs_of(name));
    handover.add(name, model, inputs_of(name), outputs_of(name));
    handover.add(name + ".pb", model.frozen(), inputs_of(name), outputs_of(name));
    check_close(Model(handover.folder / name)(inputs_of(name)), outputs_of(name));
  }
  handover.check();
}

TEST_CASE("a model's own gradients apply, also once it is saved again or frozen") {
  if (!has_tensorflow()) return;
  const Model original(originals() / "own_gradients");
  const ScratchFolder folder;
  original.save(folder / "again");
  for (const Model& model : {original, Model(folder / "again"), original.frozen()}) {
    const Value x = model.signature().input("X");
    const Tensors dx =
        model.session().run({.feeds = {{x, inputs_of("own_gradients").at("X")}},
                             .fetches = gradients(model.signature().output("y"), x)});
    check_close({{"dx", dx[0]}}, outputs_of("own_gradients"));
  }
}

TEST_CASE("the gradients that TensorFlow 1 built for loops run, and can be differentiated") {
  if (!has_tensorflow()) return;
  const Model model(originals() / "loop_gradients.pb");
  const NamedTensors expected = outputs_of("loop_gradients");
  const Value x = model.graph().value("x");
  for (const std::string name : {"plain_loop", "branching_loop", "nested_loops", "scans"}) {
    INFO(name);
    const Value slope = model.graph().value(name);
    const auto check = [&](const Value& value, const std::string& key) {
      const Tensor got =
          model.session().run({{{x, inputs_of("loop_gradients").at("x")}}, {value}})[0];
      check_close({{key, got.cast(f32)}}, {{key, expected.at(key).cast(f32)}});
    };
    check(slope, name);
    check(gradients(sum(square(slope)), x)[0], name + "/curvature");
  }
}

TEST_CASE("weft restores both of TensorFlow's checkpoint formats") {
  if (!has_tensorflow()) return;
  for (const std::string name : {"bundle", "single_file"}) {
    const Model loaded(originals() / (name + ".meta"), {.checkpoint = originals() / name});
    const Signature signature{{{"x", loaded.graph().value("x")}},
                              {{"y", loaded.graph().value("y")}}};
    check_close(Model(loaded.session(), {{default_signature, signature}})(inputs_of("session")),
                outputs_of("session"));
    CHECK(read_weights(originals() / name).at("w").shape() == Shape{100, 100});
  }
}

TEST_CASE("a Keras model's variables have Keras's names, and train") {
  if (!has_tensorflow()) return;
  const Model model(originals() / "keras");
  std::map<std::string, bool> is_trainable;
  for (const Variable& variable : model.graph().variables())
    is_trainable[variable.name()] = variable.trainable();
  CHECK(is_trainable.at("last/kernel"));
  CHECK(!is_trainable.at("norm/moving_mean"));
  CHECK(std::ranges::count_if(is_trainable, [](const auto& item) { return item.second; }) == 7);

  const Value loss = sum(square(model.signature().outputs.begin()->second - 1));
  const Step train =
      model.session().prepare({.feeds = {model.signature().input("x")},
                               .fetches = {loss},
                               .effects = {Adam({.learning_rate = 0.02}).minimize(loss)}});
  const Tensor x = inputs_of("keras").at("x");
  const auto first = train({x})[0].item<float>();
  for (int step = 0; step < 50; ++step) train({x});
  CHECK(train({x})[0].item<float>() < first / 10);

  restore_weights(model.session(), originals() / "keras", {.allow_missing = true});
  check_close(model(inputs_of("keras")), outputs_of("keras"));
}

TEST_CASE("the command in the error for a Keras file or an XLA export gives a model that loads") {
  if (!has_tensorflow()) return;
  const ScratchFolder folder;
  fs::copy(originals() / "model.keras", folder.path());
  std::string message;
  try {
    Model(originals() / GENERATE("model.keras", "model.h5", "xla"))({{"x", Tensor(f32, {2})}});
  } catch (const Error& error) {
    message = error.message();
  }
  REQUIRE_THAT(message, Contains("KERAS_BACKEND"));
  const std::size_t start = message.find("KERAS_BACKEND");
  run_in(folder, message.substr(start, message.find('\n', start) - start));
  check_close(Model(folder / "exported")(inputs_of("keras")), outputs_of("keras"));
}

TEST_CASE("a Keras export that weft has saved again trains in TensorFlow") {
  if (!has_tensorflow()) return;
  const ScratchFolder folder;
  Model(originals() / "keras").save(folder / "again");
  run_script(folder, "same_gradients.py", cat('\'', (originals() / "keras").native(), "' again"));
}

TEST_CASE("a model takes its assets along when it moves") {
  if (!has_tensorflow()) return;
  const ScratchFolder folder;
  for (const std::string name : {"module", "labels"}) {
    INFO(name);
    fs::copy(originals() / name, folder / "source", fs::copy_options::recursive);
    const Model model(folder / "source");
    model.save(folder / "here/saved");
    model.save(folder / "here/plain.pb");
    model.frozen().save(folder / "here/frozen.pb");
    fs::remove_all(folder / "source");
    fs::rename(folder / "here", folder / name);
    check_close(Model(folder / name / "saved")(inputs_of(name)), outputs_of(name));
    const Model frozen(folder / name / "frozen.pb"), plain(folder / name / "plain.pb");
    const Tensor size = outputs_of(name).at("size");
    for (const auto& [loaded, node] : {std::pair(frozen, std::string("size")),
                                       {plain, model.signature().output("size").name()}}) {
      const std::string words = node == "size" ? "words" : model.signature().input("words").name();
      const RunSpec spec{{{loaded.graph().value(words), inputs_of(name).at("words")}},
                         {loaded.graph().value(node)}};
      CHECK(identical(loaded.session().run(spec)[0], size));
    }
    write_weights(folder / name / "saved.in.npz", inputs_of(name));
  }
  run_script(folder, "load_models.py", "module/saved labels/saved");
  for (const std::string name : {"module", "labels"})
    check_close(read_weights(folder / name / "saved.tf.npz"), outputs_of(name));
}

}  // namespace
}  // namespace weft::test
