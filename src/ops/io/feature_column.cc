#include "ops/io/feature_column.h"

#include <map>

#include "ops/strings/elements.h"
#include "proto/weft/example.pb.h"

namespace weft {
namespace {

template <class... Parts>
[[noreturn]] void refuse(const FeatureColumn& column, int64_t example, const Parts&... fault) {
  fail(Code::invalid_argument, "the feature ", excerpt(column.key), " of example ", example, ' ',
       fault...);
}

void append(FeatureColumn& column, const proto::Feature& feature) {
  const bool is_present = feature.kind_case() != proto::Feature::KIND_NOT_SET;
  const DType found = feature.has_float_list()   ? f32
                      : feature.has_int64_list() ? i64
                                                 : DType::string;
  if (is_present && found != column.dtype) {
    refuse(column, column.examples(), "holds ", found, ", not ", column.dtype);
  }
  const auto extend = [](auto& all, const auto& list) {
    for (const auto& value : list.value()) all.push_back(value);
    return list.value_size();
  };
  column.splits.push_back(column.splits.back() + extend(column.floats, feature.float_list()) +
                          extend(column.integers, feature.int64_list()) +
                          extend(column.strings, feature.bytes_list()));
  column.is_present.push_back(is_present);
}

}  // namespace

void read_examples(const Tensor& serialized, std::vector<FeatureColumn>& columns) {
  proto::Example example;
  int64_t index = 0;
  for (const std::string& bytes : strings_of(serialized)) {
    require(example.ParseFromString(bytes), "example ", index++, " is not a serialized Example");
    std::map<std::string_view, const proto::Feature*> features;
    for (const auto& entry : example.features().feature()) features[entry.key()] = &entry.value();
    for (FeatureColumn& column : columns) {
      const auto found = features.find(column.key);
      append(column, found == features.end() ? proto::Feature::default_instance() : *found->second);
    }
  }
}

Tensor sparse_indices(const FeatureColumn& column, const Shape& batch) {
  Dims indices;
  for (int64_t example = 0; example < column.examples(); ++example) {
    for (int64_t position = 0; position < column.length(example); ++position) {
      if (batch.rank() == 1) indices.push_back(example);
      indices.push_back(position);
    }
  }
  return Tensor::of(indices, {column.splits.back(), batch.rank() + 1});
}

Tensor fixed_size_feature(const FeatureColumn& column, const Shape& batch, const Shape& shape,
                          const Tensor& fallback) {
  const Tensor values = column.values();
  const int64_t size = shape.count();
  const Tensor result = uninitialized(column.dtype, joined({batch.dims(), shape.dims()}));
  for (int64_t i = 0; i < column.examples(); ++i) {
    if (column.is_present[i]) {
      if (column.length(i) != size) {
        refuse(column, i, "has ", column.length(i), " values for the shape ", shape);
      }
      copy_elements(values, column.splits[i], result, i * size, size);
    } else {
      if (fallback.count() == 0) refuse(column, i, "is missing, and has no default");
      copy_elements(fallback, 0, result, i * size, size);
    }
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
