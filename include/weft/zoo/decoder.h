#pragma once

#include <span>

#include "weft/zoo/layers.h"
#include "weft/zoo/loading.h"

#pragma GCC visibility push(default)
namespace weft::zoo {

struct DecoderInputs {
  // One for each block. The tokens then go on from `position`, i32 [batch], of what these hold.
  std::span<KeyValueCache> caches;
  Value position;
  // As in BlockInputs.
  Value only_at;
};

// A model that predicts the next token: Llama, Mistral, Qwen2, SmolLM or GPT-2.
class Decoder {
 public:
  // Adds its weights to the graph.
  Decoder(Graph graph, const std::filesystem::path& path, const LoadOptions& options = {});
  explicit Decoder(Loader& loader);

  // The logits of what follows each of [batch, time] integer tokens.
  Value operator()(const Value& tokens, const DecoderInputs& inputs = {}) const {
    return logits(states(tokens, inputs));
  }
  // The two halves of that. States are [batch, time, width].
  Value states(const Value& tokens, const DecoderInputs& inputs = {}) const;
  Value logits(const Value& states) const;
  // The mean cross-entropy of each token after the first.
  Value loss(const Value& tokens) const;

  // The most tokens that a sequence may have.
  std::int64_t context() const { return context_; }

  Linear embedding;
  // GPT-2's.
  Weight positions;
  std::vector<Block> blocks;
  Norm norm;
  // Empty if the embedding serves for it.
  std::optional<Linear> head;
  WEFT_MEMBERS(embedding, positions, blocks, norm, head)

 private:
  void load(Loader& loader);
  void load_llama(Loader& loader);
  void load_gpt2(Loader& loader);
  void load_tables(Loader& loader, const std::string& name, std::int64_t width, bool is_tied);

  std::int64_t context_ = 0;
};

}  // namespace weft::zoo
#pragma GCC visibility pop
