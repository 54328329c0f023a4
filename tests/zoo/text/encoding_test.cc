// `make check-tokenizers` compares every kind of step with the tokenizers package.

#include <absl/strings/escaping.h>

#include <random>

#include "zoo/text/fixtures.h"
#include "zoo/text/unicode.h"

namespace weft::test {
namespace {

using namespace std::string_literals;
const zoo::EncodeOptions trusted{.parse_special_tokens = true}, bare{.add_special_tokens = false};

TEST_CASE("a byte-level BPE merges within words, the best pair first") {
  const Tokenizer tokenizer = GENERATE(open(byte_level_json()), open(byte_level_gguf()));
  CHECK(cut(tokenizer, "the cat's the 12") == "the Ġcat 's Ġthe Ġ 12");
  CHECK(cut(tokenizer, "aaa aaat") == "aa a Ġ aa at");
  CHECK(cut(tokenizer, "a   cat\r\n\n\nb") == "a ĠĠ Ġcat č ĊĊ Ċ b");
  CHECK(cut(tokenizer, "é😀") == "Ã© ð Ł ĺ Ģ");
  CHECK(cut(tokenizer, " dog") == "Ġ d o g");
  CHECK(tokenizer.encode("").empty());
}

TEST_CASE("a GGUF file's family says how words are cut") {
  const auto of = [](const char* family) {
    return open(byte_level_gguf().text("tokenizer.ggml.pre", family));
  };
  CHECK(cut(of("smollm"), "12 dog") == "1 2 Ġ d o g");
  CHECK(cut(of("qwen2"), "12e\u0301") == "1 2 Ã©");
  CHECK(cut(of("llama-bpe"), "00121 dog") == "0 0 1 2 1 Ġdog");
}

TEST_CASE("Llama 2's BPE falls back on bytes") {
  const Tokenizer tokenizer = GENERATE(open(llama2_json()), open(sentence_piece_gguf()));
  CHECK(cut(tokenizer, "the cat\né") == "<s> ▁the ▁ c at <0x0A> <0xC3> <0xA9>");
  CHECK(cut(tokenizer, "a東京a", bare) == "▁ a <unk> a");
  CHECK(tokenizer.decode(tokenizer.encode("the  cat\né")) == "the  cat\né");
}

TEST_CASE("WordPiece takes the longest tokens, of normalised text") {
  const Tokenizer tokenizer = open(word_piece_json());
  CHECK(cut(tokenizer, "THÉ\u00a0Ca\u200bts,東東") == "[CLS] the cat ##s , 東 東 [SEP]");
  CHECK(cut(tokenizer, "catx catsssss catssssss", bare) == "[UNK] cat ##s ##s ##s ##s ##s [UNK]");
  CHECK(tokenizer.decode(tokenizer.encode("The cats , the")) == "the cats, the");
}

TEST_CASE("Unigram takes the best path, and not the longest token") {
  const Tokenizer tokenizer = open(unigram_json());
  CHECK(cut(tokenizer, "cats \n ｃａｔ") == "▁ca ts ▁cat");
  CHECK(cut(tokenizer, "a東京a") == "▁ a <unk> a");
  CHECK(tokenizer.decode(tokenizer.encode("cat cats")) == "cat cats");
}

TEST_CASE("SentencePiece's table replaces characters") {
  // A trie of one key, "x", whose node is at 'x' ^ 256 and its value at 1 ^ that.
  std::vector<std::uint32_t> units(512);
  units[0] = 256 << 10;
  units['x' ^ 256] = 1 << 10 | 256 | 'x';
  units['x' ^ 257] = 1U << 31 | 1;
  const auto with_table = [&] {
    std::string table = GgufWriter::raw(std::uint32_t(4 * units.size()));
    for (const std::uint32_t unit : units) table += GgufWriter::raw(unit);
    return open(edited(unigram_json(), R"("NFKC")",
                       R"("Precompiled", "precompiled_charsmap": ")" +
                           absl::Base64Escape(table + "\0ts\0"s) + '"'));
  };
  CHECK(cut(with_table(), "cax") == "▁ca ts");
  units['x' ^ 257] += 1000;
  CHECK_THROWS_WITH(with_table().encode("cax"), Contains("damaged"));
}

TEST_CASE("text becomes a special token only if it is trusted") {
  CHECK(cut(open(byte_level_json()), "<|eot_id|>") == "< | e o t _ i d | >");
  CHECK(cut(open(byte_level_json()), "a<|eot_id|>b", trusted) == "a <|eot_id|> b");
  CHECK(cut(open(word_piece_json()), "[SEP]", bare) == "[ sep ]");

  // These have a merge or a piece that spells one, and a normaliser that makes its spelling.
  CHECK(cut(open(llama2_json()), "<s>", bare) == "▁ <s >");
  CHECK(cut(open(sentence_piece_gguf()), "<s>", bare) == "▁ <s >");
  CHECK(cut(open(unigram_json()), "</s>＜/s＞") == "▁ < / s > < / s >");
  CHECK(cut(open(llama2_json()), "a</s>a", trusted) == "<s> ▁ a </s> a");

  // The settings give it a role, though tokenizer.json does not mark it.
  CHECK(cut(open(byte_level_json(), R"({"eos_token": "cat"})"), "cat") == "c at");
}

TEST_CASE("added tokens follow their flags") {
  const Tokenizer tokenizer = open(word_piece_json());
  CHECK(cut(tokenizer, "OX box, ox <m>cat <M>", bare) == "Ox box , Ox <m> cat [UNK] [UNK] [UNK]");
  CHECK(tokenizer.size() == 16);
  CHECK(tokenizer.find("Ox") == 15);
  CHECK_FALSE(tokenizer.is_special(15));
  CHECK_FALSE(tokenizer.find("dog"));
  CHECK_THROWS_WITH(tokenizer.spelling(16), Contains("no token 16"));

  const auto with = [](const std::string& flag) {
    return open(
        edited(byte_level_json(), "[{", R"([{"content": "<m>", ")" + flag + "\": true}, {"));
  };
  CHECK(cut(with("lstrip"), "a \n<m> b") == "a <m> Ġ b");
  CHECK(cut(with("rstrip"), "a <m>\n b") == "a Ġ <m> b");
}

