#include <map>

#include "weft/safetensors.h"
#include "weft/zoo/text_embedder.h"
#include "weft/zoo/vision.h"
#include "zoo/models/cases.h"

namespace weft::test {
namespace {

TEST_CASE("a safetensors file is read a few rows at a time") {
  const ScratchFolder folder;
  write_weights(folder / "w.safetensors", {{"m", Tensor::of<int>({1, 2, 3, 4, 5, 6}, {3, 2})}});
  const SafetensorsFile file(folder / "w.safetensors");
  CHECK(file.names() == Texts{"m"});
  CHECK(file.shape("m") == Shape{3, 2});
  const Tensor rows(i32, {2, 2});
  file.read_rows("m", 1, rows);
  CHECK(numbers_in(rows) == Numbers{3, 4, 5, 6});
  for (const int first : {-1, 2})
    CHECK_THROWS_WITH(file.read_rows("m", first, rows), Contains("has no i32[2,2]"));
  CHECK_THROWS_WITH(file.read_rows("m", 0, Tensor(i64, {1, 2})), Contains("is i32[3,2]"));
  CHECK_THROWS_WITH(file.read("n"), Contains("w.safetensors") && Contains("no tensor \"n\""));
}

TEST_CASE("narrow weights give nearly the same logits, and converted ones the very same") {
  const std::string name = GENERATE("llama", "llama_biased", "gpt2");
  const auto [format, tolerance] =
      GENERATE(table<WeightFormat, double>({{WeightFormat::f32, 1e-4},
                                            {WeightFormat::bf16, 0.03},
                                            {WeightFormat::int8, 0.06},
                                            {WeightFormat::int4, 0.5}}));
  INFO(name << ' ' << int(format));
  const NamedTensors answers = answers_in(case_named(name));
  const Tensor logits = decoder_logits(case_named(name), answers.at("tokens"), {.weights = format});
  const double error = error_of(logits, answers.at("logits"));
  CHECK(error < tolerance);
  CHECK((format == WeightFormat::f32 || error > 1e-4));

  const ScratchFolder out;
  zoo::convert(case_named(name), out.path(), format);
  CHECK(error_of(decoder_logits(out.path(), answers.at("tokens"), {}), logits) == 0);
  CHECK_THROWS_WITH(zoo::convert(case_named(name), out.path(), format), Contains("ALREADY_EXISTS"));
  CHECK_THROWS_WITH(zoo::Decoder(Graph(), out.path(), {.is_trainable = true}),
                    Contains("was converted"));
}

TEST_CASE("by default weights stay as they are stored") {
  const Tensor tokens = answers_in(case_named("llama")).at("tokens");
  CHECK(error_of(decoder_logits(case_named("llama"), tokens, {}),
                 decoder_logits(case_named("llama"), tokens, {.weights = WeightFormat::bf16})) ==
        0);

  const NamedTensors answers = answers_in(case_named("llama3"));
  const auto error_as = [&](std::optional<WeightFormat> format) {
    return error_of(
        decoder_logits(case_named("llama3/model.gguf"), answers.at("tokens"), {.weights = format}),
        answers.at("logits"));
  };
  CHECK(error_as({}) < 0.05);
  CHECK(error_as(WeightFormat::int8) == error_as({}));
  CHECK(error_as(WeightFormat::int4) > error_as({}));
}

TEST_CASE("a large table is quantised in slices as it would be whole") {
  // Tiny weights need wider scales, which the other slices must then have too.
  const float last_scale = GENERATE(1.F, 1e-9F);
  constexpr int count = 40'001, width = 32;
  const Tensor table(f32, {count, width});
  for (int i = 0; float& weight : table.data<float>()) weight = float(std::sin(++i));
  for (float& weight : table.rows(count - 1, 1).data<float>()) weight *= last_scale;
  const EditedCase folder("llama");
  NamedTensors weights = read_weights(folder / "model.safetensors");
  weights["model.embed_tokens.weight"] = weights["lm_head.weight"] = table;
  write_weights(folder / "model.safetensors", weights);
  // As an output layer too, it would be balanced for its inputs.
  folder.set(R"("vocab_size": 40001, "tie_word_embeddings": false)");

  Graph graph;
  const zoo::Decoder decoder(graph, folder.path(), {.weights = WeightFormat::int4});
  const Value ids = graph.constant(Tensor::of<int>({0, 16'383, 16'384, 39'999, count - 1}));
  const Tensors rows = Session(graph).run(
      {.fetches = {decoder.embedding.rows(ids), rows_of(constant(graph, quantize(table)), ids)}});
  CHECK(numbers_in(rows[0]) == numbers_in(rows[1]));
}

TEST_CASE("encoders and image models are converted too") {
  const ScratchFolder sentences, vit;
  zoo::convert(case_named("sentences"), sentences.path(), WeightFormat::int8);
  CHECK(error_of(zoo::TextEmbedder(sentences.path()).embed({"weft"}),
                 zoo::TextEmbedder(case_named("sentences"), {.weights = WeightFormat::int8})
                     .embed({"weft"})) == 0);
  zoo::convert(case_named("vit"), vit.path(), WeightFormat::int8);
  const NamedTensors answers = answers_in(case_named("vit"));
  Graph graph;
  const Value logits = zoo::ImageModel(graph, vit.path())(graph.constant(answers.at("pixels")));
  CHECK(error_of(Session(graph).run({.fetches = {logits}})[0], answers.at("logits")) < 0.05);
}

TEST_CASE("older spellings of settings mean the same") {
  const EditedCase llama("llama3"), sentences("sentences");
  llama.set(R"("rope_parameters": null, "rope_theta": 100, "rope_scaling": {"type": "llama3",
      "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 32})");
  const NamedTensors answers = answers_in(llama.path());
  CHECK(error_of(decoder_logits(llama.path(), answers.at("tokens"), {}), answers.at("logits")) <
        1e-4);

  sentences.write("1_Pooling/config.json",
                  R"({"pooling_mode_lasttoken": true, "pooling_mode_cls_token": true,
      "pooling_mode_mean_tokens": true, "pooling_mode_max_tokens": true,
      "pooling_mode_mean_sqrt_len_tokens": true, "pooling_mode_weightedmean_tokens": true})");
  CHECK(error_of(zoo::TextEmbedder(sentences.path()).embed({"weft"}),
                 zoo::TextEmbedder(case_named("sentences")).embed({"weft"})) == 0);
}

TEST_CASE("what is wrong with a folder is named") {
  const std::map<std::string, std::string> refusals{
      {R"("model_type": "mamba")", "export onnx"},
      {R"("architectures": ["LlamaForSequenceClassification"])", "\"architectures\" is"},
      {R"("rope_parameters": {"rope_type": "yarn"})", R"("rope_parameters.rope_type" is "yarn")"},
      {R"("partial_rotary_factor": 0.5)", "\"partial_rotary_factor\" is 0.5"},
      {R"("quantization_config": {"bits": 4})", "\"quantization_config\""},
      {R"("hidden_act": "mish")", "\"hidden_act\" is \"mish\""},
      {R"("num_attention_heads": 0)", "\"num_attention_heads\" is 0"},
      {R"("num_key_value_heads": 3)", "must divide"},
      {R"("hidden_size": "32")", "must be a size"},
      {R"("num_hidden_layers": 100000000)", "no tensor \"model.layers.2."},
      {R"("intermediate_size": 33)", "gate_proj.weight\" is bf16[32,32]"},
      {R"("tie_word_embeddings": false)", "no tensor \"lm_head.weight\""},
      {R"("a": )" + std::string(100'000, '['), "nested too deeply"},
      {"oops", "config.json\" is not JSON"},
  };
  for (const auto& [settings, message] : refusals) {
    const EditedCase folder("llama");
    folder.set(settings);
    CHECK_THROWS_WITH(zoo::LanguageModel(folder.path()), Contains(message));
  }

  const EditedCase cut("llama"), sharded("mistral");
  resize_file(cut / "model.safetensors", 20'000);
  CHECK_THROWS_WITH(zoo::LanguageModel(cut.path()), Contains("cut short"));
  remove(cut / "model.safetensors");
  CHECK_THROWS_WITH(zoo::LanguageModel(cut.path()), Contains("neither model.safetensors"));
  CHECK_THROWS_WITH(zoo::LanguageModel(cut / "missing"), Contains("no folder or GGUF file"));
  sharded.write("model.safetensors.index.json", R"({"weight_map": {"x": "../x.safetensors"}})");
  CHECK_THROWS_WITH(zoo::Decoder(Graph(), sharded.path()), Contains("same folder"));
  CHECK_THROWS_WITH(zoo::Encoder(Graph(), case_named("llama")), Contains("encoders are bert"));
}

// The loss at first, and after some steps.
std::pair<float, float> train(Session session, const Value& loss) {
  const Effect update = Adam({.learning_rate = 0.01}).minimize(loss);
  const Step step = session.prepare({.fetches = {loss}, .effects = {update}});
  const auto first = step()[0].item<float>();
  for (int i = 0; i < 40; ++i) step();
  return {first, step()[0].item<float>()};
}

TEST_CASE("a trained decoder is saved as a checkpoint that opens again") {
  const EditedCase folder(GENERATE("llama_biased", "gpt2"));
  const Tensor tokens = answers_in(folder.path()).at("tokens");
  Graph graph;
  const zoo::Decoder decoder(graph, folder.path(), {.is_trainable = true});
  Session session(graph);
  const auto [before, after] = train(session, decoder.loss(graph.constant(tokens)));
  CHECK(after < 0.5 * before);
  save_weights(session, folder / "model.safetensors", variables_of(decoder));
  CHECK(error_of(decoder_logits(folder.path(), tokens, {}),
                 session.run({.fetches = {decoder(graph.constant(tokens))}})[0]) < 1e-4);
}

TEST_CASE("adapters train on weights of any format") {
  const WeightFormat format =
      GENERATE(WeightFormat::f32, WeightFormat::bf16, WeightFormat::int8, WeightFormat::int4);
  const Tensor tokens = answers_in(case_named("llama")).at("tokens");
  const zoo::LoadOptions options{.weights = format,
                                 .adapters = {{"q_proj", "v_proj", "mlp.down_proj"}, 4}};
  CHECK(error_of(decoder_logits(case_named("llama"), tokens, options),
                 decoder_logits(case_named("llama"), tokens, {.weights = format})) < 1e-2);

  zoo::LanguageModel model(case_named("llama"), options);
  const Variables adapters = variables_of(model.decoder());
  REQUIRE(adapters.size() == 2 * 3 * 2);
  CHECK(adapters[3].name() == "model.layers.0.self_attn.v_proj.lora_B.weight");
  CHECK(adapters[3].shape() == Shape{16, 4});
  const zoo::Tokens prompt = tokens_in(tokens.rows(0, 1));
  model.generate(prompt, {.max_tokens = 1});
  const auto [before, after] =
      train(model.session(), model.decoder().loss(model.session().graph().constant(tokens)));
  CHECK(after < 0.7 * before);
  CHECK(model.generate(prompt, {.max_tokens = 1}).reused_tokens == 0);
}

TEST_CASE("options that cannot be met are refused") {
  CHECK_THROWS_WITH(zoo::Decoder(Graph(), case_named("llama"), {.adapters = {{"proj"}}}),
                    Contains("ends in \"proj\""));
  CHECK_THROWS_WITH(zoo::Decoder(Graph(), case_named("llama"),
                                 {.weights = WeightFormat::int8, .is_trainable = true}),
                    Contains("take adapters"));
}

TEST_CASE("encoders and image models train, whole or with LoRA") {
  const std::string name = GENERATE("bert_sequences", "mpnet_sequences", "vit", "resnet_basic");
  const bool is_adapted = GENERATE(false, true);
  INFO(name << ' ' << is_adapted);
  const NamedTensors answers = answers_in(case_named(name));
  Graph graph;
  Value logits;
  if (answers.contains("pixels")) {
    logits = zoo::ImageModel(graph, case_named(name),
                             {.is_trainable = true})(graph.constant(answers.at("pixels")));
  } else {
    const zoo::Encoder encoder(graph, case_named(name), {.is_trainable = true});
    logits = encoder.logits(encoder.states(graph.constant(answers.at("tokens")),
                                           {graph.constant(answers.at("lengths"))}));
  }
  if (is_adapted) LoRA(graph, {"*.weight"}, {.rank = 2});
  const auto [before, after] =
      train(Session(graph), cross_entropy(logits, graph.constant(Tensor::of<int>({1, 0}))));
  CHECK(after < 0.5 * before);
}

}  // namespace
}  // namespace weft::test
