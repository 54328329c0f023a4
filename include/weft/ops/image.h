#pragma once

// Images, which are [height, width, channels], or a batch of those.

#include "weft/ops/array.h"

#pragma GCC visibility push(default)
namespace weft {

enum class Interpolation { nearest, linear, cubic, lanczos, area };

struct ResizeOptions {
  Interpolation method = Interpolation::linear;
  // Whether a linear or cubic filter widens as the image shrinks. Lanczos's and `area` always do.
  bool antialias = false;
  // Whether the centres of the corner pixels stay in place, and not the image's edges.
  bool align_corners = false;
};

// To a `size` of {height, width}. But for `nearest`, it computes in f32, and integers become f32.
Value resize(const Value& images, const Ints& size, const ResizeOptions& options = {},
             Location where = here());

// `corner` is {top, left}. The part must lie inside the image.
Value crop(const Value& images, const Ints& corner, const Ints& size, Location where = here());
Value center_crop(const Value& images, const Ints& size, Location where = here());
// For each of [n, 4] boxes, its part of image `image_numbers[i]`, resized linearly, in f32. A box
// is {top, left, bottom, right}, where 0 and 1 are the centres of the first and the last pixel.
Value crop_and_resize(const Value& images, const Value& boxes, const Value& image_numbers,
                      const Ints& size, Location where = here());

Value flip_left_right(const Value& images, Location where = here());
Value flip_up_down(const Value& images, Location where = here());

// These two draw anew for each image of a batch.
Value random_crop(const Value& images, const Ints& size, Location where = here());
Value random_flip_left_right(const Value& images, Location where = here());

// Moves squares of `block` x `block` pixels into the channels, and back.
Value space_to_depth(const Value& images, int block, Location where = here());
Value depth_to_space(const Value& images, int block, Location where = here());

// These take floats from 0 to 1. Grey is the luma of ITU-R BT.601, in one channel.
Value rgb_to_grayscale(const Value& images, Location where = here());
Value rgb_to_hsv(const Value& images, Location where = here());
Value hsv_to_rgb(const Value& images, Location where = here());

// The i32 indices of up to `limit` of [n, 4] boxes, the best first. It drops a box whose
// intersection over union with a better one that it kept exceeds `overlap`.
Value non_max_suppression(const Value& boxes, const Value& scores, const Operand& limit,
                          double overlap = 0.5, Location where = here());

// The u8 image in a string of PNG, JPEG, BMP or GIF. With 0 `channels`, it has the file's own.
Value decode_image(const Value& bytes, int channels = 0, Location where = here());
// A string from an image of u8, or of floats from 0 to 1, which are clipped. [height, width] is
// grey. PNG also takes u16, and gives a string for each image of a batch.
Value encode_png(const Value& image, Location where = here());
Value encode_jpeg(const Value& image, int quality = 95, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
