// Lists and optionals as a program makes and reads them.

#include "core/tensors.h"
#include "ops/control/list_kit.h"
#include "weft/containers.h"

namespace weft {
namespace {

template <class T>
const T& container_in(const Tensor& tensor) {
  require(tensor.dtype() == DType::variant && tensor.shape().rank() == 0, "expected ", T::kind_name,
          ", got ", type_text(tensor));
  return object_as<T>(tensor);
}

Tensor element_from(const Tensor& tensor) {
  require(tensor.dtype() != DType::resource, "a list or an optional cannot be given a resource");
  return tensor.clone();
}

}  // namespace

Tensor list_tensor(DType dtype, const Tensors& elements) {
  ListValue list;
  list.dtype = dtype;
  for (const Tensor& element : elements) {
    require(element.dtype() == dtype, "element ", list.size, " of a list of ", dtype, " is ",
            type_text(element));
    list.put(list.size++, element_from(element));
  }
  return handle_of(std::move(list));
}

Tensors list_elements(const Tensor& list) {
  const auto& held = container_in<ListValue>(list);
  Tensors elements;
  for (int64_t i = 0; i < held.size; ++i)
    elements.push_back(unshared(element_or_zeros(held, i, Shape::unknown())));
  return elements;
}

Tensor optional_tensor(const Tensor& value) {
  const auto optional = std::make_shared<OptionalValue>();
  optional->has_value = bool(value);
  if (value) optional->put(optional->size++, element_from(value));
  return make_handle(DType::variant, optional);
}

Tensor optional_value(const Tensor& optional) {
  const auto& held = container_in<OptionalValue>(optional);
  if (!held.has_value) return {};
  require(held.size == 1, "the optional holds ", held.size, " tensors, not one");
  return held.elements.get(0).clone();
}

}  // namespace weft
