#pragma once

#include "weft/graph.h"

// First values for Graph::variable. The random ones follow from GraphOptions::seed.
#pragma GCC visibility push(default)
namespace weft::init {

Initializer zeros();
Initializer ones();
Initializer constant(double value);

Initializer uniform(double low, double high);
Initializer normal(double stddev = 1, double mean = 0);
// Leaves out what lies more than two `stddev` from the mean.
Initializer truncated_normal(double stddev = 1, double mean = 0);

// For kernels of the shape [window..., inputs, outputs]. Glorot's have the variance
// 2 / (fan-in + fan-out), and He's, which suit relu, 2 / fan-in. The normal ones are truncated.
Initializer glorot_uniform();
Initializer glorot_normal();
Initializer he_uniform();
Initializer he_normal();

}  // namespace weft::init
#pragma GCC visibility pop
