#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/attr.h"

namespace weft {

struct Function;
using FunctionRef = std::shared_ptr<const Function>;

// An attribute that weft does not interpret, kept as the bytes of its AttrValue.
struct OpaqueAttr {
  std::string bytes;
  bool operator==(const OpaqueAttr&) const = default;
};

enum class AttrKind {
  boolean,   // bool
  integer,   // std::int64_t
  real,      // float
  string,    // std::string
  dtype,     // DType
  shape,     // Shape
  tensor,    // Tensor
  function,  // FunctionRef
  opaque,    // OpaqueAttr
  integers,  // Dims, and so on with std::vector
  reals,
  strings,
  dtypes,
  shapes,
  functions,
};

// The word for it in a schema.
std::string_view name_of(AttrKind kind);
AttrKind kind_of(const Attr& attr);

Attr make_attr(FunctionRef function);
Attr make_attr(std::vector<FunctionRef> functions);
Attr make_attr(OpaqueAttr opaque);

// `T` is one of the types beside AttrKind. An empty list serves as any kind of list.
template <class T>
const T& attr_as(const Attr& attr);

bool is_empty_list(const Attr& attr);
// Tensors compare by bits, and functions by address.
bool same_attr(const Attr& a, const Attr& b);
std::size_t hash_attr(const Attr& attr);

const Attr* find_attr(const Attrs& attrs, std::string_view name);
void set_attr(Attrs& attrs, std::string_view name, Attr value);

}  // namespace weft
