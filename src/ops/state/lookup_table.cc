#include "ops/state/lookup_table.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <mutex>

#include "core/dims.h"
#include "core/dtypes.h"
#include "core/object.h"
#include "core/tensors.h"
#include "core/threads.h"

namespace weft {
namespace {

// A tensor's elements as keys. An integer is looked up by its bytes.
class Keys {
 public:
  Keys(const Tensor& keys)
      : start_(keys.bytes().data()),
        size_(size_of(keys.dtype())),
        is_text_(keys.dtype() == DType::string) {}

  absl::string_view operator[](int64_t position) const {
    const std::byte* key = start_ + position * size_;
    if (is_text_) return *reinterpret_cast<const std::string*>(key);
    return {reinterpret_cast<const char*>(key), size_};
  }

 private:
  const std::byte* start_;
  std::size_t size_;
  bool is_text_;
};

std::string key_text(const Tensor& keys, int64_t position) {
  if (keys.dtype() == DType::string) return quote(keys.data<std::string>()[position]);
  return cat(to_ints(keys)[position]);
}

}  // namespace

// Entries lie side by side in the leading rows of two tensors, which grow by doubling.
class LookupTable::Entries {
 public:
  explicit Entries(const TableSpec& spec)
      : width_(spec.value_shape.count()),
        keys_(spec.key_dtype, {0}),
        values_(spec.value_dtype, joined({{0}, spec.value_shape.dims()})) {}

  int64_t size() const { return static_cast<int64_t>(rows_.size()); }
  Tensor keys() const { return keys_.rows(0, size()); }
  Tensor values() const { return values_.rows(0, size()); }

  // For each key, its row of `values`, or -1.
  Dims rows_of(const Tensor& keys, int threads = 1) const {
    Dims rows(keys.count());
    const Keys each(keys);
    share_out(threads, 10 * double(rows.size()), keys.count(), [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) {
        const auto found = rows_.find(each[i]);
        rows[i] = found == rows_.end() ? -1 : found->second;
      }
    });
    return rows;
  }

  // `fallback` has one value, or one for each row.
  void get(const Dims& rows, const Tensor& fallback, const Tensor& values) const {
    const int64_t step = fallback.count() == width_ ? 0 : width_;
    const auto copy = [&]<class T>(const T* held, const T* missing, T* to) {
      for (const int64_t row : rows) {
        const T* from = row < 0 ? missing : held + row * width_;
        for (int64_t k = 0; k < width_; ++k) *to++ = from[k];
        missing += step;
      }
    };
    const auto copy_as = [&]<class T>(const T&) {
      copy(values_.data<T>().data(), fallback.data<T>().data(), values.data<T>().data());
    };
    if (is_handle(values.dtype()))
      return copy(objects_of(values_).data(), objects_of(fallback).data(),
                  objects_of(values).data());
    values.dtype() == DType::string ? copy_as(std::string()) : visit_plain(values.dtype(), copy_as);
  }

  void put(const Tensor& keys, const Tensor& values) {
    if (size() + keys.count() > keys_.count()) grow(std::max(size() + keys.count(), 2 * size()));
    for (int64_t i = 0; i < keys.count(); ++i) {
      const int64_t row = rows_.try_emplace(Keys(keys)[i], size()).first->second;
      copy_elements(keys, i, keys_, row, 1);
      copy_elements(values, i * width_, values_, row * width_, width_);
    }
  }

  void erase(const Tensor& keys, int64_t position) {
    const auto found = rows_.find(Keys(keys)[position]);
    if (found == rows_.end()) return;
    const int64_t hole = found->second;
    rows_.erase(found);
    const int64_t last = size();
    if (hole == last) return;
    rows_.find(Keys(keys_)[last])->second = hole;
    copy_elements(keys_, last, keys_, hole, 1);
    copy_elements(values_, last * width_, values_, hole * width_, width_);
  }

  // The position of the first of `keys` that does not map to its value in `values`, or -1.
  int64_t first_conflict(const Tensor& keys, const Tensor& values) const {
    const Tensor given = values.reshaped({keys.count(), width_});
    const Tensor held(values.dtype(), given.shape());
    const Dims rows = rows_of(keys);
    get(rows, given, held);
    const int64_t known = std::ranges::find(rows, -1) - rows.begin();
    if (known == keys.count() && identical(held, given)) return -1;
    int64_t same = 0;
    while (same < known && identical(held.rows(same, 1), given.rows(same, 1))) ++same;
    return same;
  }

