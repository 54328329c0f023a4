// Latent Dirichlet allocation, by variational inference, finds the topics of Debian's fortunes.
// Both its loops are in the graph. It is judged on words that were held out of each text.

#include <algorithm>
#include <map>
#include <random>

#include "example.h"

using namespace weft;

constexpr int topics = 10, vocabulary = 1000, common_words = 100, text_words = 300;

struct Corpus {
  explicit Corpus(const std::filesystem::path& folder) {
    std::vector<std::string> all;
    std::map<std::string, int> frequencies, ids;
    for (const char* file : {"computers", "drugs", "education", "food", "law", "linux", "love",
                             "politics", "science", "startrek"}) {
      std::string text = read_text(folder / file);
      for (char& c : text) c = std::isalpha(c & 255) ? char(std::tolower(c)) : ' ';
      std::istringstream stream(text);
      for (std::string word; stream >> word; ++frequencies[word]) all.push_back(word);
    }
    for (const auto& [word, frequency] : frequencies) words.push_back(word);
    std::ranges::stable_sort(words, std::greater(),
                             [&](const std::string& word) { return frequencies[word]; });
    words.resize(common_words + vocabulary);
    words.erase(words.begin(), words.begin() + common_words);
    for (int id = 0; const std::string& word : words) ids[word] = id++;

    seen = Tensor(f32, {std::ssize(all) / text_words + 1, vocabulary});
    held_out = seen.clone();
    std::mt19937 random;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (ids.contains(all[i]))
        ++(random() % 10 ? seen : held_out)
              .data<float>()[i / text_words * vocabulary + ids[all[i]]];
    }
  }

  std::vector<std::string> words;
  // How often each word is in each text.
  Tensor seen, held_out;
};

Value normalized(const Value& x) { return x / sum(x, 1, true); }

// exp E[log p], for rows of Dirichlet parameters.
Value expected(const Value& x) { return exp(digamma(x) - digamma(sum(x, 1, true))); }

Values iterate(int times, const Value& a, const Value& b,
               const std::function<Values(Value, Value)>& step) {
  return while_loop(
      {a, b, scalar(a.graph(), 0)}, [&](const Values& now) { return now[2] < times; },
      [&](const Values& now) -> Values {
        const Values next = step(now[0], now[1]);
        return {next[0], next[1], now[2] + 1};
      });
}

void example(const Arguments& arguments) {
  const Corpus corpus(arguments.text(1, "/usr/share/games/fortunes"));
  Graph g;
  const Value counts = g.constant(corpus.seen), held_out = g.constant(corpus.held_out);
  const Value even = ones(g, {size_of(counts, 0), topics});
  const Values fitted =
      iterate(arguments.count(0, 50), even, random_uniform(g, {topics, vocabulary}, {0.8, 1.2}),
              [&](Value, Value usage) {
                const Values inferred =
                    iterate(20, even, expected(usage), [&](Value mixes, Value words) -> Values {
                      const Value own = expected(mixes);
                      return {0.5 + own * matmul(counts / (matmul(own, words) + 1e-30), words,
                                                 {.transpose_b = true}),
                              words};
                    });
                const Value mixes = expected(inferred[0]), &words = inferred[1];
                return Values{inferred[0],
                              0.3 + words * matmul(mixes, counts / (matmul(mixes, words) + 1e-30),
                                                   {.transpose_a = true})};
              });

  const auto perplexity = [&](const Value& chances) {
    return exp(-sum(held_out * log(chances)) / sum(held_out));
  };
  const Tensors results =
      Session(g).run({.fetches = {top_k(fitted[1], 8).indices,
                                  perplexity(matmul(normalized(fitted[0]), normalized(fitted[1]))),
                                  perplexity(normalized(sum(counts, 0, true)))}});
  for (int i = 0; const int id : results[0].data<int>())
    std::cout << corpus.words[id] << (++i % 8 ? ' ' : '\n');
  std::printf("held-out perplexity %.1f, and without topics %.1f\n", results[1].item<float>(),
              results[2].item<float>());
}

int main(int argc, char** argv) {
  return run_example(argc, argv, "[ITERATIONS [FORTUNES_FOLDER]]", example);
}
