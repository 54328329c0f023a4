// Conv on cuDNN. Its kernels are [filters, spatial..., channels], so weft's are transposed on the
// way in or out. Padding that it cannot express is added to a copy of the input.

#include <algorithm>

#include "devices/gpu/cudnn_tensors.h"

namespace weft::gpu {
namespace {

// As Conv::Gives numbers them.
enum Part { input, kernel, output };
static_assert(int(Conv::Gives::input_gradient) == input && int(Conv::Gives::output) == output);

constexpr int max_algorithms = 16;

View filters_first(View view) {
  for (Dims* dims : {&view.dims, &view.strides})
    std::rotate(dims->begin(), dims->end() - 1, dims->end());
  return view;
}

// The part of a padded input that is not padding.
View interior(View padded, const Dims& dims, const Dims& before) {
  for (std::size_t i = 0; i < before.size(); ++i)
    padded.offset += before[i] * padded.strides[i + 1];
  padded.dims = dims;
  return padded;
}

// One convolution's descriptors, and the algorithm for them.
class Convolution {
 public:
  Convolution(const Conv& conv, DType dtype, const std::array<Dims, 3>& dims, const Dims& padding,
              bool allow_tf32)
      : gives_(Part(conv.gives)),
        dtype_(dtype),
        // By default, cuDNN takes the liberty of TF32.
        math_(dtype == f32 && !allow_tf32 ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH),
        x_(describe_tensor(dtype, dims[input])),
        y_(describe_tensor(dtype, dims[output])) {
    const std::vector<int> sizes = channels_first(dims[kernel]);
    cudnnFilterDescriptor_t w = nullptr;
    WEFT_CUDA(cudnnCreateFilterDescriptor, &w);
    w_.reset(w, cuda().cudnnDestroyFilterDescriptor);
    WEFT_CUDA(cudnnSetFilterNdDescriptor, w, cudnn_type(dtype), CUDNN_TENSOR_NHWC,
              int(sizes.size()), sizes.data());

    cudnnConvolutionDescriptor_t how = nullptr;
    WEFT_CUDA(cudnnCreateConvolutionDescriptor, &how);
    how_.reset(how, cuda().cudnnDestroyConvolutionDescriptor);
    WEFT_CUDA(cudnnSetConvolutionNdDescriptor, how, int(sizes.size()) - 2,
              spatial_ints(padding, 0).data(), spatial_ints(conv.window.strides, 1).data(),
              spatial_ints(conv.window.dilations, 1).data(), CUDNN_CROSS_CORRELATION,
              cudnn_type(dtype));
    WEFT_CUDA(cudnnSetConvolutionGroupCount, how, int(dims[input].back() / dims[kernel].back()));
    WEFT_CUDA(cudnnSetConvolutionMathType, how, math_);
  }

  // Whether cuDNN has an algorithm.
  bool choose(Gpu& gpu) {
    Gpu::Libraries libraries(gpu);
    handle_ = libraries.cudnn();
    const Calls& calls = cuda();
    switch (gives_) {
      case input:
        return choose<cudnnConvolutionBwdDataAlgoPerf_t>(
            calls.cudnnGetConvolutionBackwardDataAlgorithm_v7,
            calls.cudnnGetConvolutionBackwardDataWorkspaceSize, w_.get(), y_.get(), x_.get());
      case kernel:
        return choose<cudnnConvolutionBwdFilterAlgoPerf_t>(
            calls.cudnnGetConvolutionBackwardFilterAlgorithm_v7,
            calls.cudnnGetConvolutionBackwardFilterWorkspaceSize, x_.get(), y_.get(), w_.get());
      case output: break;
    }
    return choose<cudnnConvolutionFwdAlgoPerf_t>(calls.cudnnGetConvolutionForwardAlgorithm_v7,
                                                 calls.cudnnGetConvolutionForwardWorkspaceSize,
                                                 x_.get(), w_.get(), y_.get());
  }

  std::size_t workspace_bytes() const { return workspace_bytes_; }

