#include <cmath>
#include <map>

#include "weft/ops/elementwise.h"
#include "weft/ops/math.h"
#include "weft/zoo/vision.h"
#include "zoo/errors.h"
#include "zoo/loading/config.h"

namespace weft::zoo {
namespace {

using std::int64_t;

// ConvNeXt's preprocessor, which ResNets use, squeezes an image to sizes from this on.
constexpr int64_t min_squeezed_size = 384;

// By Pillow's numbers.
Interpolation method_of(const Config& config, int64_t fallback) {
  static const std::map<int64_t, Interpolation> methods{{0, Interpolation::nearest},
                                                        {1, Interpolation::lanczos},
                                                        {2, Interpolation::linear},
                                                        {3, Interpolation::cubic}};
  const auto found = methods.find(config.integer("resample", fallback));
  config.support("resample", found != methods.end());
  return found->second;
}

std::vector<double> for_each_channel(const Config& config, const std::string& key) {
  return config.has(key) ? config.numbers(key) : std::vector{0.5};
}

}  // namespace

ImagePreprocessor::ImagePreprocessor(const std::filesystem::path& folder) {
  const Config config = Config::read(folder / "preprocessor_config.json");
  const char* const type_key =
      config.has("image_processor_type") ? "image_processor_type" : "feature_extractor_type";
  const std::string type = config.text(type_key, "ViT");
  const bool crops = type.starts_with("ConvNext");
  config.support(type_key, crops || type.starts_with("ViT"));
  for (const char* key : {"do_center_crop", "do_pad"})
    config.support(key, !config.flag(key, false));

  if (config.flag("do_resize", true)) {
    method_ = method_of(config, crops ? 3 : 2);
    const auto side = [&](const char* key) {
      return config.is_section("size") ? config.section("size").size(key)
                                       : config.size("size", crops ? min_squeezed_size : 224);
    };
    size_ = {side(crops ? "shortest_edge" : "height"), side(crops ? "shortest_edge" : "width")};
    if (crops && size_[0] < min_squeezed_size) {
      const double share = config.number("crop_pct", 0.875);
      config.check("crop_pct", share >= 0.01 && share <= 1, "be from 0.01 to 1");
      crop_ = size_;
      size_ = {int64_t(double(size_[0]) / share)};
    }
  }

  const double factor =
      config.flag("do_rescale", true) ? config.number("rescale_factor", 1. / 255) : 1;
  const bool normalizes = config.flag("do_normalize", true);
  const std::vector<double> means = normalizes ? for_each_channel(config, "image_mean")
                                               : std::vector{0.},
                            spreads = normalizes ? for_each_channel(config, "image_std")
                                                 : std::vector{1.};
  config.check("image_std", !means.empty() && spreads.size() == means.size(),
               "be as long as image_mean");
  for (std::size_t i = 0; i < means.size(); ++i) {
    scales_.push_back(float(factor / spreads[i]));
    offsets_.push_back(float(-means[i] / spreads[i]));
  }
}

Value ImagePreprocessor::operator()(const Value& images) const {
  require(images.dtype() == u8 && images.shape().rank() == 4,
          "images must be u8 of [batch, height, width, channels], got ", name_of(images.dtype()),
          to_string(images.shape()));
  Graph graph = images.graph();
  Value x = images;
  if (!size_.empty()) {
    const Value sides = cast(slice(shape_of(images), {1}, {2}), i64);
    const Ints size =
        size_.size() == 2 ? Ints(size_) : Ints(cast(sides * size_[0] / min(sides), i32));
    // A resized picture has whole bytes again.
    x = clip(round(cast(resize(x, size, {.method = method_, .antialias = true}), f32)), 0, 255);
  }
  if (!crop_.empty()) x = center_crop(x, crop_);
  return cast(x, f32) * graph.constant(Tensor::of(scales_)) + graph.constant(Tensor::of(offsets_));
}

}  // namespace weft::zoo
