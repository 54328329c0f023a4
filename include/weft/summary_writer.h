#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "weft/graph.h"

#pragma GCC visibility push(default)
namespace weft {

// Adds an event file to a folder, for `tensorboard --logdir`. Each call is in the file when it
// returns. Thread-safe. Copies are handles to the same file.
class SummaryWriter {
 public:
  explicit SummaryWriter(const std::filesystem::path& folder);

  void scalar(std::string_view tag, double value, std::int64_t step) const;
  // Of finite numbers.
  void histogram(std::string_view tag, const Tensor& values, std::int64_t step) const;
  // [height, width], or that with 1 to 4 channels: u8, or floats from 0 to 1.
  void image(std::string_view tag, const Tensor& image, std::int64_t step) const;
  void graph(const Graph& graph) const;
  // Tells TensorBoard to forget what was written of this step and later ones, as after going back
  // to a checkpoint.
  void restart_at(std::int64_t step) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weft
#pragma GCC visibility pop
