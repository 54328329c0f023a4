#pragma once

#include "devices/cpu/operation.h"

namespace weft::cpu {

// Puts operations that take epilogues in place of the products by quantised matrices.
void give_quantized_products_epilogues(Program& program);

}  // namespace weft::cpu
