// A published language model continues a text, and streams it. FOLDER is a copy of a model such as
// Hugging Face's distilbert/distilgpt2. LOGITS gets those of the prompt, as .npy.

#include <weft/zoo/language_model.h>

#include "example.h"

using namespace weft;

void example(const Arguments& arguments) {
  zoo::LanguageModel model(arguments.text(0, "distilgpt2"));
  const std::string text = arguments.text(1, "The weft is the thread that");
  const zoo::Tokens prompt = model.tokenizer().encode(text);
  const auto print = [](std::size_t, std::string_view piece) {
    return bool(std::cout << piece << std::flush);
  };
  std::cout << text;
  model.generate(prompt, {.max_tokens = arguments.count(2, 30),
                          .sampling = {.temperature = 0},
                          .ignores_end = true,
                          .on_text = print});
  std::cout << '\n';
  if (arguments.words.size() < 4) return;

  // The decoder is a module like any other.
  Session session = model.session();
  const Value tokens = session.graph().constant(Tensor::of(prompt, {1, std::ssize(prompt)}));
  write_npy(session.run({.fetches = {model.decoder()(tokens)[0]}})[0], arguments.words[3]);
}

int main(int argc, char** argv) {
  return run_example(argc, argv, "FOLDER [PROMPT [TOKENS [LOGITS]]]", example);
}
