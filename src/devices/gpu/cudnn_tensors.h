#pragma once

// What convolution and pooling on cuDNN share. It counts in `int`, lists the channels before the
// spatial axes, wants two or three of those, and pads both ends of an axis alike.

#include "devices/gpu/schedule.h"

namespace weft::gpu {

cudnnDataType_t cudnn_type(DType dtype);

// Whether cuDNN has the dtype, and can count the elements and the window.
bool fits_cudnn(DType dtype, const Dims& dims);
bool fits_cudnn(const Window& window);

// One number for each spatial axis, after a first axis of `filler` if there is only one.
std::vector<int> spatial_ints(const Dims& values, int filler);
// [batch, spatial..., channels] as {batch, channels, spatial...}.
std::vector<int> channels_first(const Dims& dims);

// For a dense [batch, spatial..., channels].
Owned<cudnnTensorDescriptor_t> describe_tensor(DType dtype, const Dims& dims);

// A window's padding as what cuDNN can add to both ends, and the rest.
struct SplitPadding {
  SplitPadding(const Window& window, const Dims& input, const Dims& output);
  bool is_even() const;

  Dims both, before, after;
};

// The view itself if a library can read or write it fast and safely, or else a dense stand-in.
// The caller copies a result's stand-in back.
View aligned_operand(Scheduler& scheduler, const View& view);
View writable_result(Scheduler& scheduler, const View& view);

}  // namespace weft::gpu
