// Whatever an op is given, it gives a result or an error. `[misuse] -c Conv2D` tries one op.

#include <catch2/catch.hpp>

#include "core/text.h"
#include "ops/coverage/misuses.h"
#include "ops/driver/catalog.h"
#include "ops/driver/trial.h"

namespace weft::testing {
namespace {

// What is wrong with the outcome, or nothing.
std::string fault_in(const Call& call, const Mode& mode) {
  try {
    const Subject subject(call, mode);
    const Tensors results = subject.run();
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Value& output = subject.outputs[i];
      const Tensor& result = results[i];
      if (output.dtype() != result.dtype() || !output.shape().compatible_with(result.shape())) {
        return cat("inferred ", output.dtype(), output.shape(), ", got ", result.dtype(),
                   result.shape());
      }
    }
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
  for (const Misuse& misuse : misuses_of(valid)) {
    for (Mode mode : {constants_mode, fed_mode}) {
      // So that a valid request for gigabytes is refused, and not carried out.
      mode.options.memory_limit = 256 << 20;
      INFO(row.op << ": " << misuse.what << "; " << mode.name);
      CHECK(fault_in(misuse.call, mode) == "");
    }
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
