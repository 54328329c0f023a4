#pragma once

#include <catch2/catch.hpp>

#include "core/text.h"
#include "devices/gpu/stand_in/stand_in.h"
#include "ops/driver/compare.h"
#include "ops/op_case.h"
#include "weft/weft.h"

namespace weft::testing {

inline const SessionOptions on_gpu{.threads = 1, .device = "gpu"};
inline const SessionOptions on_cpu{.threads = 1, .device = "cpu"};

// A fixture. Its test must break none of the stand-in's rules, and leave nothing behind.
struct OnStandIn {
  OnStandIn() {
    use_stand_in();
    take_counts();
  }
  OnStandIn(const OnStandIn&) = delete;
  ~OnStandIn() {
    configure_stand_in({});
    CHECK(take_violations() == "");
    CHECK(stand_in_usage() == StandInUsage());
  }
};

inline Tensor floats(const Shape& shape, double bound = 1) {
  return uniform(shape, -bound, bound).cast(f32);
}

inline void check_close(const Tensors& actual, const Tensors& expected) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i)
    CHECK_NOTHROW(require_close(actual[i], expected[i], 1e-4, cat("result ", i)));
}

// Runs a step as often as asked on the GPU and on the CPU, and compares. Gives what the GPU did the
// last time.
inline std::map<std::string, int> compare_with_cpu(const Graph& graph, const StepSpec& spec,
                                                   const Tensors& feeds, int times = 1,
                                                   const SessionOptions& options = on_gpu) {
  const Step on_device = Session(graph, options).prepare(spec);
  const Step on_host = Session(graph, on_cpu).prepare(spec);
  for (int i = 0; i < times; ++i) {
    take_counts();
    check_close(on_device(feeds), on_host(feeds));
  }
  return take_counts();
}

}  // namespace weft::testing
