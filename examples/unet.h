#pragma once

// A small U-Net, which maps noisy [batch, height, width, 1] images to others, knowing how noisy
// they are. The height and the width must be multiples of 4.

#include <weft/weft.h>

namespace unet {

using namespace weft;

inline Conv2D conv3x3(std::int64_t width, std::int64_t stride = 1) {
  return {width, {3, 3}, {.strides = {stride, stride}, .padding = 1}};
}

struct Block {
  Block(std::int64_t inputs, std::int64_t width)
      : conv1(conv3x3(width)), conv2(conv3x3(width)), time(width) {
    if (inputs != width) skip = Conv2D(width, {1, 1});
  }

  Value operator()(const Value& x, const Value& when) {
    const Value h = conv1(silu(norm1(x))) + time(when);
    return conv2(silu(norm2(h))) + (skip ? (*skip)(x) : x);
  }

  GroupNorm norm1{8}, norm2{8};
  Conv2D conv1, conv2;
  Dense time;
  std::optional<Conv2D> skip;
  WEFT_MEMBERS(norm1, conv1, time, norm2, conv2, skip)
};

struct UNet {
  explicit UNet(std::int64_t width = 32)
      : time1(4 * width),
        time2(4 * width),
        first(conv3x3(width)),
        down{{width, width}, {width, 2 * width}},
        shrink{conv3x3(width, 2), conv3x3(2 * width, 2)},
        middle(2 * width, 2 * width),
        grow{{2 * width, {2, 2}, {.strides = {2, 2}}}, {width, {2, 2}, {.strides = {2, 2}}}},
        up{{4 * width, 2 * width}, {2 * width, width}} {}

  // `times` are [batch], from 0 for a clean image to 1 for pure noise.
  Value operator()(const Value& images, const Value& times) {
    const Value octaves = linspace(images.graph(), 0, 7.5, 16);
    const Value angles = reshape(times, {-1, 1, 1, 1}) * pow(2, octaves);
    const Value when = silu(time2(silu(time1(concat({sin(angles), cos(angles)}, -1)))));

    Value x = first(images);
    Values across;
    for (const int level : {0, 1}) {
      across.push_back(down[level](x, when));
      x = shrink[level](across.back());
    }
    x = middle(x, when);
    for (const int level : {0, 1})
      x = up[level](concat({grow[level](x), across[1 - level]}, -1), when);
    return last(silu(norm(x)));
  }

  Dense time1, time2;
  Conv2D first;
  std::vector<Block> down;
  std::vector<Conv2D> shrink;
  Block middle;
  std::vector<ConvTranspose2D> grow;
  std::vector<Block> up;
  GroupNorm norm{8};
  Conv2D last = conv3x3(1);
  WEFT_MEMBERS(time1, time2, first, down, shrink, middle, grow, up, norm, last)
};

}  // namespace unet
