#include "zoo/text/fixtures.h"

namespace weft::test {
namespace {

std::string with_expression(const std::string& in_json) {
  return edited(unigram_json(), R"(\\s+)", in_json);
}

TEST_CASE("a tokenizer.json may be saved as Windows saves it") {
  CHECK(cut(open("\xef\xbb\xbf" + edited(unigram_json(), "\n", "\r\n")), "cat") == "▁cat");
}

TEST_CASE("what is wrong with a tokenizer.json, or not supported, is named") {
  const std::string bpe = byte_level_json();
  const std::pair<std::string, std::string> faults[] = {
      {"", "not JSON"},
      {bpe.substr(0, bpe.size() - 9), "line 5"},
      {"version https://git-lfs.github.com/spec/v1", "git lfs pull"},
      {"[]", "a JSON object"},
      {R"({"vocab_size": 3})", "no \"model\""},
      {R"({"a": )" + std::string(99, '['), "nested over 32"},
      {edited(bpe, R"("NFC")", R"("Shout")"), R"("normalizer.type" is "Shout")"},
      {edited(bpe, R"("ByteLevel", )", R"("UnicodeScripts", )"), R"(is "UnicodeScripts")"},
      {edited(bpe, R"("ByteLevel"})", R"("CTC"})"), R"("decoder.type" is "CTC")"},
      {edited(bpe, R"("BPE")", R"("WordLevel")"), R"("model.type" is "WordLevel")"},
      {edited(bpe, R"("ignore_merges": false)", R"("dropout": 0.1)"), "model.dropout"},
      {edited(bpe, R"("ignore_merges": false)", R"("fuse_unk": 1)"), "must be true or false"},
      {edited(bpe, R"("h e")", R"("h q")"), R"(the merge of "h" and "q")"},
      {edited(bpe, R"("h e")", R"("he")"), "not two tokens"},
      {edited(bpe, R"("h e")", R"(["h", "e", "e"])"), "pairs of tokens"},
      {edited(bpe, R"("a": 0)", R"("a": -1)"), R"(something else near "a")"},
      {edited(bpe, R"("a": 0)", R"("a": 4000000000)"), "over the limit"},
      {edited(bpe, R"("a": 0)", '"' + std::string(5000, 'a') + "\": 0"), "over 4096 bytes"},
      {edited(unigram_json(), R"("unk_id": 0)", R"("unk_id": 99)"), "not in the vocabulary"},
      {edited(llama2_json(), R"("ids": [1])", R"("ids": [99])"), "adds the token 99"},
      {with_expression("(a"), "is not valid"},
      {with_expression("[a-z&&[^e]]"), "\"&&\""},
  };
  for (const auto& [json, message] : faults)
    CHECK_THROWS_WITH(open(json), Contains("tokenizer.json") && Contains(message));
  CHECK_THROWS_WITH(open(bpe, R"({"eos_token": 2})"),
                    Contains("tokenizer_config.json\": \"eos_token"));
  CHECK_THROWS_WITH(Tokenizer(ScratchFolder().path()), Contains("has no tokenizer.json"));
}

TEST_CASE("a tokenizer cannot spend without bound on a short text") {
  std::string steps;
  for (int i = 0; i < 40; ++i)
    steps += R"({"type": "Replace", "pattern": {"String": "a"}, "content": "aaaa"}, )";
  CHECK_THROWS_WITH(
      open(edited(unigram_json(), R"("normalizers": [)", R"("normalizers": [)" + steps))
          .encode("a"),
      Contains("32 times as long"));
  const Tokenizer growing =
      open(edited(llama2_json(), R"("decoders": [)", R"("decoders": [)" + steps));
  CHECK_THROWS_WITH(growing.decode(growing.encode("a")), Contains("32 times as long"));
  CHECK_THROWS_WITH(open(with_expression("(a|aa)+$")).encode(std::string(99, 'a') + "b"),
                    Contains("gave up"));
}

TEST_CASE("what is wrong with a GGUF file's tokenizer is named") {
  const std::pair<GgufWriter, std::string> faults[] = {
      {GgufWriter(), "has no tokenizer"},
      {byte_level_gguf().text("tokenizer.ggml.model", "rwkv"), "\"rwkv\""},
      {byte_level_gguf().text("tokenizer.ggml.pre", "falcon"), "\"falcon\""},
      {byte_level_gguf().integer("tokenizer.ggml.eos_token_id", 999), "eos_token_id is 999"},
      {byte_level_gguf().array("tokenizer.ggml.token_type", std::vector{1}), "but 1 in"},
      {byte_level_gguf().array<std::string>("tokenizer.ggml.tokens", {"\xff"}), "not UTF-8"},
      {byte_level_gguf().integer("tokenizer.ggml.tokens", 1), "where an array should be"},
      {sentence_piece_gguf().array("tokenizer.ggml.scores", std::vector(20, NAN)), "NaN"},
  };
  for (const auto& [file, message] : faults)
    CHECK_THROWS_WITH(open(file), Contains("model.bin") && Contains(message));
}

}  // namespace
}  // namespace weft::test
