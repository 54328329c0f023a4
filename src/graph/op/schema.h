#pragma once

// An op's signature, parsed from text such as
//
//   ConcatV2(values: N*T, axis: const Tidx) -> (output: T); N: int; T: any; Tidx: index = i32
//
// An argument's type is a dtype, the name of a type attribute, `N*type` for N tensors, or the name
// of a `types` attribute. Two more words apply to inputs:
//   const     Its value decides shapes, so rules can read it, and a new value compiles anew.
//   variable  In place of a type: the handle of an initialised variable. Rules and lowerings see
//             the variable's dtype, shape and value in place of the handle's.
//
// An attribute is a bool, int, float, string, shape, tensor or func; one of ints, floats, strings,
// shapes, funcs or types; a choice of strings such as 'SAME'|'VALID'; or a choice of dtypes such as
// float_types|i32, where these stand for several:
//   float_types  integer_types  signed_types (floats too)  number_types  index (i32|i64)  any
// A default follows "=": true, 0.5, 'NHWC', i32, [1,1], [] or, for a shape, unknown.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/ir/attr.h"

namespace weft {

struct Node;

struct ArgSchema {
  std::string name;
  // One of these three gives the dtypes.
  DType dtype = DType::unknown;
  std::string type_attr;
  std::string types_attr;
  // The attribute that says how many tensors of one dtype there are, or empty.
  std::string count_attr;
  bool is_const = false;
  bool is_variable = false;
};

struct AttrSchema {
  std::string name;
  AttrKind kind = AttrKind::integer;
  std::optional<Attr> default_value;
  // For a dtype, a bit for each that is allowed, and how the schema put that.
  std::uint32_t allowed_dtypes = 0;
  std::string allowed_text;
  // Empty if any string will do.
  std::vector<std::string> allowed_strings;
};

struct Schema {
  std::string name;
  std::vector<ArgSchema> inputs;
  std::vector<ArgSchema> outputs;
  std::vector<AttrSchema> attrs;
};

Schema parse_schema(std::string_view text);

// How many tensors `arg` stands for in a resolved node.
int tensor_count(const ArgSchema& arg, const Node& node);

// The argument that each input of a resolved node belongs to.
std::vector<const ArgSchema*> input_args(const Node& node);

}  // namespace weft
