#pragma once

// What the files of this test program have registered.

#include <map>
#include <string>
#include <vector>

#include "ops/op_case.h"

namespace weft::testing {

const std::map<std::string, std::vector<OpCase>>& rows_by_op();
const std::vector<std::string>& scenario_ops();

}  // namespace weft::testing
