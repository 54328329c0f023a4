#include "ops/control/elements.h"

#include "core/tensors.h"

namespace weft {
namespace {

constexpr const char* the_elements = "the elements";

void require_known(const Shape& shape) {
  require(shape.is_static(), "no element has been set, and their shape is known only as ", shape);
}

Shape shape_of_all(const ListValue& list, Shape shape) {
  list.elements.for_each([&](int64_t, const Tensor& element) {
    if (element.shape() != shape) shape = merge_shapes(shape, element.shape(), the_elements);
  });
  require_known(shape);
  return shape;
}

}  // namespace

void require_fit(const ListValue& list, const Tensor& element) {
  require(element.dtype() == list.dtype && list.element_shape.compatible_with(element.shape()),
          "the elements must be ", list.dtype, list.element_shape, ", got ", element.dtype(),
          element.shape());
}

void require_index(int64_t index, int64_t size) {
  require(index >= 0 && index < size, "index ", index, " is out of range for ", size, " elements");
}

Tensor row_of(const Tensor& tensor, int64_t index) {
  return tensor.rows(index, 1).reshaped(without_first_axis(tensor.shape()));
}

Tensors split_rows(const Tensor& tensor, const Dims& lengths) {
  int64_t total = 0;
  for (const int64_t length : lengths) {
    require(length >= 0, "a length must not be negative, got ", length);
    total = add_sizes(total, length);
  }
  require(total == tensor.shape()[0], "the lengths add up to ", total, ", but there are ",
          tensor.shape()[0], " rows");
  Tensors parts;
  int64_t first = 0;
  for (const int64_t length : lengths) {
    parts.push_back(tensor.rows(first, length));
    first += length;
  }
  return parts;
}

Tensor element_or_zeros(const ListValue& list, int64_t index, const Shape& shape) {
  require_index(index, list.size);
  if (Tensor element = list.elements.get(index)) return element;
  const Shape known = merge_shapes(list.element_shape, shape, the_elements);
  return {list.dtype, known.is_static() ? known : shape_of_all(list, known)};
}

Shape shape_of_elements(const ListValue& list, const Shape& shape) {
  return shape_of_all(list, merge_shapes(list.element_shape, shape, the_elements));
}

Tensor stack_elements(const ListValue& list, const Shape& shape) {
  const Shape each = shape_of_elements(list, shape);
  const Tensor stacked(list.dtype, with_first_axis(list.size, each));
  list.elements.for_each([&](int64_t index, const Tensor& element) {
    copy_elements(element, 0, stacked, index * each.count(), each.count());
  });
  return stacked;
}

Tensors concat_elements(const ListValue& list, const Shape& shape, const Dims& lengths) {
  const Shape each = merge_shapes(list.element_shape, shape, the_elements);
  Shape row = without_first_axis(each);
  list.elements.for_each([&](int64_t, const Tensor& element) {
    row = merge_shapes(row, without_first_axis(element.shape()), "the elements' rows");
  });
  require_known(row);

  const Tensor found_lengths = uninitialized(i64, {list.size});
  const std::span<int64_t> found = found_lengths.data<int64_t>();
  int64_t total = 0;
  for (int64_t i = 0; i < list.size; ++i) {
    const Tensor element = list.elements.get(i);
    const int64_t declared = each.has_rank() ? each[0] : dynamic;
    const int64_t given = i < std::ssize(lengths) ? lengths[i] : dynamic;
    found[i] = element ? element.shape()[0] : merge_sizes(declared, given);
    require(found[i] >= 0, "element ", i, " has not been set, and its length is unknown");
    total = add_sizes(total, found[i]);
  }
  const Tensor whole(list.dtype, with_first_axis(total, row));
  for (int64_t i = 0, first = 0; i < list.size; first += found[i++]) {
    if (const Tensor element = list.elements.get(i)) {
      copy_elements(element, 0, whole, first * row.count(), element.count());
    }
  }
  return {whole, found_lengths};
}

Shape with_first_axis(int64_t size, const Shape& shape) {
  return shape.has_rank() ? Shape(joined({{size}, shape.dims()})) : shape;
}

Shape without_first_axis(const Shape& shape) {
  require(shape.rank() != 0, "expected at least one axis, got a scalar");
  return shape.has_rank() ? Shape(subrange(shape.dims(), 1)) : shape;
}

}  // namespace weft
