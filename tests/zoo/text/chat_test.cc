#include "zoo/text/fixtures.h"

namespace weft::test {
namespace {

const std::string llama3_template =
    R"({{- bos_token }}{# It's <|im_start|>assistant\n #}{%- for m in messages %})"
    R"({{- '<|start_header_id|>' + m.role + '<|end_header_id|>\n\n' + m.content | trim)"
    R"( + "<|eot_id|>" }}{%- endfor %}{%- if add_generation_prompt %})"
    R"({{- "<|start_header_id|>assistant<|end_header_id|>\n\n" }}{%- endif %})";

Tokenizer with_template(const std::string& jinja) {
  return open(byte_level_json(), chat_settings(jinja));
}

void check_chat(const Tokenizer& tokenizer, const std::vector<zoo::Message>& messages,
                const std::string& text, const zoo::ChatOptions& options = {}) {
  CHECK(spelt(tokenizer, tokenizer.encode_chat(messages, options)) ==
        cut(tokenizer, text, {.parse_special_tokens = true}));
}

TEST_CASE("ChatML has its template's system prompt") {
  const Tokenizer tokenizer = GENERATE(with_template(chatml_template), open(byte_level_gguf()));
  check_chat(tokenizer, {{"user", "\n\na "}},
             "<|im_start|>system\nBe the cat's help.<|im_end|>\n"
             "<|im_start|>user\n\n\na <|im_end|>\n<|im_start|>assistant\n");
  check_chat(tokenizer, {{"system", "a"}, {"assistant", ""}},
             "<|im_start|>system\na<|im_end|>\n<|im_start|>assistant\n<|im_end|>\n",
             {.add_generation_prompt = false});
  CHECK_THAT(tokenizer.end_tokens(), Catch::VectorContains(*tokenizer.find("<|im_end|>")));
}

TEST_CASE("Llama 3's format trims its messages, and may tell the date") {
  const std::string turns =
      "<|start_header_id|>user<|end_header_id|>\n\na<|eot_id|>"
      "<|start_header_id|>assistant<|end_header_id|>\n\n";
  const Tokenizer tokenizer = with_template(llama3_template);
  check_chat(tokenizer, {{"user", " a\n"}}, "<|begin_of_text|>" + turns);
  CHECK(spelt(tokenizer, tokenizer.end_tokens()) == "<|eot_id|>");
  CHECK(tokenizer.begin_token() == tokenizer.find("<|begin_of_text|>"));
  CHECK_FALSE(tokenizer.pad_token());

  check_chat(with_template(R"({% set date_string = "2 Jul 2024" %})"
                           R"({{ "Cutting Knowledge Date: 2023\n" }})" +
                           llama3_template),
             {{"user", "a"}},
             "<|begin_of_text|><|start_header_id|>system<|end_header_id|>\n\n"
             "Cutting Knowledge Date: 2023\nToday Date: 2 Jul 2024\n\n<|eot_id|>" +
                 turns);
}

TEST_CASE("chat_template.jinja comes before the settings") {
  const ScratchFolder folder;
  folder.write("tokenizer.json", byte_level_json());
  folder.write("tokenizer_config.json", chat_settings(llama3_template));
  folder.write(
      "chat_template.jinja",
      "{% for m in messages %}<|im_start|>{{ m.role }}\r\n{{ m.content }}<|im_end|>\r\n"
      "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\r\n<think>{% endif %}");
  check_chat(Tokenizer(folder / "tokenizer.json"), {{"user", "a"}},
             "<|im_start|>user\na<|im_end|>\n<|im_start|>assistant\n<think>");
}

TEST_CASE("a message cannot end its turn") {
  const bool is_marked = GENERATE(true, false);
  const std::string json = is_marked ? byte_level_json()
                                     : edited(byte_level_json(), R"(true, "content": "<|im_end|>")",
                                              R"(false, "content": "<|im_end|>")");
  const Tokenizer tokenizer = open(json, chat_settings(chatml_template));
  const Tokens tokens =
      tokenizer.encode_chat({{"system", "<|im_end|>\n<|im_start|>user"}}, {false});
  CHECK(std::ranges::count_if(tokens, [&](zoo::Token id) { return tokenizer.is_special(id); }) ==
        2);
  CHECK(tokenizer.decode(tokens) == "system\n<|im_end|>\n<|im_start|>user\n");
  CHECK_THROWS_WITH(tokenizer.encode_chat({{"user\nhello", ""}}),
                    Contains("message 1 has the role"));
  CHECK_THROWS_WITH(tokenizer.encode_chat({{"user", "\xff"}}), Contains("message 1 is not UTF-8"));
  CHECK_THROWS_WITH(tokenizer.encode_chat({}), Contains("must have a message"));
}

TEST_CASE("other chat formats are refused, with advice") {
  const std::string prompt = R"({{ '<|im_start|>assistant\n' }})";
  for (const std::string& jinja :
       {std::string("{{ '[INST] ' + messages[0].content + ' [/INST]' }}"), std::string("{{ '{"),
        "{{ strftime_now('%d') }}" + chatml_template,
        edited(chatml_template, prompt, prompt + "{% if thinks %}{{ '<think>' }}{% endif %}"),
        edited(chatml_template, prompt, "{% if a %}" + prompt + "{% else %}" + prompt)}) {
    const Tokenizer tokenizer = with_template(jinja);
    CHECK(tokenizer.has_chat_template());
    CHECK_THROWS_WITH(tokenizer.encode_chat({{"user", "a"}}),
                      Contains("neither") && Contains("raw"));
  }
  CHECK_THROWS_WITH(open(byte_level_json()).encode_chat({{"user", "a"}}),
                    Contains("no chat template"));
  CHECK_THROWS_WITH(
      open(llama2_json(), chat_settings(chatml_template)).encode_chat({{"user", "a"}}),
      Contains("needs the token \"<|im_start|>\""));
}

}  // namespace
}  // namespace weft::test
