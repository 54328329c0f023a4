#include "svm/row_cache.h"

#include <algorithm>
#include <cmath>

namespace weft::svm {

std::size_t RowCache::capacity() const {
  return std::max<std::size_t>(bytes_ / sizeof(float) / std::max<std::size_t>(columns_.size(), 1),
                               32);
}

// Gives the memory of the rows that it drops.
std::vector<std::vector<float>> RowCache::make_room(std::size_t count) {
  std::vector<std::vector<float>> spare;
  if (rows_.size() + count > capacity()) {
    is_crowded_ = true;
    std::vector<std::pair<int64_t, int>> by_age;
    for (const auto& [id, row] : rows_) by_age.emplace_back(row.last_use, id);
    std::ranges::sort(by_age);
    by_age.resize(rows_.size() + count - capacity());
    for (const auto& [last_use, id] : by_age)
      spare.push_back(std::move(rows_.extract(id).mapped().values));
  }
  spare.resize(count);
  return spare;
}

std::vector<const float*> RowCache::fetch(const Ids& rows) {
  std::unique_lock lock(mutex_);
  Ids missing;
  ++clock_;
  for (const int id : rows) {
    const auto found = rows_.find(id);
    found == rows_.end() ? missing.push_back(id) : void(found->second.last_use = clock_);
  }
  std::ranges::sort(missing);
  missing.erase(std::unique(missing.begin(), missing.end()), missing.end());
  std::vector<std::vector<float>> fresh = make_room(missing.size());

  lock.unlock();
  for (std::vector<float>& values : fresh) values.resize(columns_.size());
  kernel_.compute(missing, columns_,
                  [&](std::size_t row, std::size_t first, std::span<const float> values) {
                    std::ranges::copy(values, &fresh[row][first]);
                  });
  lock.lock();

  for (std::size_t i = 0; i < missing.size(); ++i)
    rows_.try_emplace(missing[i], Row{std::move(fresh[i]), clock_});
  std::vector<const float*> found;
  for (const int id : rows) found.push_back(rows_.at(id).values.data());
  return found;
}

void RowCache::set_columns(Ids columns) {
  if (!std::ranges::includes(columns_, columns)) rows_.clear();
  std::erase_if(
      rows_, [&](const auto& entry) { return !std::ranges::binary_search(columns, entry.first); });
  Ids places;
  for (const int id : columns)
    places.push_back(int(std::ranges::lower_bound(columns_, id) - columns_.begin()));
  for (auto& [id, row] : rows_) {
    std::vector<float> kept(places.size());
    for (std::size_t i = 0; i < places.size(); ++i) kept[i] = row.values[places[i]];
    row.values = std::move(kept);
  }
  columns_ = std::move(columns);
  is_crowded_ = false;
}

}  // namespace weft::svm
