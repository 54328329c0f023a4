// Tokenizers and GGUF files.

#include <numeric>

#include "core/text.h"
#include "fuzz/targets.h"
#include "weft/zoo/tokenizer.h"
#include "zoo/gguf/gguf_file.h"

namespace weft::fuzz {
namespace {

void use(const zoo::Tokenizer& tokenizer, const std::string& text) {
  attempt([&] { tokenizer.encode_chat({{"user", text}}); });
  attempt([&] { tokenizer.encode_pair(text, text, {.max_tokens = 9}); });
  zoo::Tokens tokens(40);
  std::iota(tokens.begin(), tokens.end(), -1);
  attempt([&] { tokens = tokenizer.encode(text, {.parse_special_tokens = true}); });

  zoo::StreamDecoder stream(tokenizer);
  for (const zoo::Token token : tokens) stream.push(token);
  tokenizer.decode(tokens, {.keep_special_tokens = true});
  stream.finish();
}

}  // namespace

void run_tokenizer(const Parts& parts) {
  require(parts.size() == 3, "it takes a tokenizer, its settings and a text");
  scratch_file("tokenizer/tokenizer_config.json", parts[1]);
  use(zoo::Tokenizer(scratch_file("tokenizer/tokenizer.json", parts[0])), parts[2]);
}

void run_gguf(const Parts& parts) {
  const zoo::GgufFile file(scratch_file("model.gguf", parts[0]));
  for (const zoo::GgufTensor& tensor : file.tensors()) {
    attempt([&] { file.read(tensor.name); });
    attempt([&] { file.read_quantized({{tensor.name}, {tensor.name, {1, 0}}}); });
  }
  attempt([&] { use(zoo::Tokenizer(file.path()), "the cats <s>\n12 é"); });
}

}  // namespace weft::fuzz
