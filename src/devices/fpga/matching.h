#pragma once

#include "devices/fpga/layer.h"
#include "weft/plugin.h"

namespace weft::fpga {

// The longest run of instructions that is one layer: a convolution, a bias, an activation and a
// pooling, in that order, any of which may be missing.
struct Match {
  explicit Match(std::span<const WeftInstruction* const> instructions);

  // 0 if the first instruction is none of those.
  int64_t count = 0;
  LayerShape shape;
  // Without a kernel, each channel passes through unchanged.
  const WeftView *images = nullptr, *kernel = nullptr, *bias = nullptr, *result = nullptr;

 private:
  enum class Stage { convolution, bias, activation, pooling, done };

  bool continues_with(const WeftView& view, const WeftView& shaped);
  bool take_convolution(const WeftInstruction& instruction);
  bool take_map(const WeftInstruction& instruction);
  bool take_pooling(const WeftInstruction& instruction);

  Stage next_ = Stage::convolution;
};

int64_t count_of(const WeftView& view);

}  // namespace weft::fpga