 private:
  void grow(int64_t capacity) {
    const auto grown = [&](const Tensor& old) {
      Tensor larger =
          uninitialized(old.dtype(), joined({{capacity}, subrange(old.shape().dims(), 1)}));
      copy_elements(old, 0, larger, 0, old.rows(0, size()).count());
      return larger;
    };
    // The keys say how much room there is, so they grow only once the values have.
    values_ = grown(values_);
    keys_ = grown(keys_);
  }

  int64_t width_;
  Tensor keys_;
  Tensor values_;
  absl::flat_hash_map<std::string, int64_t> rows_;
};

LookupTable::LookupTable(std::string name, TableSpec spec)
    : name_(std::move(name)), spec_(std::move(spec)) {
  reset();
}

LookupTable::~LookupTable() = default;

void LookupTable::reset() {
  const std::lock_guard lock(mutex_);
  entries_ = spec_.is_mutable ? std::make_unique<Entries>(spec_) : nullptr;
}

void LookupTable::require_dtypes(DType key, DType value) const {
  require(key == spec_.key_dtype && value == spec_.value_dtype, "the table ", quote(name_),
          " maps ", spec_.key_dtype, " to ", spec_.value_dtype, ", not ", key, " to ", value);
}

Shape LookupTable::values_shape(const Tensor& keys) const {
  return joined({keys.shape().dims(), spec_.value_shape.dims()});
}

void LookupTable::check_pairs(const Tensor& keys, const Tensor& values) const {
  require_dtypes(keys.dtype(), values.dtype());
  require(values.shape() == values_shape(keys), "values must have shape ", values_shape(keys),
          ", got ", values.shape());
}

void LookupTable::require_mutable() const {
  if (!spec_.is_mutable) fail(Code::unimplemented, "the table ", quote(name_), " is immutable");
}

const LookupTable::Entries& LookupTable::filled() const {
  if (entries_) return *entries_;
  fail(Code::failed_precondition, "the table ", quote(name_),
       " is not initialized: run its initializer first");
}

Tensor LookupTable::find(const Tensor& keys, const Tensor& fallback, int threads) const {
  require_dtypes(keys.dtype(), fallback.dtype());
  Tensor values = uninitialized(spec_.value_dtype, values_shape(keys));
  const bool is_shared = fallback.shape() == spec_.value_shape;
  require(is_shared || fallback.shape() == values.shape(), "default_value must have shape ",
          spec_.value_shape, " or ", values.shape(), ", got ", fallback.shape());
  const std::shared_lock lock(mutex_);
  filled().get(filled().rows_of(keys, threads), fallback, values);
  return values;
}

int64_t LookupTable::size() const {
  const std::shared_lock lock(mutex_);
  return entries_ ? entries_->size() : 0;
}

bool LookupTable::is_filled() const {
  const std::shared_lock lock(mutex_);
  return entries_ != nullptr;
}

std::pair<Tensor, Tensor> LookupTable::entries() const {
  const std::shared_lock lock(mutex_);
  return {filled().keys().clone(), filled().values().clone()};
}

void LookupTable::fill(const Tensor& keys, const Tensor& values) {
  check_pairs(keys, values);
  auto fresh = std::make_unique<Entries>(spec_);
  fresh->put(keys, values);
  if (!spec_.is_mutable && fresh->size() < keys.count()) {
    if (const int64_t conflict = fresh->first_conflict(keys, values); conflict >= 0)
      fail(Code::failed_precondition, "the key ", key_text(keys, conflict), " has two values");
  }
  const std::lock_guard lock(mutex_);
  if (!spec_.is_mutable && entries_ &&
      (entries_->size() != fresh->size() || entries_->first_conflict(keys, values) >= 0)) {
    fail(Code::failed_precondition, "the table ", quote(name_),
         " is already initialized, with other entries");
  }
  entries_ = std::move(fresh);
}

void LookupTable::insert(const Tensor& keys, const Tensor& values) {
  require_mutable();
  check_pairs(keys, values);
  const std::lock_guard lock(mutex_);
  entries_->put(keys, values);
}

void LookupTable::remove(const Tensor& keys) {
  require_mutable();
  require_dtypes(keys.dtype(), spec_.value_dtype);
  const std::lock_guard lock(mutex_);
  for (int64_t i = 0; i < keys.count(); ++i) entries_->erase(keys, i);
}

}  // namespace weft
