#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <tuple>

namespace weft::spectral {

// `Table(length, more...)`, which is made again only if it was not used of late. The process keeps
// the last one unless it is huge, and earlier ones while they are few and short.
template <class Table, class... More>
std::shared_ptr<const Table> recent_table(std::int64_t length, More... more) {
  constexpr std::int64_t max_length = 1 << 23, max_total_length = 1 << 21;
  constexpr std::size_t max_tables = 32;
  struct Entry {
    std::tuple<std::int64_t, More...> key;
    std::shared_ptr<const Table> table;
  };
  static std::mutex mutex;
  static std::list<Entry> entries;

  const std::tuple key(length, more...);
  std::unique_lock lock(mutex);
  if (const auto found = std::ranges::find(entries, key, &Entry::key); found != entries.end()) {
    entries.splice(entries.begin(), entries, found);
    return found->table;
  }
  // Making one may need another.
  lock.unlock();
  auto table = std::make_shared<const Table>(length, more...);
  if (length > max_length) return table;
  lock.lock();
  std::int64_t total = 0;
  std::size_t count = 1;
  entries.remove_if([&](const Entry& entry) {
    total += std::get<0>(entry.key);
    return total > max_total_length + 2 * length || ++count > max_tables;
  });
  entries.push_front({key, table});
  return table;
}

}  // namespace weft::spectral
