#include "zoo/loading/calibration.h"

#include <algorithm>
#include <random>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "weft/ops/math.h"
#include "weft/ops/norms.h"
#include "weft/zoo/decoder.h"
#include "weft/zoo/tokenizer.h"
#include "zoo/errors.h"
#include "zoo/loading/loader.h"

namespace weft::zoo {
namespace {

using std::int64_t;

constexpr int64_t chunk_tokens = 128, max_chunks = 64;

// Which inputs are large follows from the model far more than from the text, so any common tokens
// will do. Vocabularies list those first.
Tokens common_tokens(int64_t vocabulary) {
  std::minstd_rand random;
  Tokens tokens(chunk_tokens);
  for (auto& token : tokens) token = std::int32_t(random() % std::min<int64_t>(vocabulary, 8000));
  return tokens;
}

NamedTensors measure_on_copy(const std::filesystem::path& path, const LoadOptions& options) {
  Graph graph;
  std::vector<std::string> names;
  Values squares;
  Loader loader(graph, path, {.weights = options.weights, .session = options.session});
  // Each token counts alike, though the first has values a thousand times the others'.
  loader.observe_inputs([&](const std::string& name, const Value& x) {
    names.push_back(name);
    squares.push_back(mean(square(rms_norm(x, {.epsilon = 1e-20})), {0, 1}));
  });
  const Decoder decoder(loader);
  const Value input = graph.input("tokens", i32, {1, dynamic});
  decoder(input);

  const Tokens tokens = options.calibration.empty()
                            ? common_tokens(loader.config().size("vocab_size"))
                            : Tokenizer(path).encode(options.calibration);
  require(!tokens.empty(), "the calibration text has no tokens");
  const int64_t length = std::min({chunk_tokens, decoder.context(), int64_t(tokens.size())});
  const int64_t chunks = std::min(std::ssize(tokens) / length, max_chunks);
  const Step step = Session(graph, {.threads = options.session.threads,
                                    .device = "cpu",
                                    .memory_limit = options.session.memory_limit})
                        .prepare({.feeds = {input}, .fetches = squares});
  NamedTensors sums;
  for (int64_t chunk = 0; chunk < chunks; ++chunk) {
    const auto first = tokens.begin() + chunk * std::ssize(tokens) / chunks;
    const Tensors means = step({Tensor::of(Tokens(first, first + length), {1, length})});
    for (std::size_t i = 0; i < means.size(); ++i) {
      const std::span<float> sum =
          sums.try_emplace(names[i], f32, means[i].shape()).first->second.data<float>();
      std::ranges::transform(sum, means[i].data<float>(), sum.begin(), std::plus());
    }
  }
  return sums;
}

}  // namespace

NamedTensors measure_inputs(const std::filesystem::path& path, const LoadOptions& options) {
  NamedTensors squares = measure_on_copy(path, options);
#ifdef __GLIBC__
  // It would keep the copy's pages, and the model would not fit into just the same ones.
  malloc_trim(0);
#endif
  return squares;
}

}  // namespace weft::zoo
