// The test that runs a program's rows. `-c Softplus` runs those of one op.

#include <catch2/catch.hpp>

#include <algorithm>

#include "core/dtypes.h"
#include "core/text.h"
#include "ops/builtin.h"
#include "ops/driver/catalog.h"
#include "ops/driver/trial.h"

namespace weft::testing {
namespace {

// Runs one check as one assertion, and tells whether it passed.
bool passes(const std::string& context, const std::function<void()>& check) {
  try {
    check();
  } catch (...) {
    FAIL_CHECK(context << ":\n" << current_error().message());
    return false;
  }
  SUCCEED(context);
  return true;
}

bool has_gradient(const std::string& op) {
  const auto gradient = builtin_ops().get(op).def.gradient;
  return gradient != nullptr && gradient != no_gradient;
}

// An op without a rule runs in a loop, which one sample shows to work.
bool checks_batching(const std::string& op, std::size_t sample) {
  const OpDef& def = builtin_ops().get(op).def;
  return def.purity == Purity::pure && (def.batch != nullptr || sample == 0);
}

// Stops at the first failure, which the other modes and dtypes would only repeat.
void run_sample(const OpCase& row, std::size_t number) {
  const Sample& sample = row.samples[number];
  const std::vector<DType> dtypes = dtypes_of(row, sample);
  const DType finest = std::ranges::count(dtypes, f64) > 0 ? f64 : f32;
  for (const DType dtype : dtypes) {
    const std::string context = cat(row.op, ", sample ", number, " in ", dtype);
    std::optional<Trial> trial;
    if (!passes(context + ", reference", [&] { trial.emplace(row, sample, dtype); })) return;
    for (const Mode* mode :
         {&fed_mode, &static_mode, &constants_mode, &dynamic_mode, &unknown_mode}) {
      if (!passes(cat(context, ", ", mode->name), [&] { check_values(*trial, *mode); })) return;
    }
    if (dtype == dtypes[0] && checks_batching(row.op, number)) {
      for (const Entry entry : {Entry::static_shape, Entry::rank_only, Entry::unknown_rank}) {
        if (!passes(context + ", vmap", [&] { check_batching(*trial, entry); })) return;
      }
    }
    if (!sample.differentiate || !is_float(real_type_of(dtype)) || !has_gradient(row.op)) continue;
    const auto check = real_type_of(dtype) == finest ? check_derivatives : check_gradient_types;
    if (!passes(context + ", derivatives", [&] { check(*trial); })) return;
  }
}

void run_row(const OpCase& row) {
  for (std::size_t i = 0; i < row.samples.size(); ++i) run_sample(row, i);
  for (std::size_t i = 0; i < row.rejects.size(); ++i) {
    for (const Mode* mode : {&constants_mode, &unknown_mode}) {
      const std::string context = cat(row.op, ", reject ", i, ", ", mode->name);
      if (!passes(context, [&] { check_refusal(row, row.rejects[i], *mode); })) break;
    }
  }
}

TEST_CASE("ops match their rows", "[rows]") {
  for (const auto& entry : rows_by_op()) {
    DYNAMIC_SECTION(entry.first) {
      for (const OpCase& row : entry.second) run_row(row);
    }
  }
}

}  // namespace
}  // namespace weft::testing
