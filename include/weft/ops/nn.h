#pragma once

// The functions of neural networks. They have no variables; <weft/layers.h> adds those.

#include "weft/ops/activations.h"
#include "weft/ops/convolutions.h"
#include "weft/ops/losses.h"
#include "weft/ops/norms.h"
#include "weft/ops/rope.h"
