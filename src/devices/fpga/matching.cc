#include "devices/fpga/matching.h"

#include <algorithm>
#include <string_view>

namespace weft::fpga {
namespace {

using namespace std::string_view_literals;

bool is_dense(const WeftView& view) {
  for (int64_t axis = view.rank, stride = 1; axis-- > 0; stride *= view.dims[axis]) {
    if (view.dims[axis] > 1 && view.strides[axis] != stride) return false;
  }
  return view.dtype == "f32"sv;
}

bool is_images(const WeftView& view) { return view.rank == 4 && is_dense(view); }

// Whether it varies along nothing but a last axis of that size.
bool is_by_channel(const WeftView& view, int64_t channels) {
  for (int64_t axis = 0; axis + 1 < view.rank; ++axis) {
    if (view.dims[axis] > 1 && view.strides[axis] != 0) return false;
  }
  return view.dtype == "f32"sv && view.rank > 0 &&
         (view.dims[view.rank - 1] == channels || view.strides[view.rank - 1] == 0);
}

bool is_zero(const WeftView& view) {
  return view.dtype == "f32"sv && view.constant && *static_cast<const float*>(view.constant) == 0 &&
         std::all_of(view.strides, view.strides + view.rank,
                     [](int64_t stride) { return stride == 0; });
}

}  // namespace

int64_t count_of(const WeftView& view) {
  int64_t count = 1;
  for (int64_t axis = 0; axis < view.rank; ++axis) count *= view.dims[axis];
  return count;
}

Match::Match(std::span<const WeftInstruction* const> instructions) {
  for (const WeftInstruction* instruction : instructions) {
    if (instruction->result_count != 1 || !is_images(*instruction->results[0])) return;
    Match longer = *this;
    const std::string_view primitive = instruction->primitive;
    if (!(primitive == "conv"  ? longer.take_convolution(*instruction)
          : primitive == "map" ? longer.take_map(*instruction)
                               : primitive == "pool" && longer.take_pooling(*instruction)))
      return;
    *this = longer;
    result = instruction->results[0];
    ++count;
  }
}

// A map may give its operands other dims than its result's.
bool Match::continues_with(const WeftView& view, const WeftView& shaped) {
  if (!is_dense(view) || !is_images(shaped) || count_of(view) != count_of(shaped)) return false;
  if (result)
    return result->is_passed_on && view.buffer == result->buffer &&
           std::equal(shaped.dims, shaped.dims + 4, result->dims);
  images = &view;
  shape.down.input = shape.down.output = shaped.dims[1];
  shape.across.input = shape.across.output = shaped.dims[2];
  shape.channels = shape.filters = shaped.dims[3];
  return true;
}

bool Match::take_convolution(const WeftInstruction& instruction) {
  if (result || !continues_with(*instruction.operands[0], *instruction.operands[0])) return false;
  const WeftWindow& window = *instruction.window;
  kernel = instruction.operands[1];
  for (int i = 0; Axis * axis : {&shape.down, &shape.across}) {
    *axis = {axis->input,         window.sizes[i],      window.strides[i],
             window.dilations[i], window.pad_before[i], instruction.results[0]->dims[i + 1]};
    ++i;
  }
  shape.filters = kernel->dims[3];
  next_ = Stage::bias;
  return kernel->dims[2] == shape.channels && shape.taps() <= max_taps &&
         std::max(shape.down.stride, shape.across.stride) <= max_stride;
}

bool Match::take_map(const WeftInstruction& map) {
  const auto loaded = [&](int step) {
    return map.steps[step]->action == "load"sv ? map.operands[map.steps[step]->arguments[0]]
                                               : nullptr;
  };
  int current = -1;
  for (int index = 0; index < map.step_count; ++index) {
    const WeftStep& step = *map.steps[index];
    if (step.extent != "cell"sv || step.dtype != "f32"sv) return false;
    if (loaded(index)) continue;
    if (step.action != "apply"sv || step.argument_count > 2) return false;
    // One argument is the layer's value so far, and any other is loaded.
    const auto continues = [&](int argument) {
      return current >= 0 ? argument == current
                          : loaded(argument) && continues_with(*loaded(argument), *map.results[0]);
    };
    const bool is_first = continues(step.arguments[0]);
    if (!is_first && !(step.argument_count == 2 && continues(step.arguments[1]))) return false;
    const WeftView* other = step.argument_count == 2 ? loaded(step.arguments[is_first]) : nullptr;
    if (other && result && other->buffer == result->buffer) return false;
    const std::string_view function = step.function;
    if (function == "add" && next_ <= Stage::bias && other &&
        is_by_channel(*other, shape.filters)) {
      bias = other;
      next_ = Stage::activation;
    } else if (next_ <= Stage::activation && (function == "sigmoid" || function == "tanh" ||
                                              (function == "max" && other && is_zero(*other)))) {
      shape.activation = function == "max"    ? Activation::relu
                         : function == "tanh" ? Activation::tanh
                                              : Activation::sigmoid;
      next_ = Stage::pooling;
    } else {
      return false;
    }
    current = index;
  }
  return current == map.stored[0];
}

bool Match::take_pooling(const WeftInstruction& instruction) {
  if (next_ == Stage::done || !continues_with(*instruction.operands[0], *instruction.operands[0]))
    return false;
  const WeftWindow& window = *instruction.window;
  for (int i = 0; Axis * axis : {&shape.down, &shape.across}) {
    axis->pool = window.sizes[i];
    if (axis->pool > max_pool || window.strides[i] != axis->pool || window.pad_before[i] != 0 ||
        instruction.results[0]->dims[i + 1] != axis->pooled() ||
        axis->pool * axis->stride > max_pool_reach)
      return false;
    ++i;
  }
  shape.pools_mean = instruction.function == "average"sv;
  next_ = Stage::done;
  return true;
}

}  // namespace weft::fpga
