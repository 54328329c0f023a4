#pragma once

#include <filesystem>
#include <mutex>

#include "core/device_buffer.h"
#include "weft/error.h"
#include "weft/plugin.h"

namespace weft::plugin {

// An open device of a plug-in, whose failures are thrown.
class Driver {
 public:
  explicit Driver(const std::filesystem::path& library);
  Driver(const Driver&) = delete;
  ~Driver() { api.close(device_); }

  void* allocate(std::size_t bytes);
  void release(void* memory);
  void upload(void* memory, std::size_t offset, std::span<const std::byte> from);
  void download(void* memory, std::size_t offset, std::span<std::byte> to);
  std::int64_t take(std::span<const WeftInstruction* const> instructions, double& nanoseconds);
  void run(std::span<const WeftInstruction* const> instructions);

  const WeftPlugin& api;
  // Each call holds it, and so does a whole launch.
  std::recursive_mutex mutex;

 private:
  void check(const char* message, Code code, const char* action) const;

  void* device_ = nullptr;
};

struct Block final : DeviceBuffer {
  Block(std::shared_ptr<Driver> owner, std::size_t size)
      : driver(std::move(owner)), bytes(size), memory(driver->allocate(size)) {}
  Block(const Block&) = delete;
  ~Block() override { driver->release(memory); }

  // Null unless the tensor is in some plug-in's memory.
  static const Block* of(const Tensor& tensor) {
    return dynamic_cast<const Block*>(device_buffer(tensor));
  }
  void read(std::span<std::byte> to) const override { driver->download(memory, 0, to); }

  const std::shared_ptr<Driver> driver;
  const std::size_t bytes;
  void* const memory;
};

}  // namespace weft::plugin
