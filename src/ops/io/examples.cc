// Turns serialized Examples into a dense, sparse or ragged tensor for each wanted feature.

#include <algorithm>
#include <map>

#include "ops/op_kit.h"
#include "ops/strings/elements.h"
#include "proto/example.pb.h"

namespace weft {
namespace {

using DTypes = std::vector<DType>;
using Keys = std::vector<std::string>;

// One feature of every example in a batch.
struct Column {
  std::string key;
  DType dtype;
  // The values of all examples, end to end, in the vector of that dtype.
  std::vector<float> floats;
  Dims integers;
  std::vector<std::string> strings;
  // Where each example's values start, and where the last one's end.
  Dims splits = {0};
  std::vector<bool> is_present;

  int64_t examples() const { return std::ssize(is_present); }
  int64_t length(int64_t example) const { return splits[example + 1] - splits[example]; }
  int64_t longest() const {
    int64_t most = 0;
    for (int64_t i = 0; i < examples(); ++i) most = std::max(most, length(i));
    return most;
  }
  Tensor values() const {
    return dtype == f32   ? Tensor::of(floats)
           : dtype == i64 ? Tensor::of(integers)
                          : Tensor::of(strings);
  }
};

template <class... Parts>
[[noreturn]] void refuse(const Column& column, int64_t example, const Parts&... fault) {
  fail(Code::invalid_argument, "the feature ", excerpt(column.key), " of example ", example, ' ',
       fault...);
}

void append(Column& column, const proto::Feature& feature) {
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

void read_examples(const Tensor& serialized, std::vector<Column>& columns) {
  proto::Example example;
  int64_t index = 0;
  for (const std::string& bytes : strings_of(serialized)) {
    require(example.ParseFromString(bytes), "example ", index++, " is not a serialized Example");
    std::map<std::string_view, const proto::Feature*> features;
    for (const auto& entry : example.features().feature()) features[entry.key()] = &entry.value();
    for (Column& column : columns) {
      const auto found = features.find(column.key);
      append(column, found == features.end() ? proto::Feature::default_instance() : *found->second);
    }
  }
}

// `batch` is the shape of the serialized examples: a scalar's, or a vector's.
Tensor sparse_indices(const Column& column, const Shape& batch) {
  Dims indices;
  for (int64_t example = 0; example < column.examples(); ++example) {
    for (int64_t position = 0; position < column.length(example); ++position) {
      if (batch.rank() == 1) indices.push_back(example);
      indices.push_back(position);
    }
  }
  return Tensor::of(indices, {column.splits.back(), batch.rank() + 1});
}

Tensor fixed_size(const Column& column, const Shape& batch, const Shape& shape,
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

// The first size of `shape` is the greatest that any example needs.
Tensor padded(const Column& column, const Shape& batch, const Shape& shape, const Tensor& padding) {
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

bool has_variable_length(const Shape& shape) { return shape.rank() > 0 && shape[0] == dynamic; }

DTypes dtypes_of(const OpContext& op, std::string_view attr) {
  return op.node().is("ParseExampleV2") || !attr.starts_with("ragged") ? op.attr<DTypes>(attr)
                                                                       : DTypes();
}

// Those of the sparse, the dense and the ragged features, in that order, as the keys come.
DTypes feature_dtypes(const OpContext& op) {
  DTypes all;
  for (const char* attr : {"sparse_types", "Tdense", "ragged_value_types"}) {
    for (const DType dtype : dtypes_of(op, attr)) {
      require(dtype == f32 || dtype == i64 || dtype == DType::string, attr,
              " may have only f32, i64 and string, got ", dtype);
      all.push_back(dtype);
    }
  }
  return all;
}

void check_dense(const Shape& shape, const Shape& fallback) {
  require(shape.has_rank() && product(shape.dims(), 1) != dynamic,
          "only the first size in dense_shapes may be unknown, got ", shape);
  if (has_variable_length(shape)) {
    require(sizes_match(fallback.count(), 1), "the default for the shape ", shape,
            " must be one element to pad with, got ", fallback);
  } else {
    require(fallback.count() == 0 || sizes_match(fallback.count(), shape.count()),
            "the default for the shape ", shape, " has the shape ", fallback);
  }
}

Shapes parsed_shapes(const Inference& op, const Shape& batch) {
  feature_dtypes(op);
  const std::size_t sparse = op.attr<DTypes>("sparse_types").size();
  const std::size_t ragged = dtypes_of(op, "ragged_value_types").size();
  const DTypes splits = dtypes_of(op, "ragged_split_types");
  const Shapes& dense = op.attr<Shapes>("dense_shapes");
  require(dense.size() == op.attr<DTypes>("Tdense").size(),
          "dense_shapes must have a shape for each default");
  require(splits.size() == ragged &&
              std::ranges::all_of(splits, [](DType type) { return type == i32 || type == i64; }),
          "ragged_split_types must have i32 or i64 for each ragged feature");
  require(std::size_t(op.output_count()) == 3 * sparse + dense.size() + 2 * ragged,
          "sparse_types must have a type for each sparse feature");

  const int64_t sparse_rank = batch.has_rank() ? batch.rank() + 1 : dynamic;
  Shapes shapes(sparse, {dynamic, sparse_rank});
  shapes.insert(shapes.end(), sparse, Shape{dynamic});
  shapes.insert(shapes.end(), sparse, Shape{sparse_rank});
  int fallback = op.input_count() - int(dense.size());
  for (const Shape& shape : dense) {
    check_dense(shape, op.shape(fallback++));
    shapes.push_back(batch.has_rank() ? joined({batch.dims(), shape.dims()}) : Shape::unknown());
  }
  shapes.insert(shapes.end(), ragged, Shape{dynamic});
  shapes.insert(shapes.end(), ragged, Shape{add_sizes(batch.count(), 1)});
  return shapes;
}

Tensors parse(const HostCall& op, const Keys& keys) {
  std::vector<Column> columns;
  for (const DType dtype : feature_dtypes(op)) columns.push_back({keys[columns.size()], dtype});
  read_examples(op.in(0), columns);

  const Shape& batch = op.shape(0);
  const Shapes& shapes = op.attr<Shapes>("dense_shapes");
  const auto sparse = std::span(columns).first(op.attr<DTypes>("sparse_types").size());
  const auto dense = std::span(columns).subspan(sparse.size(), shapes.size());
  const auto ragged = std::span(columns).subspan(sparse.size() + dense.size());
  Tensors outputs;
  for (const Column& column : sparse) outputs.push_back(sparse_indices(column, batch));
  for (const Column& column : sparse) outputs.push_back(column.values());
  for (const Column& column : sparse) {
    outputs.push_back(Tensor::of(joined({batch.dims(), {column.longest()}})));
  }
  const Tensors fallbacks = op.ins(op.input_count() - int(dense.size()), op.input_count());
  for (std::size_t i = 0; i < dense.size(); ++i) {
    const auto make = has_variable_length(shapes[i]) ? padded : fixed_size;
    outputs.push_back(make(dense[i], batch, shapes[i], fallbacks[i]));
  }
  for (const Column& column : ragged) outputs.push_back(column.values());
  for (const Column& column : ragged) {
    outputs.push_back(Tensor::of(column.splits).cast(op.out_dtype(int(outputs.size()))));
  }
  return outputs;
}

// The keys come between the names and the defaults.
Tensors parse_with_fed_keys(HostCall& op) {
  Keys keys;
  const int defaults = int(op.attr<DTypes>("Tdense").size());
  for (const Tensor& input : op.ins(2, op.input_count() - defaults)) {
    for (const std::string& key : strings_of(input)) keys.push_back(key);
  }
  return parse(op, keys);
}

void check_key_count(const OpContext& op, int64_t count, std::string_view types_attr) {
  const int64_t wanted = std::ssize(op.attr<DTypes>(types_attr));
  require(sizes_match(count, wanted), "there are ", count, " keys, but ", types_attr, " has ",
          wanted, " types");
}

Shapes first_version_shape(Inference& op) {
  op.require_rank(0, 1);
  const int64_t dense = op.attr<int64_t>("Ndense");
  check_key_count(op, dense, "Tdense");
  for (int key = 2; key < op.input_count() - dense; ++key) op.require_rank(key, 0);
  return parsed_shapes(op, {op.shape(0).count()});
}

Shapes second_version_shape(Inference& op) {
  require(op.rank(0) <= 1, "serialized must be a scalar or a vector, got ", op.shape(0));
  check_key_count(op, op.shape(2).count(), "sparse_types");
  check_key_count(op, op.shape(3).count(), "Tdense");
  check_key_count(op, op.shape(4).count(), "ragged_value_types");
  return parsed_shapes(op, op.shape(0));
}

Shapes single_shape(Inference& op) {
  op.require_rank(0, 0);
  check_key_count(op, std::ssize(op.attr<Keys>("sparse_keys")), "sparse_types");
  check_key_count(op, std::ssize(op.attr<Keys>("dense_keys")), "Tdense");
  return parsed_shapes(op, {});
}

constexpr OpDef table[] = {
    {
        .schema = "ParseExample(serialized: string, names: string, sparse_keys: Nsparse*string, "
                  "dense_keys: Ndense*string, dense_defaults: Tdense) -> "
                  "(sparse_indices: Nsparse*i64, sparse_values: sparse_types, "
                  "sparse_shapes: Nsparse*i64, dense_values: Tdense); Nsparse: int; Ndense: int; "
                  "sparse_types: types; Tdense: types; dense_shapes: shapes",
        .shape = first_version_shape,
        .partial_shape = first_version_shape,
        .gradient = no_gradient,
        .host = parse_with_fed_keys,
    },
    {
        .schema = "ParseExampleV2(serialized: string, names: string, sparse_keys: string, "
                  "dense_keys: string, ragged_keys: string, dense_defaults: Tdense) -> "
                  "(sparse_indices: num_sparse*i64, sparse_values: sparse_types, "
                  "sparse_shapes: num_sparse*i64, dense_values: Tdense, "
                  "ragged_values: ragged_value_types, ragged_row_splits: ragged_split_types); "
                  "Tdense: types; num_sparse: int; sparse_types: types; ragged_value_types: types; "
                  "ragged_split_types: types; dense_shapes: shapes",
        .shape = second_version_shape,
        .partial_shape = second_version_shape,
        .gradient = no_gradient,
        .host = parse_with_fed_keys,
    },
    {
        .schema = "ParseSingleExample(serialized: string, dense_defaults: Tdense) -> "
                  "(sparse_indices: num_sparse*i64, sparse_values: sparse_types, "
                  "sparse_shapes: num_sparse*i64, dense_values: Tdense); num_sparse: int; "
                  "sparse_keys: strings; dense_keys: strings; sparse_types: types; Tdense: types; "
                  "dense_shapes: shapes",
        .shape = single_shape,
        .partial_shape = single_shape,
        .gradient = no_gradient,
        .host = [](HostCall& op) -> Tensors {
          Keys keys = op.attr<Keys>("sparse_keys");
          for (const std::string& key : op.attr<Keys>("dense_keys")) keys.push_back(key);
          return parse(op, keys);
        },
    },
};

}  // namespace

OpFamily example_ops() { return table; }

}  // namespace weft
