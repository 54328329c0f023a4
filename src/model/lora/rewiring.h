#pragma once

#include <span>

#include "weft/lora.h"

namespace weft::lora {

// Has the nodes that use an adapter's W, and are not adapted yet, use W + scale A B. Products
// become x W + (x A) B, so that no gradient has the size of W.
void adapt_uses(const Graph& graph, std::span<const LoRA::Adapter> adapters, double scale);

// scale A B, in the dtype of W.
Value update_of(const LoRA::Adapter& adapter, double scale);

}  // namespace weft::lora
