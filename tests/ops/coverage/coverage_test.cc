// This program is linked with the tests of every op family, to see what they leave out.

#include <catch2/catch.hpp>

#include <algorithm>

#include "ops/builtin.h"
#include "ops/driver/catalog.h"

namespace weft::testing {
namespace {

bool may_be_float(const ArgSchema& arg, const Schema& schema) {
  if (arg.is_variable) return false;
  const std::string& type = arg.type_attr.empty() ? arg.types_attr : arg.type_attr;
  if (type.empty()) return is_float(arg.dtype);
  const AttrSchema& attr = *std::ranges::find(schema.attrs, type, &AttrSchema::name);
  const auto allows = [&](DType dtype) { return attr.allowed_dtypes >> int(dtype) & 1; };
  return attr.kind == AttrKind::dtypes || allows(f16) || allows(bf16) || allows(f32) || allows(f64);
}

// The names of the public ops that `is_lacking`, each followed by a space.
std::string ops_where(bool (*is_lacking)(const Op& op)) {
  std::string names;
  for (const Op* op : builtin_ops().all()) {
    if (!op->schema.name.starts_with('_') && is_lacking(*op)) names += op->schema.name + " ";
  }
  return names;
}

TEST_CASE("every op has a row or a scenario", "[coverage]") {
  const std::string untested = ops_where([](const Op& op) {
    const auto rows = rows_by_op().find(op.schema.name);
    if (rows == rows_by_op().end()) return std::ranges::count(scenario_ops(), op.schema.name) == 0;
    return std::ranges::all_of(
        rows->second, [](const OpCase& row) { return row.samples.empty() && row.rejects.empty(); });
  });
  CHECK(untested == "");
}

TEST_CASE("every scenario names an op", "[coverage]") {
  for (const std::string& op : scenario_ops()) CHECK_NOTHROW(builtin_ops().get(op));
}

TEST_CASE("every op with a float input has a gradient, or says that it has none", "[coverage]") {
  const std::string undeclared = ops_where([](const Op& op) {
    const auto is_float_input = [&](const ArgSchema& arg) { return may_be_float(arg, op.schema); };
    return !op.def.gradient && !op.schema.outputs.empty() &&
           std::ranges::any_of(op.schema.inputs, is_float_input);
  });
  CHECK(undeclared == "");
}

}  // namespace
}  // namespace weft::testing
