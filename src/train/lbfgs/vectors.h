#pragma once

#include "weft/session.h"

namespace weft::train {

// The vectors of L-BFGS, in pieces beside the weights, and the operations on them. The basis is
// `history` steps, as many changes of the gradient, and the gradient at the start of the line.
class LbfgsVectors {
 public:
  // `gradients` are reads of where the latest ones are kept.
  LbfgsVectors(const Variables& weights, const Values& gradients, int history);
  void prepare(Session& session);

  // Sets the weights to those at the line's start, plus this multiple of its direction.
  void move(double distance) const;
  // The latest gradient times the direction.
  double slope() const;
  // Starts the line at the present weights, with the way there in that slot of the basis. Gives the
  // product of every vector of the basis with each of the three new ones, as f64 [basis, 3].
  Tensor advance(int slot) const;
  // Zeroes the basis. The weights become the line's start.
  void reset() const;
  // Makes the direction this combination of the basis.
  void aim(const std::vector<double>& coefficients) const;

 private:
  int history_;
  StepSpec move_, slope_, advance_, reset_, aim_;
  std::optional<Step> moving_, sloping_, advancing_, resetting_, aiming_;
};

}  // namespace weft::train
