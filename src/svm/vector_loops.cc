#include "svm/vector_loops.h"

#include <cmath>

#ifdef __x86_64__
#define WEFT_WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WEFT_WIDEST_VECTORS
#endif

namespace weft::svm {

WEFT_WIDEST_VECTORS static void add_scaled(double* sums, double weight, const float* a,
                                           const float* b, std::size_t count) {
  if (!b) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) sums[i] += weight * a[i];
    return;
  }
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) sums[i] += weight * (double(a[i]) - double(b[i]));
}

WEFT_WIDEST_VECTORS static Extremes extremes_of(const double* slopes, const double* rise,
                                                const double* fall, int count) {
  double least = HUGE_VAL, greatest = -HUGE_VAL;
#pragma omp simd reduction(min : least) reduction(max : greatest)
  for (int i = 0; i < count; ++i) {
    const double up = slopes[i] + rise[i], down = slopes[i] - fall[i];
    least = up < least ? up : least;
    greatest = down > greatest ? down : greatest;
  }
  long riser = 0;
#pragma omp simd reduction(max : riser)
  for (int i = 0; i < count; ++i) {
    const long here = slopes[i] + rise[i] == least ? i : 0;
    riser = here > riser ? here : riser;
  }
  return {least, greatest, static_cast<int>(riser)};
}

WEFT_WIDEST_VECTORS static Partner partner_of(const double* slopes, const double* fall,
                                              const double* diagonal, const float* row,
                                              double slope, double own, double* gains, int count) {
  double best = 0;
#pragma omp simd reduction(max : best)
  for (int i = 0; i < count; ++i) {
    const double difference = slopes[i] - fall[i] - slope,
                 curvature = own + diagonal[i] - 2 * double(row[i]);
    const double useful = difference > 0 ? difference : 0;
    gains[i] = useful * useful / (curvature > least_curvature ? curvature : least_curvature);
    best = gains[i] > best ? gains[i] : best;
  }
  long index = 0;
#pragma omp simd reduction(max : index)
  for (int i = 0; i < count; ++i) {
    const long here = gains[i] == best ? i : 0;
    index = here > index ? here : index;
  }
  return {static_cast<int>(index), best};
}

void add_multiple(double* sums, double weight, const float* values, std::size_t count) {
  add_scaled(sums, weight, values, nullptr, count);
}

void add_difference(double* sums, double weight, const float* a, const float* b,
                    std::size_t count) {
  add_scaled(sums, weight, a, b, count);
}

Extremes find_extremes(const double* slopes, const double* rise_barriers,
                       const double* fall_barriers, int count) {
  return extremes_of(slopes, rise_barriers, fall_barriers, count);
}

Partner find_partner(const double* slopes, const double* fall_barriers, const double* diagonal,
                     const float* riser_row, double riser_slope, double riser_diagonal,
                     double* gains, int count) {
  return partner_of(slopes, fall_barriers, diagonal, riser_row, riser_slope, riser_diagonal, gains,
                    count);
}

}  // namespace weft::svm
