#include "ops/state/dense_table.h"

#include <algorithm>
#include <bit>
#include <mutex>

#include "core/dims.h"
#include "core/memory_budget.h"
#include "core/tensors.h"
#include "ops/strings/murmur_hash.h"

namespace weft {
namespace {

// The elements of one key.
class Key {
 public:
  Key(const Tensor& keys, int64_t row, int64_t size)
      : dtype_(keys.dtype()),
        bytes_(keys.bytes().subspan(row * size * size_of(dtype_), size * size_of(dtype_))) {}
  explicit Key(const Tensor& key) : Key(key, 0, key.count()) {}

  bool operator==(const Key& other) const {
    return dtype_ == DType::string ? std::ranges::equal(as<std::string>(), other.as<std::string>())
                                   : std::ranges::equal(bytes_, other.bytes_);
  }

  std::uint64_t hash() const {
    if (dtype_ == DType::string) return hash_of(as<std::string>(), murmur_hash);
    const auto itself = [](int64_t number) { return static_cast<std::uint64_t>(number); };
    return dtype_ == i32 ? hash_of(as<std::int32_t>(), itself) : hash_of(as<int64_t>(), itself);
  }

 private:
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  template <class T, class Hash>
  static std::uint64_t hash_of(std::span<const T> elements, Hash hash) {
    if (elements.size() == 1) return hash(elements[0]);
    std::uint64_t all = 0;
    for (const T& element : elements) {
      all ^= hash(element) + 0x9e3779b97f4a7800 + (all << 10) + (all >> 4);
    }
    return all;
  }

