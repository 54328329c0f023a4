#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/types/span.h>

#include <list>
#include <memory>
#include <mutex>

#include "weft/shape.h"

namespace weft {

// A session's compiled programs. Past its room, those that were used longest ago go, but each
// owner keeps a few. The room grows, up to `max_bytes`, as programs that went are needed again, so
// sizes that never recur hold little. Thread-safe.
class ProgramCache {
 public:
  using Program = std::shared_ptr<const void>;

  explicit ProgramCache(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  // Null if there is none.
  Program find(const void* owner, const Dims& key);
  // Does nothing if another thread has added its own meanwhile.
  void add(const void* owner, Dims key, Program program, std::size_t bytes);
  void forget(const void* owner);

 private:
  struct Entry {
    const void* owner;
    Dims key;
    Program program;
    std::size_t bytes;
  };
  using Entries = std::list<Entry>;
  using Index = absl::flat_hash_map<absl::Span<const std::int64_t>, Entries::iterator>;

  const std::size_t max_bytes_;
  std::mutex mutex_;
  std::size_t bytes_ = 0, room_ = max_bytes_ / 4;
  // Of the owners and keys of those that went.
  absl::flat_hash_set<std::size_t> evicted_hashes_;
  // The most recent first.
  Entries entries_;
  absl::flat_hash_map<const void*, Index> by_owner_;
};

}  // namespace weft
