// Each model in float32 beside transformers. `make check-zoo` does the same for published ones.

#include <iostream>

#include "weft/zoo/text_embedder.h"
#include "weft/zoo/vision.h"
#include "zoo/models/cases.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

class Case {
 public:
  Case(fs::path folder, zoo::LoadOptions options, bool reports)
      : folder_(std::move(folder)),
        options_(std::move(options)),
        reports_(reports),
        answers_(answers_in(folder_)) {}

  void check() {
    INFO(folder_ << (options_.is_trainable ? ", trainable" : ""));
    if (answers_.contains("continuation")) check_decoder();
    if (answers_.contains("states")) check_encoder();
    if (answers_.contains("embeddings")) check_embeddings();
    if (answers_.contains("pixels")) check_images();
  }

 private:
  void compare(const Tensor& actual, const std::string& name, double tolerance = 1e-4) const {
    INFO(name);
    const double error = error_of(actual, answers_.at(name));
    if (reports_) std::cout << folder_.filename().native() << ": " << name << ' ' << error << '\n';
    CHECK(error < tolerance);
  }

  Value fed(const std::string& name) {
    if (!answers_.contains(name)) return {};
    const Tensor& tensor = answers_.at(name);
    Dims dims = tensor.shape().dims();
    std::fill_n(dims.begin(), std::min<std::size_t>(dims.size(), 3), dynamic);
    return feeds_.emplace_back(graph_.input(name, tensor.dtype(), dims), tensor).first;
  }

  Tensors run(const Values& fetches) { return Session(graph_).run({feeds_, fetches}); }

  void check_decoder() const {
    const Tensor& tokens = answers_.at("tokens");
    compare(decoder_logits(folder_, tokens, options_), "logits");
    if (exists(folder_ / "model.gguf"))
      compare(decoder_logits(folder_ / "model.gguf", tokens, options_), "logits");

    // The cache needs a tokenizer, of which any will do.
    const ScratchFolder linked;
    for (const fs::path& file : fs::directory_iterator(folder_))
      create_symlink(absolute(file), linked.path() / file.filename());
    if (!exists(linked / "tokenizer.json"))
      create_symlink(case_named("llama/tokenizer.json"), linked / "tokenizer.json");
    const zoo::Tokens expected = tokens_in(answers_.at("continuation"));
    const zoo::GenerateOptions greedy{
        .max_tokens = std::ssize(expected), .sampling = {1, 0}, .ignores_end = true};
    CHECK(zoo::LanguageModel(linked.path(), options_)
              .generate(tokens_in(tokens.rows(0, 1)), greedy)
              .tokens == expected);
  }

  void check_encoder() {
    const zoo::Encoder encoder(graph_, folder_, options_);
    const Value tokens = fed("tokens"), lengths = fed("lengths");
    const Value states = encoder.states(tokens, {lengths, fed("type_ids")});
    REQUIRE(encoder.has_head() == answers_.contains("logits"));
    const Tensors results = run({states, encoder.has_head() ? encoder.logits(states) : states});
    compare(results[0], "states");
    if (encoder.has_head()) compare(results[1], "logits");
  }

  void check_embeddings() const {
    std::istringstream lines(read_file(folder_ / "texts.txt"));
    std::vector<std::string> texts;
    for (std::string line; std::getline(lines, line);) texts.push_back(line);
    compare(zoo::TextEmbedder(folder_, options_).embed(texts), "embeddings");
  }

  void check_images() {
    const zoo::ImageModel model(graph_, folder_, options_);
    const Tensors results =
        run({model(fed("pixels")), zoo::ImagePreprocessor(folder_)(fed("images"))});
    compare(results[0], "logits");
    CHECK(std::ssize(model.labels()) == results[0].shape()[1]);
    // transformers also rounds to bytes between the two passes of a resize.
    compare(results[1], "pixels", 0.03);
  }

  fs::path folder_;
  zoo::LoadOptions options_;
  bool reports_;
  NamedTensors answers_;
  Graph graph_;
  std::vector<std::pair<Value, Tensor>> feeds_;
};

TEST_CASE("seeded models give transformers' answers") {
  for (const fs::path& folder : fs::directory_iterator(WEFT_ZOO_CASES)) {
    Case(folder, in_f32, false).check();
    Case(folder, {.is_trainable = true}, false).check();
  }
}

TEST_CASE("published models give transformers' answers", "[.published]") {
  const char* const cases = std::getenv("WEFT_PUBLISHED_CASES");
  REQUIRE(cases != nullptr);
  for (const fs::path& folder : fs::directory_iterator(cases)) Case(folder, in_f32, true).check();
}

}  // namespace
}  // namespace weft::test
