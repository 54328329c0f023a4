#pragma once

#include <utility>

#include "ops/state/resettable.h"

namespace weft {

// A map from integers or strings to tensors of one shape. Thread-safe. Keys come in batches, and
// their values in tensors with the batch's shape followed by the values' own.
class Table : public Resettable {
 public:
  static constexpr const char* kind_name = "a lookup table";
  const char* kind() const override { return kind_name; }

  // Throws unless these are the table's dtypes.
  virtual void require_dtypes(DType key, DType value) const = 0;

  // `fallback` is one value, or one for each key.
  virtual Tensor find(const Tensor& keys, const Tensor& fallback, int threads) const = 0;
  virtual std::int64_t size() const = 0;
  virtual bool is_filled() const = 0;
  // All keys, and their values, as a checkpoint holds them.
  virtual std::pair<Tensor, Tensor> entries() const = 0;

  // Replaces all entries. An immutable table that is filled again must get the same ones.
  virtual void fill(const Tensor& keys, const Tensor& values) = 0;
  virtual void insert(const Tensor& keys, const Tensor& values) = 0;
  virtual void remove(const Tensor& keys) = 0;
};

}  // namespace weft
