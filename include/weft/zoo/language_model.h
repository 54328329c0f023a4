#pragma once

#include <functional>
#include <string_view>

#include "weft/zoo/decoder.h"
#include "weft/zoo/tokenizer.h"

#pragma GCC visibility push(default)
namespace weft::zoo {

// How a token is drawn, in the order in which these apply. Those that are not given come from the
// model's generation_config.json. If neither asks for any chance, the likeliest token is taken.
struct Sampling {
  // Divides the positive logits, and multiplies the negative ones, of the sequence's own tokens.
  std::optional<double> repetition_penalty;
  // Divides the logits. 0 takes the likeliest token.
  std::optional<double> temperature;
  // Keeps only this many of the likeliest; 0 keeps all.
  std::optional<std::int64_t> top_k;
  // Keeps the fewest whose probabilities add up to this.
  std::optional<double> top_p;
  // Keeps those that are at least this share as likely as the likeliest.
  std::optional<double> min_p;
  // Sequence i of a batch draws with seed + i. Without it, each call differs.
  std::optional<std::uint64_t> seed;
};

struct GenerateOptions {
  std::int64_t max_tokens = 256;
  Sampling sampling;
  // The text ends before the first of these.
  std::vector<std::string> stop;
  // Whether it goes on past the tokens that end a text.
  bool ignores_end = false;
  // Is given each sequence's text as it grows, in whole characters. False ends that sequence.
  std::function<bool(std::size_t sequence, std::string_view text)> on_text;
};

// Why a sequence ended: at an end token, at a stop string or by `on_text`, at `max_tokens`, or at
// the end of the model's context.
enum class Finish { end, stop, length, context };

struct Generation {
  std::string text;
  // The new ones, with the one that ended it.
  Tokens tokens;
  Finish finish = Finish::length;
  // How many of the prompt's tokens an earlier call had already read.
  std::int64_t reused_tokens = 0;
  // To the first new token, once the model has a step and a cache that fit; and from there on.
  double prefill_ms = 0, decode_ms = 0;
};

struct PerplexityOptions {
  // The tokens are cut into chunks of this many, of which those after the middle one are scored.
  std::int64_t context = 512;
  // By default, all the whole ones.
  std::optional<std::int64_t> chunks;
};

// A Decoder with its tokenizer, and a session that runs it. One thread at a time may use it.
class LanguageModel {
 public:
  explicit LanguageModel(const std::filesystem::path& path, const LoadOptions& options = {});
  LanguageModel(LanguageModel&&) noexcept;
  LanguageModel& operator=(LanguageModel&&) noexcept;
  ~LanguageModel();

  // The start that a prompt shares with the last call's tokens is not read again, unless the model
  // has variables, which may have changed.
  Generation generate(const Tokens& prompt, const GenerateOptions& options = {});
  // Several at once, which may differ in length.
  std::vector<Generation> generate_batch(const std::vector<Tokens>& prompts,
                                         const GenerateOptions& options = {});
  // The assistant's next turn.
  Generation chat(const std::vector<Message>& messages, const GenerateOptions& options = {}) {
    return generate(tokenizer().encode_chat(messages), options);
  }

  double perplexity(const Tokens& tokens, const PerplexityOptions& options = {});

  const Tokenizer& tokenizer() const;
  // To train it, or to run it in other ways.
  const Decoder& decoder() const;
  Session session() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::zoo
#pragma GCC visibility pop
