// A tokenizer's steps in order: added tokens, normalisers, words, the model, and the layout.

#include "weft/zoo/tokenizer.h"

#include <algorithm>

#include "zoo/gguf/gguf_file.h"
#include "zoo/text/chat_format.h"
#include "zoo/text/definition.h"

namespace weft::zoo {

using namespace text;

namespace {

// Whatever begins or ends a text or a turn is special, even if the file forgets to say so.
std::vector<AddedToken> with_controls(const Definition& definition, const Vocabulary& vocabulary,
                                      const std::optional<ChatFormat>& chat) {
  std::vector<std::string_view> controls = chat ? chat->markers() : std::vector<std::string_view>();
  controls.push_back(definition.roles.begin);
  controls.insert(controls.end(), definition.roles.ends.begin(), definition.roles.ends.end());
  std::vector<AddedToken> tokens = definition.added_tokens;
  for (const std::string_view control : controls) {
    const auto is_it = [&](const AddedToken& token) { return token.content == control; };
    if (vocabulary.find(control) != no_token && std::ranges::none_of(tokens, is_it))
      tokens.push_back({std::string(control)});
    for (AddedToken& token : tokens) token.is_special |= is_it(token);
  }
  return tokens;
}

// The longer gives way first. Of an odd number of places, it keeps the extra one.
void truncate(Tokens& first, Tokens& second, std::size_t room) {
  Tokens& shorter = first.size() > second.size() ? second : first;
  Tokens& longer = &shorter == &first ? second : first;
  shorter.resize(std::min(shorter.size(), room / 2));
  longer.resize(std::min(longer.size(), room - shorter.size()));
}

EncodedPair lay_out(const Layout& layout, Tokens first, Tokens second,
                    const EncodeOptions& options) {
  if (options.max_tokens) {
    const std::int64_t special =
        options.add_special_tokens ? std::ranges::count(layout, Slot::special, &Slot::kind) : 0;
    require(*options.max_tokens >= special, "max_tokens must be at least ", special, ", got ",
            *options.max_tokens);
    truncate(first, second, *options.max_tokens - special);
  }
  EncodedPair result;
  for (const Slot& slot : layout) {
    if (slot.kind != Slot::special) {
      const Tokens& text = slot.kind == Slot::first_text ? first : second;
      result.ids.insert(result.ids.end(), text.begin(), text.end());
    } else if (options.add_special_tokens) {
      result.ids.push_back(slot.token);
    }
    result.type_ids.resize(result.ids.size(), slot.type_id);
  }
  return result;
}

std::optional<Token> if_any(Token token) {
  return token == no_token ? std::nullopt : std::optional(token);
}

}  // namespace

struct Tokenizer::Parts {
  explicit Parts(Definition definition)
      : vocabulary(std::move(definition.vocabulary)),
        normalizers(std::move(definition.normalizers)),
        pre_tokenizers(std::move(definition.pre_tokenizers)),
        layouts(std::move(definition.layouts)),
        decoders(std::move(definition.decoders)),
        roles(definition.roles),
        has_chat_template(!definition.chat_template.empty()),
        chat(ChatFormat::recognize(definition.chat_template)),
        added(with_controls(definition, vocabulary, chat), normalizers, vocabulary),
        model(std::visit([&](const auto& options) { return word_model(vocabulary, options); },
                         definition.model)) {
    for (const Layout* layout : {&layouts.single, &layouts.pair}) {
      for (const Slot& slot : *layout)
        require(slot.token < added.end(), "the post-processor adds the token ", slot.token,
                ", which the vocabulary lacks");
    }
  }

  Token find(std::string_view spelling) const {
    const Token token = added.find(spelling);
    return token != no_token || spelling.empty() ? token : vocabulary.find(spelling);
  }

  std::optional<std::string_view> spelling(Token token) const {
    const AddedToken* found = added.at(token);
    return found ? found->content : vocabulary.spelling(token);
  }

  bool is_special(Token token) const {
    const AddedToken* found = added.at(token);
    return found && found->is_special;
  }

  void encode(const Word& whole, bool finds_special, Tokens& tokens) const {
    const auto part_of = [](const Word& word, std::string_view part) {
      return Word{part, word.is_first && part.data() == word.text.data()};
    };
    added.split(whole.text, {false, finds_special}, tokens, [&](std::string_view raw) {
      const std::string text = normalized(normalizers, raw);
      const Word stretch{text, part_of(whole, raw).is_first};
      added.split(text, {true, finds_special}, tokens, [&](std::string_view part) {
        for_each_word(pre_tokenizers, part_of(stretch, part),
                      [&](const Word& word) { model(word.text, tokens); });
      });
    });
  }

  Tokens encode(std::string_view text, std::string_view subject,
                const EncodeOptions& options) const {
    require_utf8(text, subject);
    Tokens tokens;
    encode({text, true}, options.parse_special_tokens, tokens);
    return tokens;
  }

  Pieces pieces_of(std::span<const Token> tokens, const DecodeOptions& options) const {
    Pieces pieces;
    pieces.reserve(tokens.size());
    for (const Token token : tokens) {
      const std::optional<std::string_view> piece = spelling(token);
      if (piece && (options.keep_special_tokens || !is_special(token))) pieces.emplace_back(*piece);
    }
    return pieces;
  }

