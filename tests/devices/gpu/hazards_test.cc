#include "devices/gpu/hazards.h"

#include <catch2/catch.hpp>

#include <random>
#include <set>

namespace weft::gpu {
namespace {

using Touches = std::vector<Hazards::Touch>;

bool conflict(const Touches& first, const Touches& second) {
  for (const Hazards::Touch& a : first) {
    for (const Hazards::Touch& b : second) {
      if (a.base == b.base && a.begin < b.end && b.begin < a.end && (a.is_write || b.is_write))
        return true;
    }
  }
  return false;
}

TEST_CASE("calls follow all those that they conflict with, and wait for no other") {
  std::minstd_rand random(GENERATE(1, 2, 3));
  Hazards hazards;
  std::vector<Touches> calls;
  std::vector<std::set<int>> ancestors;
  int faults = 0;
  for (int call = 0; call < 150; ++call) {
    Touches& touches = calls.emplace_back(1 + random() % 3);
    for (Hazards::Touch& touch : touches) {
      touch = {int(random() % 3), random() % 60, 1 + random() % 8, random() % 3 == 0};
      touch.end += touch.begin;
    }
    std::set<int> before;
    for (const int earlier : hazards.add(touches)) {
      faults += !conflict(calls[earlier], touches) || !before.insert(earlier).second;
      before.insert(ancestors[earlier].begin(), ancestors[earlier].end());
    }
    for (int earlier = 0; earlier < call; ++earlier)
      faults += conflict(calls[earlier], touches) && !before.contains(earlier);
    ancestors.push_back(before);
  }
  CHECK(faults == 0);
}

}  // namespace
}  // namespace weft::gpu
