#pragma once

#include <memory>
#include <shared_mutex>
#include <string>
#include <utility>

#include "ops/state/resettable.h"

namespace weft {

struct TableSpec {
  DType key_dtype = i64;
  DType value_dtype = i64;
  Shape value_shape;
  // Otherwise it is filled once, and is of no use until then.
  bool is_mutable = false;

  bool operator==(const TableSpec&) const = default;
};

// A map from integers or strings to tensors of one shape. Thread-safe. Keys come in tensors of any
// shape, and their values in tensors with that shape followed by the values' own.
class LookupTable final : public Resettable {
 public:
  static constexpr const char* kind_name = "a lookup table";

  LookupTable(std::string name, TableSpec spec);
  ~LookupTable() override;
  const char* kind() const override { return kind_name; }
  void reset() override;

  const TableSpec& spec() const { return spec_; }
  // Throws unless these are the table's dtypes.
  void require_dtypes(DType key, DType value) const;

  // `fallback` is one value, or one for each key.
  Tensor find(const Tensor& keys, const Tensor& fallback, int threads) const;
  std::int64_t size() const;
  bool is_filled() const;
  // All keys, and their values.
  std::pair<Tensor, Tensor> entries() const;

  // Replaces all entries. An immutable table that is filled again must get the same ones.
  void fill(const Tensor& keys, const Tensor& values);
  void insert(const Tensor& keys, const Tensor& values);
  void remove(const Tensor& keys);

 private:
  class Entries;

  Shape values_shape(const Tensor& keys) const;
  void check_pairs(const Tensor& keys, const Tensor& values) const;
  void require_mutable() const;
  // The caller holds `mutex_`.
  const Entries& filled() const;

  const std::string name_;
  const TableSpec spec_;
  mutable std::shared_mutex mutex_;
  // Null while an immutable table is unfilled.
  std::unique_ptr<Entries> entries_;
};

}  // namespace weft
