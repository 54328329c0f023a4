#include "devices/plugin/plugin_device.h"

#include "core/text.h"
#include "devices/plugin/description.h"
#include "devices/plugin/executable.h"

namespace weft {
namespace plugin {
namespace {

class Plugged final : public Device, public DeviceMemory {
 public:
  Plugged(std::shared_ptr<Driver> driver, std::shared_ptr<Device> host)
      : context_{std::move(driver), *this, std::move(host)} {}

  std::unique_ptr<Executable> compile(const Program& program) override {
    return plugin::compile(program, context_);
  }

  DeviceInfo info() const override {
    const WeftPlugin& api = context_.driver->api;
    return {api.description, api.memory_bytes, api.tolerance};
  }

  std::optional<double> cost(const Program& program,
                             const Instruction& instruction) const override {
    const Description description(program, instruction);
    double nanoseconds = 0;
    if (!description.get() ||
        context_.driver->take(std::array{description.get()}, nanoseconds) == 0)
      return std::nullopt;
    return nanoseconds;
  }

  DeviceMemory* memory() override { return this; }
  bool is_general() const override { return false; }

  Tensor allocate(DType dtype, const Shape& shape) override {
    if (shape.count() == 0) return {dtype, shape};
    const int64_t bytes = multiply_sizes(shape.count(), int64_t(size_of(dtype)));
    return device_tensor(dtype, shape, std::make_shared<Block>(context_.driver, bytes));
  }

  Tensor copy(const Tensor& tensor) override {
    const Tensor result = allocate(tensor.dtype(), tensor.shape());
    if (const Block* block = Block::of(result))
      context_.driver->upload(block->memory, 0, tensor.bytes());
    return result;
  }

  bool holds(const Tensor& tensor) const override {
    const Block* block = Block::of(tensor);
    return block && block->driver == context_.driver;
  }

  void synchronize() override {}

 private:
  Context context_;
};

}  // namespace
}  // namespace plugin

PluginDevice load_plugin(const std::filesystem::path& library, std::shared_ptr<Device> host) {
  const auto driver = std::make_shared<plugin::Driver>(library);
  return {driver->api.type, std::make_shared<plugin::Plugged>(driver, std::move(host))};
}

std::filesystem::path fpga_plugin_path() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path program = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  for (const fs::path& folder : {program, program / ".." / WEFT_LIBRARY_FOLDER,
                                 fs::path(WEFT_PREFIX) / WEFT_LIBRARY_FOLDER}) {
    if (fs::exists(folder / "libweft_fpga.so", ignored)) return folder / "libweft_fpga.so";
  }
  fail(Code::unavailable,
       "there is no fpga device: libweft_fpga.so is built only if Verilator is installed. "
       "If it is somewhere else, name it as a plug-in");
}

}  // namespace weft
