#include "zoo/generation/cached_decoder.h"

#include <algorithm>

namespace weft::zoo {
namespace {

using std::int64_t;

// Over the whole batch. It bounds the memory of a long prompt.
constexpr int64_t max_step_tokens = 256;

int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace

CachedDecoder::CachedDecoder(const Decoder& decoder, Session session, int64_t batch,
                             int64_t capacity, DType cache_type)
    : session_(std::move(session)), capacity_(capacity), read_(batch) {
  Graph graph = session_.graph();
  const Graph::Guard scope = graph.scope("generation");
  const Values feeds{graph.input("tokens", i32, {batch, dynamic}),
                     graph.input("position", i32, {batch}), graph.input("last", i32, {batch})};
  std::vector<KeyValueCache> caches(decoder.blocks.size(),
                                    KeyValueCache(capacity, "cache", cache_type));
  const auto earlier = std::ssize(graph.variables());
  const Value logits = decoder(feeds[0], {caches, feeds[1], feeds[2]});
  caches_ = graph.variables();
  caches_.erase(caches_.begin(), caches_.begin() + earlier);
  step_ = session_.prepare({.feeds = feeds, .fetches = {logits}});
  logits_after(std::vector<Tokens>(batch, Tokens{0}));
  forget();
}

int64_t CachedDecoder::known(std::size_t row, const Tokens& sequence) const {
  const std::span earlier = std::span(sequence).first(sequence.size() - 1);
  return std::ranges::mismatch(earlier, read_[row]).in1 - earlier.begin();
}

// All rows take as many tokens in a step. One that has fewer left reads some of its own again, and
// one that is shorter still is padded, so the last step holds the last token of each.
Tensor CachedDecoder::logits_after(std::span<const Tokens> sequences) {
  if (is_released_) resize_caches(true);
  const int64_t batch = std::ssize(read_);
  int64_t most = 0;
  for (int64_t row = 0; row < batch; ++row) {
    read_[row].resize(known(row, sequences[row]));
    most = std::max(most, std::ssize(sequences[row]) - std::ssize(read_[row]));
  }
  // Steps of one size share a program.
  const int64_t steps = ceil_div(most, ceil_div(max_step_tokens, batch)),
                time = ceil_div(most, steps);
  const Tensor tokens(i32, {batch, time}), starts(i32, {batch}), lasts(i32, {batch});
  Tensor logits;
  for (int64_t step = 0; step < steps; ++step) {
    for (int64_t row = 0; row < batch; ++row) {
      const int64_t length = std::ssize(sequences[row]), count = std::min(time, length),
                    start = std::min(std::ssize(read_[row]), length - count);
      std::copy_n(sequences[row].begin() + start, count, tokens.data<Token>().begin() + row * time);
      starts.data<int>()[row] = int(start);
      lasts.data<int>()[row] = int(count - 1);
    }
    logits = step_({tokens, starts, lasts})[0];
    for (int64_t row = 0; row < batch; ++row) {
      const auto first = sequences[row].begin();
      read_[row].insert(read_[row].end(), first + std::ssize(read_[row]),
                        first + starts.data<int>()[row] + lasts.data<int>()[row] + 1);
    }
  }
  return logits;
}

void CachedDecoder::forget() {
  for (Tokens& tokens : read_) tokens.clear();
}

void CachedDecoder::release() {
  forget();
  if (!is_released_) resize_caches(false);
}

// A session keeps its variables for good, so all that can be done is to empty them.
void CachedDecoder::resize_caches(bool is_in_use) {
  if (!assign_) {
    Graph graph = session_.graph();
    StepSpec spec;
    for (const Variable& cache : caches_) {
      const Graph::Guard scope = graph.scope("resizing");
      spec.feeds.push_back(graph.input("contents", cache.dtype(), Shape::unknown()));
      spec.effects.push_back(graph.effect("AssignVariableOp", {cache.handle(), spec.feeds.back()}));
    }
    assign_ = session_.prepare(spec);
  }
  Tensors contents;
  for (const Variable& cache : caches_)
    contents.emplace_back(cache.dtype(), is_in_use ? cache.shape() : Shape{0});
  assign_(std::move(contents));
  is_released_ = !is_in_use;
}

}  // namespace weft::zoo
