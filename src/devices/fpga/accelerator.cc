#include "devices/fpga/accelerator.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace weft::fpga {
namespace {

int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// One axis as the hardware sees it. A kernel that is wider than its window, or dilated, is cut into
// pieces that fit. Each piece gets its own shifted copy of each channel.
struct Cut {
  Cut(const Axis& whole, int64_t window)
      : axis(whole),
        taps(whole.dilation == 1 ? std::min(whole.kernel, window) : 1),
        pieces(ceil_div(whole.kernel, taps)) {}

  // The part of the input that is streamed for some outputs.
  struct Stretch {
    int64_t first, count, pad;
  };
  Stretch stretch(int64_t first_output, int64_t outputs) const {
    const int64_t first = first_output * axis.stride - axis.pad,
                  starts = (outputs - 1) * axis.stride + 1;
    const int64_t pad = std::max<int64_t>(-first, 0),
                  inside = std::min(first + starts + taps - 1, axis.input) - first - pad;
    // The hardware pads if each output has a pixel to go with. Otherwise the zeros are streamed.
    if (pieces == 1 && pad < taps && inside >= starts) return {first + pad, inside, pad};
    return {first, starts + taps - 1, 0};
  }

  Axis axis;
  int64_t taps, pieces;
  // Outputs to a tile.
  int64_t tile = 0;
};

// Nearly equal tiles of whole pooling windows.
int64_t tile_size(const Axis& axis, int64_t most) {
  if (most < axis.pool)
    throw std::runtime_error("the accelerator's lines are too short for this stride and pooling");
  return ceil_div(axis.pooled(), ceil_div(axis.pooled(), most / axis.pool)) * axis.pool;
}

}  // namespace

struct Accelerator::Plan {
  // One channel, shifted for one piece of the kernel.
  struct Plane {
    int64_t channel, first_row_tap, first_column_tap;
  };
  Plane plane(int64_t index) const {
    const int64_t piece = index / layer.channels;
    return {index % layer.channels, piece / across.pieces * down.taps,
            piece % across.pieces * across.taps};
  }

  const FixedLayer& layer;
  Cut down, across;
  int64_t planes = layer.channels * down.pieces * across.pieces;
  int64_t passes = 0, groups = 0;
};

Accelerator::Accelerator(Bus& bus) : bus_(bus) {
  const std::uint32_t shape = bus.read(address::shape), limits = bus.read(address::limits);
  if (shape >> 24 != 1)
    throw std::runtime_error("the accelerator's registers are of another version");
  window_ = shape & 255;
  inputs_ = shape >> 8 & 255;
  outputs_ = shape >> 16 & 255;
  max_width_ = limits & 0xffff;
  max_outputs_ = limits >> 16;
}

void Accelerator::load_table(Activation activation) {
  if (activation < Activation::sigmoid || activation == table_) return;
  for (int entry = 0; entry < table_entries; ++entry) {
    // The middle of the inputs that have these top bits.
    const double x = std::ldexp(std::int16_t(entry << 5) + 15.5, -table_input_bits);
    const double y = activation == Activation::tanh ? std::tanh(x) : 1 / (1 + std::exp(-x));
    bus_.write(address::table + 4 * entry,
               std::uint16_t(std::min(std::lround(std::ldexp(y, table_output_bits)), 32767L)));
  }
  table_ = activation;
}

// For each group and pass, each filter's weights by row, column and plane, and then its bias.
Words Accelerator::weight_stream(const Plan& plan) const {
  const FixedLayer& layer = plan.layer;
  const auto weight = [&](int64_t filter, int64_t index, int64_t row,
                          int64_t column) -> std::int16_t {
    const Plan::Plane plane = plan.plane(index);
    const int64_t y = plane.first_row_tap + row, x = plane.first_column_tap + column;
    if (filter >= layer.filters || index >= plan.planes || row >= plan.down.taps ||
        column >= plan.across.taps || y >= layer.down.kernel || x >= layer.across.kernel)
      return 0;
    return layer
        .kernel[((y * layer.across.kernel + x) * layer.channels + plane.channel) * layer.filters +
                filter];
  };
  Words words;
  for (int64_t group = 0; group < plan.groups; ++group) {
    for (int64_t pass = 0; pass < plan.passes; ++pass) {
      for (int64_t filter = group * outputs_; filter < (group + 1) * outputs_; ++filter) {
        for (int64_t tap = 0; tap < window_ * window_; ++tap) {
          for (int64_t lane = 0; lane < inputs_; ++lane)
            words.push_back(weight(filter, pass * inputs_ + lane, tap / window_, tap % window_));
        }
        const int64_t bias = pass == 0 && filter < layer.filters ? layer.biases[filter] : 0;
        for (const int bits : {0, 16, 32}) words.push_back(std::int16_t(bias >> bits));
      }
      words.resize(4 * ceil_div(std::ssize(words), 4));
    }
  }
  return words;
}

