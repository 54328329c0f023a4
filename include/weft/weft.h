#pragma once

// Building, training, running and saving graphs. Input pipelines, the training loop, clusters and
// SVMs have headers of their own.

#include "weft/control_flow.h"
#include "weft/custom_op.h"
#include "weft/gradients.h"
#include "weft/graph.h"
#include "weft/graph_io.h"
#include "weft/init.h"
#include "weft/layers.h"
#include "weft/model.h"
#include "weft/ops/array.h"
#include "weft/ops/attention.h"
#include "weft/ops/complex.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/random.h"
#include "weft/optimizers.h"
#include "weft/recompute.h"
#include "weft/sequence_layers.h"
#include "weft/session.h"
#include "weft/tensor.h"
#include "weft/tensor_io.h"
#include "weft/version.h"
#include "weft/weights.h"
