#pragma once

// From a checkpoint's matrices to those that are held, a few rows at a time.

#include "weft/signature.h"
#include "zoo/loading/checkpoint.h"

namespace weft::zoo {

// One matrix, or one for each part. With no `format`, no weight changes. The parts' shapes must
// have been checked. `importance` may have that of its inputs, under its name. Quantised ones may
// be in the arena.
std::vector<HostMatrix> read_matrices(const Checkpoint& checkpoint, const MatrixRequest& request,
                                      std::optional<WeightFormat> format,
                                      const NamedTensors& importance, Arena& arena);

// A whole tensor of that shape.
Tensor read_floats(const Checkpoint& checkpoint, const std::string& name, const Shape& shape);

}  // namespace weft::zoo
