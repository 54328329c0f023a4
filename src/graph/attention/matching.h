#pragma once

#include "graph/attention/form.h"

namespace weft {

struct FoundAttention {
  AttentionForm form;
  std::vector<Output> inputs;
  // The nodes between those and the output: from the scores on, and the scaled queries and keys.
  std::vector<const Node*> inner, scaled;
};

// The attention whose output the node gives, if _Attention can compute that: a hinted call, or the
// second product of one that is spelt out as Keras, PyTorch's exporters and people do.
std::optional<FoundAttention> find_attention(const Node& node);

// The primitive computes in f32.
inline bool suits_attention_op(DType dtype) {
  return dtype == f32 || dtype == f16 || dtype == bf16;
}

}  // namespace weft
