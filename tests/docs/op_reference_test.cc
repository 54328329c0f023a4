// docs/ops.md is this test's output. WEFT_UPDATE_DOCS=1 makes the test write it.

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <catch2/catch.hpp>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "core/text.h"
#include "formats/files.h"
#include "ops/builtin.h"

namespace weft {
namespace {

using Strings = std::vector<std::string>;

constexpr std::string_view introduction = R"(# Ops

Ops have TensorFlow's names, attributes and meanings. Most models need only the [typed functions](functions.md),
but `apply` adds any op to a graph:

```cpp
Value buckets = apply("StringToHashBucketFast", {words}, {{"num_buckets", 1000}})[0];
```

Attributes that follow from the inputs, or have defaults, may be left out. A loaded graph may also
hold TensorFlow 1's loop frames (`Enter`, `Exit`, ...) and reference variables (`VariableV2`,
`Assign`, `ApplyAdam`, ...), which become `While` and resource ops as it loads.

This page is generated from the registry: `WEFT_UPDATE_DOCS=1 build/bin/test_docs` rewrites it.

| Column | Entry | Meaning |
|---|---|---|
| Signature | `N*T` | `N` tensors of one dtype |
| | `const` | The value decides a shape, so a step is compiled for each value that it takes |
| | `variable` | The handle of a variable |
| Dtypes | `float_types` | f16, bf16, f32 and f64 |
| | `integer_types` | i8 to i64, and u8 to u64 |
| | `signed_types` | The floats, and i8 to i64 |
| | `number_types` | The floats and the integers |
| | `complex_types` | c64 and c128 |
| | `index` | i32 and i64 |
| | `types` | A list of any dtypes |
| Gradient | yes | Gradients flow through the op |
| | zero | The op counts as a constant |
| | no | The op has no float input, or no output |
| Devices | any | Any device: the op lowers to primitives, and fuses with its neighbours |
| | any, host | The same, but on the host for strings, variants or sizes that come from data |
| | host | A function on host memory |
| | runtime | Control flow, which the runtime carries out |

)";

std::string code(const std::string& text) {
  return '`' + absl::StrReplaceAll(text, {{"|", "\\|"}, {"\n", "\\n"}, {"\t", "\\t"}}) + '`';
}

const char* gradient_of(const OpDef& op) {
  return op.gradient == nullptr ? "no" : op.gradient == no_gradient ? "zero" : "yes";
}

const char* devices_of(const OpDef& op) {
  if (op.role != Role::compute) return "runtime";
  return op.lower == nullptr ? "host" : op.host != nullptr ? "any, host" : "any";
}

std::string row_of(const Op& op) {
  const Strings clauses = absl::StrSplit(std::string(op.def.schema), "; ");
  Strings dtypes;
  Strings others;
  for (const AttrSchema& attr : op.schema.attrs) {
    const auto clause = std::ranges::find_if(
        clauses, [&](const std::string& text) { return text.starts_with(attr.name + ':'); });
    require(clause != clauses.end(), op.schema.name, " has no clause for ", attr.name);
    const bool is_type = attr.kind == AttrKind::dtype || attr.kind == AttrKind::dtypes;
    (is_type ? dtypes : others).push_back(code(*clause));
  }
  return cat("| ", op.schema.name, " | ", code(clauses[0].substr(op.schema.name.size())), " | ",
             absl::StrJoin(dtypes, ", "), " | ", absl::StrJoin(others, ", "), " | ",
             gradient_of(op.def), " | ", devices_of(op.def), " |\n");
}

std::string op_reference() {
  std::string rows;
  int count = 0;
  for (const Op* op : builtin_ops().all()) {
    if (op->schema.name.starts_with('_')) continue;
    rows += row_of(*op);
    ++count;
  }
  return cat(introduction, "## The ", count, " ops\n\n",
             "| Op | Signature | Dtypes | Other attributes | Gradient | Devices |\n",
             "|---|---|---|---|---|---|\n", rows);
}

TEST_CASE("docs/ops.md lists the registry") {
  const std::filesystem::path path = WEFT_DOCS "/ops.md";
  const std::string reference = op_reference();
  if (std::getenv("WEFT_UPDATE_DOCS")) replace_file(path, reference);

  INFO("To bring the page up to date, run this test with WEFT_UPDATE_DOCS=1.");
  std::ifstream page(path);
  Strings written;
  for (std::string line; std::getline(page, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) written.push_back(line);
  }
  const Strings expected = absl::StrSplit(reference, '\n', absl::SkipEmpty());
  for (std::size_t i = 0; i < std::min(written.size(), expected.size()); ++i) {
    REQUIRE(written[i] == expected[i]);
  }
  REQUIRE(written.size() == expected.size());
}

}  // namespace
}  // namespace weft
