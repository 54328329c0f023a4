#pragma once

#include <string>
#include <vector>

#include "ops/driver/subject.h"

namespace weft::testing {

struct Misuse {
  std::string what;
  Call call;
};

// Calls that differ from a valid one in one way: a wrong rank, dtype, count or attribute, or an
// empty, negative or huge size. Some of them are valid too.
std::vector<Misuse> misuses_of(const Call& valid);

}  // namespace weft::testing
