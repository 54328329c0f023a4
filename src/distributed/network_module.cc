#include "distributed/network_module.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "core/text.h"

#ifdef WEFT_NETWORK_MODULE
// The module travels inside the library, so that a program on the static one is still one file.
asm(".pushsection .rodata\n"
    "weft_network_start: .incbin \"" WEFT_NETWORK_MODULE
    "\"\n"
    "weft_network_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char weft_network_start[];
extern "C" [[gnu::visibility("hidden")]] const char weft_network_end[];

namespace weft {
namespace {

const Network& load(std::string_view bytes) {
  // It stays open, since the loader knows a library by its path.
  const int file = memfd_create("weft_network", MFD_CLOEXEC);
  const bool is_written = file >= 0 && write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  // A host such as TensorFlow may export another gRPC. One that uses ours shares its variables.
  const bool has_rival =
      dlsym(RTLD_DEFAULT, "grpc_init") && !dlopen(WEFT_GRPC_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
  const int binding = has_rival ? RTLD_DEEPBIND : 0;
  void* const module =
      is_written ? dlopen(cat("/proc/self/fd/", file).c_str(), RTLD_NOW | RTLD_LOCAL | binding)
                 : nullptr;
  if (module) return *static_cast<const Network*>(dlsym(module, "weft_network"));
  const std::string reason = is_written ? dlerror() : std::strerror(errno);
  close(file);
  fail(Code::failed_precondition, "cannot load the libraries that clusters need: ", reason);
}

}  // namespace

const Network& network() {
  static const Network& loaded = load({weft_network_start, weft_network_end});
  return loaded;
}

}  // namespace weft
#else
const weft::Network& weft::network() {
  fail(Code::unimplemented, "this weft was built with WEFT_DISTRIBUTED=OFF, so it has no clusters");
}
#endif
