#pragma once

#include "program/ir/program.h"

namespace weft {

// Joins the thin products that an unrolled loop repeats, so that each weight is fetched once for
// many rows: those by one matrix that do not wait for each other, and those in a running sum.
// It runs before fusion, and changes the order in which such sums are rounded.
void batch_products(Program& program);

}  // namespace weft
