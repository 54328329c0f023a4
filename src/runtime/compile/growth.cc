#include "runtime/compile/growth.h"

#include <algorithm>
#include <utility>

#include "core/tensors.h"

namespace weft {

Dims Growth::note(std::span<const Tensor> inputs) {
  Dims sizes, change;
  for (const Tensor& input : inputs)
    sizes.insert(sizes.end(), input.shape().dims().begin(), input.shape().dims().end());
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; sizes.size() == sizes_.size() && i < sizes.size(); ++i)
    change.push_back(sizes[i] - sizes_[i]);
  sizes_ = std::move(sizes);
  const bool grows =
      !change.empty() && std::ranges::min(change) >= 0 && std::ranges::max(change) > 0;
  return std::exchange(change_, change) == change && grows ? change : Dims();
}

void Growth::advance(std::span<Tensor> inputs, const Dims& change) {
  auto next = change.begin();
  for (Tensor& input : inputs) {
    Dims dims = input.shape().dims();
    for (std::int64_t& size : dims) size += *next++;
    if (dims != input.shape().dims()) input = without_elements(input.dtype(), std::move(dims));
  }
  note(inputs);
}

}  // namespace weft
