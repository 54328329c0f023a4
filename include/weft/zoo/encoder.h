#pragma once

#include "weft/zoo/layers.h"
#include "weft/zoo/loading.h"

#pragma GCC visibility push(default)
namespace weft::zoo {

struct EncoderInputs {
  // i32 [batch]: how many tokens each sequence has. The others are padding.
  Value lengths;
  // Like the tokens: which text of a pair each belongs to. Zeros by default.
  Value type_ids;
};

// A model that reads a text both ways: BERT, RoBERTa, XLM-RoBERTa, DistilBERT or MPNet.
class Encoder {
 public:
  // Adds its weights to the graph.
  Encoder(Graph graph, const std::filesystem::path& path, const LoadOptions& options = {});
  explicit Encoder(Loader& loader);

  // [batch, time, width] for [batch, time] integer tokens.
  Value states(const Value& tokens, const EncoderInputs& inputs = {}) const;

  // What the checkpoint's head makes of the states: [batch, labels] for a sequence; [batch, time,
  // labels] for each token, or its being an answer's start and end; or [batch, time, tokens] for a
  // masked language model. It throws if there is no head.
  Value logits(const Value& states) const;
  bool has_head() const { return classifier || token_bias.value; }
  const std::vector<std::string>& labels() const { return labels_; }

  // The most tokens that a sequence may have.
  std::int64_t context() const {
    return positions.value.shape()[0] - (padding_ ? *padding_ + 1 : 0);
  }

  Linear embedding;
  // The last two are empty where a model has none.
  Weight positions, types, distances;
  Norm norm;
  std::vector<Block> blocks;
  // The parts that its head has, in their order.
  std::optional<Linear> transform;
  std::optional<Norm> transform_norm;
  std::optional<Linear> classifier;
  Weight token_bias;
  WEFT_MEMBERS(embedding, positions, types, distances, norm, blocks, transform, transform_norm,
               classifier, token_bias)

 private:
  void load(Loader& loader);
  void load_head(Loader& loader, const BlockOptions& options);

  // The padding token, in a model whose positions count from just after its number.
  std::optional<std::int64_t> padding_;
  Activation head_activation_ = nullptr;
  bool classifies_sequences_ = false;
  std::vector<std::string> labels_;
};

}  // namespace weft::zoo
#pragma GCC visibility pop
