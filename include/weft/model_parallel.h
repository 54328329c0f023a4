#pragma once

// One model over several devices or tasks. These only place ordinary ops, so results and gradients
// are those of the whole model. See docs/scaling.md.

#include <functional>
#include <string>
#include <vector>

#include "weft/graph.h"
#include "weft/ops/nn.h"

#pragma GCC visibility push(default)
namespace weft {

// Such as "/job:worker/task:1" or "/device:GPU:0".
using Devices = std::vector<std::string>;
// Builds the part of that number. Its nodes, and the variables that it makes, go on its device.
using Part = std::function<Value(const Value& x, int part)>;

// Gives each device all of `x`, and joins their results along the last axis: a layer split by its
// outputs.
Value side_by_side(const Value& x, const Devices& devices, const Part& layer,
                   Location where = here());

struct SlideOptions {
  Size2 window = {3, 3};
  Size2 strides = {1, 1};
  // With zeros.
  Padding padding = Padding::valid;
};

// Images of a known height and width, cut into a band of rows for each device.
class Regions {
 public:
  Regions(const Value& images, Devices devices, Location where = here());
  // From bands that are on their devices already, the top one first.
  Regions(Values bands, Devices devices, Location where = here());

  // For a layer that treats each position on its own.
  Regions map(const Part& layer) const;
  // For a layer that slides this window and does not pad. Each part gets the rows for its share of
  // the output, padded. Only those at its borders come from other devices.
  Regions slide(const SlideOptions& options, const Part& layer, Location where = here()) const;

  const Values& bands() const { return bands_; }
  // The whole images, on the caller's device.
  Value join() const;

 private:
  Values bands_;
  Devices devices_;
};

struct Stage {
  std::string device;
  // Called once for each micro-batch, so its layers must live outside it.
  std::function<Values(const Values& inputs)> layers;
};

// Cuts the rows of `inputs` into equal micro-batches, passes each through the stages, and joins the
// results' rows. Stages on different tasks work on different micro-batches at once, both ways.
Values pipeline(const Values& inputs, const std::vector<Stage>& stages, int micro_batches,
                Location where = here());

}  // namespace weft
#pragma GCC visibility pop
