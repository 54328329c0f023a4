#include "devices/gpu/hazards.h"

#include <set>

namespace weft::gpu {

Hazards::Ranges::iterator Hazards::split_at(int base, std::uint64_t offset) {
  const auto holder = std::prev(ranges_.upper_bound({base, offset}));
  return ranges_.try_emplace({base, offset}, holder->second).first;
}

std::vector<int> Hazards::add(std::span<const Touch> touches) {
  const int call = static_cast<int>(ancestors_.size());
  std::set<int, std::greater<>> conflicts;
  for (const auto& [base, begin, end, is_write] : touches) {
    const auto last = split_at(base, end), first = split_at(base, begin);
    for (auto range = first; range != last; ++range) {
      Users& users = range->second;
      conflicts.insert(users.writer);
      if (is_write) conflicts.insert(users.readers.begin(), users.readers.end());
      users.readers.push_back(call);
    }
    if (!is_write || first == last) continue;
    first->second = {call};
    ranges_.erase(std::next(first), last);
  }

  Ancestors& ancestors = ancestors_.emplace_back(1);
  std::vector<int> after;
  for (const int earlier : conflicts) {
    const std::size_t distance = call - earlier;
    if (earlier < 0 || (distance < ancestors.size() && ancestors[distance])) continue;
    after.push_back(earlier);
    ancestors |= ancestors_[earlier] << distance;
  }
  return after;
}

}  // namespace weft::gpu
