// The device's own interface, while work is still queued.

#include "devices/cpu/cpu_device.h"
#include "devices/gpu/gpu_device.h"
#include "devices/gpu/on_stand_in.h"
#include "program/build/builder.h"
#include "support/elements.h"

namespace weft::testing {
namespace {

constexpr int rounds = 8;

Tensor number(int value) { return Tensor::scalar(static_cast<float>(value)); }

void check_in_order(const Tensors& tensors) {
  for (int i = 0; i < rounds; ++i) CHECK(tensors[i].item<float>() == float(i));
}

TEST_CASE_METHOD(OnStandIn, "an upload waits for the readers of the block that it reuses") {
  const std::unique_ptr<Device> device = make_gpu_device(0, {});
  DeviceMemory& memory = *device->memory();
  Tensors copies;
  for (int i = 0; i < rounds; ++i) copies.push_back(memory.copy(memory.copy(number(i))));
  Tensors busy = copies;
  for (Tensor& tensor : busy) tensor = memory.copy(tensor);
  busy.clear();
  Tensors uploads;
  for (int i = 0; i < rounds; ++i) uploads.push_back(memory.copy(number(i)));
  // The last blocks came from the pool, and nothing has run yet.
  auto counts = take_counts();
  CHECK(counts["wait"] == 0);
  CHECK(counts["allocation"] < 3 * rounds);
  check_in_order(uploads);
  check_in_order(copies);
}

TEST_CASE_METHOD(OnStandIn, "a GPU does not reuse a block that its peer has yet to read") {
  const std::unique_ptr<Device> first = make_gpu_device(0, {}), second = make_gpu_device(1, {});
  DeviceMemory &near = *first->memory(), &far = *second->memory();
  Tensors sources, copies;
  for (int i = 0; i < rounds; ++i) sources.push_back(near.copy(number(i)));
  for (const Tensor& source : sources) copies.push_back(far.copy(near.copy(source)));
  check_in_order(copies);
}

TEST_CASE_METHOD(OnStandIn, "a program launched on host memory gives its outputs and updates") {
  const std::unique_ptr<Device> cpu = make_cpu_device(1), gpu = make_gpu_device(0, {});
  StringIds strings;
  ProgramBuilder builder(*cpu, strings);
  const Prim x = builder.add_input(f32, {3});
  builder.add_output(x * 2);
  builder.add_update(x, x + 1, 0);
  const Tensor input = Tensor::of<float>({1, 2, 3}), output(f32, {3});
  gpu->compile(std::move(builder).finish(true))
      ->launch(std::array{input.bytes().data(), output.bytes().data()});
  CHECK(numbers_in(output) == Numbers{2, 4, 6});
  CHECK(numbers_in(input) == Numbers{2, 3, 4});
}

}  // namespace
}  // namespace weft::testing