  DType dtype_;
  std::span<const std::byte> bytes_;
};

}  // namespace

void DenseTableSpec::check() const {
  require(empty_key.shape().rank() <= 1 && empty_key.count() > 0 &&
              empty_key.shape() == deleted_key.shape() && empty_key.dtype() == deleted_key.dtype(),
          "empty_key and deleted_key must be scalars or vectors of one type, got ",
          type_text(empty_key), " and ", type_text(deleted_key));
  require(!identical(empty_key, deleted_key), "empty_key and deleted_key must differ");
  require(initial_buckets >= 4 && std::has_single_bit(static_cast<std::uint64_t>(initial_buckets)),
          "initial_num_buckets must be a power of 2 from 4 on, got ", initial_buckets);
  require(max_load > 0 && max_load < 1, "max_load_factor must be between 0 and 1, got ", max_load);
}

bool DenseTableSpec::operator==(const DenseTableSpec& other) const {
  return identical(empty_key, other.empty_key) && identical(deleted_key, other.deleted_key) &&
         value_dtype == other.value_dtype && value_shape == other.value_shape;
}

DenseTable::DenseTable(std::string name, DenseTableSpec spec)
    : name_(std::move(name)),
      spec_(std::move(spec)),
      key_size_(spec_.empty_key.count()),
      value_size_(spec_.value_shape.count()),
      buckets_(with_room(spec_.initial_buckets, 0)) {}

DenseTable::Buckets DenseTable::with_room(int64_t least, int64_t entries) const {
  int64_t count = least;
  while (double(entries) > double(count) * spec_.max_load) count = multiply_sizes(count, 2);
  const Buckets buckets{Tensor(spec_.empty_key.dtype(), {count, key_size_}),
                        Tensor(spec_.value_dtype, {count, value_size_})};
  require_room(multiply_sizes(count, static_cast<int64_t>(text_bytes(spec_.empty_key))));
  for (int64_t i = 0; i < count; ++i) {
    copy_elements(spec_.empty_key, 0, buckets.keys, i * key_size_, key_size_);
  }
  return buckets;
}

void DenseTable::reset() {
  const std::lock_guard lock(mutex_);
  buckets_ = with_room(spec_.initial_buckets, 0);
}

void DenseTable::require_dtypes(DType key, DType value) const {
  require(key == spec_.empty_key.dtype() && value == spec_.value_dtype, "the table ", quote(name_),
          " maps ", spec_.empty_key.dtype(), " to ", spec_.value_dtype, ", not ", key, " to ",
          value);
}

Dims DenseTable::batch_of(const Tensor& keys) const {
  const Shape& each = spec_.empty_key.shape();
  const int rank = keys.shape().rank() - each.rank();
  require(rank >= 0 && subrange(keys.shape().dims(), rank) == each.dims(),
          "the shape of keys must end with ", each, ", got ", keys.shape());
  const Key empty(spec_.empty_key), deleted(spec_.deleted_key);
  for (int64_t row = 0; row < keys.count() / key_size_; ++row) {
    const Key key(keys, row, key_size_);
    require(key != empty && key != deleted, "empty_key and deleted_key cannot be used as keys");
  }
  return subrange(keys.shape().dims(), 0, rank);
}

// Steps that grow by one visit every bucket, and some bucket is always empty.
std::pair<int64_t, bool> DenseTable::locate(const Buckets& buckets, const Tensor& keys,
                                            int64_t row) const {
  const Key key(keys, row, key_size_), empty(spec_.empty_key);
  const int64_t mask = buckets.count() - 1;
  for (int64_t bucket = int64_t(key.hash()) & mask, step = 1;; bucket = (bucket + step++) & mask) {
    const Key held(buckets.keys, bucket, key_size_);
    if (held == key) return {bucket, true};
    if (held == empty) return {bucket, false};
  }
}

void DenseTable::put(Buckets& buckets, const Tensor& keys, const Tensor& values) const {
  const Key empty(spec_.empty_key), deleted(spec_.deleted_key);
  for (int64_t row = 0; row < keys.count() / key_size_; ++row) {
    if (const Key key(keys, row, key_size_); key == empty || key == deleted) continue;
    const auto [bucket, is_known] = locate(buckets, keys, row);
    copy_elements(keys, row * key_size_, buckets.keys, bucket * key_size_, key_size_);
    copy_elements(values, row * value_size_, buckets.values, bucket * value_size_, value_size_);
    buckets.entries += !is_known;
    buckets.used += !is_known;
  }
}

Tensor DenseTable::find(const Tensor& keys, const Tensor& fallback, int) const {
  require_dtypes(keys.dtype(), fallback.dtype());
  const Tensor values(spec_.value_dtype, joined({batch_of(keys), spec_.value_shape.dims()}));
  const bool is_shared = fallback.shape() == spec_.value_shape;
  require(is_shared || fallback.shape() == values.shape(), "default_value must have shape ",
          spec_.value_shape, " or ", values.shape(), ", got ", fallback.shape());
  const std::shared_lock lock(mutex_);
  for (int64_t row = 0; row < keys.count() / key_size_; ++row) {
    const auto [bucket, is_known] = locate(buckets_, keys, row);
    const int64_t source = is_known ? bucket : is_shared ? 0 : row;
    copy_elements(is_known ? buckets_.values : fallback, source * value_size_, values,
                  row * value_size_, value_size_);
  }
  return values;
}

int64_t DenseTable::size() const {
  const std::shared_lock lock(mutex_);
  return buckets_.entries;
}

std::pair<Tensor, Tensor> DenseTable::entries() const {
  const std::shared_lock lock(mutex_);
  return {buckets_.keys.clone(), buckets_.values.clone()};
}

// The entries are put in anew, so that a damaged file cannot leave the table with no empty bucket.
void DenseTable::fill(const Tensor& keys, const Tensor& values) {
  require_dtypes(keys.dtype(), values.dtype());
  const int64_t rows = keys.count() / key_size_;
  require(keys.count() % key_size_ == 0 && values.count() == multiply_sizes(rows, value_size_),
          "keys of ", keys.shape(), " and values of ", values.shape(), " do not fit the table");
  const Key empty(spec_.empty_key);
  int64_t used = 0;
  for (int64_t row = 0; row < rows; ++row) used += Key(keys, row, key_size_) != empty;
  Buckets fresh = with_room(spec_.initial_buckets, used);
  put(fresh, keys, values);
  const std::lock_guard lock(mutex_);
  buckets_ = std::move(fresh);
}

void DenseTable::insert(const Tensor& keys, const Tensor& values) {
  require_dtypes(keys.dtype(), values.dtype());
  const Shape expected = joined({batch_of(keys), spec_.value_shape.dims()});
  require(values.shape() == expected, "values must have shape ", expected, ", got ",
          values.shape());
  const int64_t added = keys.count() / key_size_;
  const std::lock_guard lock(mutex_);
  if (double(buckets_.used + added) > double(buckets_.count()) * spec_.max_load) {
    // With room to spare, or each removal and insertion in a full table would come here.
    Buckets fresh = with_room(buckets_.count(), buckets_.entries + buckets_.entries / 4 + added);
    put(fresh, buckets_.keys, buckets_.values);
    buckets_ = std::move(fresh);
  }
  put(buckets_, keys, values);
}

void DenseTable::remove(const Tensor& keys) {
  require_dtypes(keys.dtype(), spec_.value_dtype);
  const int64_t rows = product(batch_of(keys));
  const std::lock_guard lock(mutex_);
  for (int64_t row = 0; row < rows; ++row) {
    const auto [bucket, is_known] = locate(buckets_, keys, row);
    if (!is_known) continue;
    copy_elements(spec_.deleted_key, 0, buckets_.keys, bucket * key_size_, key_size_);
    --buckets_.entries;
  }
}

}  // namespace weft
