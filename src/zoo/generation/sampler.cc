#include "zoo/generation/sampler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "zoo/errors.h"

namespace weft::zoo {
namespace {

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

// For x up to 0, to 4 parts in a million, and at least 2^-100. Unlike std::exp2, it is vector code.
inline float power_of_two(float x) {
  // The bits of negative floats rise as they fall.
  const auto bits = std::bit_cast<std::uint32_t>(x), lowest = std::bit_cast<std::uint32_t>(-100.F);
  x = std::bit_cast<float>(std::min(bits | 0x8000'0000, lowest));
  const auto whole = std::int32_t(x - 0.5F);
  const float y = (x - float(whole)) * std::numbers::ln2_v<float>;
  const float rest = 1 + y * (1 + y * (0.5F + y * (1.F / 6 + y * (1.F / 24 + y * (1.F / 120)))));
  return rest * std::bit_cast<float>((whole + 127) << 23);
}

// Turns logits into probabilities relative to the likeliest's, and gives their sum.
double weigh(std::span<float> logits, float largest, float scale) {
  constexpr std::size_t run = 256;
  double total = 0;
  for (std::size_t first = 0; first < logits.size(); first += run) {
    float* const values = logits.data() + first;
    const std::size_t count = std::min(run, logits.size() - first);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < count; ++i) {
      values[i] = power_of_two((values[i] - largest) * scale);
      sum += values[i];
    }
    total += sum;
  }
  return total;
}

// The place at which the running sum of the weights passes `mark`, or else of the likeliest.
template <class Range, class Weight>
auto place_of(const Range& range, Weight weight, double mark) {
  for (auto place = range.begin(); place != range.end(); ++place) {
    if ((mark -= std::invoke(weight, *place)) < 0) return place;
  }
  return std::ranges::max_element(range, {}, weight);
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

// Orders only as many as it keeps.
void Sampler::keep_nucleus(double total) {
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
}

Token Sampler::draw(std::span<float> logits, std::span<const Token> so_far) {
  if (*sampling_.repetition_penalty != 1) penalize(logits, so_far);
  const float largest = largest_of(logits);
  if (!std::isfinite(largest)) fail(Code::out_of_range, "the model's logits are NaN or infinite");
  const double temperature = *sampling_.temperature;
  if (temperature == 0) return Token(std::ranges::find(logits, largest) - logits.begin());

  const auto scale = float(std::min<double>(std::numbers::log2e / temperature, FLT_MAX));
  // Not a standard distribution, whose numbers differ between libraries.
  const double share = double(random_() >> 11) * 0x1p-53;
  const double top_p = *sampling_.top_p, min_p = *sampling_.min_p;
  double total = 0;
  if (*sampling_.top_k > 0) {
    collect(logits, -INFINITY);
    for (Candidate& candidate : candidates_)
      total += candidate.weight = power_of_two((candidate.weight - largest) * scale);
    std::erase_if(candidates_, [&](const Candidate& one) { return one.weight < min_p; });
  } else {
    total = weigh(logits, largest, scale);
    if (top_p == 1 && min_p == 0)
      return Token(place_of(logits, std::identity(), share * total) - logits.begin());
    // All that are less likely than this add up to less than the nucleus leaves out.
    const double outside = (1 - top_p) * total / double(logits.size());
    collect(logits, float(std::clamp(outside, min_p, 1.)));
  }
  if (top_p < 1) keep_nucleus(total);
  double kept = 0;
  for (const Candidate& candidate : candidates_) kept += candidate.weight;
  return place_of(candidates_, &Candidate::weight, share * kept)->token;
}

}  // namespace weft::zoo
