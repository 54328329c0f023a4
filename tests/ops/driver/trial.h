#pragma once

#include <vector>

#include "ops/driver/subject.h"
#include "ops/op_case.h"

namespace weft::testing {

// One sample of a row, in one dtype. Its checks throw an Error that says what is wrong.
struct Trial {
  Trial(const OpCase& row, const Sample& sample, DType dtype);

  const OpCase& row;
  DType dtype;
  Call call;
  // For each input, whether it is of the dtype under test.
  std::vector<bool> is_tested;
  // Outputs for which this is empty, or has no entry, are unspecified and go unchecked.
  Tensors expected;
};

// Those in which the sample is tried.
std::vector<DType> dtypes_of(const OpCase& row, const Sample& sample);

// Compares the outputs with the expected ones, and with the shapes that were inferred.
void check_values(const Trial& trial, const Mode& mode);
void check_refusal(const OpCase& row, const Reject& reject, const Mode& mode);

// Compares vmap of the op with runs of it on each example, for several choices of what is shared.
void check_batching(const Trial& trial, Entry entry);

// Compares first and second derivatives, and tangents, with finite differences. The dtype is f64 or
// f32.
void check_derivatives(const Trial& trial);
// That the gradients can be built, in their inputs' dtypes and shapes.
void check_gradient_types(const Trial& trial);

}  // namespace weft::testing
