#pragma once

#include <memory>
#include <shared_mutex>
#include <string>
#include <utility>

#include "ops/state/table.h"

namespace weft {

struct TableSpec {
  DType key_dtype = i64;
  DType value_dtype = i64;
  Shape value_shape;
  // Otherwise it is filled once, and is of no use until then.
  bool is_mutable = false;

  bool operator==(const TableSpec&) const = default;
};

// A table whose keys are scalars.
class LookupTable final : public Table {
 public:
  LookupTable(std::string name, TableSpec spec);
  ~LookupTable() override;

  const TableSpec& spec() const { return spec_; }
  void reset() override;
  void require_dtypes(DType key, DType value) const override;
  Tensor find(const Tensor& keys, const Tensor& fallback, int threads) const override;
  std::int64_t size() const override;
  bool is_filled() const override;
  std::pair<Tensor, Tensor> entries() const override;
  void fill(const Tensor& keys, const Tensor& values) override;
  void insert(const Tensor& keys, const Tensor& values) override;
  void remove(const Tensor& keys) override;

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
