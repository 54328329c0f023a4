// The checkpoint format before bundles: one table, with each slice as a TensorProto.

#include <climits>

#include "core/dtypes.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/checkpoint/table_file.h"
#include "formats/files.h"
#include "formats/tensor_proto.h"
#include "proto/weft/checkpoint.pb.h"

namespace weft {
namespace {

proto::SavedTensorSlices read_row(const TableFile& table, const std::string& key) {
  proto::SavedTensorSlices row;
  bool is_found = false;
  table.scan(key, [&](std::string_view found, std::string_view value) {
    is_found = found == key && row.ParseFromArray(value.data(), static_cast<int>(value.size()));
    return false;
  });
  if (!is_found) fail(Code::data_loss, "is not a checkpoint, or is damaged");
  return row;
}

Tensor read_slice(const TableFile& table, const std::string& key, DType dtype, const Shape& shape) {
  proto::SavedTensorSlices row = read_row(table, key);
  proto::TensorProto& data = *row.mutable_data()->mutable_data();
  data.set_dtype(to_proto(dtype));
  data.clear_tensor_shape();
  to_proto(shape, *data.mutable_tensor_shape());
  if (stored_count(data) != shape.count())
    fail(Code::data_loss, "a slice of the shape ", shape, " has ", stored_count(data), " values");
  std::int64_t repeat_budget = 0;
  return take_tensor(data, repeat_budget);
}

template <class T, class List>
void fill(const Tensor& tensor, List* list) {
  const Tensor converted = tensor.cast(dtype_of<T>);
  list->Add(converted.data<T>().begin(), converted.data<T>().end());
}

Tensor parts_of(const Tensor& numbers) {
  return Tensor::wrap(real_type_of(numbers.dtype()), numbers.bytes(), {2 * numbers.count()});
}

// TensorFlow reads only the list that belongs to the dtype, never `tensor_content`.
void write_values(const Tensor& tensor, proto::TensorProto& out) {
  switch (tensor.dtype()) {
    case f32: return fill<float>(tensor, out.mutable_float_val());
    case f64: return fill<double>(tensor, out.mutable_double_val());
    case c64: return fill<float>(parts_of(tensor), out.mutable_scomplex_val());
    case c128: return fill<double>(parts_of(tensor), out.mutable_dcomplex_val());
    case i64: return fill<std::int64_t>(tensor, out.mutable_int64_val());
    case u32: return fill<std::uint32_t>(tensor, out.mutable_uint32_val());
    case u64: return fill<std::uint64_t>(tensor, out.mutable_uint64_val());
    case boolean: return fill<bool>(tensor, out.mutable_bool_val());
    case f16:
    case bf16:
      return fill<int>(Tensor::wrap(u16, tensor.bytes(), tensor.shape()), out.mutable_half_val());
    case DType::string:
      for (const std::string& text : tensor.data<std::string>()) out.add_string_val(text);
      return;
    default: return fill<int>(tensor, out.mutable_int_val());
  }
}

}  // namespace

void add_slice_file(const std::filesystem::path& path, StoredTensors& tensors) {
  const auto table = std::make_shared<const TableFile>(path);
  naming_file(path, [&] {
    const proto::SavedTensorSlices header = read_row(*table, "");
    require(header.has_meta(), "is not a whole checkpoint; give the prefix, without \".index\"");
    for (const auto& tensor : header.meta().tensor()) {
      const DType dtype = from_proto(tensor.type());
      const Shape whole = from_proto(tensor.shape());
      StoredTensor& stored =
          tensors.try_emplace(tensor.name(), StoredTensor{dtype, whole}).first->second;
      require(stored.dtype == dtype && stored.shape == whole, "the slices of ",
              quote(tensor.name()), " disagree on its dtype or shape");
      for (const auto& message : tensor.slice()) {
        const TensorSlice slice = from_proto(message);
        const Shape shape = shape_within(slice, whole);
        const std::string key = slice_key(tensor.name(), slice);
        stored.parts.push_back({slice, [=] { return read_slice(*table, key, dtype, shape); }});
      }
    }
  });
}

void write_slice_file(const std::filesystem::path& path, std::span<const TensorToSave> tensors) {
  check_savable(tensors);
  proto::SavedTensorSlices header;
  header.mutable_meta()->mutable_versions()->set_producer(1);
  std::map<std::string, proto::SavedTensorSlices::Tensor*> described;
  std::map<std::string, std::string> rows;
  for (const auto& [key, tensor, given] : tensors) {
    const SliceSpec spec =
        given.value_or(SliceSpec{tensor.shape(), TensorSlice::whole(tensor.shape())});
    auto*& description = described[key];
    if (!description) {
      description = header.mutable_meta()->add_tensor();
      description->set_name(key);
      description->set_type(to_proto(tensor.dtype()));
      to_proto(spec.whole, *description->mutable_shape());
    }
    to_proto(spec.slice, *description->add_slice());

    proto::SavedTensorSlices row;
    row.mutable_data()->set_name(key);
    to_proto(spec.slice, *row.mutable_data()->mutable_slice());
    require(tensor.count() < INT_MAX / 10, quote(key), " is too large for this op; use SaveV2");
    write_values(tensor, *row.mutable_data()->mutable_data());
    rows[slice_key(key, spec.slice)] = row.SerializeAsString();
  }
  rows[""] = header.SerializeAsString();
  write_table(path, rows);
}

}  // namespace weft
