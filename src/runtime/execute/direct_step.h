#pragma once

#include <optional>

#include "runtime/plan/plan.h"

namespace weft {

// A plan of one segment, which needs no executor.
class DirectStep {
 public:
  // Nothing for any other plan. The plan must outlive the result.
  static std::optional<DirectStep> of(const Plan& plan, const Environment& environment);

  // Fills the empty tensors of `results`, and writes into the others, which share no memory with
  // the feeds. Returns false, having done nothing, if the executor must run these feeds after all.
  // `given_up` is null or the feeds, which it may then empty if it returns true.
  bool run(std::span<const Tensor> feeds, std::span<Tensor> results,
           Tensors* given_up = nullptr) const;

 private:
  // A feed, one of the segment's outputs, or else a constant.
  struct Source {
    int feed = -1;
    int output = -1;
    Tensor constant;
  };

  const Segment* segment_ = nullptr;
  std::vector<Source> inputs_;
  std::vector<Source> results_;
  // The feeds that the segment takes, and that are not results.
  std::vector<int> only_inputs_;
};

}  // namespace weft
