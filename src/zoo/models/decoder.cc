#include "weft/zoo/decoder.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "weft/ops/array.h"
#include "weft/ops/indexing.h"
#include "weft/ops/losses.h"
#include "weft/ops/math.h"
#include "zoo/errors.h"
#include "zoo/loading/loader.h"
#include "zoo/models/settings.h"

namespace weft::zoo {
namespace {

using std::int64_t;
using Rescale = decltype(RopeOptions::rescale);

// Long waves are stretched, short ones stay, and those between are blended.
Rescale llama3_rescale(const Config& scaling) {
  const double factor = scaling.positive("factor"), low = scaling.positive("low_freq_factor"),
               high = scaling.positive("high_freq_factor"),
               context = scaling.positive("original_max_position_embeddings");
  scaling.check("high_freq_factor", high > low, "exceed low_freq_factor");
  return [=](double frequency) {
    const double turns = context * frequency / (2 * std::numbers::pi);
    return std::lerp(frequency / factor, frequency,
                     std::clamp((turns - low) / (high - low), 0., 1.));
  };
}

RopeOptions rope_of(const Config& config, int64_t head_width) {
  const Config scaling =
      config.section(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  for (const Config& within : {config, scaling})
    within.support("partial_rotary_factor", within.number("partial_rotary_factor", 1) == 1);
  RopeOptions rope{.base = scaling.positive("rope_theta", config.positive("rope_theta", 10'000))};
  const char* const key = scaling.has("rope_type") ? "rope_type" : "type";
  const std::string type = scaling.text(key, "default");
  if (type == "linear") {
    rope.rescale = [factor = scaling.positive("factor")](double frequency) {
      return frequency / factor;
    };
  } else if (type == "llama3") {
    rope.rescale = llama3_rescale(scaling);
  } else if (type == "gguf") {
    const std::vector<double> divisors = scaling.numbers("divisors");
    const int64_t pairs = head_width / 2;
    scaling.check("divisors", std::ssize(divisors) == pairs && rope.base > 1,
                  "have one for each pair");
    rope.rescale = [=, base = rope.base](double frequency) {
      return frequency /
             divisors[std::lround(-std::log(frequency) / std::log(base) * double(pairs))];
    };
  } else {
    scaling.support(key, type == "default");
  }
  return rope;
}

std::optional<int64_t> window_of(const Config& config, const std::string& type, int64_t layer) {
  if (type == "llama" || config.is_null("sliding_window")) return {};
  if (type == "qwen2") {
    if (!config.flag("use_sliding_window", false)) return {};
    const std::vector<std::string> kinds = config.texts("layer_types");
    config.check("layer_types", kinds.empty() || layer < std::ssize(kinds), "name each layer's");
    if (kinds.empty() ? layer < config.integer("max_window_layers", 28)
                      : kinds[layer] == "full_attention")
      return {};
    config.support("layer_types", kinds.empty() || kinds[layer] == "sliding_attention");
  }
  return config.size("sliding_window", 4096);
}

BlockOptions llama_blocks(const Config& config, const std::string& type) {
  const int64_t width = config.size("hidden_size"), heads = config.size("num_attention_heads"),
                key_heads = config.size("num_key_value_heads", heads),
                head_width = config.size("head_dim", width / heads);
  config.check("num_key_value_heads", heads % key_heads == 0, "divide num_attention_heads");
  config.check("head_dim", head_width > 0 && head_width % 2 == 0, "be positive and even");
  const bool has_bias = type == "llama" && config.flag("attention_bias", false);
  return {.width = width,
          .hidden = config.size("intermediate_size"),
          .heads = heads,
          .key_heads = key_heads,
          .head_width = head_width,
          .activation = activation_of(config, "hidden_act", "silu"),
          .norm = {.is_rms = true, .epsilon = config.positive("rms_norm_eps", 1e-6)},
          .projections = {.has_bias = has_bias || type == "qwen2"},
          .output = {.has_bias = has_bias},
          .mlp = {.has_bias = type == "llama" && config.flag("mlp_bias", false)},
          .rope = rope_of(config, head_width),
          .attention = {.causal = true}};
}

}  // namespace

Decoder::Decoder(Graph graph, const std::filesystem::path& path, const LoadOptions& options) {
  Loader loader(std::move(graph), path, options);
  load(loader);
}

Decoder::Decoder(Loader& loader) { load(loader); }

void Decoder::load(Loader& loader) {
  loader.require_type(decoder_types, "decoders");
  const std::string saved_as = loader.architecture();
  loader.config().support("architectures", saved_as.empty() || saved_as.ends_with("ForCausalLM") ||
                                               saved_as.ends_with("Model"));
  if (loader.model_type() == "gpt2") {
    load_gpt2(loader);
  } else {
    load_llama(loader);
  }
  loader.calibrate();
  loader.finish();
}

void Decoder::load_tables(Loader& loader, const std::string& name, int64_t width, bool is_tied) {
  const int64_t tokens = loader.config().size("vocab_size");
  embedding = {loader, {{name, tokens}}, width, {.is_table = true}};
  if (!loader.config().flag("tie_word_embeddings", is_tied))
    head = Linear(loader, {{"lm_head", tokens}}, width, {.is_table = true});
}

void Decoder::load_llama(Loader& loader) {
  const Config& config = loader.config();
  const std::string type = loader.model_type(), prefix = loader.prefix_of("model.", "norm.weight");
  const BlockNames names{"input_layernorm",
                         {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"},
                         "self_attn.o_proj",
                         "post_attention_layernorm",
                         {"mlp.gate_proj", "mlp.up_proj"},
                         "mlp.down_proj"};
  BlockOptions options = llama_blocks(config, type);
  context_ = config.size("max_position_embeddings");
  load_tables(loader, prefix + "embed_tokens", options.width, false);
  for (int64_t i = 0, count = config.size("num_hidden_layers"); i < count; ++i) {
    options.attention.window = window_of(config, type, i);
    blocks.emplace_back(loader, cat(prefix, "layers.", i, '.'), names, options);
  }
  norm = {loader, prefix + "norm", options.width, options.norm};
}

void Decoder::load_gpt2(Loader& loader) {
  const Config& config = loader.config();
  const std::string prefix = loader.prefix_of("transformer.", "ln_f.weight");
  const BlockNames names{"ln_1", {"attn.c_attn"}, "attn.c_proj",
                         "ln_2", {"mlp.c_fc"},    "mlp.c_proj"};
  BlockOptions options = plain_blocks(config, "n_embd", "n_head");
  options.hidden = config.size("n_inner", 4 * options.width);
  options.activation = activation_of(config, "activation_function", "gelu_new");
  options.norm.epsilon = config.positive("layer_norm_epsilon", 1e-5);
  for (LinearOptions* layer : {&options.projections, &options.output, &options.mlp})
    layer->is_transposed = !config.flag("gguf", false);
  const double scale =
      config.flag("scale_attn_weights", true) ? 1 / std::sqrt(double(options.head_width)) : 1;
  const bool fades = config.flag("scale_attn_by_inverse_layer_idx", false);
  context_ = config.size("n_positions");
  load_tables(loader, prefix + "wte", options.width, true);
  positions = loader.weight(prefix + "wpe.weight", {context_, options.width});
  for (int64_t i = 0, count = config.size("n_layer"); i < count; ++i) {
    options.attention = {.causal = true, .scale = fades ? scale / double(i + 1) : scale};
    blocks.emplace_back(loader, cat(prefix, "h.", i, '.'), names, options);
  }
  norm = {loader, prefix + "ln_f", options.width, options.norm};
}

Value Decoder::states(const Value& tokens, const DecoderInputs& inputs) const {
  require_tokens(tokens);
  require(inputs.caches.size() == (inputs.position ? blocks.size() : 0),
          "a position goes with a cache for each of the ", blocks.size(), " blocks");
  BlockInputs shared{.positions = range(0, size_of(tokens, 1)), .position = inputs.position};
  if (inputs.position) shared.positions += reshape(inputs.position, {-1, 1});
  Value x = embedding.rows(tokens);
  if (positions.value) x += gather(positions.value, shared.positions);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (inputs.position) shared.cache = &inputs.caches[i];
    if (i + 1 == blocks.size()) shared.only_at = inputs.only_at;
    x = blocks[i](x, shared);
  }
  return norm(x);
}

Value Decoder::logits(const Value& states) const {
  return head ? (*head)(states) : embedding(states);
}

Value Decoder::loss(const Value& tokens) const {
  return cross_entropy((*this)(tokens[{ellipsis, Slice{.stop = -1}}]),
                       tokens[{ellipsis, Slice{1}}]);
}

}  // namespace weft::zoo
