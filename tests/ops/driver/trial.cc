#include "ops/driver/trial.h"

#include <algorithm>

#include "core/dtypes.h"
#include "core/text.h"
#include "ops/driver/compare.h"

namespace weft::testing {
namespace {

// A c128 tensor stands for the complex numbers whose parts have the dtype under test.
bool varies(const Input& input) {
  return real_type_of(input.tensor.dtype()) == f64 && !input.fixed;
}

// Like Tensor::cast, but real numbers can stand for strings too, and for complex numbers that have
// both parts.
Tensor converted(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  if (is_complex(dtype) && !is_complex(tensor.dtype())) {
    const Tensor numbers = tensor.cast(c128);
    for (auto& z : numbers.data<std::complex<double>>()) z.imag(-2 * z.real());
    return numbers.cast(dtype);
  }
  if (dtype != DType::string) return tensor.cast(dtype);
  const Tensor numbers = tensor.cast(f64);
  std::vector<std::string> texts;
  // Zero is the empty string, which is what ops fill with.
  for (const double number : numbers.data<double>())
    texts.push_back(number == 0 ? "" : cat(number));
  return Tensor::of(texts, tensor.shape());
}

}  // namespace

std::vector<DType> dtypes_of(const OpCase& row, const Sample& sample) {
  std::vector<DType> dtypes = sample.dtypes.empty() ? row.dtypes : sample.dtypes;
  if (std::ranges::none_of(sample.inputs, varies) || dtypes.empty()) dtypes.resize(1, f32);
  return dtypes;
}

Trial::Trial(const OpCase& op_row, const Sample& sample, DType tested_dtype)
    : row(op_row),
      dtype(tested_dtype),
      call{row.op, {}, sample.attrs, row.prepare, row.observe},
      expected(sample.expected) {
  Tensors rounded;
  for (const Input& input : sample.inputs) {
    is_tested.push_back(varies(input));
    const DType given = input.tensor.dtype();
    const DType wanted = given != c128 ? dtype : dtype == f64 ? c128 : c64;
    call.inputs.push_back(is_tested.back() ? converted(input.tensor, wanted) : input.tensor);
    const bool is_rounded = is_tested.back() && dtype != DType::string;
    rounded.push_back(is_rounded ? call.inputs.back().cast(given) : input.tensor);
  }
  if (expected.empty() && row.reference) expected = row.reference(rounded, sample.attrs);
}

void check_values(const Trial& trial, const Mode& mode) {
  const Subject subject(trial.call, mode);
  const Tensors results = subject.run();
  require(!trial.expected.empty() || results.empty(), "there is no reference or expected value");
  require(trial.expected.size() <= results.size(), "there are ", results.size(),
          " outputs, expected ", trial.expected.size());
  const bool uses_dtype = std::ranges::count(trial.is_tested, true) > 0;

  for (std::size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = results[i];
    const Value& output = subject.outputs[i];
    require(output.dtype() == result.dtype() && output.shape().compatible_with(result.shape()),
            "output ", i, " was inferred to be ", output.dtype(), output.shape(), ", but is ",
            result.dtype(), result.shape());
    if (i >= trial.expected.size() || !trial.expected[i]) continue;
    const double tolerance =
        std::max(tolerance_of(result.dtype()), uses_dtype ? tolerance_of(trial.dtype) : 0);
    require_close(result, converted(trial.expected[i], result.dtype()),
                  tolerance * trial.row.tolerance, cat("output ", i));
  }
}

void check_refusal(const OpCase& row, const Reject& reject, const Mode& mode) {
  try {
    Subject({row.op, reject.inputs, reject.attrs}, mode).run();
  } catch (const Error& error) {
    require(error.message().find(reject.message) != std::string::npos, "expected an error with ",
            quote(reject.message), ", got: ", error.what());
    require(error.code() != Code::internal && !error.node().empty(),
            "the error must blame a node's inputs, got: ", error.what());
    return;
  }
  fail(Code::invalid_argument, "expected an error with ", quote(reject.message), ", got none");
}

}  // namespace weft::testing
