#pragma once

#include <cstdlib>
#include <string_view>

namespace weft::testing {

// With WEFT_TEST_GPU=real, the tests that are tagged [gpu] run on the machine's own.
inline bool wants_real_gpu() {
  const char* const wanted = std::getenv("WEFT_TEST_GPU");
  return wanted && wanted == std::string_view("real");
}

}  // namespace weft::testing
