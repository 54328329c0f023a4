#pragma once

// Finds out which inputs of a decoder's matrices matter, by running a plainly rounded copy of it.

#include "weft/signature.h"
#include "weft/zoo/loading.h"

namespace weft::zoo {

// By the names of the matrices' requests: the mean square of each input, as f32 [inputs].
NamedTensors measure_inputs(const std::filesystem::path& path, const LoadOptions& options);

}  // namespace weft::zoo
