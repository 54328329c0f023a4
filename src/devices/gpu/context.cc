#include "devices/gpu/context.h"

#include <set>

namespace weft::gpu {
namespace {

CUcontext retain_primary(CUdevice device) {
  CUcontext context = nullptr;
  WEFT_CUDA(cuDevicePrimaryCtxRetain, &context, device);
  return context;
}

}  // namespace

CUdevice device_at(int ordinal) {
  CUdevice device = 0;
  WEFT_CUDA(cuDeviceGet, &device, ordinal);
  return device;
}

int architecture_of(CUdevice device) {
  int major = 0, minor = 0;
  WEFT_CUDA(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  WEFT_CUDA(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return 10 * major + minor;
}

// It does not throw, since destructors use it. The next call would fail too.
Context::Current::Current(const Context& context)
    : is_pushed_(cuda().cuCtxPushCurrent(context.handle) == CUDA_SUCCESS) {}

Context::Current::~Current() {
  CUcontext popped = nullptr;
  if (is_pushed_) cuda().cuCtxPopCurrent(&popped);
}

Context::Cudnn::Cudnn(Context& context) : lock_(context.cudnn_mutex_) {
  if (!context.cudnn_) WEFT_CUDNN(cudnnCreate, &context.cudnn_);
  handle = context.cudnn_;
}

cublasLtHandle_t Context::cublas() {
  const std::lock_guard lock(mutex_);
  if (!cublas_) WEFT_CUBLAS(cublasLtCreate, &cublas_);
  return cublas_;
}

Context::Context(int device_ordinal)
    : ordinal(device_ordinal),
      architecture(architecture_of(device_at(ordinal))),
      handle(retain_primary(device_at(ordinal))) {}

Context& Context::of(int ordinal) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, Context*>;
  const std::lock_guard lock(mutex);
  Context*& context = contexts[ordinal];
  if (!context) context = new Context(ordinal);
  return *context;
}

std::vector<CUfunction> Context::functions(std::span<const KernelSource> kernels) {
  std::unique_lock lock(mutex_);
  std::vector<KernelSource> missing;
  std::set<std::string_view> seen;
  for (const KernelSource& kernel : kernels) {
    if (!functions_.contains(kernel.name) && seen.insert(kernel.name).second)
      missing.push_back(kernel);
  }
  if (!missing.empty()) {
    lock.unlock();
    const std::vector<std::string> images = cuda().compile_kernels(missing, architecture);
    lock.lock();
    const Current current(*this);
    for (std::size_t i = 0; i < missing.size(); ++i) {
      if (functions_.contains(missing[i].name)) continue;
      CUmodule module = nullptr;
      CUfunction function = nullptr;
      WEFT_CUDA(cuModuleLoadData, &module, images[i].c_str());
      WEFT_CUDA(cuModuleGetFunction, &function, module, missing[i].name.c_str());
      functions_[missing[i].name] = function;
    }
  }
  std::vector<CUfunction> found;
  for (const KernelSource& kernel : kernels) found.push_back(functions_.at(kernel.name));
  return found;
}

}  // namespace weft::gpu
