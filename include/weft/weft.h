#pragma once

#include "weft/gradients.h"
#include "weft/graph.h"
#include "weft/graph_io.h"
#include "weft/model.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/session.h"
#include "weft/tensor.h"
#include "weft/tensor_io.h"
#include "weft/weights.h"
