#pragma once

#include <random>

#include "weft/zoo/language_model.h"
#include "zoo/loading/config.h"

namespace weft::zoo {

// With every field set, from `defaults` where the caller gave none. Throws if one is out of range.
Sampling completed(Sampling given, const Config& defaults);

// Draws the tokens of one sequence.
class Sampler {
 public:
  // Takes a completed Sampling.
  Sampler(const Sampling& sampling, std::uint64_t sequence)
      : sampling_(sampling), random_(*sampling.seed + sequence) {}

  // The token that follows `so_far`. It changes the logits.
  Token draw(std::span<float> logits, std::span<const Token> so_far);

 private:
  struct Candidate {
    // A logit, and then its probability relative to the likeliest's.
    float weight;
    Token token;
  };

  void penalize(std::span<float> logits, std::span<const Token> so_far);
  void collect(std::span<const float> logits, float lowest);
  void keep_nucleus(double total);

  Sampling sampling_;
  std::mt19937_64 random_;
  std::vector<Candidate> candidates_;
};

}  // namespace weft::zoo