  void launch(void* x, void* w, void* y, void* workspace) const {
    const void* const one = one_of(dtype_);
    switch (gives_) {
      case input:
        return WEFT_CUDA(cudnnConvolutionBackwardData, handle_, one, w_.get(), w, y_.get(), y,
                         how_.get(), cudnnConvolutionBwdDataAlgo_t(algorithm_), workspace,
                         workspace_bytes_, zero(), x_.get(), x);
      case kernel:
        return WEFT_CUDA(cudnnConvolutionBackwardFilter, handle_, one, x_.get(), x, y_.get(), y,
                         how_.get(), cudnnConvolutionBwdFilterAlgo_t(algorithm_), workspace,
                         workspace_bytes_, zero(), w_.get(), w);
      case output:
        return WEFT_CUDA(cudnnConvolutionForward, handle_, one, x_.get(), x, w_.get(), w,
                         how_.get(), cudnnConvolutionFwdAlgo_t(algorithm_), workspace,
                         workspace_bytes_, zero(), y_.get(), y);
    }
  }

 private:
  // The heuristic's first choice that keeps the precision, and fits in the workspace.
  template <class Estimate>
  bool choose(auto rank, auto measure, auto first, auto second, auto result) {
    std::array<Estimate, max_algorithms> estimates{};
    int count = 0;
    const cudnnStatus_t status =
        rank(handle_, first, second, how_.get(), result, max_algorithms, &count, estimates.data());
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
    check(status, "cuDNN's choice of a convolution");
    for (const Estimate& estimate : std::span(estimates).first(count)) {
      if (estimate.status != CUDNN_STATUS_SUCCESS ||
          estimate.mathType == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION)
        continue;
      algorithm_ = estimate.algo;
      if (measure(handle_, first, second, how_.get(), result, estimate.algo, &workspace_bytes_) ==
              CUDNN_STATUS_SUCCESS &&
          workspace_bytes_ <= max_workspace_bytes)
        return true;
    }
    return false;
  }

  Part gives_;
  DType dtype_;
  cudnnMathType_t math_;
  Owned<cudnnTensorDescriptor_t> x_, y_;
  Owned<cudnnFilterDescriptor_t> w_;
  Owned<cudnnConvolutionDescriptor_t> how_;
  cudnnHandle_t handle_ = nullptr;
  int algorithm_ = 0;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace

bool add_cudnn(Scheduler& scheduler, const Conv& conv, const Instruction& instruction) {
  const auto gives = Part(conv.gives);
  std::vector<View> views = instruction.operands;
  views.insert(views.begin() + gives, instruction.results[0]);
  views[kernel] = filters_first(views[kernel]);
  const DType dtype = views[input].dtype;
  if (!fits_cudnn(conv.window)) return false;

  const SplitPadding padding(conv.window, views[input].dims, views[output].dims);
  std::array dims{views[input].dims, views[kernel].dims, views[output].dims};
  for (int i = 0; i < conv.window.rank(); ++i)
    dims[input][i + 1] += padding.before[i] + padding.after[i];
  if (!std::ranges::all_of(dims, [&](const Dims& part) { return fits_cudnn(dtype, part); }))
    return false;
  Convolution plan(conv, dtype, dims, padding.both, scheduler.allow_tf32);
  if (!plan.choose(scheduler.gpu)) return false;

  std::array<Address, 3> addresses;
  View computed;
  for (const Part part : {input, kernel, output}) {
    const bool is_padded = part == input && !padding.is_even();
    const View given = is_padded       ? scheduler.scratch(dtype, dims[input])
                       : part == gives ? writable_result(scheduler, views[part])
                                       : aligned_operand(scheduler, views[part]);
    const View inside = is_padded ? interior(given, views[input].dims, padding.before) : given;
    if (part == gives) computed = inside;
    if (part != gives && is_padded)
      scheduler.copy({scheduler.zeros(dtype, given.dims), views[input]}, {given, inside});
    addresses[part] = part == gives ? scheduler.writing(given) : scheduler.reading(given);
  }
  const Address workspace = scheduler.workspace(plan.workspace_bytes());
  scheduler.add([=](const Frame& frame) {
    plan.launch(frame.at(addresses[input]), frame.at(addresses[kernel]),
                frame.at(addresses[output]), frame.at(workspace));
  });
  if (computed != views[gives]) scheduler.copy({computed}, {views[gives]});
  return true;
}

}  // namespace weft::gpu
