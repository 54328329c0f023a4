#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <mutex>

namespace weft {

// Finds what others keep alive, so that equal things are made once. Thread-safe.
template <class Key, class Value>
class WeakTable {
 public:
  // `make` gives a shared_ptr, under the table's lock.
  template <class Make>
  std::shared_ptr<Value> find_or_make(Key key, Make make) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() >= next_sweep_) {
      absl::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * entries_.size() + 64;
    }
    std::weak_ptr<Value>& entry = entries_[std::move(key)];
    std::shared_ptr<Value> value = entry.lock();
    if (!value) entry = value = make();
    return value;
  }

  // Whether `value` is its only holder. If so, nobody can find it from now on.
  bool withdraw(const Key& key, const std::shared_ptr<Value>& value) {
    const std::lock_guard lock(mutex_);
    if (value.use_count() > 1) return false;
    const auto found = entries_.find(key);
    if (found != entries_.end() && found->second.lock() == value) entries_.erase(found);
    return true;
  }

 private:
  std::mutex mutex_;
  absl::flat_hash_map<Key, std::weak_ptr<Value>> entries_;
  std::size_t next_sweep_ = 0;
};

}  // namespace weft
