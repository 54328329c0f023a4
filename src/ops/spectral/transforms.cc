#include "ops/spectral/transforms.h"

#include <algorithm>

#include "core/denormals.h"
#include "core/dtypes.h"
#include "core/memory_budget.h"
#include "core/tensors.h"
#include "ops/spectral/line_transform.h"
#include "ops/spectral/recent_tables.h"
#include "ops/spectral/roots.h"

namespace weft::spectral {
namespace {

template <class T>
std::complex<T>* numbers_of(const Tensor& tensor) {
  return reinterpret_cast<std::complex<T>*>(tensor.bytes().data());
}

Tensor with_last_size(DType dtype, Dims dims, int64_t size) {
  dims.back() = size;
  return uninitialized(dtype, std::move(dims));
}

// The two may be the same tensor.
template <class T>
void transform_axis(const Tensor& from, const Tensor& to, int axis, bool is_inverse, int threads) {
  const Dims& dims = from.shape().dims();
  const int64_t outer = product(dims, 0, axis), length = dims[axis];
  const int64_t inner = product(dims, axis + 1);
  const cpu::Strides strides = inner == 1 ? cpu::Strides{length, 1} : cpu::Strides{1, inner};
  const cpu::Lines<T> lines{numbers_of<T>(from),        strides,   numbers_of<T>(to), strides,
                            inner == 1 ? outer : inner, is_inverse};
  const auto transform = LineTransform<T>::find(length, lines.count, inner);
  if (inner == 1) return transform->run(lines, threads);
  share_in_runs(threads, outer, 1, transform->nanoseconds() * double(inner),
                [&](int64_t first, int64_t last, int own) {
                  for (int64_t matrix = first; matrix < last; ++matrix)
                    transform->run(lines.some(matrix * length * inner, inner), own);
                });
}

// The last `axes`, but for the last `skipped`.
template <class T>
void transform_axes(Tensor from, const Tensor& to, int axes, int skipped, bool is_inverse,
                    int threads) {
  const int rank = to.shape().rank();
  for (int axis = rank - skipped - 1; axis >= rank - axes; --axis)
    transform_axis<T>(std::exchange(from, to), to, axis, is_inverse, threads);
}

// What FourierLoops::untangle takes.
template <class T>
struct Turns {
  explicit Turns(int64_t half) {
    require_room(half * sizeof(T));
    const Roots<T> roots(4 * half);
    each.resize(half / 2 + 1);
    for (int64_t k = 0; k <= half / 2; ++k) each[k] = roots[2 * k + half];
  }

