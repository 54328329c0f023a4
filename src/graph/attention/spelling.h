#pragma once

#include "graph/attention/form.h"
#include "graph/build/functional.h"

namespace weft {

// Attention in ordinary ops, which take memory for all the scores.
Value spelled_attention(const AttentionForm& form, const Values& inputs);

// A call of `body` with the form as its hints.
Values add_hinted_call(const AttentionForm& form, std::string_view name, const Values& inputs,
                       const BuildBody& body);

// Attention as such a call.
Value add_attention(const AttentionForm& form, const Values& inputs);

}  // namespace weft
