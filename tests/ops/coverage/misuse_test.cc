// Whatever an op is given, it gives a result or an error. `[misuse] -c Conv2D` tries one op.

#include <catch2/catch.hpp>

#include "core/text.h"
#include "ops/coverage/misuses.h"
#include "ops/driver/catalog.h"
#include "ops/driver/trial.h"
#include "weft/gradients.h"

namespace weft::testing {
namespace {

void run(const Subject& subject) {
  const Tensors results = subject.run();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Value& output = subject.outputs[i];
    const Tensor& result = results[i];
    if (output.dtype() != result.dtype() || !output.shape().compatible_with(result.shape())) {
      fail(Code::internal, "inferred ", output.dtype(), output.shape(), ", got ", result.dtype(),
           result.shape());
    }
  }
}

void differentiate(const Subject& subject) {
  Values inputs = subject.inputs;
  std::erase_if(inputs, [](const Value& input) { return !is_float(input.dtype()); });
  if (inputs.empty() || subject.outputs.empty() || !is_float(subject.outputs[0].dtype())) return;
  gradients(subject.outputs[0], inputs);
}

// What is wrong with the outcome, or nothing.
std::string fault_in(const Call& call, const Mode& mode, void (*use)(const Subject&)) {
  try {
    use(Subject(call, mode));
  } catch (const Error& error) {
    if (error.code() == Code::internal) return error.what();
  } catch (const std::exception& error) {
    return cat("not a weft::Error: ", error.what());
  }
  return {};
}

void misuse(const OpCase& row, const Sample& sample) {
  Call valid = Trial(row, sample, dtypes_of(row, sample).front()).call;
  valid.prepare = valid.observe = nullptr;
  Mode partly_known = fed_mode;
  for (const Misuse& misuse : misuses_of(valid)) {
    for (Mode mode : {constants_mode, fed_mode}) {
      // So that a valid request for gigabytes is refused, and not carried out.
      mode.options.memory_limit = 256 << 20;
      INFO(row.op << ": " << misuse.what << "; " << mode.name);
      CHECK(fault_in(misuse.call, mode, run) == "");
    }
    // Where some ranks are unknown, the shape rule lets through what the gradient rule then meets.
    ++partly_known.unknown_inputs;
    INFO(row.op << ": " << misuse.what << "; unknown ranks: " << partly_known.unknown_inputs);
    CHECK(fault_in(misuse.call, partly_known, differentiate) == "");
  }
}

TEST_CASE("no input or attribute crashes an op", "[coverage][misuse]") {
  for (const auto& entry : rows_by_op()) {
    DYNAMIC_SECTION(entry.first) {
      for (const OpCase& row : entry.second) {
        for (const Sample& sample : row.samples) misuse(row, sample);
      }
    }
  }
}

}  // namespace
}  // namespace weft::testing
