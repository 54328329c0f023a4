#include "core/equal_weights.h"

#include <absl/hash/hash.h>

#include "core/huge_pages.h"
#include "core/tensors.h"
#include "core/weak_table.h"

namespace weft {
namespace {

WeakTable<std::size_t, const EqualWeight>& table() {
  // Never destroyed, since a static session may outlive it.
  static auto& all = *new WeakTable<std::size_t, const EqualWeight>;
  return all;
}

// Of a few places only, so that a model that is opened once pays nothing.
std::size_t fingerprint_of(const Tensor& weight) {
  constexpr std::size_t samples = 256;
  const std::span<const std::byte> bytes = weight.bytes();
  std::size_t hash = absl::HashOf(weight.dtype(), weight.shape().dims());
  for (std::size_t i = 0; i < samples; ++i)
    hash = absl::HashOf(hash, bytes[(bytes.size() - 1) * i / samples]);
  return hash;
}

}  // namespace

std::shared_ptr<const EqualWeight> EqualWeight::of(const Tensor& weight) {
  const auto own = std::make_shared<const EqualWeight>(EqualWeight{weight, fingerprint_of(weight)});
  const auto found = table().find_or_make(own->fingerprint, [&] { return own; });
  if (found == own || !identical(found->tensor, weight)) return own;
  // An allocator might keep them.
  release_pages(weight.bytes());
  return found;
}

Tensor EqualWeight::take_back(std::shared_ptr<const EqualWeight> weight) {
  return table().withdraw(weight->fingerprint, weight) ? weight->tensor : Tensor();
}

}  // namespace weft
