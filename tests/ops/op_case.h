#pragma once

// An op's test is a row of a table. The driver runs each sample in each of the row's dtypes: with
// and without optimisation, with static, dynamic and unknown shapes, and through a GraphDef. It
// compares with the reference and the inferred shape, and checks the first and second derivatives
// by float64 finite differences under random weights. Every op needs a row or a `Scenario`.

#include <functional>
#include <string>
#include <vector>

#include "weft/attr.h"
#include "weft/tensor.h"
#include "weft/value.h"

namespace weft::testing {

// One input. An f64 tensor stands for the dtype under test unless it is `fixed`.
struct Input {
  Input(Tensor value, bool is_fixed = false) : tensor(std::move(value)), fixed(is_fixed) {}
  Tensor tensor;
  bool fixed;
};

// Seeded by the shape and the range. Values are apart from each other, so ties and kinks are rare.
Tensor uniform(const Shape& shape, double low = -2, double high = 2);
// A vector, unless there is a shape.
Tensor values(const std::vector<double>& elements);
Tensor values(const std::vector<double>& elements, const Shape& shape);
Tensor real(double scalar);
// These are i32.
Tensor ints(const Dims& elements);
Tensor ints(const Dims& elements, const Shape& shape);
Tensor integer(std::int64_t scalar);
Tensor bools(const std::vector<bool>& elements);
Tensor strings(const std::vector<std::string>& elements);
Tensor text(const std::string& scalar);
inline Input fixed(Tensor tensor) { return {std::move(tensor), true}; }

struct Sample {
  std::vector<Input> inputs;
  Attrs attrs;
  // Worked out by hand, in place of the row's reference. They are cast to the outputs' dtypes.
  Tensors expected;
  // In place of the row's.
  std::vector<DType> dtypes;
  // Off where the function has a kink, a pole or a NaN at these inputs.
  bool differentiate = true;
};

// Gets the inputs as the op does, after rounding, but with those of the dtype under test as f64.
// Its results are cast to the outputs' dtypes. It must share no code with the op.
using Reference = std::function<Tensors(const Tensors& inputs, const Attrs& attrs)>;

// References for elementwise ops, with broadcasting.
Reference each(std::function<double(double)> function);
Reference each(std::function<double(double, double)> function);
Reference each(std::function<double(double, double, double)> function);

// The whole tensor whose element at each index `function` gives, as f64.
Tensor tabulate(const Shape& shape, const std::function<double(const Dims& index)>& function);
// An element of any plain dtype.
double at(const Tensor& tensor, const Dims& index);
// Calls `visit` for each index in row-major order.
void for_each_index(const Shape& shape, const std::function<void(const Dims& index)>& visit);

// Inputs that must be refused, as the graph is built or as it runs. They are used as they are.
struct Reject {
  Tensors inputs;
  Attrs attrs;
  // Part of the error's message.
  std::string message;
};

struct OpCase {
  std::string op;
  std::vector<DType> dtypes = {f32, f64, f16};
  Reference reference;
  std::vector<Sample> samples;
  std::vector<Reject> rejects;
  // Multiplies the usual tolerance of each dtype.
  double tolerance = 1;
  // Ops between the samples and the op's inputs, such as to keep a matrix symmetric as it varies.
  Values (*prepare)(const Values& inputs) = nullptr;
  // What to check in place of the outputs, if they are not unique, as eigenvectors' signs are not.
  Values (*observe)(const Values& outputs) = nullptr;
};

// Registers a file's rows: `const OpCases cases([] { return std::vector<OpCase>{...}; });`
struct OpCases {
  explicit OpCases(std::vector<OpCase> (*rows)());
};

// Declares that the Catch2 tests of this file check these ops, and their gradients, in graphs of
// several nodes. It is for ops on handles, which a row cannot feed.
struct Scenario {
  Scenario(std::initializer_list<const char*> ops);
};

}  // namespace weft::testing
