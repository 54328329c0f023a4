#include "svm/smo.h"

#include <algorithm>
#include <cmath>

#include "svm/vector_loops.h"

namespace weft::svm {

int64_t optimize(Subproblem& problem, double tolerance, int64_t max_steps) {
  auto& [unknowns, slopes, kernel] = problem;
  const int count = static_cast<int>(unknowns.size());
  std::vector<double> rise(count), fall(count), diagonal(count), gains(count);
  const auto set_barriers = [&](int i) {
    rise[i] = problem.unknowns[i].can_rise() ? 0 : HUGE_VAL;
    fall[i] = problem.unknowns[i].can_fall() ? 0 : HUGE_VAL;
  };
  for (int i = 0; i < count; ++i) {
    set_barriers(i);
    diagonal[i] = kernel[i * count + i];
  }
  const int bounds[] = {0, int(std::ranges::count(unknowns, 0, &Unknown::group)), count};

  for (int64_t steps = 0; steps < max_steps; ++steps) {
    int i = 0, j = 0;
    double gain = 0, violation = 0;
    for (const int group : {0, 1}) {
      const int first = bounds[group], size = bounds[group + 1] - first;
      if (size == 0) continue;
      const Extremes found = find_extremes(&slopes[first], &rise[first], &fall[first], size);
      if (!(found.greatest > found.least)) continue;
      violation = std::max(violation, found.greatest - found.least);
      const int riser = first + found.riser;
      const Partner partner = find_partner(&slopes[first], &fall[first], &diagonal[first],
                                           &kernel[riser * count + first], found.least,
                                           diagonal[riser], gains.data(), size);
      if (partner.gain < gain) continue;
      i = riser;
      j = first + partner.index;
      gain = partner.gain;
    }
    if (gain == 0 || violation < tolerance) return steps;

    Unknown &up = unknowns[i], &down = unknowns[j];
    const double curvature =
        std::max(diagonal[i] + diagonal[j] - 2 * double(kernel[i * count + j]), least_curvature);
    const double room_up = up.high - up.value, room_down = down.value - down.low;
    const double step = std::min({(slopes[j] - slopes[i]) / curvature, room_up, room_down});
    // A variable that rounding left just short of its bound would pass for a free one.
    const double dust = 1e-13 * std::max(std::abs(up.value), std::abs(down.value));
    up.value = room_up - step <= dust ? up.high : up.value + step;
    down.value = room_down - step <= dust ? down.low : down.value - step;
    set_barriers(i);
    set_barriers(j);
    add_difference(slopes.data(), step, &kernel[i * count], &kernel[j * count], count);
  }
  return max_steps;
}

}  // namespace weft::svm
