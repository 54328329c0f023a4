#pragma once

// The solver's inner loops. A barrier is 0 where a variable can move that way, and otherwise
// infinity.

#include <cstddef>

namespace weft::svm {

void add_multiple(double* sums, double weight, const float* values, std::size_t count);
// sums += weight * (a - b)
void add_difference(double* sums, double weight, const float* a, const float* b, std::size_t count);

struct Extremes {
  // The least slope of a variable that can rise, and the greatest of one that can fall.
  double least, greatest;
  int riser;
};
Extremes find_extremes(const double* slopes, const double* rise_barriers,
                       const double* fall_barriers, int count);

struct Partner {
  int index;
  double gain;
};
// The variable that lowers the objective most by falling as the riser rises. `gains` is scratch.
Partner find_partner(const double* slopes, const double* fall_barriers, const double* diagonal,
                     const float* riser_row, double riser_slope, double riser_diagonal,
                     double* gains, int count);

// Stands in for a curvature that is not positive.
inline constexpr double least_curvature = 1e-12;

}  // namespace weft::svm
