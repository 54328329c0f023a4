#include "zoo/models/settings.h"

#include <map>

#include "weft/ops/activations.h"
#include "weft/ops/math.h"
#include "zoo/errors.h"

namespace weft::zoo {
namespace {

constexpr std::int64_t max_labels = 1 << 22;

}  // namespace

Activation activation_of(const Config& config, const std::string& key,
                         const std::string& fallback) {
  static const std::map<std::string, Activation> activations{
      {"gelu", gelu},          {"gelu_fast", gelu_tanh},
      {"gelu_new", gelu_tanh}, {"gelu_pytorch_tanh", gelu_tanh},
      {"relu", relu},          {"silu", silu},
      {"swish", silu},         {"tanh", tanh},
  };
  const auto found = activations.find(config.text(key, fallback));
  config.support(key, found != activations.end());
  return found->second;
}

BlockOptions plain_blocks(const Config& config, const std::string& width_key,
                          const std::string& heads_key) {
  const std::int64_t width = config.size(width_key), heads = config.size(heads_key);
  config.check(heads_key, width % heads == 0, "divide " + width_key);
  config.support("add_cross_attention", !config.flag("add_cross_attention", false));
  config.support("pruned_heads", config.section("pruned_heads").keys().empty());
  const LinearOptions biased{.has_bias = true};
  return {.width = width,
          .heads = heads,
          .key_heads = heads,
          .head_width = width / heads,
          .projections = biased,
          .output = biased,
          .mlp = biased};
}

std::vector<std::string> labels_of(const Config& config) {
  const Config names = config.section("id2label");
  const std::int64_t count =
      config.has("id2label") ? std::ssize(names.keys()) : config.size("num_labels", 2);
  config.check("num_labels", count <= max_labels, "be at most " + std::to_string(max_labels));
  std::vector<std::string> labels;
  for (std::int64_t i = 0; i < count; ++i)
    labels.push_back(names.text(std::to_string(i), "LABEL_" + std::to_string(i)));
  return labels;
}

void require_tokens(const Value& tokens) {
  require(is_integer(tokens.dtype()) && tokens.shape().rank() == 2,
          "tokens must be integers of [batch, time], got ", name_of(tokens.dtype()),
          to_string(tokens.shape()));
}

}  // namespace weft::zoo
