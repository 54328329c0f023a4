#pragma once

#include "weft/ops/image.h"
#include "weft/zoo/layers.h"
#include "weft/zoo/loading.h"

#pragma GCC visibility push(default)
namespace weft::zoo {

// A vision transformer without its head.
struct ViT {
  ViT(Loader& loader, const std::string& prefix);
  // The class token's state.
  Value operator()(const Value& pixels) const;

  Weight kernel, bias, class_token, positions;
  std::vector<Block> blocks;
  Norm norm;
  WEFT_MEMBERS(kernel, bias, class_token, positions, blocks, norm)
};

// A residual network without its head. Its batch norms keep their statistics in training too.
struct ResNet {
  // With its batch norm.
  struct Convolution {
    Convolution(Loader& loader, const std::string& name, std::int64_t inputs, std::int64_t outputs,
                std::int64_t window, std::int64_t stride);
    Value operator()(const Value& x) const;

    Weight kernel, scale, offset;
    Value mean, variance;
    std::int64_t stride;
    WEFT_MEMBERS(kernel, scale, offset)
  };

  struct Residual {
    std::vector<Convolution> layers;
    std::optional<Convolution> shortcut;
    WEFT_MEMBERS(layers, shortcut)
  };

  ResNet(Loader& loader, const std::string& prefix);
  // The mean over the last stage's pixels.
  Value operator()(const Value& pixels) const;

  Convolution stem;
  std::vector<Residual> residuals;
  WEFT_MEMBERS(stem, residuals)
};

// What a preprocessor_config.json does to images.
class ImagePreprocessor {
 public:
  explicit ImagePreprocessor(const std::filesystem::path& folder);
  // From u8 [batch, height, width, channels] of any size, to a model's pixels.
  Value operator()(const Value& images) const;

 private:
  // If the size has one number, the image keeps its proportions, and that is its shorter side.
  Dims size_, crop_;
  Interpolation method_ = Interpolation::linear;
  // For each channel, or for all.
  std::vector<float> scales_, offsets_;
};

// One of those two networks, and its classifier if the checkpoint has one.
class ImageModel {
 public:
  // Adds its weights to the graph.
  ImageModel(Graph graph, const std::filesystem::path& folder, const LoadOptions& options = {});
  explicit ImageModel(Loader& loader);

  // Of preprocessed f32 [batch, height, width, channels]: the logits, [batch, labels], and the
  // vectors that the classifier takes.
  Value operator()(const Value& pixels) const;
  Value features(const Value& pixels) const;

  const std::vector<std::string>& labels() const { return labels_; }

  std::optional<ViT> vit;
  std::optional<ResNet> resnet;
  std::optional<Linear> classifier;
  WEFT_MEMBERS(vit, resnet, classifier)

 private:
  void load(Loader& loader);

  std::vector<std::string> labels_;
};

}  // namespace weft::zoo
#pragma GCC visibility pop
