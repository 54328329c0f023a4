#include "weft/model_parallel.h"

#include <algorithm>

#include "train/settings.h"
#include "weft/ops/array.h"

namespace weft {
namespace {

using std::int64_t;
using train::expect;

void expect_images(const Value& x, Location where) {
  const Shape& shape = x.shape();
  expect(shape.rank() == 4 && shape[1] != dynamic && shape[2] != dynamic,
         "regions need images of a known height and width, got " + to_string(shape), where);
}

Value rows_of(const Value& images, int64_t first, int64_t last) {
  if (first == 0 && last == images.shape()[1]) return images;
  return slice(images, {0, first, 0, 0}, {-1, last - first, -1, -1});
}

// One axis of a window, padded as TensorFlow pads.
struct Axis {
  Axis(int64_t size, const SlideOptions& options, int axis) {
    const int64_t window = options.window[axis], stride = options.strides[axis];
    const int64_t starts = options.padding == Padding::same ? size : size - window + 1;
    outputs = (starts + stride - 1) / stride;
    const int64_t padding = std::max<int64_t>((outputs - 1) * stride + window - size, 0);
    before = padding / 2;
    after = padding - before;
  }
  int64_t outputs, before, after;
};

}  // namespace

Value side_by_side(const Value& x, const Devices& devices, const Part& layer, Location where) {
  expect(!devices.empty(), "there must be at least one device", where);
  Values parts;
  for (const std::string& device : devices) {
    const auto on = x.graph().device(device);
    parts.push_back(layer(x, static_cast<int>(parts.size())));
  }
  return concat(parts, -1, where);
}

Regions::Regions(const Value& images, Devices devices, Location where)
    : devices_(std::move(devices)) {
  expect_images(images, where);
  const int64_t height = images.shape()[1], count = std::ssize(devices_);
  expect(count > 0 && count <= height,
         std::to_string(count) + " devices cannot share " + std::to_string(height) + " rows",
         where);
  for (int64_t i = 0; i < count; ++i) {
    const Value band = rows_of(images, height * i / count, height * (i + 1) / count);
    const auto on = images.graph().device(devices_[i]);
    bands_.push_back(identity(band));
  }
}

Regions::Regions(Values bands, Devices devices, Location where)
    : bands_(std::move(bands)), devices_(std::move(devices)) {
  expect(!bands_.empty() && bands_.size() == devices_.size(), "each band needs a device", where);
  for (const Value& band : bands_) expect_images(band, where);
}

Regions Regions::map(const Part& layer) const {
  Regions result = *this;
  for (int i = 0; i < std::ssize(bands_); ++i) {
    const auto on = bands_[i].graph().device(devices_[i]);
    result.bands_[i] = layer(bands_[i], i);
  }
  return result;
}

Regions Regions::slide(const SlideOptions& options, const Part& layer, Location where) const {
  for (const int64_t size :
       {options.window[0], options.window[1], options.strides[0], options.strides[1]})
    train::expect_positive(size, "a window's sizes and strides", where);
  Graph graph = bands_[0].graph();
  const int64_t count = std::ssize(bands_), stride = options.strides[0];
  int64_t height = 0;
  for (const Value& band : bands_) {
    expect_images(band, where);
    height += band.shape()[1];
  }
  const Axis down(height, options, 0), across(bands_[0].shape()[2], options, 1);
  expect(down.outputs >= count,
         std::to_string(count) + " devices cannot share the output's " +
             std::to_string(std::max<int64_t>(down.outputs, 0)) + " rows",
         where);
  Values results;
  for (int i = 0; i < count; ++i) {
    const int64_t first = down.outputs * i / count, last = down.outputs * (i + 1) / count;
    const int64_t top = first * stride - down.before;
    const int64_t bottom = (last - 1) * stride - down.before + options.window[0];
    Values pieces;
    for (int64_t k = 0, start = 0; k < count; start += bands_[k++].shape()[1]) {
      const int64_t from = std::max<int64_t>(top - start, 0),
                    to = std::min(bottom - start, bands_[k].shape()[1]);
      const auto at_source = graph.device(devices_[k]);
      if (from < to) pieces.push_back(rows_of(bands_[k], from, to));
    }
    const auto on = graph.device(devices_[i]);
    const Value padded = pad(pieces.size() == 1 ? pieces[0] : concat(pieces, 1),
                             {{0, 0},
                              {std::max<int64_t>(-top, 0), std::max<int64_t>(bottom - height, 0)},
                              {across.before, across.after},
                              {0, 0}});
    results.push_back(layer(padded, i));
    expect(results.back().shape().compatible_with({dynamic, last - first, across.outputs, dynamic}),
           "the layer gave " + to_string(results.back().shape()) + " for " +
               to_string(padded.shape()) + "; it must slide the same window, without padding",
           where);
  }
  return Regions(results, devices_, where);
}

Value Regions::join() const { return bands_.size() == 1 ? bands_[0] : concat(bands_, 1); }

Values pipeline(const Values& inputs, const std::vector<Stage>& stages, int micro_batches,
                Location where) {
  expect(!inputs.empty() && !stages.empty(), "a pipeline needs an input and a stage", where);
  train::expect_positive(micro_batches, "the number of micro-batches", where);
  Graph graph = inputs[0].graph();
  std::vector<Values> pieces, results;
  for (const Value& input : inputs) pieces.push_back(split(input, micro_batches, 0, where));
  for (int batch = 0; batch < micro_batches; ++batch) {
    const auto apart = graph.stage(batch + 1);
    Values values;
    for (const Values& input : pieces) values.push_back(input[batch]);
    for (const Stage& stage : stages) {
      const auto on = graph.device(stage.device);
      values = stage.layers(values);
    }
    results.resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) results[i].push_back(values[i]);
  }
  Values joined;
  for (const Values& result : results)
    joined.push_back(micro_batches == 1 ? result[0] : concat(result, 0, where));
  return joined;
}

}  // namespace weft
