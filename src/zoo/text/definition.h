#pragma once

// All that a file says of a tokenizer, whichever kind of file it is. Its strings are valid UTF-8.

#include <filesystem>
#include <variant>

#include "zoo/errors.h"
#include "zoo/text/added_tokens.h"
#include "zoo/text/decoders.h"
#include "zoo/text/pre_tokenizers.h"
#include "zoo/text/word_models.h"

namespace weft::zoo::text {

// One part of what a model is given.
struct Slot {
  enum Kind : std::uint8_t { first_text, second_text, special };

  Kind kind;
  std::int32_t type_id = 0;
  // Of a special slot.
  Token token = no_token;
};
using Layout = std::vector<Slot>;

struct Layouts {
  Layout single = {{Slot::first_text}};
  Layout pair = {{Slot::first_text}, {Slot::second_text, 1}};
};

// These are spellings, or empty.
struct Roles {
  std::string begin, pad;
  std::vector<std::string> ends;
};

struct Definition {
  Vocabulary vocabulary;
  std::vector<AddedToken> added_tokens;
  std::vector<Normalizer> normalizers;
  std::vector<PreTokenizer> pre_tokenizers;
  std::variant<BpeOptions, WordPieceOptions, UnigramOptions> model;
  Layouts layouts;
  std::vector<Decoder> decoders;
  Roles roles;
  std::string chat_template;
};

// The first also reads the files beside it.
Definition read_tokenizer_json(const std::filesystem::path& path);
Definition read_gguf_tokenizer(const std::filesystem::path& path);

// Gives what `work` does. Its errors name the file, if they do not yet.
template <class Work>
auto naming(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.message().find(cat(path)) != std::string::npos) throw;
    fail(error.code(), path, ": ", error.message());
  }
}

}  // namespace weft::zoo::text
