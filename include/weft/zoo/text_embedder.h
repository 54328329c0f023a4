#pragma once

#include "weft/zoo/encoder.h"
#include "weft/zoo/tokenizer.h"

#pragma GCC visibility push(default)
namespace weft::zoo {

// An Encoder, and what sentence-transformers' modules.json has follow it: pooling, dense layers and
// normalising. Without that file, an embedding is the mean of the states.
class SentenceEncoder {
 public:
  // Adds its weights to the graph.
  SentenceEncoder(Graph graph, const std::filesystem::path& folder,
                  const LoadOptions& options = {});

  // [batch, width] for [batch, time] integer tokens, of which each sequence has `lengths`.
  Value operator()(const Value& tokens, const Value& lengths) const;

  Encoder encoder;
  std::vector<Linear> dense_layers;
  WEFT_MEMBERS(encoder, dense_layers)

 private:
  struct Stage {
    // Its place in `dense_layers`, if it has a layer.
    std::optional<std::size_t> dense;
    Activation activation;
  };

  // Their results lie side by side.
  std::vector<std::string> pooling_modes_;
  std::vector<Stage> stages_;
};

// A SentenceEncoder with its tokenizer, and a session that runs it. Any thread may embed.
class TextEmbedder {
 public:
  explicit TextEmbedder(const std::filesystem::path& folder, const LoadOptions& options = {});

  // f32 [texts, width]. A text loses what is past the model's length.
  Tensor embed(const std::vector<std::string>& texts) const;

  const Tokenizer& tokenizer() const { return tokenizer_; }
  // To train it, or to run it in other ways.
  const SentenceEncoder& model() const { return model_; }
  Session session() const { return session_; }

 private:
  Session session_;
  SentenceEncoder model_;
  Tokenizer tokenizer_;
  // What the model has before each text.
  std::string prompt_;
  std::int64_t max_tokens_, width_;
  Step step_;
};

}  // namespace weft::zoo
#pragma GCC visibility pop
