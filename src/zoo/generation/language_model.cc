#include "weft/zoo/language_model.h"

#include <chrono>
#include <cmath>
#include <future>
#include <map>

#include "weft/ops/losses.h"
#include "zoo/errors.h"
#include "zoo/generation/cached_decoder.h"
#include "zoo/generation/sampler.h"
#include "zoo/generation/text_stream.h"
#include "zoo/loading/loader.h"

namespace weft::zoo {
namespace {

using std::int64_t;
using Clock = std::chrono::steady_clock;

// A cache starts with room for at most this many new tokens, since most texts end early.
constexpr int64_t max_reserved_tokens = 1024;
constexpr int64_t capacity_step = 64;
// How many rows of logits are held at once for scoring.
constexpr int64_t scored_rows = 128;

double milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

// One sequence of a call.
struct Writer {
  Sampler sampler;
  StreamDecoder decoder;
  TextStream text;
  Generation result;
  bool is_done = false;
};

}  // namespace

struct LanguageModel::State {
  State(Loader& loader, std::future<Tokenizer> pending, const Config& generation,
        const SessionOptions& options)
      : decoder(loader),
        session(loader.graph(), options),
        tokenizer(pending.get()),
        defaults(generation),
        ends(tokenizer.end_tokens()),
        vocabulary(loader.config().size("vocab_size")),
        cache_type(loader.is_narrow() ? f16 : f32),
        has_variables(!loader.graph().variables().empty()) {
    const Config& source = defaults.has("eos_token_id") ? defaults : loader.config();
    for (const int64_t token : source.integers("eos_token_id")) ends.push_back(Token(token));
  }

  // One with room for `length` tokens. No other holds any memory.
  CachedDecoder& reader_for(int64_t batch, int64_t length) {
    const auto found = readers.find(batch);
    const int64_t capacity = found == readers.end() ? 0 : found->second.capacity();
    for (auto& [size, reader] : readers) {
      if (size != batch || capacity < length) reader.release();
    }
    if (capacity >= length) return found->second;
    const int64_t wanted =
        (std::max(length, 2 * capacity) + capacity_step - 1) / capacity_step * capacity_step;
    CachedDecoder reader(decoder, session, batch, std::min(wanted, decoder.context()), cache_type);
    return readers.insert_or_assign(batch, std::move(reader)).first->second;
  }

  void check_tokens(const Tokens& tokens) const {
    for (const Token token : tokens) {
      require(token >= 0 && token < vocabulary, "the model has ", vocabulary,
              " tokens, and none with the id ", token);
    }
  }

  // Draws a sequence's next token, and passes its text on.
  void write(Writer& writer, std::size_t number, std::span<float> logits, Tokens& sequence,
             const GenerateOptions& options) const {
    Generation& result = writer.result;
    const Token token = writer.sampler.draw(logits, sequence);
    result.tokens.push_back(token);
    std::optional<Finish> finish;
    if (std::ssize(sequence) == decoder.context()) finish = Finish::context;
    if (std::ssize(result.tokens) == options.max_tokens) finish = Finish::length;
    if (!options.ignores_end && std::ranges::count(ends, token) > 0) finish = Finish::end;

    std::string piece = finish == Finish::end ? "" : writer.decoder.push(token);
    if (finish) piece += writer.decoder.finish();
    const std::string_view settled = writer.text.append(piece, finish.has_value());
    const bool is_wanted = settled.empty() || !options.on_text || options.on_text(number, settled);
    if (writer.text.has_stopped() || !is_wanted) finish = Finish::stop;
    if (!finish) return sequence.push_back(token);
    writer.is_done = true;
    result.finish = *finish;
    result.text = writer.text.settled();
  }

  // The states of a chunk, and the summed loss of some of those.
  void prepare_scoring() {
    Graph graph = session.graph();
    const Graph::Guard scope = graph.scope("scoring");
    const Value tokens = graph.input("tokens", i32, {1, dynamic}), states = decoder.states(tokens);
    const Value rows = graph.input("states", f32, {dynamic, states.shape()[2]}),
                targets = graph.input("targets", i32, {dynamic});
    const Value loss = cross_entropy(decoder.logits(rows), targets, {.reduction = Reduction::sum});
    read_chunk = session.prepare({.feeds = {tokens}, .fetches = {states}});
    score_rows = session.prepare({.feeds = {rows, targets}, .fetches = {loss}});
  }

