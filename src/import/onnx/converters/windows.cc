#include "import/onnx/converters/windows.h"

#include <algorithm>

namespace weft::onnx {

Windows::Windows(const Call& op, Sizes window_size)
    : size(std::move(window_size)),
      strides(op.integers("strides", Dims(rank(), 1))),
      dilations(op.integers("dilations", Dims(rank(), 1))),
      before(rank(), 0),
      after(rank(), 0) {
  require(rank() > 0 && rank() <= max_rank - 2, "cannot have ", rank(), " spatial axes");
  for (const Dims* list : {&strides, &dilations}) {
    require(std::ssize(*list) == rank() && std::ranges::min(*list) > 0,
            "strides and dilations must be ", rank(), " positive numbers, got ", *list);
  }
  for (const Size& length : size)
    require(!length.is_known() || length.known() > 0, "the window must not be empty");
}

void Windows::pad(const Call& op, const Sizes& input) {
  require(std::ssize(input) == rank(), "the input has ", input.size(),
          " spatial axes, but the window has ", rank());
  const std::string mode =
      op.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode == "VALID") return;
  const Dims pads = op.integers("pads", Dims(2 * input.size(), 0));
  require(pads.size() == 2 * input.size(), "pads must have ", 2 * rank(), " entries, got ", pads);
  for (int axis = 0; axis < rank(); ++axis) {
    before[axis] = pads[axis];
    after[axis] = pads[rank() + axis];
    if (!mode.starts_with("SAME")) continue;
    const Size last =
        strides[axis] == 1
            ? 1
            : input[axis] - (divided_up(input[axis], strides[axis]) - 1) * strides[axis];
    const Size total = greater_of(span(axis) - last, 0);
    before[axis] = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    after[axis] = total - before[axis];
  }
}

Size Windows::count(int axis, const Size& input) const {
  return (input + (before[axis] + after[axis] - span(axis))) / strides[axis] + 1;
}

Value Windows::positions(const Graph& graph, int axis, const Size& places) const {
  return expand_dims(iota(graph, places) * strides[axis], 1) +
         iota(graph, size[axis]) * dilations[axis];
}

Value Windows::padded(const Value& x, const Value& fill) const {
  return onnx::padded(x, chain({{0}, before, {0}}), chain({{0}, after, {0}}), fill);
}

Dims Windows::per_axis(const Dims& spatial) const {
  return joined({Dims(rank() == 1 ? 2 : 1, 1), spatial, {1}});
}

std::optional<Attrs> Windows::explicit_padding() const {
  Sizes pairs(rank() == 1 ? 4 : 2, 0);
  for (int axis = 0; axis < rank(); ++axis) pairs.insert(pairs.end(), {before[axis], after[axis]});
  const auto known = known_sizes(chain({pairs, {0, 0}}));
  if (!known || std::ranges::min(*known) < 0) return std::nullopt;
  if (std::ranges::max(*known) == 0) return Attrs{{"padding", "VALID"}};
  if (rank() > 2) return std::nullopt;
  return Attrs{{"padding", "EXPLICIT"}, {"explicit_paddings", *known}};
}

}  // namespace weft::onnx
