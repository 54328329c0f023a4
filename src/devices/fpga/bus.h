#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace weft::fpga {

using Words = std::vector<std::int16_t>;

// The accelerator's registers, by their addresses in bytes. docs/fpga.md has their fields.
namespace address {
inline constexpr std::uint32_t shape = 0, limits = 4, is_running = 8, clocks = 12, busy_clocks = 16;
inline constexpr std::uint32_t start = 64, settings = 128, table = 8192;
}  // namespace address

// What lies between the driver and the accelerator: a simulation, or a board's registers and DMA.
// Failures are thrown.
class Bus {
 public:
  virtual ~Bus() = default;
  virtual std::uint32_t read(std::uint32_t address) = 0;
  virtual void write(std::uint32_t address, std::uint32_t value) = 0;
  // Sends both streams whole, side by side, and fills `results` from the third. A beat's first word
  // is its lowest.
  virtual void stream(std::span<const std::int16_t> pixels, std::span<const std::int16_t> weights,
                      std::span<std::int16_t> results) = 0;
};

}  // namespace weft::fpga
