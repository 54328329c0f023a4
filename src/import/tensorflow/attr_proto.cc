#include "import/tensorflow/attr_proto.h"

#include "core/stored_value.h"
#include "core/text.h"
#include "formats/proto_file.h"
#include "formats/tensor_proto.h"
#include "proto/weft/graph.pb.h"

namespace weft {
namespace {

template <class T, class List, class Convert>
std::vector<T> converted(const List& list, Convert convert) {
  std::vector<T> result;
  result.reserve(list.size());
  for (const auto& element : list) result.push_back(convert(element));
  return result;
}

Attr list_attr(const proto::AttrValue& value, const FunctionReader& read_function) {
  const proto::AttrValue::ListValue& list = value.list();
  if (list.b_size() > 0 || list.tensor_size() > 0) return opaque_attr(value);
  if (list.s_size() > 0) return std::vector<std::string>(list.s().begin(), list.s().end());
  if (list.f_size() > 0) return std::vector<float>(list.f().begin(), list.f().end());
  if (list.func_size() > 0) return make_attr(converted<FunctionRef>(list.func(), read_function));
  if (list.shape_size() > 0) {
    return converted<Shape>(list.shape(), [](const auto& shape) { return from_proto(shape); });
  }
  if (list.type_size() > 0) {
    return converted<DType>(
        list.type(), [](int type) { return supported_dtype(static_cast<proto::DataType>(type)); });
  }
  return Dims(list.i().begin(), list.i().end());
}

void list_to_proto(const Attr& attr, const FunctionWriter& write_function,
                   proto::AttrValue::ListValue& out) {
  switch (kind_of(attr)) {
    case AttrKind::integers:
      for (const std::int64_t value : attr_as<Dims>(attr)) out.add_i(value);
      return;
    case AttrKind::reals:
      for (const float value : attr_as<std::vector<float>>(attr)) out.add_f(value);
      return;
    case AttrKind::strings:
      for (const std::string& value : attr_as<std::vector<std::string>>(attr)) out.add_s(value);
      return;
    case AttrKind::dtypes:
      for (const DType value : attr_as<std::vector<DType>>(attr)) out.add_type(to_proto(value));
      return;
    case AttrKind::shapes:
      for (const Shape& value : attr_as<std::vector<Shape>>(attr)) {
        to_proto(value, *out.add_shape());
      }
      return;
    default:
      for (const FunctionRef& value : attr_as<std::vector<FunctionRef>>(attr)) {
        out.add_func()->set_name(write_function(*value));
      }
  }
}

}  // namespace

Attr opaque_attr(const proto::AttrValue& value) {
  return make_attr(OpaqueAttr{value.SerializeAsString()});
}

Attr take_attr(proto::AttrValue& value, const FunctionReader& read_function,
               std::int64_t& repeat_budget) {
  using proto::AttrValue;
  switch (value.value_case()) {
    case AttrValue::kB: return value.b();
    case AttrValue::kI: return std::int64_t{value.i()};
    case AttrValue::kF: return double{value.f()};
    case AttrValue::kS: return value.s();
    case AttrValue::kType: return supported_dtype(value.type());
    case AttrValue::kShape: return from_proto(value.shape());
    case AttrValue::kTensor: return as_weight(take_tensor(*value.mutable_tensor(), repeat_budget));
    case AttrValue::kFunc: return make_attr(read_function(value.func()));
    case AttrValue::kList: return list_attr(value, read_function);
    case AttrValue::kPlaceholder:
      fail(Code::invalid_argument, "nothing gives a value to ", quote(value.placeholder()));
    default: return Dims();  // The oldest graphs write an empty list as no value at all.
  }
}

void to_proto(const Attr& attr, const FunctionWriter& write_function, proto::AttrValue& out) {
  switch (kind_of(attr)) {
    case AttrKind::boolean: return out.set_b(attr_as<bool>(attr));
    case AttrKind::integer: return out.set_i(attr_as<std::int64_t>(attr));
    case AttrKind::real: return out.set_f(attr_as<float>(attr));
    case AttrKind::string: return out.set_s(attr_as<std::string>(attr));
    case AttrKind::dtype: return out.set_type(to_proto(attr_as<DType>(attr)));
    case AttrKind::shape: return to_proto(attr_as<Shape>(attr), *out.mutable_shape());
    case AttrKind::tensor: return to_proto(attr_as<Tensor>(attr), *out.mutable_tensor());
    case AttrKind::function:
      return out.mutable_func()->set_name(write_function(*attr_as<FunctionRef>(attr)));
    case AttrKind::opaque:
      return require(parse_binary_proto(attr_as<OpaqueAttr>(attr).bytes, out),
                     "a damaged attribute");
    default: return list_to_proto(attr, write_function, *out.mutable_list());
  }
}

}  // namespace weft
