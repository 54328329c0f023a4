#include "formats/checkpoint/slice.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <bit>

#include "core/dims.h"
#include "core/tensors.h"
#include "core/text.h"
#include "proto/weft/checkpoint.pb.h"

namespace weft {
namespace {

// TensorFlow's "ordered code": big-endian, after as many one bits as there are bytes, which are
// inverted for a negative number.
std::string ordered_number(int64_t value) {
  const int length =
      static_cast<int>(std::bit_width(std::uint64_t(value < 0 ? ~value : value))) / 7 + 1;
  std::string bytes;
  for (int i = length; i-- > 0;) bytes += static_cast<char>(value >> std::min(8 * i, 63));
  for (int bit = 0; bit < length; ++bit) bytes[bit / 8] ^= static_cast<char>(0x80 >> bit % 8);
  return bytes;
}

}  // namespace

TensorSlice TensorSlice::whole(const Shape& shape) {
  return {Dims(shape.dims().size(), 0), Dims(shape.dims().size(), dynamic)};
}

Shape shape_within(const TensorSlice& slice, const Shape& whole) {
  Dims dims = slice.lengths;
  bool fits = whole.is_static() && std::ssize(dims) == whole.rank();
  for (int axis = 0; fits && axis < whole.rank(); ++axis) {
    if (dims[axis] == dynamic) dims[axis] = whole[axis];
    fits = slice.starts[axis] >= 0 && dims[axis] >= 0 &&
           dims[axis] <= whole[axis] - slice.starts[axis];
  }
  require(fits, "the slice of ", slice.lengths, " at ", slice.starts, " is not within ", whole);
  return dims;
}

std::optional<SliceSpec> parse_slice_spec(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto number = [&](const std::string& word) {
    int64_t value = 0;
    require(absl::SimpleAtoi(word, &value) && value >= 0, quote(text),
            " is not a shape and a slice, such as \"4 5 0,2:-\"");
    return value;
  };
  using Words = std::vector<std::string>;
  const Words words = absl::StrSplit(std::string(text), ' ');
  Dims dims;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) dims.push_back(number(words[i]));
  SliceSpec spec{dims, {}};
  const Words extents = absl::StrSplit(words.back(), ':');
  for (const std::string& extent : extents) {
    const std::size_t comma = extent.find(',');
    spec.slice.starts.push_back(extent == "-" ? 0 : number(extent.substr(0, comma)));
    spec.slice.lengths.push_back(
        extent == "-" ? dynamic
                      : number(comma == std::string::npos ? "" : extent.substr(comma + 1)));
  }
  shape_within(spec.slice, spec.whole);
  return spec;
}

TensorSlice from_proto(const proto::TensorSliceProto& slice) {
  TensorSlice result;
  for (const auto& extent : slice.extent()) {
    result.starts.push_back(extent.start());
    result.lengths.push_back(extent.has_length() ? extent.length() : dynamic);
  }
  return result;
}

void to_proto(const TensorSlice& slice, proto::TensorSliceProto& out) {
  for (std::size_t axis = 0; axis < slice.starts.size(); ++axis) {
    auto& extent = *out.add_extent();
    extent.set_start(slice.starts[axis]);
    if (slice.lengths[axis] != dynamic) extent.set_length(slice.lengths[axis]);
  }
}

std::string slice_key(std::string_view tensor, const TensorSlice& slice) {
  std::string key(1, '\0');
  for (const char byte : tensor) {
    key += byte;
    if (byte == '\0' || byte == '\xff') key += static_cast<char>(~byte);
  }
  key += {'\0', '\1'};
  // The rank comes after the count of its bytes.
  const auto rank = static_cast<char>(slice.starts.size());
  key += rank == 0 ? std::string{'\0'} : std::string{'\1', rank};
  for (std::size_t axis = 0; axis < slice.starts.size(); ++axis) {
    key += ordered_number(slice.starts[axis]) + ordered_number(slice.lengths[axis]);
  }
  return key;
}

std::optional<TensorSlice> overlap(const TensorSlice& a, const TensorSlice& b) {
  TensorSlice common;
  for (std::size_t axis = 0; axis < a.starts.size(); ++axis) {
    const int64_t start = std::max(a.starts[axis], b.starts[axis]);
    const int64_t end =
        std::min(a.starts[axis] + a.lengths[axis], b.starts[axis] + b.lengths[axis]);
    if (end <= start) return std::nullopt;
    common.starts.push_back(start);
    common.lengths.push_back(end - start);
  }
  return common;
}

void copy_box(const TensorSlice& box, const Tensor& from, const Dims& from_origin, const Tensor& to,
              const Dims& to_origin) {
  const int64_t row = box.lengths.empty() ? 1 : box.lengths.back();
  const auto position = [&](int64_t element, const Tensor& tensor, const Dims& origin) {
    int64_t flat = 0;
    int64_t stride = 1;
    for (std::size_t axis = origin.size(); axis-- > 0; element /= box.lengths[axis]) {
      flat += (box.starts[axis] - origin[axis] + element % box.lengths[axis]) * stride;
      stride *= tensor.shape().dims()[axis];
    }
    return flat;
  };
  for (int64_t element = 0, count = product(box.lengths); element < count; element += row) {
    copy_elements(from, position(element, from, from_origin), to, position(element, to, to_origin),
                  row);
  }
}

}  // namespace weft
