#pragma once

#include "devices/cpu/epilogue.h"

namespace weft::cpu {

// Whether several of a convolution's groups fill a vector, each with as many filters as channels.
bool has_narrow_groups(const View& kernel, int64_t groups);

// From f32 windows [batch, positions..., window..., channels] and a dense kernel.
Kernel compile_narrow_groups(const Site& site, const EpiloguePlan& epilogue);

}  // namespace weft::cpu
