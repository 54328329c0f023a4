#include "transforms/offsets.h"

#include <algorithm>
#include <optional>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "core/text.h"

namespace weft {
namespace {

// The masks have a bit for each.
constexpr std::size_t max_entries = 63;

// A vector of integers, some of which are data.
struct Entries {
  Dims known;
  // Null for the known ones. The others are 0 there.
  std::vector<Output> data;
};

std::optional<Entries> entries_of(Output vector) {
  const Node& node = *vector.node;
  if (node.defect || !node.control_inputs.empty()) return std::nullopt;
  if (const Tensor* value = constant_value(vector); value && value->shape().rank() == 1)
    return Entries{to_ints(*value), std::vector<Output>(value->count())};
  if (!node.is("Pack") || node.outputs[0].shape.rank() > 1) return std::nullopt;
  Entries entries;
  for (const Output& part : node.inputs) {
    const Tensor* value = is_plain_constant(*part.node) ? constant_value(part) : nullptr;
    if (value && value->shape().rank() != 0) return std::nullopt;
    entries.known.push_back(value ? to_ints(*value)[0] : 0);
    entries.data.push_back(value ? Output() : part);
  }
  return entries;
}

// By entry, for those of `begin` that are data. Nothing if a size depends on data too.
std::optional<Dims> axes_of_block(const Entries& begin, const Entries& size) {
  Dims axes;
  for (std::size_t i = 0; i < begin.data.size(); ++i) {
    if (size.data[i].node || (begin.data[i].node && size.known[i] < 0)) return std::nullopt;
    if (begin.data[i].node) axes.push_back(int64_t(i));
  }
  return axes;
}

// Only a single index will do, since a range is cut short at the edge.
std::optional<Dims> axes_of_strided(const Node& node, const Entries& begin, const Entries& end) {
  Dims axes;
  int64_t axis = 0;
  std::optional<std::size_t> before_ellipsis;
  for (std::size_t i = 0; i < begin.data.size(); ++i) {
    const auto has = [&](const char* mask) { return (node.attr<int64_t>(mask) >> i & 1) != 0; };
    const bool has_axis = !has("ellipsis_mask") && !has("new_axis_mask");
    if ((begin.data[i].node || end.data[i].node) && !(has_axis && has("shrink_axis_mask")))
      return std::nullopt;
    if (has("ellipsis_mask")) before_ellipsis = axes.size();
    if (begin.data[i].node) axes.push_back(axis);
    axis += has_axis;
  }
  for (std::size_t i = before_ellipsis.value_or(axes.size()); i < axes.size(); ++i) axes[i] -= axis;
  return axes;
}

}  // namespace

void bind_offsets(Node& node, const Registry& registry,
                  absl::FunctionRef<Output(const Tensor&)> constant) {
  const bool is_block = node.is("Slice");
  if (!is_block && !node.is("StridedSlice") && !node.is("TensorStridedSliceUpdate")) return;
  if (!is_bytes(node.outputs[0].dtype) || (!is_block && !constant_value(node.inputs[3]))) return;
  const std::optional<Entries> begin = entries_of(node.inputs[1]), end = entries_of(node.inputs[2]);
  if (!begin || !end || begin->data.size() != end->data.size() || begin->data.size() > max_entries)
    return;
  const auto axes = is_block ? axes_of_block(*begin, *end) : axes_of_strided(node, *begin, *end);
  if (!axes || axes->empty()) return;

  const DType dtype = node.inputs[1].type().dtype;
  node.inputs[1] = constant(Tensor::of(begin->known).cast(dtype));
  node.inputs[2] = constant(Tensor::of(end->known).cast(dtype));
  std::ranges::copy_if(begin->data, std::back_inserter(node.inputs), &Output::node);
  set_attr(node.attrs, "N", std::ssize(*axes));
  set_attr(node.attrs, "axes", *axes);
  node.op_name = cat('_', node.op_name, "At");
  node.op = &registry.get(node.op_name);
}

}  // namespace weft
