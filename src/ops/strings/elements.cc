#include "ops/strings/elements.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "core/read_number.h"
#include "core/threads.h"

namespace weft {

void for_each_string(const HostCall& op,
                     absl::FunctionRef<void(const std::string&, int64_t)> visit) {
  const std::span<const std::string> texts = strings_of(op.in(0));
  const std::size_t each = texts.empty() ? 0 : 10 + texts[0].size();
  share_out(op.threads(), double(texts.size() * each), std::ssize(texts),
            [&](int64_t first, int64_t last) {
              for (int64_t i = first; i < last; ++i) visit(texts[i], i);
            });
}

Tensors map_strings(const HostCall& op, const std::function<std::string(const std::string&)>& map) {
  const Tensor output = op.output();
  const std::span<std::string> results = strings_of(output);
  for_each_string(op, [&](const std::string& text, int64_t i) { results[i] = map(text); });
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
    case f32: {
      float& number = into.data<float>()[index];
      return read_whole(text, number) || absl::SimpleAtof(digits, &number);
    }
    case f64: {
      double& number = into.data<double>()[index];
      return read_whole(text, number) || absl::SimpleAtod(digits, &number);
    }
    case i32: return absl::SimpleAtoi(digits, &into.data<std::int32_t>()[index]);
    case i64: return absl::SimpleAtoi(digits, &into.data<std::int64_t>()[index]);
    case u32: return absl::SimpleAtoi(digits, &into.data<std::uint32_t>()[index]);
    default: return absl::SimpleAtoi(digits, &into.data<std::uint64_t>()[index]);
  }
}

}  // namespace weft
