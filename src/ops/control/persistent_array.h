#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "weft/tensor.h"

namespace weft {

// Maps indices to tensors, as a shallow tree whose copies share their blocks. A copy costs nothing,
// and a change copies only the shared blocks above one element. So a loop over a list takes linear
// time whoever else holds the list, and so does summing lists that have one element set.
class PersistentArray {
 public:
  using Combine = Tensor (*)(const Tensor&, const Tensor&);
  using Visitor = std::function<void(std::int64_t index, const Tensor& element)>;

  // An empty Tensor stands for an element that is not set.
  Tensor get(std::int64_t index) const;
  void set(std::int64_t index, Tensor element);

  // Visits the elements that are set, in order.
  void for_each(const Visitor& visit) const;
  // Takes the elements of `other`, and calls `combine` where both are set.
  void merge(PersistentArray other, Combine combine);

 private:
  struct Block;
  using BlockRef = std::shared_ptr<Block>;

  void grow();
  static Block& writable(BlockRef& block, int height);
  static void visit_block(const BlockRef& block, int height, std::int64_t first,
                          const Visitor& visit);
  static void merge_block(BlockRef& into, const BlockRef& from, int height, Combine combine);

  BlockRef root_;
  // The levels of blocks above those that hold elements.
  int height_ = 0;
};

}  // namespace weft
