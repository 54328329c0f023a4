#pragma once

#include <map>
#include <mutex>

#include "devices/gpu/calls.h"

namespace weft::gpu {

// One GPU's primary context, which other libraries in the process share, and the kernels that are
// loaded in it. Both take long to make, so they last as long as the process. Thread-safe.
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

  static Context& of(int ordinal);

  // Compiles those that are new.
  std::vector<CUfunction> functions(std::span<const KernelSource> kernels);

  const int ordinal;
  // Such as 90 for compute capability 9.0.
  const int architecture;
  const CUcontext handle;

 private:
  explicit Context(int device_ordinal);

  std::mutex mutex_;
  std::map<std::string, CUfunction> functions_;
};

CUdevice device_at(int ordinal);
int architecture_of(CUdevice device);

}  // namespace weft::gpu