void Accelerator::run_tile(const Plan& plan, int64_t top, int64_t left,
                           std::span<const std::int16_t> image, const Words& weights,
                           Words& result) {
  const FixedLayer& layer = plan.layer;
  const Axis &down = layer.down, &across = layer.across;
  const int64_t height = std::min(plan.down.tile, down.pooled() * down.pool - top);
  const int64_t width = std::min(plan.across.tile, across.pooled() * across.pool - left);
  const Cut::Stretch rows = plan.down.stretch(top, height),
                     columns = plan.across.stretch(left, width);

  Words pixels(plan.passes * rows.count * columns.count * inputs_);
  for (int64_t index = 0; index < plan.planes; ++index) {
    const Plan::Plane plane = plan.plane(index);
    std::int16_t* next =
        &pixels[index / inputs_ * rows.count * columns.count * inputs_ + index % inputs_];
    for (int64_t i = 0; i < rows.count * columns.count; ++i) {
      const int64_t y = rows.first + i / columns.count + plane.first_row_tap * down.dilation;
      const int64_t x =
          columns.first + i % columns.count + plane.first_column_tap * across.dilation;
      if (y >= 0 && y < down.input && x >= 0 && x < across.input)
        next[i * inputs_] = image[(y * across.input + x) * layer.channels + plane.channel];
    }
  }

  // A job takes as many groups as keep its stream of pixels, which repeats for each, small.
  const int64_t at_once = std::clamp<int64_t>((1 << 23) / std::ssize(pixels), 1, 1 << 14);
  const int64_t pooled_width = width / across.pool, places = height / down.pool * pooled_width;
  const int64_t factor = layer.pools_mean ? 65536 / (down.pool * across.pool) : 65536,
                group_words = std::ssize(weights) / plan.groups;
  for (int64_t first = 0; first < plan.groups; first += at_once) {
    const int64_t groups = std::min(at_once, plan.groups - first);
    Words repeated, totals(groups * places * outputs_);
    for (int64_t i = 0; i < groups; ++i)
      repeated.insert(repeated.end(), pixels.begin(), pixels.end());
    const int64_t settings[] = {
        rows.count << 16 | columns.count,
        height << 16 | width,
        groups << 16 | plan.passes,
        std::ssize(repeated) / inputs_,
        rows.pad << 12 | columns.pad << 8 | down.stride << 4 | across.stride,
        (layer.activation >= Activation::sigmoid) << 7 |
            (layer.activation == Activation::relu) << 6 | layer.shift,
        int64_t{layer.pools_mean} << 25 | factor << 8 | down.pool << 4 | across.pool};
    for (std::size_t i = 0; i < std::size(settings); ++i)
      bus_.write(address::settings + 4 * i, std::uint32_t(settings[i]));
    bus_.write(address::start, 1);
    bus_.stream(repeated, std::span(weights).subspan(first * group_words, groups * group_words),
                totals);
    // The window may still be passing places that give no output.
    for (int polls = 0; bus_.read(address::is_running); ++polls) {
      if (polls > 100'000) throw std::runtime_error("the accelerator's job does not end");
    }

    for (int64_t i = 0; i < std::ssize(totals); ++i) {
      const int64_t place = i / outputs_ % places,
                    filter = (first + i / outputs_ / places) * outputs_ + i % outputs_;
      const int64_t y = top / down.pool + place / pooled_width,
                    x = left / across.pool + place % pooled_width;
      if (filter < layer.filters)
        result[(y * across.pooled() + x) * layer.filters + filter] = totals[i];
    }
  }
}

Words Accelerator::run(const FixedLayer& layer, std::span<const std::int16_t> image) {
  Plan plan{layer, {layer.down, window_}, {layer.across, window_}};
  plan.passes = ceil_div(plan.planes, inputs_);
  plan.groups = ceil_div(layer.filters, outputs_);
  plan.across.tile =
      tile_size(layer.across, std::min((max_width_ - plan.across.taps) / layer.across.stride + 1,
                                       max_outputs_ / layer.down.pool));
  plan.down.tile = tile_size(layer.down, std::min<int64_t>(max_outputs_ / plan.across.tile, 1024));

  load_table(layer.activation);
  const Words weights = weight_stream(plan);
  Words result(layer.down.pooled() * layer.across.pooled() * layer.filters);
  for (int64_t top = 0; top < layer.down.pooled() * layer.down.pool; top += plan.down.tile) {
    for (int64_t left = 0; left < layer.across.pooled() * layer.across.pool;
         left += plan.across.tile)
      run_tile(plan, top, left, image, weights, result);
  }
  return result;
}

}  // namespace weft::fpga
