// Averages on cuDNN. Maxima are left to generated kernels, since cuDNN does not say where a tie's
// gradient goes, or what a window of negative infinities gives.

#include "devices/gpu/cudnn_tensors.h"

namespace weft::gpu {
namespace {

// Some versions of cuDNN have refused the gradients of larger windows.
constexpr int64_t max_window_size = 8;

}  // namespace

bool add_cudnn(Scheduler& scheduler, const Pool& pool, const Instruction& instruction) {
  const Window& window = pool.window;
  const View &operand = instruction.operands[0], &result = instruction.results[0];
  const Dims& input = (pool.is_gradient ? result : operand).dims;
  const Dims& output = (pool.is_gradient ? operand : result).dims;
  const DType dtype = result.dtype;
  if (pool.pooling != Pooling::average || !fits_cudnn(window) || !fits_cudnn(dtype, input) ||
      !fits_cudnn(dtype, output))
    return false;
  const SplitPadding padding(window, input, output);
  if (!padding.is_even()) return false;
  for (int i = 0; i < window.rank(); ++i) {
    if (window.dilations[i] != 1 || window.size[i] > max_window_size ||
        padding.both[i] >= window.size[i])
      return false;
  }

  cudnnPoolingDescriptor_t made = nullptr;
  WEFT_CUDA(cudnnCreatePoolingDescriptor, &made);
  const Owned<cudnnPoolingDescriptor_t> how(made, cuda().cudnnDestroyPoolingDescriptor);
  const std::vector<int> sizes = spatial_ints(window.size, 1);
  WEFT_CUDA(cudnnSetPoolingNdDescriptor, made, CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
            CUDNN_PROPAGATE_NAN, int(sizes.size()), sizes.data(),
            spatial_ints(padding.both, 0).data(), spatial_ints(window.strides, 1).data());
  const auto x = describe_tensor(dtype, input), y = describe_tensor(dtype, output);
  const cudnnHandle_t handle = Gpu::Libraries(scheduler.gpu).cudnn();

  const Address source = scheduler.reading(aligned_operand(scheduler, operand));
  const View written = writable_result(scheduler, result);
  const Address target = scheduler.writing(written);
  scheduler.add([=, is_gradient = pool.is_gradient](const Frame& frame) {
    void *const from = frame.at(source), *const to = frame.at(target);
    if (!is_gradient) {
      return WEFT_CUDA(cudnnPoolingForward, handle, how.get(), one_of(dtype), x.get(), from, zero(),
                       y.get(), to);
    }
    // An average's gradient does not depend on y or x, so any memory of their shapes will do.
    WEFT_CUDA(cudnnPoolingBackward, handle, how.get(), one_of(dtype), y.get(), from, y.get(), from,
              x.get(), to, zero(), x.get(), to);
  });
  if (written != result) scheduler.copy({written}, {result});
  return true;
}

}  // namespace weft::gpu
