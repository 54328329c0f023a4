#pragma once

#include <map>
#include <mutex>

#include "devices/gpu/calls.h"

namespace weft::gpu {

// One GPU's primary context, which other libraries in the process share, with its kernels and its
// libraries' handles. All take long to make, and destroying a handle would break other threads'
// captures, so they last as long as the process. Thread-safe.
class Context {
 public:
  // While one exists, the thread's calls go to this context.
  class Current {
   public:
    explicit Current(const Context& context);
    Current(const Current&) = delete;
    ~Current();

   private:
    bool is_pushed_;
  };

  // The sole use of cuDNN's handle. The context must be current, here and for `cublas`.
  class Cudnn {
    std::lock_guard<std::mutex> lock_;

   public:
    explicit Cudnn(Context& context);
    cudnnHandle_t handle;
  };

  static Context& of(int ordinal);

  // Compiles those that are new.
  std::vector<CUfunction> functions(std::span<const KernelSource> kernels);
  cublasLtHandle_t cublas();

  const int ordinal;
  // Such as 90 for compute capability 9.0.
  const int architecture;
  const CUcontext handle;

 private:
  explicit Context(int device_ordinal);

  std::mutex mutex_, cudnn_mutex_;
  cublasLtHandle_t cublas_ = nullptr;
  cudnnHandle_t cudnn_ = nullptr;
  std::map<std::string, CUfunction> functions_;
};

CUdevice device_at(int ordinal);
int architecture_of(CUdevice device);

}  // namespace weft::gpu