  Decoder decoder;
  Session session;
  Tokenizer tokenizer;
  Config defaults;
  Tokens ends;
  int64_t vocabulary;
  DType cache_type;
  bool has_variables;
  // By the size of the batch.
  std::map<int64_t, CachedDecoder> readers;
  Step read_chunk, score_rows;
};

LanguageModel::LanguageModel(const std::filesystem::path& path, const LoadOptions& options) {
  Loader loader(Graph(), path, options);
  auto tokenizer =
      std::async(options.session.threads == 1 ? std::launch::deferred : std::launch::async,
                 [path] { return Tokenizer(path); });
  state_ = std::make_unique<State>(loader, std::move(tokenizer),
                                   Config::read_if_there(path / "generation_config.json"),
                                   options.session);
}

LanguageModel::LanguageModel(LanguageModel&&) noexcept = default;
LanguageModel& LanguageModel::operator=(LanguageModel&&) noexcept = default;
LanguageModel::~LanguageModel() = default;

const Tokenizer& LanguageModel::tokenizer() const { return state_->tokenizer; }
const Decoder& LanguageModel::decoder() const { return state_->decoder; }
Session LanguageModel::session() const { return state_->session; }

Generation LanguageModel::generate(const Tokens& prompt, const GenerateOptions& options) {
  return std::move(generate_batch({prompt}, options)[0]);
}

std::vector<Generation> LanguageModel::generate_batch(const std::vector<Tokens>& prompts,
                                                      const GenerateOptions& options) {
  State& state = *state_;
  const int64_t batch = std::ssize(prompts), context = state.decoder.context();
  const Sampling sampling = completed(options.sampling, state.defaults);
  require(options.max_tokens >= 0, "max_tokens must not be negative, got ", options.max_tokens);
  require(std::ranges::count(options.stop, "") == 0, "a stop string must not be empty");
  std::vector<Writer> writers;
  for (const Tokens& prompt : prompts) {
    require(!prompt.empty() && std::ssize(prompt) <= context, "a prompt must have from 1 to ",
            context, " tokens, got ", prompt.size());
    state.check_tokens(prompt);
    writers.push_back({Sampler(sampling, writers.size()), StreamDecoder(state.tokenizer, prompt),
                       TextStream(options.stop)});
  }
  if (batch == 0 || options.max_tokens == 0) return std::vector<Generation>(batch);

  // A sequence that has ended keeps its row, and reads its last token again.
  std::vector<Tokens> sequences = prompts;
  const auto longest = [&] {
    return int64_t(std::ranges::max_element(sequences, {}, &Tokens::size)->size());
  };
  const int64_t reserved = longest() + std::min(options.max_tokens, max_reserved_tokens) - 1;
  CachedDecoder& reader = state.reader_for(batch, std::min(reserved, context));
  if (state.has_variables) reader.forget();
  for (int64_t row = 0; row < batch; ++row)
    writers[row].result.reused_tokens = reader.known(row, prompts[row]);

  const Clock::time_point start = Clock::now();
  std::optional<Clock::time_point> first;
  while (!std::ranges::all_of(writers, &Writer::is_done)) {
    const Tensor logits = state.reader_for(batch, longest()).logits_after(sequences);
    for (int64_t row = 0; row < batch; ++row) {
      Writer& writer = writers[row];
      if (writer.is_done) continue;
      state.write(writer, row,
                  logits.data<float>().subspan(row * state.vocabulary, state.vocabulary),
                  sequences[row], options);
      if (first) writer.result.decode_ms = milliseconds(Clock::now() - *first);
    }
    if (!first) first = Clock::now();
  }
  std::vector<Generation> results;
  for (Writer& writer : writers) {
    writer.result.prefill_ms = milliseconds(*first - start);
    results.push_back(std::move(writer.result));
  }
  return results;
}

double LanguageModel::perplexity(const Tokens& tokens, const PerplexityOptions& options) {
  State& state = *state_;
  const int64_t length = options.context;
  require(length >= 3 && length <= state.decoder.context(), "the context must be from 3 to ",
          state.decoder.context(), " tokens, got ", length);
  const int64_t whole = std::ssize(tokens) / length,
                chunks = options.chunks.value_or(std::max<int64_t>(whole, 1));
  require(chunks > 0 && chunks <= whole, "the text has ", tokens.size(),
          " tokens, which cannot be cut into ", chunks, " chunks of ", length);
  state.check_tokens(tokens);
  if (!state.score_rows) state.prepare_scoring();

  const Tensor all = Tensor::of(tokens);
  double loss = 0;
  for (int64_t chunk = 0; chunk < chunks; ++chunk) {
    const Tensor ids = all.rows(chunk * length, length);
    Tensor states = state.read_chunk({ids.reshaped({1, length})})[0];
    states = states.reshaped({length, states.shape()[2]});
    for (int64_t first = length / 2; first < length - 1; first += scored_rows) {
      const int64_t count = std::min(scored_rows, length - 1 - first);
      loss += state.score_rows({states.rows(first, count), ids.rows(first + 1, count)})[0]
                  .item<float>();
    }
  }
  const int64_t scored = chunks * (length - 1 - length / 2);
  return std::exp(loss / double(scored));
}

}  // namespace weft::zoo
