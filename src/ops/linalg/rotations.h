#pragma once

// The implicitly shifted QR algorithm, which clears the second of two diagonals by plane rotations.

#include <vector>

#include "devices/cpu/simd/rotations.h"
#include "ops/linalg/reflections.h"

namespace weft::linalg {

// The identity, with the rotations of its rows so far. One of no size ignores them.
class Basis {
 public:
  Basis(int64_t size, int threads);

  void rotate(const cpu::Rotation& rotation);
  // Row `order[j]` becomes the start of column j.
  void write_columns(const Dims& order, Part to);

 private:
  Part strip(int64_t number) const;
  void catch_up();

  int64_t size_, strips_;
  // Each strip of columns takes many rotations while it is in the cache.
  Scratch elements_;
  std::vector<cpu::Rotation> waiting_;
};

// The elements are not far above one. These are false if they do not converge.
bool diagonalize_symmetric(Diagonals& matrix, Basis& vectors);
bool diagonalize_bidiagonal(Diagonals& matrix, Basis& left, Basis& right);

}  // namespace weft::linalg
