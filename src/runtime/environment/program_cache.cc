#include "runtime/environment/program_cache.h"

#include <absl/hash/hash.h>

namespace weft {

ProgramCache::Program ProgramCache::find(const void* owner, const Dims& key) {
  const std::lock_guard lock(mutex_);
  const Index& index = by_owner_[owner];
  const auto found = index.find(key);
  if (found == index.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->program;
}

void ProgramCache::add(const void* owner, Dims key, Program program, std::size_t bytes) {
  constexpr std::size_t kept_by_each = 4, max_remembered = 1 << 16;
  // They are destroyed once the lock is free.
  Entries evicted;
  const std::lock_guard lock(mutex_);
  Index& index = by_owner_[owner];
  if (index.contains(key)) return;
  if (evicted_hashes_.erase(absl::HashOf(owner, key))) room_ = std::min(2 * room_, max_bytes_);
  if (evicted_hashes_.size() > max_remembered) evicted_hashes_.clear();
  entries_.push_front({owner, std::move(key), std::move(program), bytes});
  index[entries_.front().key] = entries_.begin();
  bytes_ += bytes;
  for (auto after = entries_.end(); bytes_ > room_ && std::prev(after) != entries_.begin();) {
    const auto oldest = std::prev(after);
    Index& its = by_owner_[oldest->owner];
    if (its.size() <= kept_by_each) {
      after = oldest;
      continue;
    }
    evicted_hashes_.insert(absl::HashOf(oldest->owner, oldest->key));
    its.erase(oldest->key);
    bytes_ -= oldest->bytes;
    evicted.splice(evicted.end(), entries_, oldest);
  }
}

void ProgramCache::forget(const void* owner) {
  Entries evicted;
  const std::lock_guard lock(mutex_);
  const auto own = by_owner_.extract(owner);
  if (!own) return;
  for (const auto& [key, entry] : own.mapped()) {
    bytes_ -= entry->bytes;
    evicted.splice(evicted.end(), entries_, entry);
  }
}

}  // namespace weft
