#pragma once

#include <concepts>
#include <functional>

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

// `block(inputs)`, of which a training step keeps only the results: the backward pass computes the
// values inside again when it needs them. Results do not change. Random numbers are kept, and
// nothing that reads or changes state runs twice. `block` runs once, now, and may use any value
// from outside.
Values recompute(const std::function<Values(const Values&)>& block, const Values& inputs);

// The same for a function of one value, such as a layer.
template <std::invocable<const Value&> Block>
Value recompute(Block&& block, const Value& x) {
  return recompute([&](const Values& xs) -> Values { return {block(xs[0])}; }, Values{x})[0];
}

}  // namespace weft
#pragma GCC visibility pop
