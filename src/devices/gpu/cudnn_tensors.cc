#include "devices/gpu/cudnn_tensors.h"

#include <algorithm>

namespace weft::gpu {
namespace {

constexpr std::size_t vector_alignment = 16;
// So that sums and products of a window's numbers fit too.
constexpr int64_t max_window_number = 1 << 14;

}  // namespace

cudnnDataType_t cudnn_type(DType dtype) {
  return dtype == f32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;
}

bool fits_cudnn(DType dtype, const Dims& dims) {
  return (dtype == f32 || dtype == f64) && product(dims) <= INT32_MAX / int64_t(size_of(dtype));
}

bool fits_cudnn(const Window& window) {
  const Dims numbers =
      joined({window.size, window.strides, window.dilations, window.pad_before, window.pad_after});
  return std::ranges::all_of(numbers, [](int64_t n) { return n >= 0 && n <= max_window_number; });
}

std::vector<int> spatial_ints(const Dims& values, int filler) {
  std::vector<int> ints(values.size() == 1 ? 1 : 0, filler);
  for (const int64_t value : values) ints.push_back(static_cast<int>(value));
  return ints;
}

std::vector<int> channels_first(const Dims& dims) {
  std::vector<int> ints{int(dims.front()), int(dims.back())};
  for (const int size : spatial_ints(subrange(dims, 1, dims.size() - 1), 1)) ints.push_back(size);
  return ints;
}

Owned<cudnnTensorDescriptor_t> describe_tensor(DType dtype, const Dims& dims) {
  const std::vector<int> sizes = channels_first(dims);
  std::vector<int> strides(sizes.size(), 1);
  int stride = sizes[1];
  for (std::size_t axis = sizes.size(); axis-- > 2; stride *= sizes[axis]) strides[axis] = stride;
  strides[0] = stride;
  cudnnTensorDescriptor_t tensor = nullptr;
  WEFT_CUDA(cudnnCreateTensorDescriptor, &tensor);
  Owned<cudnnTensorDescriptor_t> owner(tensor, cuda().cudnnDestroyTensorDescriptor);
  WEFT_CUDA(cudnnSetTensorNdDescriptor, tensor, cudnn_type(dtype), int(sizes.size()), sizes.data(),
            strides.data());
  return owner;
}

SplitPadding::SplitPadding(const Window& window, const Dims& input, const Dims& output) {
  for (int i = 0; i < window.rank(); ++i) {
    const int64_t stride = window.strides[i], wanted = window.pad_before[i];
    const int64_t last_tap =
        (output[i + 1] - 1) * stride + (window.size[i] - 1) * window.dilations[i] - wanted;
    // Padding after the input must reach the last window, and must not make room for another.
    const int64_t least = last_tap + 1 - input[i + 1], most = least + stride - 1;
    both.push_back(std::clamp<int64_t>(most, 0, wanted));
    before.push_back(wanted - both.back());
    after.push_back(std::max<int64_t>(least - both.back(), 0));
  }
}

bool SplitPadding::is_even() const { return before == Dims(both.size(), 0) && after == before; }

View aligned_operand(Scheduler& scheduler, const View& view) {
  if (is_dense(view) && Scheduler::alignment_of(view) >= vector_alignment) return view;
  const View dense = scheduler.scratch(view.dtype, view.dims);
  scheduler.copy({view}, {dense});
  return dense;
}

View writable_result(Scheduler& scheduler, const View& view) {
  const bool is_fit = is_dense(view) && Scheduler::alignment_of(view) >= vector_alignment &&
                      scheduler.library_may_write(view);
  return is_fit ? view : scheduler.scratch(view.dtype, view.dims);
}

}  // namespace weft::gpu
