#include "zoo/generation/sampler.h"

#include <algorithm>
#include <cmath>

#include "zoo/errors.h"

namespace weft::zoo {
namespace {

// Tokens less likely than this, beside the likeliest, are never drawn, which spares most
// exponentials.
constexpr double negligible = 1e-9;

constexpr auto is_likelier = [](const auto& a, const auto& b) {
  return a.weight > b.weight || (a.weight == b.weight && a.token < b.token);
};

// In lanes, so that it becomes vector code.
float largest_of(std::span<const float> values) {
  constexpr std::size_t lanes = 16;
  std::array<float, lanes> largest;
  largest.fill(-INFINITY);
  std::size_t i = 0;
  for (; i + lanes <= values.size(); i += lanes) {
#pragma omp simd
    for (std::size_t lane = 0; lane < lanes; ++lane)
      largest[lane] = values[i + lane] > largest[lane] ? values[i + lane] : largest[lane];
  }
  for (; i < values.size(); ++i) largest[0] = std::max(largest[0], values[i]);
  return std::ranges::max(largest);
}

}  // namespace

Sampling completed(Sampling given, const Config& defaults) {
  const bool model_draws = defaults.flag("do_sample", false);
  const bool draws = model_draws || given.top_k || given.top_p || given.min_p;
  const auto fill = [](auto& field, auto value) { field = field.value_or(value); };
  fill(given.repetition_penalty, defaults.number("repetition_penalty", 1));
  fill(given.temperature, draws ? defaults.number("temperature", 1) : 0);
  fill(given.top_k, defaults.integer("top_k", model_draws ? 50 : 0));
  fill(given.top_p, defaults.number("top_p", 1));
  fill(given.min_p, defaults.number("min_p", 0));
  if (!given.seed) given.seed = std::random_device()();
  require(*given.repetition_penalty > 0 && std::isfinite(*given.repetition_penalty),
          "the repetition penalty must be positive, got ", *given.repetition_penalty);
  require(*given.temperature >= 0 && std::isfinite(*given.temperature),
          "the temperature must not be negative, got ", *given.temperature);
  require(*given.top_k >= 0, "top_k must not be negative, got ", *given.top_k);
  require(*given.top_p >= 0 && *given.top_p <= 1, "top_p must be from 0 to 1, got ", *given.top_p);
  require(*given.min_p >= 0 && *given.min_p <= 1, "min_p must be from 0 to 1, got ", *given.min_p);
  return given;
}

// A token counts once, however often it has occurred.
void Sampler::penalize(std::span<float> logits, std::span<const Token> so_far) {
  const auto penalty = float(*sampling_.repetition_penalty);
  candidates_.clear();
  for (const Token token : so_far) candidates_.push_back({logits[token], token});
  for (const auto& [logit, token] : candidates_)
    logits[token] = logit > 0 ? logit / penalty : logit * penalty;
}

// The top k of those that reach `lowest`, which rises whenever twice as many have been found.
void Sampler::collect(std::span<const float> logits, float lowest) {
  const auto most = std::size_t(
      *sampling_.top_k > 0 ? std::min(*sampling_.top_k, std::ssize(logits)) : std::ssize(logits));
  const auto trim = [&] {
    std::ranges::nth_element(candidates_, candidates_.begin() + std::ptrdiff_t(most - 1),
                             is_likelier);
    candidates_.resize(most);
    lowest = candidates_.back().weight;
  };
  candidates_.clear();
  for (std::size_t token = 0; token < logits.size(); ++token) {
    if (!(logits[token] >= lowest)) continue;
    candidates_.push_back({logits[token], Token(token)});
    if (candidates_.size() == 2 * most) trim();
  }
  if (candidates_.size() > most) trim();
}

// Orders only as many as it keeps. Gives their total.
double Sampler::keep_nucleus(double total) {
  const auto is_less_likely = [](const Candidate& a, const Candidate& b) {
    return is_likelier(b, a);
  };
  std::ranges::make_heap(candidates_, is_less_likely);
  double kept = 0;
  auto end = candidates_.end();
  do {
    std::pop_heap(candidates_.begin(), end--, is_less_likely);
    kept += end->weight;
  } while (end != candidates_.begin() && kept < *sampling_.top_p * total);
  candidates_.erase(candidates_.begin(), end);
  return kept;
}

Token Sampler::draw(std::span<float> logits, std::span<const Token> so_far) {
  if (*sampling_.repetition_penalty != 1) penalize(logits, so_far);
  const float largest = largest_of(logits);
  if (!std::isfinite(largest)) fail(Code::out_of_range, "the model's logits are NaN or infinite");
  const double temperature = *sampling_.temperature;
  if (temperature == 0) return Token(std::ranges::find(logits, largest) - logits.begin());

  collect(logits, float(largest + temperature * std::log(negligible)));
  double total = 0;
  for (Candidate& candidate : candidates_)
    total += candidate.weight = std::exp(float((candidate.weight - largest) / temperature));
  if (*sampling_.top_p < 1) total = keep_nucleus(total);
  std::erase_if(candidates_, [&](const Candidate& candidate) {
    const bool is_dropped = candidate.weight < *sampling_.min_p;
    if (is_dropped) total -= candidate.weight;
    return is_dropped;
  });
  // Not a standard distribution, whose numbers differ between libraries.
  double left = double(random_() >> 11) * 0x1p-53 * total;
  for (const Candidate& candidate : candidates_) {
    if ((left -= candidate.weight) < 0) return candidate.token;
  }
  return candidates_.back().token;
}

}  // namespace weft::zoo