  std::vector<std::complex<T>> each;
};

// Real lines of even length are transformed as half as many complex numbers.
template <class T>
void transform_pairs(const Tensor& signal, const Tensor& spectrum, bool is_inverse, int threads) {
  const int64_t half = signal.shape()[-1] / 2, count = signal.count() / (2 * half);
  std::complex<T>*const pairs = numbers_of<T>(signal), *const bins = numbers_of<T>(spectrum);
  const auto transform = LineTransform<T>::find(half, count);
  const auto turns = recent_table<Turns<T>>(half);
  const auto untangle = cpu::fourier_loops<T>().untangle;
  const auto forwards = [&](int64_t first, int64_t last, int own) {
    const cpu::Lines<T> all{pairs, {half, 1}, bins, {half + 1, 1}};
    transform->run(all.some(first, last - first), own);
    for (int64_t i = first; i < last; ++i) {
      std::complex<T>* const row = bins + i * (half + 1);
      untangle(row, row, half, turns->each.data(), false);
      row[half] = row[0].real() - row[0].imag();
      row[0] = row[0].real() + row[0].imag();
    }
  };
  const auto backwards = [&](int64_t first, int64_t last, int own) {
    for (int64_t i = first; i < last; ++i) {
      const std::complex<T>* const row = bins + i * (half + 1);
      untangle(row, pairs + i * half, half, turns->each.data(), true);
      const T lowest = row[0].real() / 2, highest = row[half].real() / 2;
      pairs[i * half] = {lowest + highest, lowest - highest};
    }
    const cpu::Lines<T> all{pairs, {half, 1}, pairs, {half, 1}, count, true};
    transform->run(all.some(first, last - first), own);
  };
  transform->in_runs(count, threads, [&](int64_t first, int64_t last, int own) {
    is_inverse ? backwards(first, last, own) : forwards(first, last, own);
  });
}

// Those of odd length are transformed as complex lines.
template <class T>
void transform_widened(const Tensor& signal, const Tensor& spectrum, bool is_inverse, int threads) {
  const int64_t length = signal.shape()[-1], kept = length / 2 + 1, count = signal.count() / length;
  T* const reals = signal.data<T>().data();
  std::complex<T>* const bins = numbers_of<T>(spectrum);
  const auto transform = LineTransform<T>::find(length, count);
  transform->in_runs(count, threads, [&](int64_t first, int64_t last, int own) {
    const Tensor memory = uninitialized(spectrum.dtype(), {last - first, length});
    std::complex<T>* const rows = numbers_of<T>(memory);
    const cpu::Lines<T> lines{rows, {length, 1}, rows, {length, 1}, last - first, is_inverse};
    if (!is_inverse) {
      std::copy_n(reals + first * length, memory.count(), rows);
      transform->run(lines, own);
      for (int64_t i = 0; i < lines.count; ++i)
        std::copy_n(rows + i * length, kept, bins + (first + i) * kept);
      return;
    }
    for (int64_t i = 0; i < lines.count; ++i) {
      std::complex<T>* const row = rows + i * length;
      std::copy_n(bins + (first + i) * kept, kept, row);
      row[0].imag(0);
      for (int64_t k = 1; k < kept; ++k) row[length - k] = std::conj(row[k]);
    }
    transform->run(lines, own);
    std::transform(rows, rows + memory.count(), reals + first * length,
                   [](std::complex<T> z) { return z.real(); });
  });
}

template <class T>
void transform_real(const Tensor& signal, const Tensor& spectrum, bool is_inverse, int threads) {
  signal.shape()[-1] % 2 == 0 ? transform_pairs<T>(signal, spectrum, is_inverse, threads)
                              : transform_widened<T>(signal, spectrum, is_inverse, threads);
}

// Calls `compute(T{})` with the type of a tensor's real numbers.
template <class Compute>
Tensor in_precision_of(const Tensor& tensor, Compute compute) {
  const FlushDenormals flush;
  return real_type_of(tensor.dtype()) == f64 ? compute(double{}) : compute(float{});
}

}  // namespace

Tensor fourier(const Tensor& z, int axes, bool is_inverse, int threads) {
  return in_precision_of(z, [&]<class T>(T) {
    Tensor result = uninitialized(z.dtype(), z.shape());
    transform_axes<T>(z, result, axes, 0, is_inverse, threads);
    return result;
  });
}

Tensor real_fourier(const Tensor& x, int axes, int threads) {
  return in_precision_of(x, [&]<class T>(T) {
    Tensor z = with_last_size(dtype_of<std::complex<T>>, x.shape().dims(), x.shape()[-1] / 2 + 1);
    transform_real<T>(x, z, false, threads);
    transform_axes<T>(z, z, axes, 1, false, threads);
    return z;
  });
}

Tensor inverse_real_fourier(const Tensor& z, int axes, int64_t length, int threads) {
  return in_precision_of(z, [&]<class T>(T) {
    const Tensor rows = axes == 1 ? z : uninitialized(z.dtype(), z.shape());
    transform_axes<T>(z, rows, axes, 1, true, threads);
    Tensor x = with_last_size(dtype_of<T>, z.shape().dims(), length);
    transform_real<T>(x, rows, true, threads);
    return x;
  });
}

}  // namespace weft::spectral
