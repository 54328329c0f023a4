#include "runtime/placement/speeds.h"

#include <absl/strings/str_format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>

#include "core/text.h"
#include "formats/cache.h"
#include "program/build/builder.h"

namespace weft {
namespace {

// Long enough to hide what it costs to start.
constexpr double long_nanoseconds = 3e6;
constexpr int chain_length = 16;

// The first run warms up.
double least_nanoseconds(const std::function<void()>& work) {
  work();
  double least = 1e300, total = 0;
  for (int run = 0; run < 2 || (run < 50 && total < 20 * long_nanoseconds); ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    least = std::min(least, time.count());
    total += time.count();
  }
  return least;
}

class Calibration {
 public:
  Calibration(Device& device, Device& host)
      : device_(device), host_(host), memory_(device.memory()) {}

  DeviceSpeeds run() const {
    const auto add = [&](int64_t side) { return time_program(side, [](Prim x) { return x + x; }); };
    const auto multiply = [&](int64_t side) {
      return time_program(side, [](Prim x) { return matmul(x, x); });
    };
    const auto move = [&](int64_t side) {
      const Tensor tensor(f32, {side, side});
      return least_nanoseconds([&] { memory_->copy(tensor).bytes(); }) / 2;
    };
    // A step waits for the device once, however many instructions it has.
    const double fixed = add(1), chained = time_program(1, [](Prim x) {
                                   for (int i = 0; i <= chain_length; ++i) x = x + x;
                                   return x;
                                 });
    DeviceSpeeds speeds{.per_launch = std::max(chained - fixed, fixed / 4) / chain_length};
    speeds.per_byte = time_per_unit(add, fixed, [](double side) { return 12 * side * side; });
    // Reading alone, as a single row reads its weights, can be much faster.
    const auto read = [&](int64_t side) {
      return time_program(side, [](Prim x) { return matmul(narrow(x, 0, 0, 1), x); });
    };
    speeds.per_byte = std::min(
        speeds.per_byte, time_per_unit(read, fixed, [](double side) { return 4 * side * side; }));
    speeds.per_flop =
        time_per_unit(multiply, fixed, [](double side) { return 2 * side * side * side; });
    if (!memory_) return speeds;
    speeds.per_transfer = move(1);
    speeds.per_byte_moved =
        time_per_unit(move, speeds.per_transfer, [](double side) { return 4 * side * side; });
    return speeds;
  }

 private:
  // On square matrices, which grow until the time tells or the memory is in doubt.
  double time_per_unit(const std::function<double(int64_t)>& time, double fixed,
                       double (*units)(double)) const {
    for (int64_t side = 64;; side *= 2) {
      const double total = time(side), own = std::max(total - fixed, total / 10);
      if (own >= long_nanoseconds || side == 2048 ||
          std::size_t(64 * side * side) > device_.info().memory_bytes)
        return own / units(double(side));
    }
  }

  double time_program(int64_t side, Prim (*build)(Prim)) const {
    StringIds strings;
    ProgramBuilder builder(host_, strings);
    builder.add_output(build(builder.add_input(f32, {side, side})));
    const std::unique_ptr<Executable> executable =
        device_.compile(std::move(builder).finish(false));
    Tensors arguments{Tensor(f32, {side, side}), Tensor(f32, {side, side})};
    for (Tensor& argument : arguments) {
      // Pages that were never written would all be one.
      std::ranges::fill(argument.data<float>(), 1);
      if (memory_) argument = memory_->copy(argument);
    }
    return least_nanoseconds([&] {
      executable->enqueue(arguments);
      if (memory_) memory_->synchronize();
    });
  }

  Device &device_, &host_;
  DeviceMemory* memory_;
};

}  // namespace

DeviceSpeeds speeds_of(Device& device, Device& host) {
  static std::mutex mutex;
  static std::map<std::string, DeviceSpeeds> known;
  // Machines may share a home folder.
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  const std::string key = cat(machine.data(), ' ', device.info().description);
  const std::lock_guard lock(mutex);
  if (known.contains(key)) return known[key];
  DeviceSpeeds speeds;
  if (const auto bytes = read_cached("speeds", key); bytes && bytes->size() == sizeof speeds) {
    std::memcpy(&speeds, bytes->data(), sizeof speeds);
  } else {
    speeds = Calibration(device, host).run();
    write_cached("speeds", key, {reinterpret_cast<const char*>(&speeds), sizeof speeds});
  }
  return known[key] = speeds;
}

std::string to_string(const DeviceSpeeds& speeds) {
  const std::string core =
      absl::StrFormat("%.1f GFLOP/s, %.1f GB/s, %.1f us a launch", 1 / speeds.per_flop,
                      1 / speeds.per_byte, speeds.per_launch / 1000);
  if (speeds.per_transfer == 0) return core;
  return absl::StrFormat("%s; its link %.2f GB/s, %.1f us a transfer", core,
                         1 / speeds.per_byte_moved, speeds.per_transfer / 1000);
}

}  // namespace weft
