#pragma once

// The file of a converted folder. A matrix is a few tensors whose names start with its request's.

#include "weft/safetensors.h"
#include "weft/signature.h"
#include "zoo/loading/checkpoint.h"

namespace weft::zoo {

// Under a name of its own, other programs do not take it for a checkpoint that lacks its matrices.
inline constexpr char converted_file[] = "weft.safetensors";

void add_format(NamedTensors& tensors, WeightFormat format);
WeightFormat read_format(const SafetensorsFile& file);

void add_matrix(NamedTensors& tensors, const MatrixRequest& request, const HostMatrix& matrix);
HostMatrix read_matrix(const SafetensorsFile& file, const MatrixRequest& request, Arena& arena);

}  // namespace weft::zoo
