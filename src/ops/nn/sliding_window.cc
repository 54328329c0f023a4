#include "ops/nn/sliding_window.h"

#include <algorithm>
#include <limits>

#include "ops/nn/layout.h"

namespace weft::nn {
namespace {

// TensorFlow keeps these attributes in 32 bits.
constexpr int64_t max_entry = std::numeric_limits<std::int32_t>::max();

int64_t span_of(const Window& window, int axis) {
  return add_sizes(multiply_sizes(window.size[axis] - 1, window.dilations[axis]), 1);
}

void pad_to_same_size(const Shape& input, Window& window) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t size = input[axis + 1], stride = window.strides[axis];
    if (size == dynamic || window.size[axis] == dynamic) continue;
    const int64_t last_start = (ceil_div(size, stride) - 1) * stride;
    const int64_t total = std::max<int64_t>(span_of(window, axis) - (size - last_start), 0);
    window.pad_before[axis] = total / 2;
    window.pad_after[axis] = total - total / 2;
  }
}

void pad_explicitly(const OpContext& op, Window& window) {
  const Dims& pairs = op.attr<Dims>("explicit_paddings");
  const int rank = window.rank() + 2;
  require(std::ssize(pairs) == 2 * rank, "explicit_paddings must have ", 2 * rank, " entries, got ",
          pairs);
  for (const int side : {0, 1}) {
    Dims widths;
    for (int axis = 0; axis < rank; ++axis) {
      widths.push_back(pairs[2 * axis + side]);
      require(widths.back() >= 0 && widths.back() <= max_entry,
              "explicit_paddings must be from 0 to ", max_entry, ", got ", pairs);
    }
    widths = Layout(op).to_last(widths);
    require(widths.front() == 0 && widths.back() == 0,
            "explicit_paddings must be 0 for the batch and the channels, got ", pairs);
    (side == 0 ? window.pad_before : window.pad_after) = subrange(widths, 1, rank - 1);
  }
}

// As in TensorFlow, a window that is less than two strides too large gives an empty output.
void require_fit(const Shape& input, const Window& window) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    if (input[axis + 1] == dynamic || window.size[axis] == dynamic) continue;
    const int64_t size =
        add_sizes(input[axis + 1], window.pad_before[axis] + window.pad_after[axis]);
    require(span_of(window, axis) - size < 2 * window.strides[axis], "the window spans ",
            span_of(window, axis), " elements where the padded input has only ", size);
  }
}

}  // namespace

Dims per_axis_list(const OpContext& op, std::string_view name, const Dims& list, int rank) {
  require(std::ssize(list) == rank, name, " must have ", rank, " entries, got ", list);
  for (const int64_t entry : list) {
    require(entry >= 1 && entry <= max_entry, name, " must be from 1 to ", max_entry, ", got ",
            list);
  }
  return Layout(op).to_last(list);
}

Dims spatial_entries(std::string_view name, const Dims& list) {
  require(list.front() == 1 && list.back() == 1, name, " must be 1 for the batch and the channels");
  return subrange(list, 1, list.size() - 1);
}

Window padded(const OpContext& op, const Shape& input, Window window) {
  window.pad_before = window.pad_after = Dims(window.rank(), 0);
  const auto& padding = op.attr<std::string>("padding");
  if (padding == "EXPLICIT") {
    pad_explicitly(op, window);
  } else {
    require(!op.has_attr("explicit_paddings") || op.attr<Dims>("explicit_paddings").empty(),
            "explicit_paddings must be empty unless padding is EXPLICIT");
    if (padding == "SAME") pad_to_same_size(input, window);
  }
  require_fit(input, window);
  return window;
}

Attrs window_attrs(const OpContext& op) {
  Attrs attrs;
  // Not every op's gradient has this attribute, even where the op does.
  if (op.attr<std::string>("padding") == "EXPLICIT") {
    attrs.emplace_back("explicit_paddings", op.node().attr("explicit_paddings"));
  }
  for (const char* name :
       {"ksize", "strides", "dilations", "padding", "data_format", "include_batch_in_index"}) {
    if (op.has_attr(name)) attrs.emplace_back(name, op.node().attr(name));
  }
  return attrs;
}

}  // namespace weft::nn
