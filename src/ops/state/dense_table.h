#pragma once

#include <shared_mutex>
#include <string>

#include "ops/state/table.h"

namespace weft {

struct DenseTableSpec {
  // These mark the buckets that hold no entry. Every key has their shape: a scalar's or a vector's.
  Tensor empty_key;
  Tensor deleted_key;
  DType value_dtype = i64;
  Shape value_shape;
  std::int64_t initial_buckets = 0;
  float max_load = 0;

  // Throws unless a table can be made of it.
  void check() const;
  bool operator==(const DenseTableSpec& other) const;
};

// A table with open addressing. TensorFlow's checkpoints hold all its buckets, and TensorFlow takes
// them as they are, so this hashes and probes in the same way.
class DenseTable final : public Table {
 public:
  DenseTable(std::string name, DenseTableSpec spec);

  const DenseTableSpec& spec() const { return spec_; }
  void reset() override;
  void require_dtypes(DType key, DType value) const override;
  Tensor find(const Tensor& keys, const Tensor& fallback, int threads) const override;
  std::int64_t size() const override;
  bool is_filled() const override { return true; }
  std::pair<Tensor, Tensor> entries() const override;
  void fill(const Tensor& keys, const Tensor& values) override;
  void insert(const Tensor& keys, const Tensor& values) override;
  void remove(const Tensor& keys) override;

 private:
  struct Buckets {
    // Matrices, with a row for each bucket.
    Tensor keys;
    Tensor values;
    std::int64_t entries = 0;
    // The entries, and the buckets that are marked as deleted.
    std::int64_t used = 0;

    std::int64_t count() const { return keys.shape()[0]; }
  };

  // The shape of a batch of keys, none of which may be a mark.
  Dims batch_of(const Tensor& keys) const;
  // The bucket that holds a row of `keys`, or else the empty one that would, and which of the two.
  std::pair<std::int64_t, bool> locate(const Buckets& buckets, const Tensor& keys,
                                       std::int64_t row) const;
  // Leaves out the marks among `keys`.
  void put(Buckets& buckets, const Tensor& keys, const Tensor& values) const;
  // At least `least` empty buckets, and enough for that many entries.
  Buckets with_room(std::int64_t least, std::int64_t entries) const;

  const std::string name_;
  const DenseTableSpec spec_;
  const std::int64_t key_size_;
  const std::int64_t value_size_;
  mutable std::shared_mutex mutex_;
  Buckets buckets_;
};

}  // namespace weft
