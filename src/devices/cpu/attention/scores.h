#pragma once

#include "devices/cpu/attention/problem.h"

namespace weft::cpu::attention {

// The scores of some queries for some keys, and what masks, biases, gates and dropout do to them.
class Scores {
 public:
  // With `is_row`, it takes one query at a time, whose keys lie along a row.
  Scores(const Problem& problem, const Frame& frame, Scratch& scratch, bool is_row = false);

  void move_to(const Queries& queries, Run keys);
  // Of `cells`, in the shape of those scores.
  ScoreTile tile(float* cells) const;

  // Applies the biases, the masks and the window to the products.
  void adjust(float* scores);
  // Zeroes the gradients of the scores that a mask replaced.
  void mask_gradients(float* gradients);
  // Applies the gates and the dropout to weights, or to their gradients.
  void gate(float* weights);

 private:
  template <class Visitor>
  void for_each(Visitor visit) const;
  template <class T>
  Patch patch_of(const Operand& operand);
  Patch drawn();
  void apply_window(float* scores) const;

  const Problem& problem_;
  const Frame& frame_;
  bool is_row_;
  float *copy_, *words_, *drawn_;
  Queries queries_{};
  Run keys_{};
  bool is_drawn_ = false;
};

}  // namespace weft::cpu::attention
