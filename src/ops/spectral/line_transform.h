#pragma once

#include <absl/functional/function_ref.h>

#include <memory>

#include "devices/cpu/simd/fourier.h"

namespace weft::spectral {

// The Fourier transform of lines of one length, in O(n log n) whatever that is. `T` is
// float or double. It is thread-safe, and results do not depend on the number of threads.
template <class T>
class LineTransform {
 public:
  // Several lines at once, one in each lane of a vector; or for those that are few or long, one by
  // one, each as a matrix whose columns and then rows fill the lanes.
  enum class Method { in_lanes, one_by_one };

  // The one that suits `count` lines whose elements are `step` apart.
  static std::shared_ptr<const LineTransform> find(int64_t length, int64_t count, int64_t step = 1);

  LineTransform(int64_t length, Method method);

  // `lines` has no factors.
  void run(const cpu::Lines<T>& lines, int threads) const;
  // Their length is odd and this one's, or twice this one's.
  void run(const cpu::RealLines<T>& lines, int threads) const;

  // About how long a line takes.
  double nanoseconds() const;

 private:
  // These take one line.
  void run_folded(const cpu::Lines<T>& line, int threads) const;
  void run_convolved(const cpu::Lines<T>& line, int threads) const;
  void run_paired(const cpu::RealLines<T>& line, int threads) const;
  void run_widened(const cpu::RealLines<T>& line, int threads) const;

  Method method_;
  // It has passes only for lines in lanes.
  cpu::FourierPlan<T> whole_;
  // Of a folded line, and what multiplies it between the two.
  cpu::FourierPlan<T> columns_, rows_;
  std::vector<std::complex<T>> factors_;
};

// Calls `work` for each of `count` items. They share the threads, or if they are few, each has them
// all in turn.
void share_items(int threads, int64_t count, double nanoseconds_each,
                 absl::FunctionRef<void(int64_t item, int threads)> work);

}  // namespace weft::spectral
