#pragma once

// Every call that weft makes to the CUDA driver, cuBLASLt and cuDNN, as one table that is filled at
// run time. Nothing links to them, so the same build starts on a machine without a driver.

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn.h>

#include <memory>
#include <type_traits>

#include "devices/gpu/codegen/compiler.h"

// clang-format off
#define WEFT_DRIVER_CALLS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
  X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) \
  X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxEnablePeerAccess) \
  X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemcpyPeerAsync) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) \
  X(cuModuleLoadData) X(cuModuleGetFunction) X(cuLaunchKernel) \
  X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphInstantiateWithFlags) \
  X(cuGraphDestroy) X(cuGraphLaunch) X(cuGraphExecDestroy)

#define WEFT_CUBLAS_CALLS(X) \
  X(cublasLtCreate) X(cublasLtDestroy) X(cublasLtGetStatusString) \
  X(cublasLtMatrixLayoutCreate) X(cublasLtMatrixLayoutDestroy) X(cublasLtMatrixLayoutSetAttribute) \
  X(cublasLtMatmulDescCreate) X(cublasLtMatmulDescDestroy) X(cublasLtMatmulDescSetAttribute) \
  X(cublasLtMatmulPreferenceCreate) X(cublasLtMatmulPreferenceDestroy) \
  X(cublasLtMatmulPreferenceSetAttribute) X(cublasLtMatmulAlgoGetHeuristic) X(cublasLtMatmul)

#define WEFT_CUDNN_CALLS(X) \
  X(cudnnCreate) X(cudnnDestroy) X(cudnnSetStream) X(cudnnGetErrorString) \
  X(cudnnCreateTensorDescriptor) X(cudnnDestroyTensorDescriptor) X(cudnnSetTensorNdDescriptor) \
  X(cudnnCreateFilterDescriptor) X(cudnnDestroyFilterDescriptor) X(cudnnSetFilterNdDescriptor) \
  X(cudnnCreateConvolutionDescriptor) X(cudnnDestroyConvolutionDescriptor) \
  X(cudnnSetConvolutionNdDescriptor) X(cudnnSetConvolutionGroupCount) \
  X(cudnnSetConvolutionMathType) \
  X(cudnnGetConvolutionForwardAlgorithm_v7) X(cudnnGetConvolutionForwardWorkspaceSize) \
  X(cudnnGetConvolutionBackwardDataAlgorithm_v7) X(cudnnGetConvolutionBackwardDataWorkspaceSize) \
  X(cudnnGetConvolutionBackwardFilterAlgorithm_v7) \
  X(cudnnGetConvolutionBackwardFilterWorkspaceSize) \
  X(cudnnConvolutionForward) X(cudnnConvolutionBackwardData) X(cudnnConvolutionBackwardFilter) \
  X(cudnnCreatePoolingDescriptor) X(cudnnDestroyPoolingDescriptor) X(cudnnSetPoolingNdDescriptor) \
  X(cudnnPoolingForward) X(cudnnPoolingBackward)
// clang-format on

namespace weft::gpu {

struct Calls {
#define WEFT_MEMBER(name) decltype(&::name) name = nullptr;
  WEFT_DRIVER_CALLS(WEFT_MEMBER)
  WEFT_CUBLAS_CALLS(WEFT_MEMBER)
  WEFT_CUDNN_CALLS(WEFT_MEMBER)
#undef WEFT_MEMBER
  decltype(&gpu::compile_kernels) compile_kernels = gpu::compile_kernels;
};

// The first use loads the libraries and starts the driver. Throws UNAVAILABLE, with the reason.
const Calls& cuda();

// For tests, before the first use. The table must last.
void substitute_calls(const Calls& calls);

// Fills in the calls of cuBLASLt and cuDNN, or throws UNAVAILABLE.
void load_libraries(Calls& calls);

// These throw RESOURCE_EXHAUSTED for a lack of memory, and INTERNAL for any other failure.
void check(CUresult status, const char* call);
void check(cublasStatus_t status, const char* call);
void check(cudnnStatus_t status, const char* call);

#define WEFT_CUDA(call, ...) ::weft::gpu::check(::weft::gpu::cuda().call(__VA_ARGS__), #call)

// One of the libraries' handles, which goes with its last copy.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

}  // namespace weft::gpu
