// Decoding and augmentation, out of ordinary ops.

#include "train/settings.h"
#include "weft/batches.h"
#include "weft/control_flow.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

using std::int64_t;

Tensor default_for(const Column& feature) {
  const bool is_padded = feature.shape.rank() > 0 && feature.shape[0] == dynamic;
  if (!feature.fallback) return Tensor(feature.dtype, is_padded ? Shape() : Shape{0});
  return feature.fallback.dtype() == feature.dtype ? feature.fallback
                                                   : feature.fallback.cast(feature.dtype);
}

// For each image, an integer in [0, limit). Each `use` of one seed draws other numbers.
Value draw(const Value& images, const Value& limit, const Value& seed, int64_t use,
           Location where) {
  train::expect(images.shape().rank() == 4,
                "images must be [batch, height, width, channels], got " + to_string(images.shape()),
                where);
  Graph graph = images.graph();
  const Value own_seed = seed + graph.constant(Tensor::of<int64_t>({use << 48, 0}));
  return apply("StatelessRandomUniformInt",
               {slice(shape_of(images), {0}, {1}), own_seed, zeros_like(limit), limit})[0];
}

}  // namespace

Values parse_examples(const Value& records, const std::vector<Column>& features, Location where) {
  Graph graph = records.graph();
  const auto blame = graph.attribute_to(where);
  std::vector<std::string> keys;
  std::vector<Shape> shapes;
  for (const Column& feature : features) {
    keys.push_back(feature.name);
    shapes.push_back(feature.shape);
  }
  const Value none = graph.constant(Tensor(DType::string, {0}));
  Values inputs{records, none, none, graph.constant(Tensor::of(keys)), none};
  for (const Column& feature : features) inputs.push_back(graph.constant(default_for(feature)));
  const std::vector<DType> no_types;
  return apply("ParseExampleV2", inputs,
               {{"num_sparse", 0},
                {"sparse_types", no_types},
                {"ragged_value_types", no_types},
                {"ragged_split_types", no_types},
                {"dense_shapes", shapes}});
}

Value decode_raw(const Value& strings, DType dtype, const Shape& shape, Location where) {
  const auto blame = strings.graph().attribute_to(where);
  const Value elements = apply("DecodeRaw", {strings}, {{"out_type", dtype}})[0];
  Dims dims = shape.dims();
  dims.insert(dims.begin(), dynamic);
  // Strings of twice the length must not pass for twice as many.
  return reshape(apply("EnsureShape", {elements}, {{"shape", Shape{dynamic, shape.count()}}})[0],
                 dims);
}

Value decode_images(const Value& files, Size2 size, int channels, Location where) {
  train::expect(channels >= 1 && channels <= 4, "images have from 1 to 4 channels", where);
  Graph graph = files.graph();
  const auto blame = graph.attribute_to(where);
  const Value count = size_of(files, 0),
              sizes = graph.constant(Tensor::of<int64_t>({size[0], size[1]}).cast(i32));
  const Values decoded = while_loop(
      {graph.constant(Tensor::scalar(0)), empty_list(graph, f32, {1, size[0], size[1], channels})},
      [&](const Values& now) { return now[0] < count; },
      [&](const Values& now) -> Values {
        const Value image = apply("DecodeImage", {gather(files, now[0])},
                                  {{"channels", channels}, {"expand_animations", false}})[0];
        const Value resized = apply("ResizeBilinear", {expand_dims(image, 0), sizes},
                                    {{"half_pixel_centers", true}})[0];
        return {now[0] + 1, list_push(now[1], resized)};
      });
  return reshape(list_stack(decoded[1]), {-1, size[0], size[1], channels}) / 255;
}

Value random_flip(const Value& images, const Value& seed, Location where) {
  Graph graph = images.graph();
  const auto blame = graph.attribute_to(where);
  const Value flips = equal(draw(images, graph.constant(Tensor::scalar(2)), seed, 1, where), 1);
  const Value mirrored = apply("ReverseV2", {images, graph.constant(Tensor::of<int>({2}))})[0];
  return weft::where(reshape(flips, {-1, 1, 1, 1}), mirrored, images);
}

Value random_crop(const Value& images, Size2 size, const Value& seed, Location where) {
  Graph graph = images.graph();
  const auto blame = graph.attribute_to(where);
  Value cropped = images;
  for (const int axis : {1, 2}) {
    const int64_t length = size[axis - 1];
    const Value first = draw(images, size_of(images, axis) - (length - 1), seed, 1 + axis, where);
    train::expect(
        length > 0 && (images.shape()[axis] == dynamic || length <= images.shape()[axis]),
        "cannot crop " + to_string({size[0], size[1]}) + " out of " + to_string(images.shape()),
        where);
    const Value places = expand_dims(first, 1) + range(graph.constant(Tensor::scalar(0)), length);
    cropped = apply("GatherV2", {cropped, places, graph.constant(Tensor::scalar(axis))},
                    {{"batch_dims", 1}})[0];
  }
  return cropped;
}

}  // namespace weft
