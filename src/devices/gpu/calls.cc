#include "devices/gpu/calls.h"

#include <dlfcn.h>

#include <atomic>
#include <variant>

#include "core/text.h"

namespace weft::gpu {
namespace {

// The calls that weft makes are the same in CUDA 12 and 13.
constexpr int oldest_driver = 12000;

std::atomic<const Calls*> substitute;

// It stays loaded, since NVIDIA's libraries leave threads and exit handlers behind.
void* open_library(const char* what, std::initializer_list<const char*> names) {
  std::string reason;
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
    if (reason.empty()) reason = dlerror();
  }
  fail(Code::unavailable, "cannot load ", what, ": ", reason);
}

template <class Function>
void find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (!function) fail(Code::unavailable, "NVIDIA's libraries are too old: they lack ", name);
}

// In two steps, so that the headers' macros add each name's version first.
#define WEFT_TEXT(name) #name
#define WEFT_FIND(name) find(library, WEFT_TEXT(name), calls.name);

const char* text_of(const Calls& calls, CUresult status) {
  const char* text = nullptr;
  calls.cuGetErrorString(status, &text);
  return text ? text : "unknown error";
}

void load_driver(Calls& calls) {
  void* const library = open_library("the NVIDIA driver", {"libcuda.so.1"});
  WEFT_DRIVER_CALLS(WEFT_FIND)
}

std::variant<Calls, Error> load() {
  try {
    Calls calls;
    load_driver(calls);
    if (const CUresult status = calls.cuInit(0); status != CUDA_SUCCESS)
      fail(Code::unavailable, "the NVIDIA driver did not start: ", text_of(calls, status));
    int version = 0;
    calls.cuDriverGetVersion(&version);
    if (version < oldest_driver)
      fail(Code::unavailable, "the NVIDIA driver is for CUDA ", version / 1000,
           ", not 12 or later");
    load_libraries(calls);
    const std::string compiler = nvrtc_version();
    if (std::stoi(compiler) > version / 1000) {
      fail(Code::unavailable, "NVRTC is of CUDA ", compiler, ", but the NVIDIA driver is for CUDA ",
           version / 1000);
    }
    return calls;
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace

void load_libraries(Calls& calls) {
  void* library = open_library("cuBLASLt", {"libcublasLt.so.13", "libcublasLt.so.12"});
  WEFT_CUBLAS_CALLS(WEFT_FIND)
  library = open_library("cuDNN", {"libcudnn.so.9"});
  WEFT_CUDNN_CALLS(WEFT_FIND)
}

const Calls& cuda() {
  if (const Calls* calls = substitute.load(std::memory_order_acquire)) return *calls;
  static const auto& loaded = *new std::variant<Calls, Error>(load());
  if (const Error* error = std::get_if<Error>(&loaded)) throw *error;
  return std::get<Calls>(loaded);
}

void substitute_calls(const Calls& calls) { substitute = &calls; }

void check(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  fail(status == CUDA_ERROR_OUT_OF_MEMORY ? Code::resource_exhausted : Code::internal, call,
       " failed: ", text_of(cuda(), status));
}

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? Code::resource_exhausted : Code::internal, call,
       " failed: ", cuda().cublasLtGetStatusString(status));
}

void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  const bool lacks_memory = status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
                            status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  fail(lacks_memory ? Code::resource_exhausted : Code::internal, call,
       " failed: ", cuda().cudnnGetErrorString(status));
}

}  // namespace weft::gpu
