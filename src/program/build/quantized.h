#pragma once

#include "program/ir/prim.h"
#include "weft/quantized.h"

namespace weft {

// Without input scales.
using QuantizedPrim = Quantized<Prim>;

// f32 [rows, inputs] by the matrix's transpose.
Prim linear(Prim x, const QuantizedPrim& matrix, bool rounds_inputs);
// For i64 [count], f32 [count, inputs]. If it `reads_all` of the matrix, that work can be hoisted.
Prim rows_of(const QuantizedPrim& matrix, Prim indices, bool reads_all);

}  // namespace weft
