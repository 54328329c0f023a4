#pragma once

#include "devices/gpu/on_stand_in.h"
#include "devices/gpu/real_gpu.h"

namespace weft::testing {

// A fixture for tests that run on the stand-in, and in the bundle on the machine's own GPUs.
struct OnGpus {
  OnGpus() {
    if (!wants_real_gpu()) stand_in.emplace();
  }
  std::optional<OnStandIn> stand_in;
};

}  // namespace weft::testing
