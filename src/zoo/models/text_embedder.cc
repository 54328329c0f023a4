#include "weft/zoo/text_embedder.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "weft/ops/activations.h"
#include "weft/ops/array.h"
#include "weft/ops/indexing.h"
#include "weft/ops/math.h"
#include "weft/ops/norms.h"
#include "zoo/errors.h"
#include "zoo/loading/loader.h"

namespace weft::zoo {
namespace {

namespace fs = std::filesystem;
using std::int64_t;

// With their padding.
constexpr int64_t max_batch_tokens = 1024;

// Each with the flag that older files have for it, in the order of their results.
constexpr std::pair<const char*, const char*> pooling_modes[] = {
    {"cls", "pooling_mode_cls_token"},
    {"max", "pooling_mode_max_tokens"},
    {"mean", "pooling_mode_mean_tokens"},
    {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    {"weightedmean", "pooling_mode_weightedmean_tokens"},
    {"lasttoken", "pooling_mode_lasttoken"},
};

std::vector<std::string> modes_of(const Config& pooling) {
  pooling.support("include_prompt", pooling.flag("include_prompt", true));
  std::vector<std::string> modes = pooling.texts("pooling_mode");
  for (const std::string& mode : modes) {
    const auto is_it = [&](const auto& known) { return known.first == mode; };
    pooling.support("pooling_mode", std::ranges::any_of(pooling_modes, is_it));
  }
  if (!modes.empty()) return modes;
  for (const auto& [mode, flag] : pooling_modes) {
    if (pooling.flag(flag, false)) modes.emplace_back(mode);
  }
  return modes;
}

Value pooled(const std::string& mode, const Value& states, const Value& lengths) {
  if (mode == "cls") return states[{Slice{}, 0}];
  const Value counts = reshape(cast(lengths, i32), {-1, 1, 1});
  const Value ranks = reshape(range(0, size_of(states, 1)) + 1, {-1, 1});
  if (mode == "max") return max(where(ranks <= counts, states, -INFINITY), 1);
  Value weights = cast(mode == "lasttoken" ? equal(ranks, counts) : ranks <= counts, f32);
  if (mode == "weightedmean") weights *= cast(ranks, f32);
  const Value total = maximum(sum(weights, 1), 1);
  return sum(states * weights, 1) / (mode == "mean_sqrt_len_tokens" ? sqrt(total) : total);
}

std::string last_name(const std::string& dotted) { return dotted.substr(dotted.rfind('.') + 1); }

Activation dense_activation(const Config& dense) {
  static const std::map<std::string, Activation> activations{
      {"GELU", gelu}, {"Identity", identity}, {"ReLU", relu}, {"Sigmoid", sigmoid}, {"Tanh", tanh}};
  const auto found = activations.find(last_name(dense.text("activation_function", "Tanh")));
  dense.support("activation_function", found != activations.end());
  return found->second;
}

Value unit_length(const Value& x, Location where) { return l2_normalize(x, -1, where); }

}  // namespace

SentenceEncoder::SentenceEncoder(Graph graph, const fs::path& folder, const LoadOptions& options)
    : encoder(graph, folder, options) {
  const std::vector<Config> modules = Config::read_if_there(folder / "modules.json").items();
  for (std::size_t i = 0; i < modules.size(); ++i) {
    const Config& module = modules[i];
    const std::string type = last_name(module.text("type"));
    const fs::path path = module.text("path", "");
    module.support("path", path == path.filename() && path != ".." && (i > 0 || path.empty()));
    module.support("type", i == 0   ? type == "Transformer"
                           : i == 1 ? type == "Pooling"
                                    : type == "Dense" || type == "Normalize");
    if (type == "Pooling") pooling_modes_ = modes_of(Config::read(folder / path / "config.json"));
    if (type == "Normalize") stages_.push_back({{}, unit_length});
    if (type != "Dense") continue;
    const Graph::Guard scope = graph.scope(path.native());
    Loader loader(graph, folder / path, {.is_trainable = options.is_trainable});
    const Config& dense = loader.config();
    dense.support("use_residual", !dense.flag("use_residual", false));
    for (const char* key : {"module_input_name", "module_output_name"})
      dense.support(key, dense.text(key, "sentence_embedding") == "sentence_embedding");
    stages_.push_back({dense_layers.size(), dense_activation(dense)});
    dense_layers.push_back(Linear(loader, {{"linear", dense.size("out_features")}},
                                  dense.size("in_features"),
                                  {.has_bias = dense.flag("bias", true)}));
    loader.finish();
  }
  if (pooling_modes_.empty()) pooling_modes_ = {"mean"};
}

Value SentenceEncoder::operator()(const Value& tokens, const Value& lengths) const {
  const Value states = encoder.states(tokens, {.lengths = lengths});
  Values parts;
  for (const std::string& mode : pooling_modes_) parts.push_back(pooled(mode, states, lengths));
  Value x = parts.size() == 1 ? parts[0] : concat(parts, 1);
  for (const auto& [dense, activation] : stages_)
    x = activation(dense ? dense_layers[*dense](x) : x, {});
  return x;
}

TextEmbedder::TextEmbedder(const fs::path& folder, const LoadOptions& options)
    : session_(Graph(), options.session),
      model_(session_.graph(), folder, options),
      tokenizer_(folder) {
  const Config reading = Config::read_if_there(folder / "sentence_bert_config.json");
  reading.support("do_lower_case", !reading.flag("do_lower_case", false) ||
                                       tokenizer_.encode("Aa") == tokenizer_.encode("aa"));
  // Newer folders leave the length to the tokenizer, which has a huge float for none.
  const auto context = double(model_.encoder.context());
  const Config tokenizing = Config::read_if_there(folder / "tokenizer_config.json");
  max_tokens_ = int64_t(
      std::min(reading.positive("max_seq_length", tokenizing.positive("model_max_length", context)),
               context));
  const Config prompting = Config::read_if_there(folder / "config_sentence_transformers.json");
  if (prompting.has("default_prompt_name"))
    prompt_ = prompting.section("prompts").text(prompting.text("default_prompt_name"));

  Graph graph = session_.graph();
  const Value tokens = graph.input("tokens", i32, {dynamic, dynamic}),
              lengths = graph.input("lengths", i32, {dynamic});
  const Value embeddings = model_(tokens, lengths);
  width_ = embeddings.shape()[1];
  step_ = session_.prepare({.feeds = {tokens, lengths}, .fetches = {embeddings}});
}

// Texts of like length share a batch, so that little of it is padding.
Tensor TextEmbedder::embed(const std::vector<std::string>& texts) const {
  std::vector<Tokens> all;
  for (const std::string& text : texts)
    all.push_back(tokenizer_.encode(prompt_ + text, {.max_tokens = max_tokens_}));
  std::vector<std::size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return all[i].size(); });

  Tensor embeddings(f32, {std::ssize(all), width_});
  for (std::span left(order); !left.empty();) {
    const int64_t time = std::max<int64_t>(std::ssize(all[left[0]]), 1);
    const int64_t batch = std::clamp<int64_t>(max_batch_tokens / time, 1, std::ssize(left));
    const Tensor tokens(i32, {batch, time}), lengths(i32, {batch});
    for (int64_t row = 0; row < batch; ++row) {
      std::ranges::copy(all[left[row]], tokens.data<Token>().begin() + row * time);
      lengths.data<int>()[row] = int(all[left[row]].size());
    }
    const Tensor results = step_({tokens, lengths})[0];
    for (int64_t row = 0; row < batch; ++row)
      std::ranges::copy(results.rows(row, 1).data<float>(),
                        embeddings.data<float>().begin() + int64_t(left[row]) * width_);
    left = left.subspan(batch);
  }
  return embeddings;
}

}  // namespace weft::zoo
