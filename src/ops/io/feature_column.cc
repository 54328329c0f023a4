#include "ops/io/feature_column.h"

#include <absl/container/flat_hash_map.h>

#include "core/threads.h"
#include "ops/strings/elements.h"
#include "proto/weft/example.pb.h"

namespace weft {
namespace {

template <class... Parts>
[[noreturn]] void refuse(const FeatureColumn& column, int64_t example, const Parts&... fault) {
  fail(Code::invalid_argument, "the feature ", excerpt(column.key), " of example ", example, ' ',
       fault...);
}

template <class T, class Values>
void extend(std::vector<T>& all, const Values& more) {
  all.insert(all.end(), more.begin(), more.end());
}

void append(FeatureColumn& column, int64_t example, const proto::Feature& feature) {
  const bool is_present = feature.kind_case() != proto::Feature::KIND_NOT_SET;
  const DType found = feature.has_float_list()   ? f32
                      : feature.has_int64_list() ? i64
                                                 : DType::string;
  if (is_present && found != column.dtype) {
    refuse(column, example, "holds ", found, ", not ", column.dtype);
  }
  if (feature.has_float_list()) extend(column.floats, feature.float_list().value());
  if (feature.has_int64_list()) extend(column.integers, feature.int64_list().value());
  if (feature.has_bytes_list()) extend(column.strings, feature.bytes_list().value());
  column.splits.push_back(
      int64_t(column.floats.size() + column.integers.size() + column.strings.size()));
  column.is_present.push_back(is_present);
}

void append(FeatureColumn& column, const FeatureColumn& later) {
  extend(column.floats, later.floats);
  extend(column.integers, later.integers);
  extend(column.strings, later.strings);
  extend(column.is_present, later.is_present);
  const int64_t start = column.splits.back();
  for (const int64_t split : std::span(later.splits).subspan(1))
    column.splits.push_back(start + split);
}

void read_range(std::span<const std::string> all, int64_t first, int64_t last,
                std::vector<FeatureColumn>& columns) {
  // Several columns may have one key.
  absl::flat_hash_map<std::string_view, std::size_t> slots;
  std::vector<std::size_t> slot_of;
  slot_of.reserve(columns.size());
  for (const FeatureColumn& column : columns)
    slot_of.push_back(slots.try_emplace(column.key, slots.size()).first->second);
  std::vector<const proto::Feature*> features;
  // Most examples fit, and so allocate nothing.
  alignas(8) char room[1 << 14];
  for (int64_t index = first; index < last; ++index) {
    google::protobuf::Arena arena(room, sizeof room);
    auto& example = *proto::Example::default_instance().New(&arena);
    require(example.ParseFromString(all[index]), "example ", index, " is not a serialized Example");
    features.assign(slots.size(), &proto::Feature::default_instance());
    for (const auto& entry : example.features().feature()) {
      if (const auto found = slots.find(entry.key()); found != slots.end())
        features[found->second] = &entry.value();
    }
    for (std::size_t i = 0; i < columns.size(); ++i)
      append(columns[i], index, *features[slot_of[i]]);
  }
}

}  // namespace

Tensor FeatureColumn::values() const {
  Tensor result = uninitialized(dtype, {splits.back()});
  if (dtype == f32) std::ranges::copy(floats, result.data<float>().begin());
  if (dtype == i64) std::ranges::copy(integers, result.data<int64_t>().begin());
  if (dtype == DType::string) std::ranges::copy(strings, strings_of(result).begin());
  return result;
}

void read_examples(const Tensor& serialized, std::vector<FeatureColumn>& columns, int threads) {
  const std::span<const std::string> all = strings_of(serialized);
  const auto nanoseconds = double(text_bytes(serialized));
  const int64_t count = threads_for(nanoseconds / 4, threads);
  std::vector parts(count, columns);
  share_out(threads, nanoseconds, count, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i)
      read_range(all, std::ssize(all) * i / count, std::ssize(all) * (i + 1) / count, parts[i]);
  });
  columns = std::move(parts[0]);
  for (int64_t part = 1; part < count; ++part) {
    for (std::size_t i = 0; i < columns.size(); ++i) append(columns[i], parts[part][i]);
  }
}

void read_feature_lists(const Tensor& serialized, std::vector<FeatureListColumn>& columns) {
  proto::SequenceExample example;
  absl::flat_hash_map<std::string_view, const proto::SequenceExample::FeatureList*> lists;
  for (int64_t index = 0; index < serialized.count(); ++index) {
    require(example.ParseFromString(strings_of(serialized)[index]), "example ", index,
            " is not a serialized SequenceExample");
    lists.clear();
    for (const auto& entry : example.feature_lists().feature_list())
      lists[entry.key()] = &entry.value();
    for (FeatureListColumn& column : columns) {
      const auto found = lists.find(column.steps.key);
      column.is_present.push_back(found != lists.end());
      if (found != lists.end()) {
        for (const proto::Feature& step : found->second->feature())
          append(column.steps, index, step);
      }
      column.splits.push_back(column.steps.examples());
    }
  }
}

Tensor sparse_indices(const FeatureColumn& column, const Shape& batch) {
  Tensor indices = uninitialized(i64, {column.splits.back(), batch.rank() + 1});
  int64_t* next = indices.data<int64_t>().data();
  const bool is_batch = batch.rank() == 1;
  for (int64_t example = 0; example < column.examples(); ++example) {
    for (int64_t position = 0, length = column.length(example); position < length; ++position) {
      if (is_batch) *next++ = example;
      *next++ = position;
    }
  }
  return indices;
}

Tensor fixed_size_feature(const FeatureColumn& column, const Shape& batch, const Shape& shape,
                          const Tensor& fallback) {
  const Tensor values = column.values();
  const int64_t size = shape.count();
  for (int64_t i = 0; i < column.examples(); ++i) {
    if (column.is_present[i] && column.length(i) != size)
      refuse(column, i, "has ", column.length(i), " values for the shape ", shape);
    if (!column.is_present[i] && fallback.count() == 0)
      refuse(column, i, "is missing, and has no default");
  }
  const Shape whole = joined({batch.dims(), shape.dims()});
  if (values.count() == whole.count()) return values.reshaped(whole);
  const Tensor result = uninitialized(column.dtype, whole);
  for (int64_t i = 0; i < column.examples(); ++i) {
    column.is_present[i] ? copy_elements(values, column.splits[i], result, i * size, size)
                         : copy_elements(fallback, 0, result, i * size, size);
  }
  return result;
}

Tensor padded_feature(const FeatureColumn& column, const Shape& batch, const Shape& shape,
                      const Tensor& padding) {
  const Tensor values = column.values();
  const int64_t row = std::max<int64_t>(product(shape.dims(), 1), 1);
  for (int64_t i = 0; i < column.examples(); ++i) {
    if (column.length(i) % row == 0 && (shape.count() != 0 || column.length(i) == 0)) continue;
    refuse(column, i, "has ", column.length(i), " values for the shape ", shape);
  }
  const int64_t size = column.longest();
  const Tensor result =
      uninitialized(column.dtype, joined({batch.dims(), {size / row}, subrange(shape.dims(), 1)}));
  for (int64_t i = 0; i < column.examples(); ++i) {
    copy_elements(values, column.splits[i], result, i * size, column.length(i));
    for (int64_t k = column.length(i); k < size; ++k) {
      copy_elements(padding, 0, result, i * size + k, 1);
    }
  }
  return result;
}

}  // namespace weft
