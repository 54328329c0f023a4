// The tokenizer in a GGUF file's metadata.

#include <algorithm>

#include "zoo/gguf/gguf_file.h"
#include "zoo/text/definition.h"

namespace weft::zoo::text {
namespace {

enum TokenType : std::uint8_t { normal = 1, unknown, control, user_defined, unused };

constexpr std::string_view llama3_words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|)"
    R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view qwen2_words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}|)"
    R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view tekken_words =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}|)"
    R"( ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

// GGUF has only a name for all that comes before a byte-level BPE.
struct Family {
  // With a space on both sides of each.
  std::string_view names;
  std::string_view words = pre_tokenizers::gpt2_words;
  bool isolates_digits = false;
  bool is_nfc = false;
  bool keeps_whole_words = false;
  // Unless the file says.
  bool adds_begin_token = false;
};

constexpr Family families[] = {
    {.names = " gpt-2 phi-2 "},
    {.names = " smollm starcoder refact ", .isolates_digits = true},
    {.names = " qwen2 deepseek-r1-qwen ", .words = qwen2_words, .is_nfc = true},
    {.names = " dbrx smaug-bpe ", .words = llama3_words},
    {.names = " llama-bpe llama3 llama-v3 ",
     .words = llama3_words,
     .keeps_whole_words = true,
     .adds_begin_token = true},
    {.names = " tekken ",
     .words = tekken_words,
     .keeps_whole_words = true,
     .adds_begin_token = true},
};

const Family& family_of(const GgufFile& file) {
  const bool is_gpt2 = file.text("general.architecture") == "gpt2";
  const std::string name = file.text("tokenizer.ggml.pre").value_or(is_gpt2 ? "gpt-2" : "default");
  for (const Family& family : families) {
    if (family.names.find(cat(" ", name, " ")) != name.npos) return family;
  }
  fail(Code::unimplemented, "its tokenizer.ggml.pre is ", quote(name),
       ", which is not supported; use the model's tokenizer.json");
}

void define_byte_level(const GgufFile& file, const Family& family, Definition& definition) {
  using namespace pre_tokenizers;
  if (family.is_nfc) definition.normalizers = {normalizers::form(NormalForm::nfc)};
  if (family.isolates_digits) definition.pre_tokenizers = {split(each_character(is_number))};
  definition.pre_tokenizers.push_back(split(regex(family.words)));
  definition.pre_tokenizers.emplace_back(spell_bytes);
  BpeOptions bpe{.keeps_whole_words = family.keeps_whole_words};
  require(file.for_each_text("tokenizer.ggml.merges",
                             [&](std::string_view merge) { add_merge(bpe.merges, merge); }),
          "it has no tokenizer.ggml.merges");
  definition.model = std::move(bpe);
  definition.decoders = {decoders::byte_level()};
}

std::vector<double> for_each_token(const GgufFile& file, std::string_view key, Token count,
                                   double fallback) {
  std::vector<double> values = file.numbers(key).value_or(std::vector(count, fallback));
  require(std::ssize(values) == count, "it has ", count, " tokens, but ", values.size(), " in ",
          key);
  return values;
}

// The token that has a role, such as "bos".
Token token_for(const GgufFile& file, std::string_view role, Token count, Token fallback) {
  const std::string key = cat("tokenizer.ggml.", role, "_token_id");
  const std::int64_t id = file.integer(key).value_or(fallback < count ? fallback : no_token);
  // Some files have -1 for none, as a number of 32 bits with no sign.
  if (id < 0 || id == UINT32_MAX) return no_token;
  require(id < count, "it has ", count, " tokens, but its ", key, " is ", id);
  return Token(id);
}

void define_sentence_piece(const GgufFile& file, Definition& definition) {
  const Vocabulary& vocabulary = definition.vocabulary;
  const Token unknown = token_for(file, "unknown", vocabulary.size(), 0);
  definition.model =
      BpeOptions{.scores = for_each_token(file, "tokenizer.ggml.scores", vocabulary.size(), 0),
                 .unknown = std::optional<std::string>(vocabulary.spelling(unknown)),
                 .fuses_unknown = true,
                 .has_byte_fallback = true};
  definition.normalizers = {normalizers::replace(literal(" "), "▁")};
  definition.decoders = {decoders::replace(literal("▁"), " "), decoders::byte_fallback()};
  if (file.flag("tokenizer.ggml.add_space_prefix").value_or(true)) {
    definition.normalizers.push_back(normalizers::prepend("▁"));
    definition.decoders.push_back(decoders::strip_start(" ", 1));
  }
}

void read_tokens(const GgufFile& file, Definition& definition) {
  TextList spellings;
  file.for_each_text("tokenizer.ggml.tokens", [&](std::string_view spelling) {
    require_utf8(spelling, "a token");
    spellings.add(spelling);
  });
  const Vocabulary& vocabulary = definition.vocabulary = Vocabulary(std::move(spellings));
  const std::vector<double> types =
      for_each_token(file, "tokenizer.ggml.token_type", vocabulary.size(), double{normal});
  for (Token token = 0; token < vocabulary.size(); ++token) {
    const double type = types[token];
    if (type >= double{unknown} && type <= double{unused})
      definition.added_tokens.push_back({.content = std::string(*vocabulary.spelling(token)),
                                         .is_special = type != double{user_defined}});
  }
}

void read_roles(const GgufFile& file, bool is_sentence_piece, bool adds_begin_token,
                Definition& definition) {
  const Vocabulary& vocabulary = definition.vocabulary;
  const auto token = [&](std::string_view role, Token in_sentence_piece = no_token) {
    return token_for(file, role, vocabulary.size(),
                     is_sentence_piece ? in_sentence_piece : no_token);
  };
  const auto spell = [&](Token id) { return std::string(vocabulary.spelling(id).value_or("")); };
  const Token begin = token("bos", 1), end = token("eos", 2);
  definition.roles = {spell(begin),
                      spell(token("padding")),
                      {spell(end), spell(token("eot")), spell(token("eom"))}};

  const bool adds_begin = file.flag("tokenizer.ggml.add_bos_token").value_or(adds_begin_token),
             adds_end = file.flag("tokenizer.ggml.add_eos_token").value_or(false);
  const auto around = [&](const Slot& text) {
    Layout layout;
    if (adds_begin && begin != no_token) layout.push_back({Slot::special, text.type_id, begin});
    layout.push_back(text);
    if (adds_end && end != no_token) layout.push_back({Slot::special, text.type_id, end});
    return layout;
  };
  definition.layouts.single = definition.layouts.pair = around({Slot::first_text});
  std::ranges::copy(around({Slot::second_text, 1}), std::back_inserter(definition.layouts.pair));
}

}  // namespace

Definition read_gguf_tokenizer(const std::filesystem::path& path) {
  const GgufFile file(path);
  const std::optional<std::string> model = file.text("tokenizer.ggml.model");
  if (!model) fail(Code::not_found, "it has no tokenizer");
  if (model != "llama" && model != "gpt2")
    fail(Code::unimplemented, "its tokenizer.ggml.model is ", quote(*model),
         ", and only \"gpt2\" and \"llama\" are supported");

  Definition definition;
  read_tokens(file, definition);
  const Family* family = model == "gpt2" ? &family_of(file) : nullptr;
  family ? define_byte_level(file, *family, definition) : define_sentence_piece(file, definition);
  read_roles(file, !family, !family || family->adds_begin_token, definition);
  definition.chat_template = file.text("tokenizer.chat_template").value_or("");
  require_utf8(definition.chat_template, "its chat template");
  return definition;
}

}  // namespace weft::zoo::text
