#include "ops/spectral/transforms.h"

#include <utility>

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
  share_items(threads, outer, transform->nanoseconds() * double(inner),
              [&](int64_t matrix, int own) {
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

// Those of RealLines.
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

template <class T>
void transform_real(const Tensor& signal, const Tensor& spectrum, bool is_inverse, int threads) {
  const int64_t length = signal.shape()[-1], count = signal.count() / length;
  const auto turns = length % 2 == 0 ? recent_table<Turns<T>>(length / 2) : nullptr;
  const cpu::RealLines<T> lines{signal.data<T>().data(),
                                numbers_of<T>(spectrum),
                                length,
                                count,
                                is_inverse,
                                turns ? turns->each.data() : nullptr};
  LineTransform<T>::find(turns ? length / 2 : length, count)->run(lines, threads);
}

// Calls `compute(T{})` with the type of a tensor's real numbers.
template <class Compute>
Tensor in_precision_of(const Tensor& tensor, Compute compute) {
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
