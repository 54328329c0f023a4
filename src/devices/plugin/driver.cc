#include "devices/plugin/driver.h"

#include <dlfcn.h>

#include <algorithm>

#include "formats/files.h"

namespace weft::plugin {
namespace {

// That of the first version, which later ones may exceed.
constexpr std::size_t least_size = offsetof(WeftPlugin, run) + sizeof(WeftPlugin::run);

bool is_type(std::string_view type) {
  return !type.empty() && type != "CPU" && type != "GPU" && type[0] >= 'A' &&
         std::ranges::all_of(
             type, [](char c) { return (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); });
}

// The library stays loaded, since it may have started threads.
const WeftPlugin* load(const std::filesystem::path& library) {
  void* const handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) fail(Code::not_found, "cannot be loaded: ", dlerror());
  const auto entry = reinterpret_cast<decltype(&weft_plugin)>(dlsym(handle, "weft_plugin"));
  require(entry != nullptr, "is no plug-in: it does not export weft_plugin");
  const WeftPlugin* const api = entry();
  require(api != nullptr, "its weft_plugin gave null");
  if (api->version != WEFT_PLUGIN_VERSION) {
    fail(Code::failed_precondition, "is for version ", api->version,
         " of the plug-in interface, and this weft has version ", WEFT_PLUGIN_VERSION);
  }
  require(api->size >= least_size, "its WeftPlugin has a size of ", api->size, ", not ", least_size,
          " or more");
  require(api->type && is_type(api->type),
          "its type must be capital letters and digits, other than CPU and GPU");
  for (const auto& [is_set, name] :
       std::initializer_list<std::pair<bool, const char*>>{{!!api->description, "description"},
                                                           {!!api->open, "open"},
                                                           {!!api->close, "close"},
                                                           {!!api->allocate, "allocate"},
                                                           {!!api->release, "release"},
                                                           {!!api->upload, "upload"},
                                                           {!!api->download, "download"},
                                                           {!!api->take, "take"},
                                                           {!!api->run, "run"}})
    require(is_set, "its WeftPlugin has no ", name);
  return api;
}

}  // namespace

Driver::Driver(const std::filesystem::path& library)
    : api(*naming_file(library, [&] { return load(library); })) {
  check(api.open(&device_), Code::unavailable, "open");
}

void Driver::check(const char* message, Code code, const char* action) const {
  if (message) fail(code, "the ", api.type, " device failed to ", action, ": ", quote(message));
}

void* Driver::allocate(std::size_t bytes) {
  const std::lock_guard lock(mutex);
  void* memory = nullptr;
  check(api.allocate(device_, bytes, &memory), Code::resource_exhausted, "allocate");
  return memory;
}

void Driver::release(void* memory) {
  const std::lock_guard lock(mutex);
  api.release(device_, memory);
}

void Driver::upload(void* memory, std::size_t offset, std::span<const std::byte> from) {
  const std::lock_guard lock(mutex);
  check(api.upload(device_, memory, offset, from.data(), from.size()), Code::internal, "upload");
}

void Driver::download(void* memory, std::size_t offset, std::span<std::byte> to) {
  const std::lock_guard lock(mutex);
  check(api.download(device_, memory, offset, to.data(), to.size()), Code::internal, "download");
}

std::int64_t Driver::take(std::span<const WeftInstruction* const> instructions,
                          double& nanoseconds) {
  const std::lock_guard lock(mutex);
  const std::int64_t count =
      api.take(device_, instructions.data(), std::ssize(instructions), &nanoseconds);
  if (count < 0 || count > std::ssize(instructions))
    fail(Code::internal, "the ", api.type, " device took ", count, " of ", instructions.size(),
         " instructions");
  return count;
}

void Driver::run(std::span<const WeftInstruction* const> instructions) {
  const std::lock_guard lock(mutex);
  check(api.run(device_, instructions.data(), std::ssize(instructions)), Code::internal, "run");
}

}  // namespace weft::plugin
