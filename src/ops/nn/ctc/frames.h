#pragma once

// Connectionist temporal classification scores each class, one of which is the blank, in each frame
// of a sequence. Its ops take logits of [frames, batch, classes], and each sequence's length.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "graph/op/host_call.h"

namespace weft::ctc {

inline constexpr double impossible = -std::numeric_limits<double>::infinity();

// Of two logarithms, that of the sum.
inline double log_sum(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == impossible ? a : a + std::log1p(std::exp(b - a));
}

// The sizes of the logits, checked against the input that has the lengths.
Dims logits_sizes(const Inference& op, int lengths_input);

// The lengths, none of which is beyond the frames.
Dims sequence_lengths(const HostCall& op, int lengths_input);

// The logarithms of the classes' probabilities in one frame of one sequence.
void log_softmax_of(const Tensor& logits, int64_t frame, int64_t sequence, double* into);

}  // namespace weft::ctc
