#include "ops/control/tensor_array.h"

#include <mutex>
#include <unordered_map>

#include "ops/control/elements.h"
#include "ops/control/variants.h"

namespace weft {

struct TensorArray::Layout : TensorArrayOptions {
  explicit Layout(const TensorArrayOptions& options) : TensorArrayOptions(options) {}

  std::mutex mutex;
  // Of the elements that have been written, also once they are freed.
  std::unordered_map<int64_t, Shape> shapes;
};

TensorArray::TensorArray(const TensorArrayOptions& options)
    : layout_(std::make_shared<Layout>(options)) {}

std::shared_ptr<TensorArray> TensorArray::gradient(const std::string& source,
                                                   const Dims& outer_axes) {
  const std::lock_guard lock(layout_->mutex);
  require_open();
  std::shared_ptr<TensorArray>& found = gradients_[source];
  if (!found) {
    found = std::make_shared<TensorArray>(TensorArrayOptions());
    found->layout_ = layout_;
    found->is_gradient_ = true;
    found->outer_axes_ = joined({outer_axes, outer_axes_});
  }
  return found;
}

int64_t TensorArray::size() const {
  const std::lock_guard lock(layout_->mutex);
  require_open();
  return layout_->size;
}

void TensorArray::write(int64_t index, Tensor element) {
  const std::lock_guard lock(layout_->mutex);
  require_open();
  if (layout_->grows && !is_gradient_) layout_->size = std::max(layout_->size, index + 1);
  require_index(index, layout_->size);
  const Shape shape = shape_at(index);
  require(is_gradient_ || !layout_->shapes.contains(index), "element ", index,
          " has already been written");
  require(element.dtype() == layout_->dtype && shape.compatible_with(element.shape()),
          "the elements must be ", layout_->dtype, shape, ", got ", element.dtype(),
          element.shape());
  if (is_gradient_) {
    if (const Tensor earlier = elements_.get(index)) element = add_elements(earlier, element);
  } else {
    require(!was_read_.contains(index), "element ", index, " has already been read");
    layout_->shapes.emplace(index, element.shape());
    if (layout_->has_identical_shapes) layout_->element_shape = element.shape();
  }
  elements_.set(index, std::move(element));
}

ListValue TensorArray::read(const Dims& indices, DType dtype) {
  const std::lock_guard lock(layout_->mutex);
  require_open();
  require(dtype == layout_->dtype, "the array holds ", layout_->dtype, ", not ", dtype);
  const bool clears = layout_->clears_after_read && !is_gradient_;
  ListValue list;
  list.dtype = dtype;
  list.element_shape = shape_at(-1);
  for (const int64_t index : indices) {
    require_index(index, layout_->size);
    const bool is_first_read = was_read_.insert(index).second;
    require(is_first_read || !clears, "element ", index,
            " was freed when it was first read; set clear_after_read to false");
    Tensor element = elements_.get(index);
    if (!element) {
      const Shape shape = shape_at(index);
      require(shape.is_static(), "element ", index,
              " has not been written, and its shape is known only as ", shape);
      element = Tensor(dtype, shape);
    }
    list.put(list.size++, std::move(element));
    if (clears) elements_.set(index, {});
  }
  return list;
}

void TensorArray::close() {
  const std::lock_guard lock(layout_->mutex);
  is_closed_ = true;
  elements_ = {};
}

void TensorArray::require_open() const { require(!is_closed_, "the array has been closed"); }

Shape TensorArray::shape_at(int64_t index) const {
  const auto found = layout_->shapes.find(index);
  const Shape& shape = found == layout_->shapes.end() ? layout_->element_shape : found->second;
  return shape.has_rank() ? Shape(joined({outer_axes_, shape.dims()})) : shape;
}

}  // namespace weft
