#include <numeric>
#include <random>

#include "cli/program.h"
#include "zoo/generation/sampler.h"
#include "zoo/generation/text_stream.h"
#include "zoo/models/cases.h"

namespace weft::test {
namespace {

using zoo::Tokens;

Tokens random_tokens(int count) {
  std::mt19937 random(count);
  Tokens tokens(count);
  for (zoo::Token& token : tokens) token = zoo::Token(random() % 256);
  return tokens;
}

Tokens joined_tokens(Tokens first, const Tokens& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Whether each new token is the likeliest, by a pass over the whole text with no cache.
bool is_greedy(const std::string& name, const Tokens& prompt, const Tokens& written) {
  const Tokens all = joined_tokens(prompt, written);
  const std::int64_t count = std::ssize(all) - 1;
  const Tensor logits =
      decoder_logits(case_named(name), Tensor::of(all).rows(0, count).reshaped({1, count}), in_f32);
  for (std::size_t i = prompt.size(); i < all.size(); ++i) {
    const std::span row = logits.data<float>().subspan((i - 1) * 259, 259);
    if (row[all[i]] < std::ranges::max(row) - 1e-3) return false;
  }
  return true;
}

// How often each token is drawn from these probabilities.
Numbers shares_drawn(const Numbers& probabilities, zoo::Sampling sampling,
                     const Tokens& so_far = {}, const std::string& defaults = "{}") {
  constexpr int draws = 4000;
  sampling.seed = 1;
  zoo::Sampler sampler(zoo::completed(sampling, zoo::Config("defaults", defaults)), 0);
  Numbers shares(probabilities.size());
  for (int i = 0; i < draws; ++i) {
    Floats logits;
    for (const double probability : probabilities) logits.push_back(float(std::log(probability)));
    shares[sampler.draw(logits, so_far)] += 1.0 / draws;
  }
  return shares;
}

auto near(const Numbers& shares) { return Catch::Approx(shares).margin(0.03); }

TEST_CASE("tokens are drawn as the sampling says") {
  const Numbers p{0.1, 0.4, 0, 0.2, 0.3};
  CHECK_THAT(shares_drawn(p, {}), near({0, 1, 0, 0, 0}));
  CHECK_THAT(shares_drawn(p, {.temperature = 1}), near(p));
  CHECK_THAT(shares_drawn(p, {.temperature = 0.5}), near({1 / 30., 16 / 30., 0, 4 / 30., 9 / 30.}));
  CHECK_THAT(shares_drawn(p, {.temperature = 1e-300}), near({0, 1, 0, 0, 0}));
  CHECK_THAT(shares_drawn(p, {.top_k = 2}), near({0, 4 / 7., 0, 0, 3 / 7.}));
  CHECK_THAT(shares_drawn(p, {.top_k = INT64_MAX}), near(p));
  CHECK_THAT(shares_drawn(p, {.top_p = 0.75}), near({0, 4 / 9., 0, 2 / 9., 3 / 9.}));
  CHECK_THAT(shares_drawn(p, {.top_p = 0}), near({0, 1, 0, 0, 0}));
  CHECK_THAT(shares_drawn(p, {.top_k = 3, .top_p = 0.75}), near({0, 4 / 7., 0, 0, 3 / 7.}));
  CHECK_THAT(shares_drawn(p, {.min_p = 0.6}), near({0, 4 / 7., 0, 0, 3 / 7.}));
  CHECK_THAT(shares_drawn(p, {2, 1}, {1, 1}), near({10 / 76., 16 / 76., 0, 20 / 76., 30 / 76.}));
  CHECK_THAT(shares_drawn({9, 4}, {2, 1}, {0}), near({3 / 7., 4 / 7.}));

  Numbers long_tail(601, 0.4 / 600);
  long_tail[300] = 0.6;
  CHECK(shares_drawn(long_tail, {.temperature = 1})[300] == Approx(0.6).margin(0.03));
  CHECK(shares_drawn(long_tail, {.top_p = 0.8})[300] == Approx(0.75).margin(0.03));

  const std::string defaults = R"({"do_sample": true, "top_k": 2})";
  CHECK_THAT(shares_drawn(p, {}, {}, defaults), near({0, 4 / 7., 0, 0, 3 / 7.}));
  CHECK_THAT(shares_drawn(p, {.top_k = 0}, {}, defaults), near(p));
  CHECK_THROWS_WITH(shares_drawn(p, {.temperature = NAN}), Contains("temperature"));
  CHECK_THROWS_WITH(shares_drawn(p, {.top_p = 2}), Contains("top_p"));
  CHECK_THROWS_WITH(shares_drawn({NAN, NAN}, {}), Contains("NaN"));
}

TEST_CASE("what may start a stop string is held back") {
  zoo::TextStream stream({"aab", "zz"});
  CHECK(stream.append("xa", false) == "x");
  CHECK(stream.append("aa", false) == "a");
  SECTION("and dropped if it does") {
    CHECK(stream.append("bcd", false).empty());
    CHECK(stream.has_stopped());
    CHECK(stream.settled() == "xa");
  }
  SECTION("and given at the end") { CHECK(stream.append("", true) == "aa"); }
}

TEST_CASE("a batch of prompts of any lengths is continued as each would be alone") {
  zoo::LanguageModel model(case_named("llama"), in_f32);
  const std::vector<Tokens> prompts{random_tokens(1), random_tokens(601), random_tokens(200)};
  // The sizes alternate, so that caches are given back and needed again.
  for (const std::size_t batch : {3, 2, 3}) {
    const auto results =
        model.generate_batch({prompts.begin(), prompts.begin() + batch}, {.max_tokens = 9});
    for (std::size_t i = 0; i < batch; ++i) {
      CHECK(results[i].tokens.size() == 9);
      CHECK(is_greedy("llama", prompts[i], results[i].tokens));
    }
  }
}

TEST_CASE("a prefix is read once") {
  zoo::LanguageModel model(case_named("llama"), in_f32);
  const Tokens prompt = random_tokens(20);
  const zoo::Generation first = model.generate(prompt, {.max_tokens = 5});
  const Tokens longer = joined_tokens(joined_tokens(prompt, first.tokens), {7, 8}),
               branch = joined_tokens({prompt.begin(), prompt.begin() + 11}, {256, 3});
  for (const auto& [next, reused] : {std::pair{longer, 24}, {prompt, 19}, {branch, 11}}) {
    const zoo::Generation result = model.generate(next, {.max_tokens = 5});
    CHECK(result.reused_tokens == reused);
    CHECK(is_greedy("llama", next, result.tokens));
  }
}

TEST_CASE("the cache grows, up to the context") {
  const auto [name, context] =
      GENERATE(table<std::string, std::size_t>({{"llama", 1400}, {"gpt2", 80}}));
  zoo::LanguageModel model(case_named(name), in_f32);
  const Tokens prompt = random_tokens(30);
  const zoo::Generation result = model.generate(prompt, {.max_tokens = INT64_MAX});
  CHECK(result.finish == zoo::Finish::context);
  CHECK(result.tokens.size() == context - 30 + 1);
  CHECK(is_greedy(name, prompt, result.tokens));
  CHECK_THROWS_WITH(model.generate(Tokens(context + 1)), Contains("must have from 1 to"));
  CHECK_THROWS_WITH(model.generate({}), Contains("must have from 1 to"));
  CHECK_THROWS_WITH(model.generate({259}), Contains("none with the id 259"));
}

TEST_CASE("a text streams, and ends at a token, a string or a callback") {
  const EditedCase folder("llama");
  const Tokens prompt = random_tokens(5);
  zoo::GenerateOptions options{.max_tokens = 60, .sampling = {.temperature = 2, .seed = 3}};
  std::string streamed;
  options.on_text = [&](std::size_t, std::string_view text) { return !(streamed += text).empty(); };
  zoo::LanguageModel model(folder.path(), in_f32);
  const zoo::Generation whole = model.generate(prompt, options);
  CHECK(whole.finish == zoo::Finish::length);
  CHECK(streamed == whole.text);
  CHECK(whole.text == model.tokenizer().decode(whole.tokens));
  const auto twins = model.generate_batch({prompt, prompt}, options);
  CHECK(twins[0].tokens == whole.tokens);
  CHECK(twins[1].tokens != whole.tokens);

  const std::size_t letter = whole.text.find_first_of("abcdefghijklmnopqrstuvwxyz");
  REQUIRE(letter != std::string::npos);
  options.stop = {whole.text.substr(letter, 1)};
  const auto stopped = model.generate_batch({prompt, prompt}, options);
  CHECK(stopped[0].finish == zoo::Finish::stop);
  CHECK(stopped[0].text == whole.text.substr(0, letter));
  CHECK(twins[1].text.starts_with(stopped[1].text));
  options.stop = {};
  options.on_text = [](std::size_t, std::string_view) { return false; };
  CHECK(model.generate(prompt, options).tokens.size() < 5);

  options.on_text = {};
  folder.write("generation_config.json", cat("{\"eos_token_id\": [", whole.tokens[3], "]}"));
  model = zoo::LanguageModel(folder.path(), in_f32);
  const zoo::Generation ended = model.generate(prompt, options);
  CHECK(ended.finish == zoo::Finish::end);
  CHECK(ended.tokens == Tokens(whole.tokens.begin(), whole.tokens.begin() + 4));
  options.ignores_end = true;
  CHECK(model.generate(prompt, options).tokens == whole.tokens);
}

TEST_CASE("perplexity is over the second half of each chunk") {
  constexpr int length = 301;
  const Tokens tokens = random_tokens(2 * length + 7);
  const Numbers logits = numbers_in(decoder_logits(
      case_named("llama"), Tensor::of(tokens).rows(0, 2 * length).reshaped({2, length}), in_f32));
  double loss = 0, count = 0;
  for (int i = 0; i < 2 * length; ++i) {
    if (i % length <= length / 2) continue;
    const auto row = logits.begin() + (i - 1) * 259;
    const auto add_exponential = [](double total, double x) { return total + std::exp(x); };
    loss += std::log(std::accumulate(row, row + 259, 0., add_exponential)) - row[tokens[i]];
    ++count;
  }
  zoo::LanguageModel model(case_named("llama"), in_f32);
  CHECK(model.perplexity(tokens, {length}) == Approx(std::exp(loss / count)).epsilon(1e-4));
  CHECK_THROWS_WITH(model.perplexity(tokens, {length, 3}), Contains("3 chunks of 301"));
}

TEST_CASE_METHOD(Program, "a text calibrates a decoder, whether it is converted or opened") {
  const std::string llama = case_named("llama"), out = folder / "narrow",
                    text = folder.write("text.txt", "the weft crosses the warp");
  const auto score = [&](Words words) {
    words.insert(words.begin(), {"perplexity", "--text", text, "--context", "8"});
    return weft(words);
  };
  const std::string fitted = score({llama, "--weights", "int4", "--calibration", text});
  CHECK(fitted != score({llama, "--weights", "int4"}));
  weft({"convert", llama, "--weights", "int4", "--calibration", text, "--out", out});
  CHECK(score({out}) == fitted);
  CHECK_THAT(failure({"generate", out, "--calibration", text, "--prompt", "a"}),
             Contains("a calibration text is for rounding"));
}

TEST_CASE_METHOD(Program, "weft generate, convert, perplexity and embed") {
  const std::string llama = case_named("llama"), out = folder / "narrow";
  zoo::LanguageModel model(llama, {.weights = WeightFormat::int8});
  const zoo::Generation expected =
      model.generate(model.tokenizer().encode("weft"), {.max_tokens = 7});
  CHECK(weft({"generate", llama, "--weights", "int8", "--prompt", "weft", "--tokens", "7"}) ==
        expected.text + '\n');

  for (const char* format : {"int4", "int8"})
    weft({"convert", llama, "--weights", format, "--out", out});
  const std::string marked = folder.write("prompt.txt", "\xef\xbb\xbfweft");
  CHECK_THAT(weft({"generate", out, "--raw", "--prompt", "<|im_end|>", "--prompt-file", marked,
                   "--tokens", "7", "--json"}),
             Contains(cat("\"tokens\": [", expected.tokens[0], ", ", expected.tokens[1])) &&
                 Contains("\"prompt_tokens\": 1,") && Contains("\"prompt_tokens\": 4,"));
  CHECK_THAT(failure({"generate", out, "--weights", "int4", "--prompt", "a"}),
             Contains("was converted"));
  CHECK_THAT(failure({"generate", out}), Contains("give a --prompt"));
  CHECK_THAT(failure({"convert", llama, "--weights", "int8", "--out", folder.path()}),
             Contains("ALREADY_EXISTS"));

  const std::string text = folder.write("text.txt", "the weft crosses the warp");
  const std::string score =
      weft({"perplexity", out, "--text", text, "--context", "8", "--chunks", "2", "--json"});
  CHECK(std::stod(score.substr(score.find(':') + 1)) ==
        Approx(model.perplexity(model.tokenizer().encode(read_file(text)), {8, 2})));

  weft({"embed", case_named("sentences"), "--lines", case_named("sentences/texts.txt"), "--out",
        folder / "e.npy"});
  CHECK(error_of(read_npy(folder / "e.npy"), answers_in(case_named("sentences")).at("embeddings")) <
        1e-4);
}

}  // namespace
}  // namespace weft::test
