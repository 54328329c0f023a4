#pragma once

// Image files, to and from [height, width, channels] tensors.

#include <cstdint>
#include <string>
#include <string_view>

#include "core/text.h"

namespace weft {

// A file whose header claims more is refused before anything is decoded.
inline constexpr std::int64_t max_image_samples = std::int64_t{1} << 29;

inline void require_image_within_limit(const Shape& shape) {
  require(shape.count() <= max_image_samples, "the image is ", shape, ", and the limit is ",
          max_image_samples, " samples");
}

// One to four channels are grey, grey and alpha, RGB and RGBA; zero means those of the file.
// `dtype` is u8 or u16.
Tensor decode_png(std::string_view bytes, int channels, DType dtype);
// `compression` is zlib's level, or -1 for its default.
std::string encode_png(const Tensor& image, int compression);

// Three or four channels; zero means those of the file. As in TensorFlow, pixels of one byte are
// greys, whatever the palette.
Tensor decode_bmp(std::string_view bytes, int channels);
// [frames, height, width, 3]. Each frame is drawn over the one before.
Tensor decode_gif(std::string_view bytes, bool keeps_all_frames);

struct JpegDecoding {
  // One or three; zero means grey only if the file is.
  int channels = 0;
  // Divides the height and width by 1, 2, 4 or 8.
  int shrink = 1;
  bool smooths_chroma = true;
  // Takes the slower of the two integer cosine transforms.
  bool is_accurate = false;
  // A file that is cut short is either decoded as if the rest were blank, or must have this
  // fraction of its rows, and then the others are black.
  bool recovers_truncated = false;
  float required_fraction = 1;
};

Tensor decode_jpeg(std::string_view bytes, const JpegDecoding& options);

struct JpegEncoding {
  int quality = 95;
  bool is_progressive = false;
  bool optimizes_size = false;
  bool halves_chroma = true;
  // Whether densities are pixels to the centimetre, not the inch.
  bool is_density_metric = false;
  int x_density = 300;
  int y_density = 300;
  std::string_view xmp;
};

std::string encode_jpeg(const Tensor& image, const JpegEncoding& options);

}  // namespace weft
