#pragma once

// A tiny tokenizer of each family.

#include <sstream>

#include "support/gguf_writer.h"

namespace weft::test {

inline std::vector<std::string> split_at(char separator, const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream in(text);
  for (std::string part; std::getline(in, part, separator);) parts.push_back(part);
  return parts;
}

// {"a": 0, "b": 1}, of "a b".
inline std::string vocabulary_json(const std::string& spellings) {
  std::string json;
  for (int id = 0; const std::string& spelling : split_at(' ', spellings))
    json += (json.empty() ? "{\"" : ", \"") + spelling + "\": " + std::to_string(id++);
  return json + "}";
}

inline std::string special_json(const std::string& spellings) {
  std::string json;
  for (const std::string& spelling : split_at(' ', spellings))
    json += (json.empty() ? "" : ", ") + (R"({"special": true, "content": ")" + spelling + "\"}");
  return json;
}

// Most of ASCII, and the bytes of "é" and "😀".
inline const std::string byte_level_spellings =
    "a b c d e f g h i j k l m n o p q r s t u v w x y z A B C D E J T 0 1 2 3 4 5 6 7 8 9 "
    "< > | _ / . : ' Ġ Ċ č Ã © ð Ł ĺ Ģ he the Ġt Ġthe at cat Ġcat 12 Ã© ĊĊ ĠĠ 's aa Ġdog";
inline const std::string byte_level_merges =
    "h e,Ġ t,Ġt he,t he,a t,c at,Ġ cat,1 2,Ã ©,Ċ Ċ,Ġ Ġ,' s,a a";
inline const std::string chat_markers =
    "<|im_start|> <|im_end|> <|begin_of_text|> <|start_header_id|> <|end_header_id|> <|eot_id|>";

inline std::string byte_level_json() {
  std::string merges;
  for (const std::string& merge : split_at(',', byte_level_merges))
    merges += (merges.empty() ? "\"" : ", \"") + merge + "\"";
  return R"({"added_tokens": [)" + special_json(chat_markers) + R"(],
    "normalizer": {"type": "NFC"},
    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
    "decoder": {"type": "ByteLevel"},
    "model": {"type": "BPE", "ignore_merges": false, "merges": [)" +
         merges + R"(], "vocab": )" + vocabulary_json(byte_level_spellings) + "}}";
}

inline const std::string llama2_spellings =
    "<unk> <s> </s> <0x0A> <0xC3> <0xA9> he ▁t ▁the at < s > <s ▁ t h e c a";

inline std::string llama2_json() {
  return R"({"added_tokens": [)" + special_json("<unk> <s> </s>") + R"(],
    "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first",
                      "split": false},
    "post_processor": {"type": "TemplateProcessing",
      "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}},
                 {"Sequence": {"id": "A", "type_id": 0}}],
      "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}],
      "special_tokens": {"<s>": {"ids": [1]}}},
    "decoder": {"type": "Sequence", "decoders": [
      {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"},
      {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
    "model": {"type": "BPE", "unk_token": "<unk>", "fuse_unk": true, "byte_fallback": true,
      "merges": [["h", "e"], ["▁", "t"], ["▁t", "he"], ["a", "t"], ["<", "s"], ["<s", ">"]],
      "vocab": )" +
         vocabulary_json(llama2_spellings) + "}}";
}

inline std::string word_piece_json() {
  return R"({"added_tokens": [)" + special_json("[UNK] [CLS] [SEP]") + R"(,
      {"content": "<m>", "lstrip": true, "normalized": false},
      {"content": "Ox", "single_word": true}],
    "normalizer": {"type": "BertNormalizer"},
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
    "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
    "model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##",
      "max_input_chars_per_word": 8, "vocab": )" +
         vocabulary_json("[UNK] [CLS] [SEP] the cat ca ##t ##s , [ ] sep 東 box") + "}}";
}

inline std::string unigram_json() {
  return R"({"added_tokens": [)" + special_json("<unk> </s>") + R"(],
    "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKC"},
      {"type": "Replace", "pattern": {"Regex": "\\s+"}, "content": " "}]},
    "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
    "decoder": {"type": "Metaspace", "replacement": "▁"},
    "model": {"unk_id": 0, "vocab": [["<unk>", 0], ["</s>", 0.0], ["▁", -2], ["▁ca", -3.0],
      ["▁cat", -4.5], ["ts", -1.25], ["s", -2.0], ["a", -3.0], ["<", -5], ["/", -5], [">", -5]]}})";
}

inline const std::string chatml_template =
    R"({% for m in messages %}{% if loop.first and m.role != 'system' %})"
    R"({{ '<|im_start|>system\nBe the cat\'s help.<|im_end|>\n' }}{% endif %})"
    R"({{ '<|im_start|>' + m['role'] + '\n' + m['content'] + '<|im_end|>\n' }}{% endfor %})"
    R"({% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %})";

// A tokenizer_config.json.
inline std::string chat_settings(const std::string& jinja) {
  std::string json = R"({"bos_token": {"content": "<|begin_of_text|>"}, "pad_token": null,
    "eos_token": "<|eot_id|>", "chat_template": ")";
  for (const char byte : jinja) (byte == '\\' || byte == '"' ? json += '\\' : json) += byte;
  return json + "\"}";
}

inline GgufWriter byte_level_gguf() {
  const auto tokens = split_at(' ', byte_level_spellings + " " + chat_markers);
  std::vector<std::int32_t> types;
  for (const std::string& token : tokens) types.push_back(token.starts_with("<|") ? 3 : 1);
  return GgufWriter()
      .text("tokenizer.ggml.model", "gpt2")
      .text("tokenizer.ggml.pre", "gpt-2")
      .text("tokenizer.chat_template", chatml_template)
      .array("tokenizer.ggml.tokens", tokens)
      .array("tokenizer.ggml.token_type", types)
      .array("tokenizer.ggml.merges", split_at(',', byte_level_merges));
}

inline GgufWriter sentence_piece_gguf() {
  const auto tokens = split_at(' ', llama2_spellings);
  std::vector<std::int32_t> types = {2, 3, 3, 6, 6, 6};
  types.resize(tokens.size(), 1);
  std::vector<float> scores;
  while (scores.size() < tokens.size()) scores.push_back(-float(scores.size()));
  return GgufWriter()
      .text("tokenizer.ggml.model", "llama")
      .array("tokenizer.ggml.tokens", tokens)
      .array("tokenizer.ggml.token_type", types)
      .array("tokenizer.ggml.scores", scores);
}

}  // namespace weft::test
