#pragma once

#include <cstdint>
#include <string_view>

#include "weft/tensor.h"

namespace weft {

struct Sound {
  // i16 [samples, channels].
  Tensor samples;
  std::int32_t sample_rate = 0;
};

// Reads the bytes of a WAV file of 16-bit PCM.
Sound decode_wav(std::string_view bytes);

}  // namespace weft
