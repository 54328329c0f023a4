#pragma once

// Attributes to and from the form that they have in a GraphDef.

#include <cstdint>
#include <functional>
#include <string>

#include "graph/ir/attr.h"

namespace weft {

namespace proto {
class AttrValue;
class NameAttrList;
}  // namespace proto

using FunctionReader = std::function<FunctionRef(const proto::NameAttrList& reference)>;
// Gives the name under which the function is written.
using FunctionWriter = std::function<std::string(const Function& function)>;

// Takes a tensor as `take_tensor` does. If it throws, `value` is as it was.
Attr take_attr(proto::AttrValue& value, const FunctionReader& read_function,
               std::int64_t& repeat_budget);
Attr opaque_attr(const proto::AttrValue& value);

void to_proto(const Attr& attr, const FunctionWriter& write_function, proto::AttrValue& out);

// A function's body refers to outputs by name, which weft cannot number for a node with a defect.
// They are numbered as they are used, and this hint lists them, as "output_name:index".
inline constexpr char output_names_hint[] = "_output_names";

}  // namespace weft
