#include "graph/ir/attr.h"

#include <algorithm>
#include <bit>
#include <variant>

#include "core/dtypes.h"
#include "core/tensors.h"

namespace weft {

struct Attr::Holder {
  // In the order of AttrKind.
  std::variant<bool, std::int64_t, float, std::string, DType, Shape, Tensor, FunctionRef,
               OpaqueAttr, Dims, std::vector<float>, std::vector<std::string>, std::vector<DType>,
               std::vector<Shape>, std::vector<FunctionRef>>
      value;
};

struct AttrAccess {
  template <class T>
  static std::shared_ptr<const Attr::Holder> hold(T value) {
    return std::make_shared<const Attr::Holder>(Attr::Holder{std::move(value)});
  }
  template <class T>
  static Attr make(T value) {
    return Attr(hold(std::move(value)));
  }
  static const auto& value(const Attr& attr) { return attr.holder_->value; }
};

Attr::Attr(std::shared_ptr<const Holder> holder) : holder_(std::move(holder)) {}
Attr::Attr(bool value) : Attr(AttrAccess::hold(value)) {}
Attr::Attr(int value) : Attr(std::int64_t{value}) {}
Attr::Attr(std::int64_t value) : Attr(AttrAccess::hold(value)) {}
Attr::Attr(double value) : Attr(AttrAccess::hold(static_cast<float>(value))) {}
Attr::Attr(const char* value) : Attr(std::string(value)) {}
Attr::Attr(std::string value) : Attr(AttrAccess::hold(std::move(value))) {}
Attr::Attr(DType value) : Attr(AttrAccess::hold(value)) {}
Attr::Attr(Shape value) : Attr(AttrAccess::hold(std::move(value))) {}
Attr::Attr(Tensor value) : Attr(AttrAccess::hold(std::move(value))) {}
Attr::Attr(Dims values) : Attr(AttrAccess::hold(std::move(values))) {}
Attr::Attr(std::vector<float> values) : Attr(AttrAccess::hold(std::move(values))) {}
Attr::Attr(std::vector<std::string> values) : Attr(AttrAccess::hold(std::move(values))) {}
Attr::Attr(std::vector<DType> values) : Attr(AttrAccess::hold(std::move(values))) {}
Attr::Attr(std::vector<Shape> values) : Attr(AttrAccess::hold(std::move(values))) {}

Attr make_attr(FunctionRef function) { return AttrAccess::make(std::move(function)); }
Attr make_attr(std::vector<FunctionRef> functions) {
  return AttrAccess::make(std::move(functions));
}
Attr make_attr(OpaqueAttr opaque) { return AttrAccess::make(std::move(opaque)); }

std::string_view name_of(AttrKind kind) {
  constexpr std::string_view names[] = {"bool",   "int",     "float", "string", "type",
                                        "shape",  "tensor",  "func",  "opaque", "ints",
                                        "floats", "strings", "types", "shapes", "funcs"};
  return names[static_cast<int>(kind)];
}

AttrKind kind_of(const Attr& attr) {
  return static_cast<AttrKind>(AttrAccess::value(attr).index());
}

namespace {

template <class T>
constexpr bool is_list = false;
template <class T>
constexpr bool is_list<std::vector<T>> = true;

// Enough of a large tensor to tell most apart, without reading all the weights of a model.
constexpr std::size_t hashed_bytes = 256;

std::size_t hash_tensor(const Tensor& tensor) {
  if (tensor.dtype() == DType::string && tensor.count() > 0) {
    return std::hash<std::string>()(tensor.data<std::string>()[0]);
  }
  const std::string_view bytes(reinterpret_cast<const char*>(tensor.bytes().data()),
                               tensor.bytes().size());
  return std::hash<std::string_view>()(bytes.substr(0, hashed_bytes)) + tensor.count();
}

}  // namespace

bool is_empty_list(const Attr& attr) {
  return std::visit(
      []<class T>(const T& value) {
        if constexpr (is_list<T>) return value.empty();
        return false;
      },
      AttrAccess::value(attr));
}

template <class T>
const T& attr_as(const Attr& attr) {
  if (const T* value = std::get_if<T>(&AttrAccess::value(attr))) return *value;
  if constexpr (is_list<T>) {
    static const T empty;
    if (is_empty_list(attr)) return empty;
  }
  fail(Code::invalid_argument, "an attribute has the unexpected kind ", name_of(kind_of(attr)));
}

template const bool& attr_as(const Attr&);
template const std::int64_t& attr_as(const Attr&);
template const float& attr_as(const Attr&);
template const std::string& attr_as(const Attr&);
template const DType& attr_as(const Attr&);
template const Shape& attr_as(const Attr&);
template const Tensor& attr_as(const Attr&);
template const FunctionRef& attr_as(const Attr&);
template const OpaqueAttr& attr_as(const Attr&);
template const Dims& attr_as(const Attr&);
template const std::vector<float>& attr_as(const Attr&);
template const std::vector<std::string>& attr_as(const Attr&);
template const std::vector<DType>& attr_as(const Attr&);
template const std::vector<Shape>& attr_as(const Attr&);
template const std::vector<FunctionRef>& attr_as(const Attr&);

bool same_attr(const Attr& a, const Attr& b) {
  if (kind_of(a) != kind_of(b)) return is_empty_list(a) && is_empty_list(b);
  return std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, Tensor>) {
          return identical(value, attr_as<T>(b));
        } else if constexpr (std::is_same_v<T, float>) {
          return std::bit_cast<int>(value) == std::bit_cast<int>(attr_as<T>(b));
        } else {
          return value == attr_as<T>(b);
        }
      },
      AttrAccess::value(a));
}

std::size_t hash_attr(const Attr& attr) {
  const auto hash_one = []<class T>(const T& value) -> std::size_t {
    if constexpr (std::is_same_v<T, Tensor>) return hash_tensor(value);
    if constexpr (std::is_default_constructible_v<std::hash<T>>) return std::hash<T>()(value);
    return 0;
  };
  return std::visit(
      [&]<class T>(const T& value) -> std::size_t {
        if constexpr (is_list<T>) {
          std::size_t hash = 0;
          for (const auto& element : value) hash = hash * 31 + hash_one(element);
          return hash;
        } else {
          return hash_one(value);
        }
      },
      AttrAccess::value(attr));
}

const Attr* find_attr(const Attrs& attrs, std::string_view name) {
  for (const auto& [key, value] : attrs) {
    if (key == name) return &value;
  }
  return nullptr;
}

void set_attr(Attrs& attrs, std::string_view name, Attr value) {
  for (auto& [key, old] : attrs) {
    if (key == name) {
      old = std::move(value);
      return;
    }
  }
  attrs.emplace_back(name, std::move(value));
}

}  // namespace weft
