#include "ops/control/containers.h"

#include <algorithm>
#include <functional>

#include "core/dims.h"
#include "core/dtypes.h"
#include "core/tensors.h"
#include "ops/control/variants.h"

namespace weft {
namespace {

using ObjectRef = std::shared_ptr<Object>;

template <class T>
Tensor add_as(const Tensor& a, const Tensor& b) {
  if (a.dtype() != dtype_of<T>) {
    return add_as<T>(a.cast(dtype_of<T>), b.cast(dtype_of<T>)).cast(a.dtype());
  }
  Tensor sum = uninitialized(a.dtype(), a.shape());
  std::ranges::transform(a.data<T>(), b.data<T>(), sum.data<T>().begin(), std::plus());
  return sum;
}

const Container& as_container(const Object& object) {
  const auto* container = dynamic_cast<const Container*>(&object);
  require(container != nullptr, "expected ", Container::kind_name, ", got ", object.kind());
  return *container;
}

std::shared_ptr<Container> copy_of(const Container& container) {
  if (const auto* list = dynamic_cast<const ListValue*>(&container)) {
    return std::make_shared<ListValue>(*list);
  }
  if (const auto* ragged = dynamic_cast<const RaggedValue*>(&container)) {
    return std::make_shared<RaggedValue>(*ragged);
  }
  return std::make_shared<OptionalValue>(static_cast<const OptionalValue&>(container));
}

bool is_nothing(const ObjectRef& object) {
  const auto* optional = dynamic_cast<const OptionalValue*>(object.get());
  return !object || (optional && !optional->has_value);
}

ObjectRef add_objects(const ObjectRef& a, const ObjectRef& b) {
  if (is_nothing(a) || is_nothing(b)) return is_nothing(a) && b ? b : a;
  require(std::string_view(a->kind()) == b->kind(), "cannot add ", a->kind(), " and ", b->kind());
  const Container& other = as_container(*b);
  const std::shared_ptr<Container> sum = copy_of(as_container(*a));
  require(sum->size == other.size, "cannot add ", a->kind(), " of ", sum->size,
          " elements to one of ", other.size);
  if (auto* list = dynamic_cast<ListValue*>(sum.get())) {
    const auto& other_list = static_cast<const ListValue&>(other);
    require(list->dtype == other_list.dtype, "cannot add lists of ", list->dtype, " and ",
            other_list.dtype);
    list->element_shape =
        merge_shapes(list->element_shape, other_list.element_shape, "the lists' elements");
  }
  sum->elements.merge(other.elements, add_elements);
  sum->depth = std::max(sum->depth, other.depth);
  return sum;
}

ObjectRef zeros_like_object(const ObjectRef& object) {
  if (!object) return nullptr;
  const Container& container = as_container(*object);
  const std::shared_ptr<Container> result = copy_of(container);
  Tensor zeros;
  container.elements.for_each([&](int64_t index, const Tensor& element) {
    const bool can_share = zeros && !is_handle(zeros.dtype()) && zeros.dtype() == element.dtype() &&
                           zeros.shape() == element.shape();
    if (!can_share) zeros = zeros_like_element(element);
    result->elements.set(index, zeros);
  });
  return result;
}

}  // namespace

void Container::put(int64_t index, Tensor element) {
  if (element && element.dtype() == DType::variant) {
    for (const ObjectRef& object : objects_of(element)) {
      if (object) depth = std::max(depth, as_container(*object).depth + 1);
    }
    if (depth > max_container_depth) {
      fail(Code::resource_exhausted, "lists and optionals may nest only ", max_container_depth,
           " deep");
    }
  }
  elements.set(index, std::move(element));
}

Tensor add_variants(const Tensor& a, const Tensor& b) {
  Tensor sum(DType::variant, merge_shapes(a.shape(), b.shape(), "the terms"));
  std::ranges::transform(objects_of(a), objects_of(b), objects_of(sum).begin(), add_objects);
  return sum;
}

Tensor zeros_like_variant(const Tensor& variants) {
  Tensor zeros(DType::variant, variants.shape());
  std::ranges::transform(objects_of(variants), objects_of(zeros).begin(), zeros_like_object);
  return zeros;
}

Tensor add_elements(const Tensor& a, const Tensor& b) {
  require(a.dtype() == b.dtype() && a.shape() == b.shape(), "cannot add ", type_text(a), " and ",
          type_text(b));
  if (a.dtype() == DType::variant) return add_variants(a, b);
  if (is_integer(a.dtype())) return add_as<int64_t>(a, b);
  if (is_complex(a.dtype())) return add_as<std::complex<double>>(a, b);
  // An optional may hold bools, strings and handles beside the floats that are being summed.
  if (!is_float(a.dtype())) return a;
  return a.dtype() == f64 ? add_as<double>(a, b) : add_as<float>(a, b);
}

Tensor zeros_like_element(const Tensor& element) {
  if (element.dtype() == DType::variant) return zeros_like_variant(element);
  return {element.dtype(), element.shape()};
}

}  // namespace weft
