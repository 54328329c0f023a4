// What each name in a tokenizer.json means, and the files that lie beside one.

#include <absl/strings/escaping.h>

#include "zoo/read_only_file.h"
#include "zoo/text/definition.h"
#include "zoo/text/json_file.h"
#include "zoo/text/limits.h"

namespace weft::zoo::text {
namespace {

// A value in the file, or the lack of one, and the way to it, for messages.
class Field {
 public:
  Field(const Json* json, std::string path) : json_(json), path_(std::move(path)) {}

  // Null counts as missing.
  explicit operator bool() const { return json_ && !json_->is_null(); }
  bool is_text() const { return json_ && json_->is_string(); }

  Field operator[](const std::string& key) const {
    expect(!*this || json_->is_object(), "an object");
    const Json* value = *this && json_->contains(key) ? &json_->at(key) : nullptr;
    return {value, path_.empty() ? key : path_ + "." + key};
  }

  std::vector<Field> items() const {
    expect(json_ && json_->is_array(), "a list");
    std::vector<Field> items;
    for (const Json& item : *json_) items.emplace_back(&item, cat(path_, "[", items.size(), "]"));
    return items;
  }

  const std::string& text() const {
    expect(is_text(), "a string");
    return json_->get_ref<const std::string&>();
  }
  std::string text_or(const char* fallback) const { return *this ? text() : fallback; }
  const std::string& short_text() const {
    expect(text().size() <= max_replacement_bytes,
           cat("at most ", max_replacement_bytes, " bytes"));
    return text();
  }
  const std::string& character() const {
    expect(std::ranges::count(text(), false, is_continuation) == 1, "one character");
    return text();
  }

  bool flag_or(bool fallback) const {
    expect(!*this || json_->is_boolean(), "true or false");
    return *this ? json_->get<bool>() : fallback;
  }

  std::int32_t count() const {
    expect(json_ && json_->is_number_unsigned() && json_->get<std::uint64_t>() <= INT32_MAX,
           "a whole number from 0 to 2^31");
    return json_->get<std::int32_t>();
  }
  bool is_zero() const { return !*this || *json_ == 0; }

  // Which of the names it is.
  template <class Choice>
  Choice among(std::initializer_list<std::string_view> names) const {
    const auto found = std::ranges::find(names, text());
    if (found == names.end()) refuse();
    return Choice(found - names.begin());
  }

  void expect(bool holds, std::string_view wanted) const {
    if (!holds) fail(Code::invalid_argument, quote(path_), " must be ", wanted);
  }
  [[noreturn]] void refuse() const {
    fail(Code::unimplemented, quote(path_), " is ", is_text() ? quote(text()) : "set",
         ", which is not supported");
  }

