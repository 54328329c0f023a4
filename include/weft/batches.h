#pragma once

// From a source of examples to the batches that a step is fed. See docs/data.md.

#include <cstdint>
#include <iterator>
#include <optional>

#include "weft/ops/nn.h"
#include "weft/sources.h"

#pragma GCC visibility push(default)
namespace weft {

// Builds, in a graph of its own, what a batch becomes. `seed` is an i64[2] that differs from batch
// to batch, for stateless random ops. With those alone, batches are the same on every run.
using Transform = std::function<Values(const Values& columns, const Value& seed)>;

struct BatchOptions {
  std::int64_t size = 32;
  // How many examples wait in memory for one to be drawn at random. 0 keeps their order.
  std::int64_t shuffle = 0;
  std::uint64_t seed = 0;
  // Passes over the source; 0 for no end. No batch spans two.
  std::int64_t epochs = 1;
  // Leaves out each pass's last batch if it is short.
  bool drop_remainder = false;
  // Takes every `shards`-th example, from number `shard` on.
  int shard = 0;
  int shards = 1;
  // Starts at this batch, as after a checkpoint. Finding it takes two passes at most.
  std::int64_t first = 0;
  Transform transform;
  // Threads that read and transform, and how many finished batches may wait in the queue.
  int threads = 1;
  int prefetch = 8;
};

// Prepares batches in the background, from its construction until its destruction. Their order
// does not depend on the threads.
class Batches {
 public:
  explicit Batches(Source source, BatchOptions options = {});
  Batches(Batches&& other) noexcept;
  Batches& operator=(Batches&& other) noexcept;
  ~Batches();

  // Nothing at the end. An error in the data is thrown in the place of its batch, and by every
  // later call. Thread-safe.
  std::optional<Tensors> next();

  // For a range-based for loop.
  struct Iterator {
    const Tensors& operator*() const { return *batch; }
    void operator++() { batch = owner->next(); }
    bool operator==(std::default_sentinel_t) const { return !batch; }

    Batches* owner;
    std::optional<Tensors> batch;
  };
  Iterator begin() { return {this, next()}; }
  std::default_sentinel_t end() const { return {}; }

 private:
  class Queue;
  std::unique_ptr<Queue> queue_;
};

// Ops for a Transform. Each takes a whole batch.

// These features of serialized tf.Examples. Each is i64, f32 or string. If its first size is
// `dynamic`, it is padded to the batch's longest, with its fallback or zeros.
Values parse_examples(const Value& records, const std::vector<Column>& features,
                      Location where = here());
// Strings that each hold the little-endian elements of a tensor of that shape.
Value decode_raw(const Value& strings, DType dtype, const Shape& shape, Location where = here());
// PNG or JPEG files, resized to `size`, as f32 from 0 to 1.
Value decode_images(const Value& files, Size2 size, int channels, Location where = here());

// Mirrors about half of the images from left to right.
Value random_flip(const Value& images, const Value& seed, Location where = here());
// A window at a random place in each image.
Value random_crop(const Value& images, Size2 size, const Value& seed, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
