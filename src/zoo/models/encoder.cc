#include "weft/zoo/encoder.h"

#include "weft/ops/activations.h"
#include "weft/ops/array.h"
#include "weft/ops/indexing.h"
#include "weft/ops/math.h"
#include "weft/ops/reductions.h"
#include "zoo/errors.h"
#include "zoo/loading/loader.h"
#include "zoo/models/settings.h"

namespace weft::zoo {
namespace {

using std::int64_t;

// What a family calls its settings and its tensors.
struct Family {
  std::string prefix;
  std::string width = "hidden_size", heads = "num_attention_heads", layers = "num_hidden_layers",
              hidden = "intermediate_size", activation = "hidden_act";
  std::string blocks = "encoder.layer.";
  BlockNames names{"attention.output.LayerNorm",
                   {"attention.self.query", "attention.self.key", "attention.self.value"},
                   "attention.output.dense",
                   "output.LayerNorm",
                   {"intermediate.dense"},
                   "output.dense"};
  // The head for sequences.
  std::string pooler = "classifier.dense", classifier = "classifier.out_proj";
  Activation pooler_activation = tanh;
  // The head for masked tokens. With no activation, it has the blocks'.
  std::string transform = "lm_head.dense", transform_norm = "lm_head.layer_norm",
              token_bias = "lm_head.bias";
  Activation transform_activation = gelu;
};

Family family_of(const std::string& type) {
  if (type == "bert") {
    return {.prefix = "bert.",
            .pooler = "bert.pooler.dense",
            .classifier = "classifier",
            .transform = "cls.predictions.transform.dense",
            .transform_norm = "cls.predictions.transform.LayerNorm",
            .token_bias = "cls.predictions.bias",
            .transform_activation = nullptr};
  }
  if (type == "distilbert") {
    return {.prefix = "distilbert.",
            .width = "dim",
            .heads = "n_heads",
            .layers = "n_layers",
            .hidden = "hidden_dim",
            .activation = "activation",
            .blocks = "transformer.layer.",
            .names = {"sa_layer_norm",
                      {"attention.q_lin", "attention.k_lin", "attention.v_lin"},
                      "attention.out_lin",
                      "output_layer_norm",
                      {"ffn.lin1"},
                      "ffn.lin2"},
            .pooler = "pre_classifier",
            .classifier = "classifier",
            .pooler_activation = relu,
            .transform = "vocab_transform",
            .transform_norm = "vocab_layer_norm",
            .token_bias = "vocab_projector.bias",
            .transform_activation = nullptr};
  }
  Family family{.prefix = type == "mpnet" ? "mpnet." : "roberta."};
  if (type == "mpnet") {
    family.names.attention_norm = "attention.LayerNorm";
    family.names.projections = {"attention.attn.q", "attention.attn.k", "attention.attn.v"};
    family.names.output = "attention.attn.o";
  }
  return family;
}

// MPNet has this many for each direction: one for each distance below 8, and then two for each
// doubling.
constexpr int buckets = 16, farthest = 128;

// [heads, time, time] from a table of [buckets, heads].
Value bias_by_distance(const Value& table, const Value& time) {
  std::vector<int> bucket_of;
  for (int distance = 0, bucket = 0; distance <= farthest; ++distance) {
    if (distance <= buckets / 2) bucket = distance;
    if (distance > buckets / 2 && distance * distance >= 1 << (bucket - 1))
      bucket = std::min(bucket + 1, buckets - 1);
    bucket_of.push_back(bucket);
  }
  const Value steps = range(0, time), ahead = steps - expand_dims(steps, 1);
  const Value near =
      gather(table.graph().constant(Tensor::of(bucket_of)), minimum(abs(ahead), farthest));
  return gather(transpose(table, {1, 0}), near + cast(ahead > 0, i32) * buckets, 1);
}

}  // namespace

Encoder::Encoder(Graph graph, const std::filesystem::path& path, const LoadOptions& options) {
  Loader loader(std::move(graph), path, options);
  load(loader);
}

Encoder::Encoder(Loader& loader) { load(loader); }

void Encoder::load(Loader& loader) {
  loader.require_type(encoder_types, "encoders");
  const Config& config = loader.config();
  const std::string type = loader.model_type();
  const Family family = family_of(type);
  config.support("is_decoder", !config.flag("is_decoder", false));
  config.support("position_embedding_type",
                 config.text("position_embedding_type", "absolute") == "absolute");
  BlockOptions options = plain_blocks(config, family.width, family.heads);
  options.hidden = config.size(family.hidden);
  options.activation = activation_of(config, family.activation, "gelu");
  options.norm.epsilon = type == "distilbert" ? 1e-12 : config.positive("layer_norm_eps", 1e-12);
  options.norms_follow = true;

  const std::string prefix = loader.prefix_of(family.prefix, "embeddings.LayerNorm.weight");
  const int64_t width = options.width, places = config.size("max_position_embeddings");
  embedding = {loader,
               {{prefix + "embeddings.word_embeddings", config.size("vocab_size")}},
               width,
               {.is_table = true}};
  positions = loader.weight(prefix + "embeddings.position_embeddings.weight", {places, width});
  if (type != "bert" && type != "distilbert") {
    padding_ = type == "mpnet" ? 1 : config.integer("pad_token_id", 1);
    config.check("pad_token_id", *padding_ >= 0 && *padding_ < places - 1,
                 "leave room for positions");
  }
  if (type == "mpnet") {
    const char* const key = "relative_attention_num_buckets";
    config.support(key, config.size(key, 2 * buckets) == 2 * buckets);
    distances = loader.weight(prefix + "encoder.relative_attention_bias.weight",
                              {2 * buckets, options.heads});
  } else if (type != "distilbert") {
    types = loader.weight(prefix + "embeddings.token_type_embeddings.weight",
                          {config.size("type_vocab_size", 2), width});
  }
  norm = {loader, prefix + "embeddings.LayerNorm", width, options.norm};
  for (int64_t i = 0, count = config.size(family.layers); i < count; ++i)
    blocks.emplace_back(loader, cat(prefix, family.blocks, i, '.'), family.names, options);
  // Some that were saved without their heads still name them.
  if (!prefix.empty()) load_head(loader, options);
  loader.finish();
}

void Encoder::load_head(Loader& loader, const BlockOptions& options) {
  const Config& config = loader.config();
  const Family family = family_of(loader.model_type());
  const std::string saved_as = loader.architecture();
  const auto dense = [&](const std::string& name, int64_t outputs) {
    return Linear(loader, {{name, outputs}}, options.width, {.has_bias = true});
  };
  if (saved_as.ends_with("ForMaskedLM") || saved_as.ends_with("ForPreTraining")) {
    config.support("tie_word_embeddings", config.flag("tie_word_embeddings", true));
    transform = dense(family.transform, options.width);
    head_activation_ =
        family.transform_activation ? family.transform_activation : options.activation;
    transform_norm = Norm(loader, family.transform_norm, options.width, options.norm);
    token_bias = loader.weight(family.token_bias, {config.size("vocab_size")});
  } else if (saved_as.ends_with("ForSequenceClassification")) {
    classifies_sequences_ = true;
    labels_ = labels_of(config);
    transform = dense(family.pooler, options.width);
    head_activation_ = family.pooler_activation;
    classifier = dense(family.classifier, std::ssize(labels_));
  } else if (saved_as.ends_with("ForTokenClassification")) {
    labels_ = labels_of(config);
    classifier = dense("classifier", std::ssize(labels_));
  } else if (saved_as.ends_with("ForQuestionAnswering")) {
    labels_ = {"start", "end"};
    classifier = dense("qa_outputs", 2);
  }
}

Value Encoder::states(const Value& tokens, const EncoderInputs& inputs) const {
  require_tokens(tokens);
  require(types.value || !inputs.type_ids, "this model takes no type ids");
  const Value time = size_of(tokens, 1);
  Value places = range(0, time);
  if (padding_) {
    const Value is_text = cast(not_equal(tokens, *padding_), i32);
    places = cumsum(is_text, 1) * is_text + *padding_;
  }
  Value x = embedding.rows(tokens);
  if (types.value) x += inputs.type_ids ? gather(types.value, inputs.type_ids) : types.value[0];
  x = norm(x + gather(positions.value, places));
  BlockInputs shared{.lengths = inputs.lengths};
  if (distances.value) shared.bias = bias_by_distance(distances.value, time);
  for (const Block& block : blocks) x = block(x, shared);
  return x;
}

Value Encoder::logits(const Value& states) const {
  if (!has_head())
    fail(Code::failed_precondition,
         "the checkpoint has no head that weft knows, and so gives states alone");
  Value x = classifies_sequences_ ? states[{Slice{}, 0}] : states;
  if (transform) x = head_activation_((*transform)(x), {});
  return classifier ? (*classifier)(x) : embedding((*transform_norm)(x)) + token_bias.value;
}

}  // namespace weft::zoo
