#include "ops/strings/elements.h"

#include <absl/strings/numbers.h>

#include <algorithm>

namespace weft {

Tensors map_strings(const HostCall& op, const std::function<std::string(const std::string&)>& map) {
  const Tensor output = op.output();
  std::ranges::transform(strings_of(op.in(0)), strings_of(output).begin(), map);
  return {output};
}

int64_t strided_offset(int64_t flat, const Dims& sizes, const Dims& strides) {
  int64_t offset = 0;
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    offset += flat % sizes[axis] * strides[axis];
    flat /= sizes[axis];
  }
  return offset;
}

void require_row_splits(std::string_view name, const Dims& splits, int64_t count) {
  require(splits.empty()
              ? count == 0
              : splits.front() == 0 && splits.back() == count && std::ranges::is_sorted(splits),
          name, " must rise from 0 to ", count, ", the number of values");
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t shown = 80;
  return text.size() <= shown ? quote(text) : quote(text.substr(0, shown)) + "...";
}

bool parse_number(std::string_view text, const Tensor& into, int64_t index) {
  const absl::string_view digits(text.data(), text.size());
  switch (into.dtype()) {
    case f32: return absl::SimpleAtof(digits, &into.data<float>()[index]);
    case f64: return absl::SimpleAtod(digits, &into.data<double>()[index]);
    case i32: return absl::SimpleAtoi(digits, &into.data<std::int32_t>()[index]);
    case i64: return absl::SimpleAtoi(digits, &into.data<std::int64_t>()[index]);
    case u32: return absl::SimpleAtoi(digits, &into.data<std::uint32_t>()[index]);
    default: return absl::SimpleAtoi(digits, &into.data<std::uint64_t>()[index]);
  }
}

}  // namespace weft
