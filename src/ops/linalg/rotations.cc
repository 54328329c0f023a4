#include "ops/linalg/rotations.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/interruption.h"
#include "core/threads.h"

namespace weft::linalg {
namespace {

using cpu::Rotation, cpu::strip_width;

constexpr double epsilon = std::numeric_limits<double>::epsilon();

// The rotation of `a` and `b` that would clear y beside x, which becomes their length.
Rotation clearing(int64_t a, int64_t b, double& x, double y) {
  const double squares = x * x + y * y;
  const double length = squares > 1e-280 ? std::sqrt(squares) : std::hypot(x, y);
  if (length == 0) return {a, b, 1, 0};
  return {a, b, std::exchange(x, length) / length, y / length};
}

void turn(const Rotation& by, double& x, double& y) {
  const double first = by.cosine * x + by.sine * y;
  y = by.cosine * y - by.sine * x;
  x = first;
}

// Wilkinson's: of the eigenvalues of [a b; b c], the nearer to c.
double shift_of(double a, double b, double c) {
  const double half = (a - c) / 2;
  return c - b * (b / (half + std::copysign(std::hypot(half, b), half)));
}

// Calls `sweep(first, last)` on the last block that is not diagonal, until there is none.
template <class Sweep>
bool converge(Diagonals& matrix, double negligible, Sweep sweep) {
  auto& [main, next] = matrix;
  int64_t sweeps_left = 30 * std::ssize(main);
  for (int64_t last = std::ssize(next); last > 0;) {
    int64_t first = last;
    for (; first > 0; --first) {
      const double noise = epsilon * (std::abs(main[first - 1]) + std::abs(main[first])) / 2;
      if (std::abs(next[first - 1]) > std::max(noise, negligible)) continue;
      next[first - 1] = 0;
      break;
    }
    if (first == last) {
      --last;
    } else if (sweeps_left-- > 0) {
      sweep(first, last);
    } else {
      return false;
    }
  }
  return true;
}

// A zero on the diagonal lets the element beside it be chased out, along a row or up a column.
void chase(Diagonals& matrix, int64_t zero, int64_t end, Basis& basis) {
  auto& [main, next] = matrix;
  const int64_t step = end > zero ? 1 : -1, side = end > zero ? 0 : -1;
  main[zero] = 0;
  double stray = std::exchange(next[zero + side], 0);
  for (int64_t i = zero + step;; i += step) {
    const Rotation rotation = clearing(i, zero, main[i], stray);
    basis.rotate(rotation);
    if (i == end) return;
    turn(rotation, next[i + side], stray = 0);
  }
}

}  // namespace

Basis::Basis(int64_t size, int threads)
    : size_(size),
      strips_(ceil_div(size, strip_width)),
      elements_(1, strips_ * size * strip_width, threads) {
  for (int64_t i = 0; i < size; ++i) strip(i / strip_width)(i, i % strip_width) = 1;
}

Part Basis::strip(int64_t number) const {
  const Part whole = Matrix{elements_.start + number * size_ * strip_width, size_, strip_width};
  return whole.block(0, 0, size_, std::min(strip_width, size_ - number * strip_width));
}

void Basis::rotate(const Rotation& rotation) {
  if (size_ == 0) return;
  waiting_.push_back(rotation);
  if (std::ssize(waiting_) == 16 * size_) catch_up();
}

void Basis::catch_up() {
  parallel_for(threads_for(0.1 * double(size_ * std::ssize(waiting_)), elements_.threads), strips_,
               [&](int64_t first, int64_t last, int) {
                 for (int64_t i = first; i < last; ++i)
                   cpu::rotate_strip(waiting_, strip(i).start, strip(i).columns);
               });
  Interruption::check();
  waiting_.clear();
}

void Basis::write_columns(const Dims& order, Part to) {
  catch_up();
  for (int64_t i = 0; i < strips_; ++i) {
    const Part from = strip(i);
    for (int64_t j = 0; j < size_; ++j) {
      for (int64_t k = 0; k < from.columns; ++k) to(i * strip_width + k, j) = from(order[j], k);
    }
  }
}

bool diagonalize_symmetric(Diagonals& matrix, Basis& vectors) {
  std::vector<double>&main = matrix.main, &next = matrix.next;
  return converge(matrix, epsilon * epsilon, [&](int64_t first, int64_t last) {
    double x = main[first] - shift_of(main[last - 1], next[last - 1], main[last]);
    double bulge = next[first];
    for (int64_t k = first; k < last; ++k) {
      const Rotation rotation = clearing(k, k + 1, k == first ? x : next[k - 1], bulge);
      vectors.rotate(rotation);
      double below = next[k];
      turn(rotation, main[k], below);
      turn(rotation, next[k], main[k + 1]);
      turn(rotation, main[k], next[k]);
      turn(rotation, below, main[k + 1]);
      if (k + 1 < last) turn(rotation, bulge = 0, next[k + 1]);
    }
  });
}

bool diagonalize_bidiagonal(Diagonals& matrix, Basis& left, Basis& right) {
  std::vector<double>&main = matrix.main, &next = matrix.next;
  constexpr double negligible = epsilon / 4;
  return converge(matrix, negligible, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i <= last; ++i) {
      if (std::abs(main[i]) <= negligible)
        return i < last ? chase(matrix, i, last, left) : chase(matrix, i, first, right);
    }
    const double above = last - 1 > first ? next[last - 2] : 0, corner = next[last - 1];
    double x = main[first] * main[first] - shift_of(main[last - 1] * main[last - 1] + above * above,
                                                    main[last - 1] * corner,
                                                    main[last] * main[last] + corner * corner);
    double bulge = main[first] * next[first];
    for (int64_t k = first; k < last; ++k) {
      const Rotation of_columns = clearing(k, k + 1, k == first ? x : next[k - 1], bulge);
      right.rotate(of_columns);
      turn(of_columns, main[k], next[k]);
      turn(of_columns, bulge = 0, main[k + 1]);
      const Rotation of_rows = clearing(k, k + 1, main[k], bulge);
      left.rotate(of_rows);
      turn(of_rows, next[k], main[k + 1]);
      if (k + 1 < last) turn(of_rows, bulge = 0, next[k + 1]);
    }
  });
}

}  // namespace weft::linalg