TEST_CASE("pairs have type ids, and the longer text is cut first") {
  const Tokenizer tokenizer = open(word_piece_json());
  const auto pair = [&](std::int64_t limit) {
    return tokenizer.encode_pair("the the the the", "cat cat", {.max_tokens = limit});
  };
  CHECK(spelt(tokenizer, pair(8).ids) == "[CLS] the the the [SEP] cat cat [SEP]");
  CHECK(pair(8).type_ids == std::vector{0, 0, 0, 0, 0, 1, 1, 1});
  CHECK(spelt(tokenizer, pair(6).ids) == "[CLS] the the [SEP] cat [SEP]");
  CHECK(pair(99).ids.size() == 9);
  CHECK_THROWS_WITH(pair(2), Contains("at least 3"));
  CHECK(cut(tokenizer, "the cat cat", {.max_tokens = 4}) == "[CLS] the cat [SEP]");
}

TEST_CASE("a stream holds back the start of a character") {
  const Tokenizer tokenizer = open(byte_level_json());
  zoo::StreamDecoder stream(tokenizer);
  std::vector<std::string> parts;
  for (const zoo::Token token : tokens_of(tokenizer, "a ð Ł ĺ Ģ <|eot_id|> © ð a Ã"))
    parts.push_back(stream.push(token));
  CHECK(parts == std::vector{"a"s, ""s, ""s, ""s, "😀"s, ""s, "\ufffd"s, ""s, "\ufffda"s, ""s});
  CHECK(stream.finish() == "\ufffd");
}

TEST_CASE("a stream adds up to the whole text, and keeps the space after its context") {
  const Tokenizer tokenizer =
      open(GENERATE(byte_level_json(), llama2_json(), word_piece_json(), unigram_json()));
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    Tokens tokens(12);
    for (zoo::Token& token : tokens) token = zoo::Token(random() % (tokenizer.size() + 2)) - 1;
    const zoo::DecodeOptions options{.keep_special_tokens = trial % 2 == 0};
    zoo::StreamDecoder stream(tokenizer, {}, options);
    std::string text;
    for (const zoo::Token token : tokens) text += stream.push(token);
    CHECK(text + stream.finish() == tokenizer.decode(tokens, options));
  }
  const Tokens tokens = tokenizer.encode("cat cat", bare), context = tokenizer.encode("cat");
  zoo::StreamDecoder stream(tokenizer, context);
  std::string text;
  for (std::size_t i = tokenizer.encode("cat", bare).size(); i < tokens.size(); ++i)
    text += stream.push(tokens[i]);
  CHECK(text == " cat");
}

TEST_CASE("a text must be UTF-8") {
  const Tokenizer tokenizer = open(byte_level_json());
  for (const char* bad :
       {"\xe9t", "\x80", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x96"})
    CHECK_THROWS_WITH(tokenizer.encode("a\nb"s + bad), Contains("not UTF-8, at byte 3 (line 2)"));
}

// Any of these would take minutes in quadratic time.
TEST_CASE("long words are encoded") {
  const std::size_t size = 200'000;
  const Tokenizer tokenizer = open(byte_level_json());
  CHECK(tokenizer.encode(std::string(size, 'a')) == Tokens(size / 2, *tokenizer.find("aa")));
  CHECK(tokenizer.encode(std::string(size, ' ')).size() == size / 2);
  CHECK(open(unigram_json()).encode(std::string(size, 'a')).size() == size + 1);

  std::string marks, below, above;
  for (std::size_t i = 0; i < size / 4; ++i) {
    marks += "\u0301\u0323";
    below += "\u0323";
    above += "\u0301";
  }
  CHECK((zoo::text::normalize(marks, zoo::text::NormalForm::nfd) == below + above));
}

}  // namespace
}  // namespace weft::test
