#include "weft/zoo/vision.h"

#include "weft/ops/activations.h"
#include "weft/ops/array.h"
#include "weft/ops/convolutions.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/movement.h"
#include "zoo/errors.h"
#include "zoo/loading/loader.h"
#include "zoo/models/settings.h"

namespace weft::zoo {
namespace {

using std::int64_t;

constexpr double batch_norm_epsilon = 1e-5;
// A bottleneck has this many times fewer channels inside.
constexpr int64_t reduction = 4;

// From PyTorch's [outputs, inputs, height, width].
Value as_kernel(const Weight& weight) { return transpose(weight.value, {2, 3, 1, 0}); }

// A height and a width, or one number for both.
Size2 two_sizes(const Config& config, const std::string& key) {
  const Dims sizes = config.sizes(key);
  config.check(key, sizes.size() == 1 || sizes.size() == 2, "be one size or two");
  return {sizes.front(), sizes.back()};
}

}  // namespace

ViT::ViT(Loader& loader, const std::string& prefix) {
  const Config& config = loader.config();
  BlockOptions options = plain_blocks(config, "hidden_size", "num_attention_heads");
  options.hidden = config.size("intermediate_size");
  options.activation = activation_of(config, "hidden_act", "gelu");
  options.norm.epsilon = config.positive("layer_norm_eps", 1e-12);
  options.projections.has_bias = config.flag("qkv_bias", true);
  const BlockNames names{
      "layernorm_before",
      {"attention.attention.query", "attention.attention.key", "attention.attention.value"},
      "attention.output.dense",
      "layernorm_after",
      {"intermediate.dense"},
      "output.dense"};

  const Size2 image = two_sizes(config, "image_size"), patch = two_sizes(config, "patch_size");
  const int64_t width = options.width, patches = (image[0] / patch[0]) * (image[1] / patch[1]);
  const std::string embeddings = prefix + "embeddings.";
  kernel = loader.weight(embeddings + "patch_embeddings.projection.weight",
                         {width, config.size("num_channels", 3), patch[0], patch[1]});
  bias = loader.weight(embeddings + "patch_embeddings.projection.bias", {width});
  class_token = loader.weight(embeddings + "cls_token", {1, 1, width});
  positions = loader.weight(embeddings + "position_embeddings", {1, patches + 1, width});
  for (int64_t i = 0, count = config.size("num_hidden_layers"); i < count; ++i)
    blocks.emplace_back(loader, cat(prefix, "encoder.layer.", i, '.'), names, options);
  norm = {loader, prefix + "layernorm", width, options.norm};
}

Value ViT::operator()(const Value& pixels) const {
  const Shape& window = kernel.value.shape();
  const Value batch = size_of(pixels, 0);
  const Value patches =
      conv2d(pixels, as_kernel(kernel), {.strides = {window[2], window[3]}}) + bias.value;
  Value x =
      concat({broadcast_to(class_token.value, {batch, 1, window[0]}), flatten(patches, 1, 2)}, 1) +
      positions.value;
  const Value first = zeros(pixels.graph(), {batch}, i32);
  for (const Block& block : blocks)
    x = block(x, {.only_at = &block == &blocks.back() ? first : Value()});
  return norm(squeeze(x, 1));
}

ResNet::Convolution::Convolution(Loader& loader, const std::string& name, int64_t inputs,
                                 int64_t outputs, int64_t window, int64_t its_stride)
    : kernel(loader.weight(name + ".convolution.weight", {outputs, inputs, window, window})),
      scale(loader.weight(name + ".normalization.weight", {outputs})),
      offset(loader.weight(name + ".normalization.bias", {outputs})),
      mean(loader.statistic(name + ".normalization.running_mean", {outputs})),
      variance(loader.statistic(name + ".normalization.running_var", {outputs})),
      stride(its_stride) {}

Value ResNet::Convolution::operator()(const Value& x) const {
  const Value factor = scale.value * rsqrt(variance + batch_norm_epsilon);
  const ConvOptions options{.strides = {stride, stride}, .padding = kernel.value.shape()[2] / 2};
  return conv2d(x, as_kernel(kernel), options) * factor + (offset.value - mean * factor);
}

ResNet::ResNet(Loader& loader, const std::string& prefix)
    : stem(loader, prefix + "embedder.embedder", loader.config().size("num_channels", 3),
           loader.config().size("embedding_size"), 7, 2) {
  const Config& config = loader.config();
  const Dims widths = config.sizes("hidden_sizes"), depths = config.sizes("depths");
  config.check("depths", !depths.empty() && depths.size() == widths.size(),
               "have a size for each of hidden_sizes");
  const std::string type = config.text("layer_type", "bottleneck");
  config.support("layer_type", type == "bottleneck" || type == "basic");
  config.support("hidden_act", config.text("hidden_act", "relu") == "relu");
  const bool strides_early = config.flag("downsample_in_bottleneck", false),
             first_strides = config.flag("downsample_in_first_stage", false);

  int64_t inputs = config.size("embedding_size");
  for (std::size_t stage = 0; stage < widths.size(); ++stage) {
    const int64_t width = widths[stage], narrow = width / reduction;
    for (int64_t i = 0; i < depths[stage]; ++i, inputs = width) {
      const std::string name = cat(prefix, "encoder.stages.", stage, ".layers.", i);
      const int64_t stride = i == 0 && (stage > 0 || first_strides) ? 2 : 1;
      Residual& residual = residuals.emplace_back();
      const auto add = [&](int64_t from, int64_t to, int64_t window, int64_t step) {
        residual.layers.emplace_back(loader, cat(name, ".layer.", residual.layers.size()), from, to,
                                     window, step);
      };
      if (type == "basic") {
        add(inputs, width, 3, stride);
        add(width, width, 3, 1);
      } else {
        add(inputs, narrow, 1, strides_early ? stride : 1);
        add(narrow, narrow, 3, strides_early ? 1 : stride);
        add(narrow, width, 1, 1);
      }
      if (inputs != width || stride != 1)
        residual.shortcut.emplace(loader, name + ".shortcut", inputs, width, 1, stride);
    }
  }
}

Value ResNet::operator()(const Value& pixels) const {
  Value x = max_pool(relu(stem(pixels)), {.window = {3, 3}, .strides = Size2{2, 2}, .padding = 1});
  for (const auto& [layers, shortcut] : residuals) {
    const Value skipped = shortcut ? (*shortcut)(x) : x;
    for (const Convolution& layer : layers)
      x = relu(&layer == &layers.back() ? layer(x) + skipped : layer(x));
  }
  return global_avg_pool(x);
}

ImageModel::ImageModel(Graph graph, const std::filesystem::path& folder,
                       const LoadOptions& options) {
  Loader loader(std::move(graph), folder, options);
  load(loader);
}

ImageModel::ImageModel(Loader& loader) { load(loader); }

void ImageModel::load(Loader& loader) {
  loader.require_type(image_types, "image models");
  const Config& config = loader.config();
  if (loader.model_type() == "vit") {
    vit.emplace(loader, loader.prefix_of("vit.", "layernorm.weight"));
  } else {
    resnet.emplace(loader, loader.prefix_of("resnet.", "embedder.embedder.convolution.weight"));
  }
  if (loader.architecture().ends_with("ForImageClassification")) {
    labels_ = labels_of(config);
    classifier = Linear(loader, {{vit ? "classifier" : "classifier.1", std::ssize(labels_)}},
                        vit ? config.size("hidden_size") : config.sizes("hidden_sizes").back(),
                        {.has_bias = true});
  }
  loader.finish();
}

Value ImageModel::features(const Value& pixels) const {
  return vit ? (*vit)(pixels) : (*resnet)(pixels);
}

Value ImageModel::operator()(const Value& pixels) const {
  if (!classifier)
    fail(Code::failed_precondition,
         "the checkpoint has no classifier, and so gives features alone");
  return (*classifier)(features(pixels));
}

}  // namespace weft::zoo