 private:
  const Json* json_;
  std::string path_;
};

// The step itself, or those of a "Sequence", which has them under `list`.
std::vector<Field> steps_of(const Field& field, const std::string& list) {
  if (!field) return {};
  if (field["type"].text() != "Sequence") return {field};
  std::vector<Field> steps;
  for (const Field& item : field[list].items()) {
    std::ranges::move(steps_of(item, list), std::back_inserter(steps));
    field.expect(steps.size() <= max_steps, cat("at most ", max_steps, " steps"));
  }
  return steps;
}

Pattern pattern_of(const Field& step) {
  const Field pattern = step["pattern"];
  return pattern["Regex"] ? regex(pattern["Regex"].text()) : literal(pattern["String"].text());
}

Prefix prefix_of(const Field& metaspace) {
  const Field scheme = metaspace["prepend_scheme"];
  if (!metaspace["add_prefix_space"].flag_or(true)) return Prefix::never;
  return scheme ? scheme.among<Prefix>({"never", "first", "always"}) : Prefix::always;
}

std::vector<Normalizer> bert_normalizers(const Field& step) {
  using namespace normalizers;
  std::vector<Normalizer> all;
  const bool lowers = step["lowercase"].flag_or(true);
  if (step["clean_text"].flag_or(true)) all.emplace_back(clean_as_bert);
  if (step["handle_chinese_chars"].flag_or(true)) all.emplace_back(put_spaces_around_ideographs);
  if (step["strip_accents"].flag_or(lowers))
    all.insert(all.end(), {form(NormalForm::nfd), drop(is_nonspacing_mark)});
  if (lowers) all.emplace_back(lowercase);
  return all;
}

std::vector<Normalizer> normalizers_of(const Field& step) {
  using namespace normalizers;
  const std::string& type = step["type"].text();
  if (type == "BertNormalizer") return bert_normalizers(step);
  if (type == "Lowercase") return {lowercase};
  if (type == "Nmt") return {clean_as_nmt};
  if (type == "Prepend") return {prepend(step["prepend"].short_text())};
  if (type == "Replace") return {replace(pattern_of(step), step["content"].short_text())};
  if (type == "StripAccents") return {drop(is_mark)};
  if (type == "Strip")
    return {strip(step["strip_left"].flag_or(true), step["strip_right"].flag_or(true))};
  if (type == "Precompiled") {
    const Field encoded = step["precompiled_charsmap"];
    std::string table;
    encoded.expect(absl::Base64Unescape(encoded.text_or(""), &table), "in base 64");
    if (table.empty()) return {};
    return {precompiled(table)};
  }
  return {form(step["type"].among<NormalForm>({"NFC", "NFD", "NFKC", "NFKD"}))};
}

std::vector<PreTokenizer> pre_tokenizers_of(const Field& step) {
  using namespace pre_tokenizers;
  using enum Delimiters;
  const std::string& type = step["type"].text();
  const Delimiters delimiters =
      step["behavior"]
          ? step["behavior"].among<Delimiters>(
                {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"})
          : isolated;
  if (type == "Split") return {split(pattern_of(step), delimiters, step["invert"].flag_or(false))};
  if (type == "Punctuation") return {split(each_character(is_punctuation), delimiters)};
  if (type == "WhitespaceSplit") return {split(each_character(is_space), removed)};
  if (type == "CharDelimiterSplit") return {split(literal(step["delimiter"].character()), removed)};
  if (type == "Whitespace")
    return {split(regex(R"([\w\p{Join_Control}]+|[^\w\p{Join_Control}\s]+)"), removed, true)};
  if (type == "BertPreTokenizer")
    return {split(each_character(is_space), removed), split(each_character(is_punctuation))};
  if (type == "Digits")
    return {split(each_character(is_number),
                  step["individual_digits"].flag_or(false) ? isolated : contiguous)};

  std::vector<PreTokenizer> all;
  if (type == "Metaspace") {
    const std::string& mark = step["replacement"].character();
    all.push_back(mark_spaces(mark, prefix_of(step)));
    if (step["split"].flag_or(true)) all.push_back(split(literal(mark), merged_with_next));
  } else if (type == "ByteLevel") {
    if (step["add_prefix_space"].flag_or(true)) all.push_back(mark_spaces(" ", Prefix::always));
    if (step["use_regex"].flag_or(true)) all.push_back(split(regex(gpt2_words)));
    all.emplace_back(spell_bytes);
  } else {
    step["type"].refuse();
  }
  return all;
}

std::vector<PreTokenizer> all_pre_tokenizers(const Field& field) {
  std::vector<PreTokenizer> all;
  int lengthening = 0;
  for (const Field& step : steps_of(field, "pretokenizers")) {
    // Each may double the text.
    lengthening += step["type"].text() == "ByteLevel" || step["type"].text() == "Metaspace";
    field.expect(lengthening <= 2, "with at most two steps of ByteLevel or Metaspace");
    std::ranges::move(pre_tokenizers_of(step), std::back_inserter(all));
  }
  return all;
}

Decoder decoder_of(const Field& step) {
  using namespace decoders;
  const std::string& type = step["type"].text();
  if (type == "ByteLevel") return byte_level();
  if (type == "ByteFallback") return byte_fallback();
  if (type == "BPEDecoder") return word_ends(step["suffix"].text());
  if (type == "WordPiece") return spaced(step["prefix"].text_or("##"));
  if (type == "Replace") return replace(pattern_of(step), step["content"].short_text());
  if (type == "Metaspace")
    return metaspace(step["replacement"].character(), prefix_of(step) != Prefix::never);
  if (type != "Strip") step["type"].refuse();
  return strip(step["content"].character(), step["start"].count(), step["stop"].count());
}

std::vector<Decoder> all_decoders(const Field& field) {
  using namespace decoders;
  if (!field) return {spaced(std::nullopt)};
  std::vector<Decoder> all;
  // Fusing holds all the text back, so it waits for a step that can tell the difference.
  bool is_fused = false;
  for (const Field& step : steps_of(field, "decoders")) {
    const std::string& type = step["type"].text();
    if (is_fused && type == "Strip" && step["stop"].is_zero()) {
      all.push_back(strip_start(step["content"].character(), step["start"].count()));
    } else if (type != "Fuse") {
      if (is_fused) all.push_back(fuse());
      all.push_back(decoder_of(step));
    }
    if (type == "WordPiece" && step["cleanup"].flag_or(true)) all.push_back(clean_up());
    is_fused |= type == "Fuse" || type == "ByteLevel";
  }
  return all;
}

Layout template_layout(const Field& slots, const Field& special_tokens) {
  Layout layout;
  for (const Field& slot : slots.items()) {
    if (const Field text = slot["Sequence"]) {
      layout.push_back({text["id"].among<Slot::Kind>({"A", "B"}), text["type_id"].count()});
    } else {
      const Field special = slot["SpecialToken"];
      for (const Field& id : special_tokens[special["id"].text()]["ids"].items())
        layout.push_back({Slot::special, special["type_id"].count(), id.count()});
    }
    slots.expect(layout.size() <= max_steps, cat("at most ", max_steps, " tokens"));
  }
  return layout;
}

Layouts layouts_of(const Field& step) {
  const std::string& type = step["type"].text();
  if (type == "TemplateProcessing")
    return {template_layout(step["single"], step["special_tokens"]),
            template_layout(step["pair"], step["special_tokens"])};
  if (type != "BertProcessing" && type != "RobertaProcessing") step["type"].refuse();

  const auto token_of = [&](const Field& token) {
    token.expect(token.items().size() == 2, "a spelling and an id");
    return token.items()[1].count();
  };
  const Slot start{Slot::special, 0, token_of(step["cls"])}, first{Slot::first_text},
      end{Slot::special, 0, token_of(step["sep"])};
  if (type == "RobertaProcessing")
    return {{start, first, end}, {start, first, end, end, {Slot::second_text}, end}};
  return {{start, first, end},
          {start, first, end, {Slot::second_text, 1}, {Slot::special, 1, end.token}}};
}

Layouts all_layouts(const Field& field) {
  std::vector<Field> steps = steps_of(field, "processors");
  // It changes only the tokens' offsets.
  std::erase_if(steps, [](const Field& step) { return step["type"].text() == "ByteLevel"; });
  field.expect(steps.size() <= 1, "with at most one step that adds tokens");
  return steps.empty() ? Layouts() : layouts_of(steps[0]);
}

decltype(Definition::model) model_of(const Field& model, JsonFile& file) {
  // Old files leave the type out.
  const std::string type = model["type"].text_or(file.merges            ? "BPE"
                                                 : !file.scores.empty() ? "Unigram"
                                                                        : "WordPiece");
  const bool has_byte_fallback = model["byte_fallback"].flag_or(false);
  if (type == "Unigram")
    return UnigramOptions{std::move(file.scores),
                          model["unk_id"] ? model["unk_id"].count() : no_token, has_byte_fallback};
  if (type == "WordPiece")
    return WordPieceOptions{model["unk_token"].text(), model["continuing_subword_prefix"].text(),
                            std::size_t(model["max_input_chars_per_word"].count())};
  if (type != "BPE") model["type"].refuse();
  if (!model["dropout"].is_zero()) model["dropout"].refuse();
  model["merges"].expect(file.merges.has_value(), "a list");
  const auto affix = [](const Field& field) { return field ? field.short_text() : ""; };
  return BpeOptions{
      .merges = std::move(*file.merges),
      .unknown = model["unk_token"] ? std::optional(model["unk_token"].text()) : std::nullopt,
      .continuation = affix(model["continuing_subword_prefix"]),
      .word_end = affix(model["end_of_word_suffix"]),
      .fuses_unknown = model["fuse_unk"].flag_or(false),
      .has_byte_fallback = has_byte_fallback,
      .keeps_whole_words = model["ignore_merges"].flag_or(false)};
}

AddedToken added_token_of(const Field& token) {
  const bool is_special = token["special"].flag_or(false);
  return {.content = token["content"].text(),
          .is_special = is_special,
          .is_normalized = token["normalized"].flag_or(!is_special),
          .is_single_word = token["single_word"].flag_or(false),
          .strips_left = token["lstrip"].flag_or(false),
          .strips_right = token["rstrip"].flag_or(false)};
}

Definition definition_of(JsonFile file) {
  const Field root(&file.tree, "");
  require(bool(root["model"]), "it has no \"model\", so it is no tokenizer.json");
  Definition definition{.pre_tokenizers = all_pre_tokenizers(root["pre_tokenizer"]),
                        .model = model_of(root["model"], file),
                        .layouts = all_layouts(root["post_processor"]),
                        .decoders = all_decoders(root["decoder"])};
  definition.vocabulary = Vocabulary(std::move(file.spellings), file.ids);
  for (const Field& step : steps_of(root["normalizer"], "normalizers"))
    std::ranges::move(normalizers_of(step), std::back_inserter(definition.normalizers));
  if (const Field tokens = root["added_tokens"])
    std::ranges::transform(tokens.items(), std::back_inserter(definition.added_tokens),
                           added_token_of);
  return definition;
}

// Takes whatever the file has of the tokens' roles and the chat template.
void read_settings(const std::filesystem::path& path, Definition& definition) {
  const JsonFile file = read_json_file(path);
  const Field root(&file.tree, "");
  const auto spelling = [](const Field& token) {
    return token.is_text() ? token.text() : token["content"].text();
  };
  if (const Field token = root["bos_token"]) definition.roles.begin = spelling(token);
  if (const Field token = root["pad_token"]) definition.roles.pad = spelling(token);
  if (const Field token = root["eos_token"]) definition.roles.ends = {spelling(token)};

  const Field chat = root["chat_template"];
  if (chat.is_text()) definition.chat_template = chat.text();
  if (chat.is_text() || !chat) return;
  for (const Field& named : chat.items()) {
    if (named["name"].text() == "default") definition.chat_template = named["template"].text();
  }
}

void read_chat_template(const std::filesystem::path& path, Definition& definition) {
  const std::string jinja = ReadOnlyFile(path).read_all(16 << 20);
  require_utf8(jinja, "it");
  // As Jinja reads a file that was saved on Windows.
  definition.chat_template = replace_all(jinja, literal("\r\n"), "\n");
}

}  // namespace

Definition read_tokenizer_json(const std::filesystem::path& path) {
  Definition definition = definition_of(read_json_file(path));
  // The later has the last word.
  for (const auto& [name, read] : {std::pair("special_tokens_map.json", &read_settings),
                                   std::pair("tokenizer_config.json", &read_settings),
                                   std::pair("chat_template.jinja", &read_chat_template)}) {
    const std::filesystem::path beside = path.parent_path() / name;
    if (std::error_code ignored; std::filesystem::exists(beside, ignored))
      naming(beside, [&, read = read] { read(beside, definition); });
  }
  return definition;
}

}  // namespace weft::zoo::text
