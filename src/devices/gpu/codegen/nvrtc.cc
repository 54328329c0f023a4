#include <nvrtc.h>

#include <algorithm>
#include <memory>

#include "core/text.h"
#include "devices/gpu/codegen/compiler.h"
#include "devices/gpu/codegen/loader.h"
#include "devices/gpu/codegen/prelude.h"

namespace weft::gpu {
namespace {

#define WEFT_NVRTC(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find_symbol(library, #name))

struct Nvrtc {
  Nvrtc() {
    int count = 0;
    check(nvrtcVersion(&major, &minor));
    check(nvrtcGetNumSupportedArchs(&count));
    architectures.resize(count);
    check(nvrtcGetSupportedArchs(architectures.data()));
  }

  void check(nvrtcResult result) const {
    if (result == NVRTC_SUCCESS) return;
    fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? Code::resource_exhausted : Code::internal,
         "NVRTC failed: ", nvrtcGetErrorString(result));
  }

  // Such as the log or the binary.
  template <class GetSize, class Get>
  std::string output(nvrtcProgram program, GetSize get_size, Get get) const {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  }

  void* library = open_library("NVRTC", versions_of("libnvrtc", loaded_driver_major()));
  WEFT_NVRTC(nvrtcVersion);
  WEFT_NVRTC(nvrtcGetErrorString);
  WEFT_NVRTC(nvrtcGetNumSupportedArchs);
  WEFT_NVRTC(nvrtcGetSupportedArchs);
  WEFT_NVRTC(nvrtcCreateProgram);
  WEFT_NVRTC(nvrtcDestroyProgram);
  WEFT_NVRTC(nvrtcCompileProgram);
  WEFT_NVRTC(nvrtcGetProgramLogSize);
  WEFT_NVRTC(nvrtcGetProgramLog);
  WEFT_NVRTC(nvrtcGetCUBINSize);
  WEFT_NVRTC(nvrtcGetCUBIN);
  WEFT_NVRTC(nvrtcGetPTXSize);
  WEFT_NVRTC(nvrtcGetPTX);
  int major = 0, minor = 0;
  // In ascending order.
  std::vector<int> architectures;
};

#undef WEFT_NVRTC

const Nvrtc& nvrtc() {
  static const Nvrtc loaded;
  return loaded;
}

// The newest that NVRTC knows and the GPU can run.
int nearest_architecture(int architecture) {
  const std::vector<int>& known = nvrtc().architectures;
  const auto newer = std::ranges::upper_bound(known, architecture);
  if (newer == known.begin()) {
    fail(Code::unavailable, "NVRTC ", nvrtc_version(), " cannot compile for compute capability ",
         architecture / 10, '.', architecture % 10);
  }
  return newer[-1];
}

}  // namespace

std::string nvrtc_version() { return cat(nvrtc().major, '.', nvrtc().minor); }

std::string module_source(std::span<const KernelSource> kernels) {
  std::string source = cat(prelude(), tile_prelude(), attention_prelude());
  for (const KernelSource& kernel : kernels) source.append("\n").append(kernel.text);
  return source;
}

std::vector<std::string> compiler_options(int architecture, Effort effort) {
  const int nearest = nearest_architecture(architecture);
  // Fused multiply-adds would let one value come out differently in two passes of a kernel.
  // Denormals are flushed, as on the CPU.
  std::vector<std::string> options{
      cat("--gpu-architecture=", nearest == architecture ? "sm_" : "compute_", nearest),
      "--std=c++17", "--fmad=false", "--ftz=true", "--disable-warnings"};
  if (nvrtc().major >= 13) {
    // NVRTC's own cache would load the driver, and hold a second copy.
    options.insert(options.end(), {"--minimal", "--no-cache"});
    if (effort == Effort::least) options.emplace_back("--Ofast-compile=max");
  }
  return options;
}

std::string compile_module(const std::string& source, int architecture, Effort effort) {
  const Nvrtc& api = nvrtc();
  const std::vector<std::string> options = compiler_options(architecture, effort);
  std::vector<const char*> pointers;
  for (const std::string& option : options) pointers.push_back(option.c_str());

  nvrtcProgram program = nullptr;
  api.check(api.nvrtcCreateProgram(&program, source.c_str(), "weft.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(
      &program, api.nvrtcDestroyProgram);
  const nvrtcResult result =
      api.nvrtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data());
  if (result != NVRTC_SUCCESS && result != NVRTC_ERROR_OUT_OF_MEMORY) {
    fail(Code::internal, "NVRTC failed: ", api.nvrtcGetErrorString(result), '\n',
         api.output(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog).c_str());
  }
  api.check(result);
  return nearest_architecture(architecture) == architecture
             ? api.output(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN)
             : api.output(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX);
}

}  // namespace weft::gpu
