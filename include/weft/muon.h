#pragma once

// See docs/optimizers.md.

#include "weft/optimizers.h"

#pragma GCC visibility push(default)
namespace weft {

struct MuonOptions {
  // A matrix's step is scaled to the size of AdamW's, so one rate serves both.
  LearningRate learning_rate = 0.001;
  double momentum = 0.95;
  bool nesterov = true;
  // Of Newton and Schulz's method.
  int iterations = 5;
  // Each step also takes learning_rate * weight_decay of each variable in `decayed` away.
  double weight_decay = 0;
  VariableMask decayed;
  // Narrows the choice of matrices, such as to leave a model's last layer to AdamW.
  VariableMask orthogonalized;
  // For AdamW.
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
};

// Steps a matrix along its momentum, with all singular values brought near one. A kernel with more
// axes is a matrix whose columns are its last. Vectors and scalars get AdamW, and a variable whose
// gradient is rows, as an embedding's is, gets lazy AdamW.
class Muon final : public UpdateRule {
 public:
  explicit Muon(MuonOptions options = {}, Location where = here());
  bool is_lazy(const Variable&) const override { return true; }
  bool needs_whole_variables() const override { return true; }

 private:
  Value change(Update& update) override;
  MuonOptions options_;
};

}  // namespace weft
#pragma GCC visibility pop
