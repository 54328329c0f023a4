#pragma once

#include <optional>

#include "devices/cpu/rewriter.h"

namespace weft::cpu {

// Multiplies f32 matrices that were widened from bf16 as pairs of those, where the CPU is faster
// so. Each product is still exact, and the sums are in f32.
class PairedProducts {
 public:
  explicit PairedProducts(const Program& program);

  // Replaces the operands of a product by ones whose elements are two steps of its depth, if it
  // can.
  bool pair(Rewriter& rewriter, View& a, View& b);

 private:
  // The same elements as bf16, if that is all that they hold.
  std::optional<View> narrow(View view) const;

  // For each buffer that was widened, where its elements lie as bf16.
  absl::flat_hash_map<int, View> sources_;
  absl::flat_hash_map<View, View> interleaved_;
};

}  // namespace weft::cpu
