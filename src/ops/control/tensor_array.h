#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_set>

#include "core/dims.h"
#include "ops/control/containers.h"

namespace weft {

struct TensorArrayOptions {
  DType dtype = f32;
  int64_t size = 0;
  Shape element_shape = Shape::unknown();
  // Whether a write past the end makes it longer.
  bool grows = false;
  // Whether an element can be read only once, and is then freed.
  bool clears_after_read = true;
  // Whether the first write fixes the shape of all elements.
  bool has_identical_shapes = false;
};

// TensorFlow 1's list: a resource whose elements are written once each. It lives for as long as a
// handle to it does, which is within one step. Thread-safe.
class TensorArray final : public Object {
 public:
  static constexpr const char* kind_name = "a TensorArray";
  const char* kind() const override { return kind_name; }

  explicit TensorArray(const TensorArrayOptions& options);

  // The array that collects this one's gradients in the pass `source`. There, writes to one element
  // add up, and an element that has none is zeros: shaped like the one here, after `outer_axes`.
  std::shared_ptr<TensorArray> gradient(const std::string& source, const Dims& outer_axes);

  int64_t size() const;
  void write(int64_t index, Tensor element);
  // Those elements, as a list.
  ListValue read(const Dims& indices, DType dtype);
  // Frees the elements. Every later use fails.
  void close();

 private:
  struct Layout;

  void require_open() const;
  Shape shape_at(int64_t index) const;

  // Shared with the gradients, and so is its mutex.
  std::shared_ptr<Layout> layout_;
  bool is_gradient_ = false;
  bool is_closed_ = false;
  Dims outer_axes_;
  PersistentArray elements_;
  std::unordered_set<int64_t> was_read_;
  std::map<std::string, std::shared_ptr<TensorArray>> gradients_;
};

}  // namespace weft
