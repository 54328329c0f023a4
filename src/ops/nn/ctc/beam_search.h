#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "ops/nn/ctc/frames.h"

namespace weft::ctc {

struct Transcript {
  Dims labels;
  double log_probability = 0;
};

// Keeps the likeliest transcripts of the frames so far. The blank is the last class.
class BeamSearch {
 public:
  explicit BeamSearch(int64_t width) : width_(width) {}

  // Takes the log-probabilities of the next frame's classes.
  void advance(std::span<const double> scores);
  // The likeliest first. Throws if the beam holds fewer.
  std::vector<Transcript> best(int64_t count);

 private:
  // Logarithms, for the paths that end in a blank, in a label, and in either.
  struct Chances {
    double blank = impossible;
    double label = impossible;
    double total = impossible;
  };

  // A transcript is its parent's and one more label.
  struct Prefix {
    int64_t parent = -1;
    int64_t label = -1;
    Chances before;
    // Impossible unless it is in the beam.
    Chances now;
  };

  auto likelier() const {
    return [this](int64_t a, int64_t b) { return prefixes_[a].now.total > prefixes_[b].now.total; };
  }
  bool would_keep(double total) const;
  void extend(int64_t parent, std::span<const double> scores);

  int64_t width_;
  std::vector<Prefix> prefixes_ = {{.now = {.blank = 0, .total = 0}}};
  // By parent and label.
  absl::flat_hash_map<std::pair<int64_t, int64_t>, int64_t> children_;
  // A heap, with the least likely in front.
  Dims beam_ = {0};
};

}  // namespace weft::ctc