  Vocabulary vocabulary;
  std::vector<Normalizer> normalizers;
  std::vector<PreTokenizer> pre_tokenizers;
  Layouts layouts;
  std::vector<Decoder> decoders;
  Roles roles;
  bool has_chat_template;
  std::optional<ChatFormat> chat;
  AddedTokens added;
  // After the added tokens, which reserve the special ones.
  WordModel model;
};

Tokenizer::Tokenizer(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::path file =
      std::filesystem::is_directory(path, ignored) ? path / "tokenizer.json" : path;
  if (file != path && !std::filesystem::exists(file, ignored))
    fail(Code::not_found, path, " has no tokenizer.json. In Python, transformers' ",
         "AutoTokenizer.from_pretrained(folder).save_pretrained(folder) makes one");
  const bool is_gguf = file.extension() == ".gguf" || GgufFile::is_one(file);
  parts_ = naming(file, [&] {
    return std::make_shared<const Parts>(is_gguf ? read_gguf_tokenizer(file)
                                                 : read_tokenizer_json(file));
  });
}

Tokens Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  return lay_out(parts_->layouts.single, parts_->encode(text, "the text", options), {}, options)
      .ids;
}

EncodedPair Tokenizer::encode_pair(std::string_view first, std::string_view second,
                                   const EncodeOptions& options) const {
  return lay_out(parts_->layouts.pair, parts_->encode(first, "the first text", options),
                 parts_->encode(second, "the second text", options), options);
}

Tokens Tokenizer::encode_chat(const std::vector<Message>& messages,
                              const ChatOptions& options) const {
  constexpr char advice[] = "; give it a raw prompt (--raw), in its own format if it has one";
  if (!has_chat_template())
    fail(Code::failed_precondition, "the model has no chat template", advice);
  const std::optional<ChatFormat>& chat = parts_->chat;
  if (!chat)
    fail(Code::unimplemented, "the model's chat template is neither plain ChatML nor Llama 3's",
         advice);
  for (const std::string_view marker : chat->markers()) {
    if (!find(marker))
      fail(Code::unimplemented, "the model's chat template needs the token ", quote(marker),
           ", which its tokenizer lacks", advice);
  }

  Tokens tokens;
  if (chat->has_begin_token() && begin_token()) tokens.push_back(*begin_token());
  const std::vector<ChatPiece> pieces = chat->render(messages, options);
  const auto marker_of = [&](std::size_t i) { return parts_->added.at(*find(pieces[i].marker)); };
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    std::string_view text = pieces[i].text;
    if (marker_of(i)->strips_right) text = trim_start(text);
    if (i + 1 < pieces.size() && marker_of(i + 1)->strips_left) text = trim_end(text);
    tokens.push_back(*find(pieces[i].marker));
    parts_->encode(Word{text}, false, tokens);
  }
  return tokens;
}

bool Tokenizer::has_chat_template() const { return parts_->has_chat_template; }

std::string Tokenizer::decode(std::span<const Token> tokens, const DecodeOptions& options) const {
  return Decoding(parts_->decoders).next(parts_->pieces_of(tokens, options), true);
}

std::int64_t Tokenizer::size() const { return parts_->added.end(); }

std::optional<Token> Tokenizer::find(std::string_view spelling) const {
  return if_any(parts_->find(spelling));
}

std::string Tokenizer::spelling(Token token) const {
  const std::optional<std::string_view> found = parts_->spelling(token);
  if (!found) fail(Code::out_of_range, "the tokenizer has no token ", token);
  return std::string(*found);
}

bool Tokenizer::is_special(Token token) const { return parts_->is_special(token); }

std::optional<Token> Tokenizer::begin_token() const { return find(parts_->roles.begin); }

std::optional<Token> Tokenizer::pad_token() const { return find(parts_->roles.pad); }

Tokens Tokenizer::end_tokens() const {
  std::vector<std::string> spellings = parts_->roles.ends;
  if (parts_->chat) spellings.emplace_back(parts_->chat->end_of_turn());
  // A chat model's settings often name only the end of a turn.
  spellings.insert(spellings.end(), {"<|endoftext|>", "<|end_of_text|>"});
  Tokens tokens;
  for (const std::string& spelling : spellings) {
    const Token token = parts_->find(spelling);
    if (is_special(token) && std::ranges::count(tokens, token) == 0) tokens.push_back(token);
  }
  return tokens;
}

struct StreamDecoder::State {
  std::string next(std::span<const Token> tokens, bool is_end) {
    return decoding.next(parts->pieces_of(tokens, options), is_end);
  }

  std::shared_ptr<const Tokenizer::Parts> parts;
  DecodeOptions options;
  Decoding decoding;
};

StreamDecoder::StreamDecoder(Tokenizer tokenizer, std::span<const Token> context,
                             const DecodeOptions& options)
    : state_(new State{tokenizer.parts_, options, Decoding(tokenizer.parts_->decoders)}) {
  state_->next(context, false);
}

StreamDecoder::StreamDecoder(StreamDecoder&&) noexcept = default;
StreamDecoder& StreamDecoder::operator=(StreamDecoder&&) noexcept = default;
StreamDecoder::~StreamDecoder() = default;

std::string StreamDecoder::push(Token token) { return state_->next({&token, 1}, false); }

std::string StreamDecoder::finish() { return state_->next({}, true); }

}  // namespace weft::zoo
