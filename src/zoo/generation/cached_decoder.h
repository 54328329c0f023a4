#pragma once

#include "weft/zoo/decoder.h"
#include "weft/zoo/tokenizer.h"

namespace weft::zoo {

// A decoder's step for a batch of some size, and the keys and values of the tokens that it has
// read.
class CachedDecoder {
 public:
  // It also runs the step, so that the weights are packed and a token's program is compiled.
  CachedDecoder(const Decoder& decoder, Session session, std::int64_t batch, std::int64_t capacity,
                DType cache_type);

  std::int64_t capacity() const { return capacity_; }
  // How many of a sequence's tokens it need not read again. The last always is.
  std::int64_t known(std::size_t row, const Tokens& sequence) const;
  // The logits of what follows each sequence, as f32 [batch, 1, tokens]. None may be empty.
  Tensor logits_after(std::span<const Tokens> sequences);

  void forget();
  // Also gives the caches' memory back, until they are next needed.
  void release();

 private:
  void resize_caches(bool is_in_use);

  Session session_;
  std::int64_t capacity_;
  Step step_;
  Variables caches_;
  // Assigns a tensor of any shape to each cache.
  Step assign_;
  bool is_released_ = false;
  std::vector<Tokens> read_;
};

}  // namespace weft::zoo
