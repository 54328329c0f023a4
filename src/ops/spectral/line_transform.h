#pragma once

#include <absl/functional/function_ref.h>

#include <memory>

#include "devices/cpu/simd/fourier.h"

namespace weft::spectral {

// Does the items from `first` up to `last`, and may use so many threads.
using SharedWork = absl::FunctionRef<void(int64_t first, int64_t last, int threads)>;

// The Fourier transform of complex lines of one length, in O(n log n) whatever that is. `T` is
// float or double. It is thread-safe, and results do not depend on the number of threads.
template <class T>
class LineTransform {
 public:
  enum class Method {
    // Several lines at once, one in each lane.
    direct,
    // A line as a matrix: its columns, and then its rows. For lines that are few or long.
    split,
    // Bluestein's convolution, of a length that has only small factors.
    chirp,
  };

  // The one that suits `count` lines whose elements are `step` apart.
  static std::shared_ptr<const LineTransform> find(int64_t length, int64_t count, int64_t step = 1);

  LineTransform(int64_t length, Method method);

  // `lines` has no factors.
  void run(const cpu::Lines<T>& lines, int threads) const;

  // Cuts `count` lines into runs that fill the vectors and repay a call, and yet stay in the cache.
  void in_runs(int64_t count, int threads, SharedWork work) const;
  // About how long a line takes.
  double nanoseconds() const;

 private:
  struct Passes {
    explicit Passes(int64_t size = 1);
    void run(const cpu::Lines<T>& lines, int threads) const;

    int64_t length;
    std::vector<cpu::FourierPass<T>> each;
  };

  int64_t lines_at_once() const;
  void prepare_split();
  void prepare_chirp();
  void run_split(const cpu::Lines<T>& lines, int threads) const;
  void run_chirp(const cpu::Lines<T>& lines, int threads) const;

  int64_t length_;
  Method method_;
  // A direct transform has only the first.
  Passes columns_, rows_;
  // What multiplies a split line between its two steps, or the chirp.
  std::vector<std::complex<T>> factors_;
  // The transform of what a chirp convolves with.
  std::vector<std::complex<T>> spectrum_;
};

// Cuts [0, count) into ranges that start at multiples of `size`. They share the threads, or if they
// are few, `work` gets them all.
void share_in_runs(int threads, int64_t count, int64_t size, double nanoseconds_each,
                   SharedWork work);

}  // namespace weft::spectral
