#pragma once

// Text to tokens and back, as a published model's tokenizer.json or GGUF file says.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace weft::zoo {

using Token = std::int32_t;
using Tokens = std::vector<Token>;

struct EncodeOptions {
  // Whether the tokens that the model expects around a text are added, such as [CLS] and [SEP].
  bool add_special_tokens = true;
  // Whether "<|im_end|>" in the text becomes that token. Set it only for text that you trust.
  bool parse_special_tokens = false;
  // Texts lose tokens from their ends, the longer first, until all fit with the special ones.
  std::optional<std::int64_t> max_tokens;
};

struct EncodedPair {
  Tokens ids;
  // For each token, which text the model takes it for.
  std::vector<std::int32_t> type_ids;
};

struct Message {
  // Such as "system", "user" or "assistant".
  std::string role;
  std::string content;
};

struct ChatOptions {
  // Whether it ends with the opening of the assistant's turn.
  bool add_generation_prompt = true;
};

struct DecodeOptions {
  bool keep_special_tokens = false;
};

// A handle: its copies share the vocabulary, and any thread may use them. Text must be UTF-8.
class Tokenizer {
 public:
  // A tokenizer.json, a folder that has one, or a GGUF file. A tokenizer_config.json and a
  // chat_template.jinja beside the first give the tokens' roles and the chat format.
  explicit Tokenizer(const std::filesystem::path& path);

  Tokens encode(std::string_view text, const EncodeOptions& options = {}) const;
  EncodedPair encode_pair(std::string_view first, std::string_view second,
                          const EncodeOptions& options = {}) const;
  // In the model's format, ChatML or Llama 3's. No part of a message becomes a special token.
  Tokens encode_chat(const std::vector<Message>& messages, const ChatOptions& options = {}) const;
  // Whether the model comes with a chat template, be it one that `encode_chat` refuses.
  bool has_chat_template() const;

  // Bytes that make no character become U+FFFD. Ids with no token, which a model that pads its
  // vocabulary may give, are left out.
  std::string decode(std::span<const Token> tokens, const DecodeOptions& options = {}) const;

  // One more than the largest id.
  std::int64_t size() const;
  // By and to a token's spelling in the vocabulary, such as "Ġthe" or "##ing".
  std::optional<Token> find(std::string_view spelling) const;
  std::string spelling(Token token) const;
  bool is_special(Token token) const;

  std::optional<Token> begin_token() const;
  std::optional<Token> pad_token() const;
  // Those that end a text or a chat's turn.
  Tokens end_tokens() const;

 private:
  friend class StreamDecoder;
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

// Decodes a token at a time. What it returns is whole characters, and adds up to `decode`'s text.
class StreamDecoder {
 public:
  // The tokens follow `context`, such as a prompt, so a first word keeps the space before it.
  explicit StreamDecoder(Tokenizer tokenizer, std::span<const Token> context = {},
                         const DecodeOptions& options = {});
  StreamDecoder(StreamDecoder&&) noexcept;
  StreamDecoder& operator=(StreamDecoder&&) noexcept;
  ~StreamDecoder();

  // The text that this token settles, which may be none.
  std::string push(Token token);
  // What was still held back.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::zoo
#pragma GCC visibility pop
