#include "graph/op/registry.h"

namespace weft {

std::span<const OpDef> color_ops();
std::span<const OpDef> crop_ops();
std::span<const OpDef> image_codec_ops();
std::span<const OpDef> padded_convolution_ops();
std::span<const OpDef> patch_ops();
std::span<const OpDef> projection_ops();
std::span<const OpDef> resize_ops();
std::span<const OpDef> suppression_ops();

void add_image_ops(Registry& registry) {
  registry.add(color_ops());
  registry.add(crop_ops());
  registry.add(image_codec_ops());
  registry.add(patch_ops());
  registry.add(resize_ops());
  registry.add(suppression_ops());
  registry.add(padded_convolution_ops());
  registry.add(projection_ops());
}

}  // namespace weft
