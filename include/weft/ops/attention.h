#pragma once

// Attention, in memory linear in the lengths, for its gradient too.

#include <cstdint>
#include <optional>
#include <string>

#include "weft/graph.h"

#pragma GCC visibility push(default)
namespace weft {

struct AttendOptions {
  // Whether a query sees no key after its own position.
  bool causal = false;
  // If given, it sees only the keys that are less than this far from its own position.
  std::optional<std::int64_t> window;
  // These two broadcast to [batch, heads, queries, keys]: bools that say which keys each query may
  // see, and floats that are added to the scores.
  Value mask;
  Value bias;
  // These two are integers, each a scalar or one for each sequence: how many of the keys exist, and
  // the position of the first query among them. By default the queries and the keys end together.
  Value lengths;
  Value offset;
  // By default, one over the root of the width.
  std::optional<double> scale;
  // The share of the weights that each run drops. The others grow to keep their mean.
  double dropout = 0;
};

// softmax(scale q k') v for each head, of [batch, time, heads, width] arguments. The keys and
// values may have a narrower dtype, and fewer heads, each of which serves several adjacent ones. A
// query that sees no key gives zeros.
Value attend(const Value& queries, const Value& keys, const Value& values,
             const AttendOptions& options = {}, Location where = here());

// The keys and values of earlier steps, for a model that generates. They are two variables that are
// not trained, which the first call makes and every call writes in place.
class KeyValueCache {
 public:
  // It has room for this many positions of each sequence. They are rounded to `dtype` if it is
  // given: f16 halves what a float32 model stores, and reads for each token.
  explicit KeyValueCache(std::int64_t capacity, std::string name = "cache",
                         std::optional<DType> dtype = {})
      : capacity_(capacity), name_(std::move(name)), dtype_(dtype) {}

  // Stores `keys` and `values` from `position` on, and attends to all up to their end. `position`
  // is an integer scalar, or one for each sequence; to start again or to go back, give an earlier
  // one. The batch size must be known, and a mask or a bias covers the whole capacity.
  Value attend(const Value& queries, const Value& keys, const Value& values, const Value& position,
               AttendOptions options = {.causal = true}, Location where = here());

 private:
  std::int64_t capacity_;
  std::string name_;
  std::optional<DType> dtype_;
  // [batch, heads, capacity, width]
  Variable keys_, values_;
};

}  // namespace weft
#pragma GCC visibility pop
