#include "devices/cpu/simd/fourier.h"

#include <algorithm>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/fourier.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// Wider vectors would push the lines of common lengths out of the cache.
template <class T>
using Wide = hn::CappedTag<T, 32 / sizeof(T)>;
template <class T>
using Single = hn::CappedTag<T, 1>;
template <class T>
constexpr int64_t lanes = hn::MaxLanes(Wide<T>());

// A complex number in each lane.
template <class Tag>
struct Numbers {
  using T = hn::TFromD<Tag>;

  static HWY_INLINE Numbers repeat(const std::complex<T>& z) {
    return {hn::Set(Tag(), z.real()), hn::Set(Tag(), z.imag())};
  }
  static HWY_INLINE Numbers load(const std::complex<T>* from) {
    if constexpr (hn::MaxLanes(Tag()) == 1) {
      return repeat(*from);
    } else {
      Numbers z;
      hn::LoadInterleaved2(Tag(), reinterpret_cast<const T*>(from), z.re, z.im);
      return z;
    }
  }
  HWY_INLINE void store(std::complex<T>* to) const {
    if constexpr (hn::MaxLanes(Tag()) == 1) {
      *to = {hn::GetLane(re), hn::GetLane(im)};
    } else {
      hn::StoreInterleaved2(re, im, Tag(), reinterpret_cast<T*>(to));
    }
  }

  HWY_INLINE Numbers operator+(Numbers z) const { return {hn::Add(re, z.re), hn::Add(im, z.im)}; }
  HWY_INLINE Numbers operator-(Numbers z) const { return {hn::Sub(re, z.re), hn::Sub(im, z.im)}; }
  HWY_INLINE Numbers operator*(Numbers z) const {
    return {hn::NegMulAdd(im, z.im, hn::Mul(re, z.re)), hn::MulAdd(im, z.re, hn::Mul(re, z.im))};
  }
  HWY_INLINE Numbers operator*(T x) const {
    return {hn::Mul(re, hn::Set(Tag(), x)), hn::Mul(im, hn::Set(Tag(), x))};
  }
  // This plus x z, plus i z, and minus i z.
  HWY_INLINE Numbers plus_scaled(T x, Numbers z) const {
    return {hn::MulAdd(hn::Set(Tag(), x), z.re, re), hn::MulAdd(hn::Set(Tag(), x), z.im, im)};
  }
  HWY_INLINE Numbers plus_i(Numbers z) const { return {hn::Sub(re, z.im), hn::Add(im, z.re)}; }
  HWY_INLINE Numbers minus_i(Numbers z) const { return {hn::Add(re, z.im), hn::Sub(im, z.re)}; }

  HWY_INLINE Numbers conjugate(bool is_wanted = true) const {
    return {re, hn::Xor(im, hn::Set(Tag(), is_wanted ? T(-0.0) : T(0)))};
  }
  HWY_INLINE Numbers reversed() const {
    if constexpr (hn::MaxLanes(Tag()) == 1) {
      return *this;
    } else {
      return {hn::Reverse(Tag(), re), hn::Reverse(Tag(), im)};
    }
  }

  hn::Vec<Tag> re, im;
};

// A line for each lane. An element is a vector of real parts and one of imaginary parts. Seen with
// those two swapped, a transform is the inverse one.
template <class T>
struct Table {
  static constexpr int64_t width = 2 * lanes<T>;

  Table(T* start, bool is_swapped)
      : re(is_swapped ? start + lanes<T> : start), im(is_swapped ? start : start + lanes<T>) {}

  HWY_INLINE Numbers<Wide<T>> get(int64_t i) const {
    return {hn::Load(Wide<T>(), re + i * width), hn::Load(Wide<T>(), im + i * width)};
  }
  HWY_INLINE void set(int64_t i, Numbers<Wide<T>> z) const {
    hn::Store(z.re, Wide<T>(), re + i * width);
    hn::Store(z.im, Wide<T>(), im + i * width);
  }

  T *re, *im;
};

template <class Z>
HWY_INLINE void butterfly_of_four(Z& x0, Z& x1, Z& x2, Z& x3) {
  const Z a = x0 + x2, b = x0 - x2, c = x1 + x3, d = x1 - x3;
  x0 = a + c;
  x1 = b.minus_i(d);
  x2 = a - c;
  x3 = b.plus_i(d);
}

template <class Z>
HWY_INLINE void butterfly_of_eight(Z* x) {
  Z e0 = x[0], e1 = x[2], e2 = x[4], e3 = x[6], o0 = x[1], o1 = x[3], o2 = x[5], o3 = x[7];
  butterfly_of_four(e0, e1, e2, e3);
  butterfly_of_four(o0, o1, o2, o3);
  constexpr auto side = std::numbers::sqrt2_v<typename Z::T> / 2;
  o1 = o1.minus_i(o1);
  o3 = o3.plus_i(o3);
  x[0] = e0 + o0;
  x[4] = e0 - o0;
  x[1] = e1.plus_scaled(side, o1);
  x[5] = e1.plus_scaled(-side, o1);
  x[2] = e2.minus_i(o2);
  x[6] = e2.plus_i(o2);
  x[3] = e3.plus_scaled(-side, o3);
  x[7] = e3.plus_scaled(side, o3);
}

// Elements j and radix - j meet the same cosines and opposite sines.
template <int most, class Z, class T>
HWY_INLINE void odd_butterfly(Z* x, int radix, const std::complex<T>* roots) {
  const int half = radix / 2;
  const Z first = x[0];
  Z sums[most / 2 + 1], differences[most / 2 + 1];
#pragma GCC unroll 3
  for (int j = 1; j <= half; ++j) {
    sums[j] = x[j] + x[radix - j];
    differences[j] = x[j] - x[radix - j];
    x[0] = x[0] + sums[j];
  }
#pragma GCC unroll 3
  for (int k = 1; k <= half; ++k) {
    Z even = first.plus_scaled(roots[k].real(), sums[1]), odd = differences[1] * roots[k].imag();
#pragma GCC unroll 3
    for (int j = 2, power = k; j <= half; ++j) {
      power += power + k < radix ? k : k - radix;
      even = even.plus_scaled(roots[power].real(), sums[j]);
      odd = odd.plus_scaled(roots[power].imag(), differences[j]);
    }
    x[k] = even.plus_i(odd);
    x[radix - k] = even.minus_i(odd);
  }
}

// The loops for the greatest radix serve any odd one. The last pass has no twiddles, and scales.
template <int most, bool is_last, class T>
HWY_NOINLINE void run_pass(const FourierPass<T>& pass, Table<T> from, Table<T> to, T scale) {
  using Z = Numbers<Wide<T>>;
  const int radix = most == max_fourier_radix ? pass.radix : most;
  const int64_t before = pass.before, after = is_last ? 1 : pass.after;
  const std::complex<T>*const roots = pass.roots.data(), *const twiddles = pass.twiddles.data();
  for (int64_t k = 0; k < before; ++k) {
    for (int64_t i = 0; i < after; ++i) {
      Z x[most];
      x[0] = from.get(i + after * radix * k);
#pragma GCC unroll 8
      for (int j = 1; j < radix; ++j) x[j] = from.get(i + after * (j + radix * k));
      if constexpr (most == 2) {
        const Z difference = x[0] - x[1];
        x[0] = x[0] + x[1];
        x[1] = difference;
      } else if constexpr (most == 4) {
        butterfly_of_four(x[0], x[1], x[2], x[3]);
      } else if constexpr (most == 8) {
        butterfly_of_eight(x);
      } else {
        odd_butterfly<most>(x, radix, roots);
      }
      to.set(i + after * k, is_last ? x[0] * scale : x[0]);
#pragma GCC unroll 8
      for (int j = 1; j < radix; ++j) {
        to.set(i + after * (k + before * j),
               is_last ? x[j] * scale : x[j] * Z::repeat(twiddles[i * (radix - 1) + j - 1]));
      }
    }
  }
}

template <bool is_last, class T>
void run_any_pass(const FourierPass<T>& pass, Table<T> from, Table<T> to, T scale) {
  switch (pass.radix) {
    case 2: return run_pass<2, is_last>(pass, from, to, scale);
    case 3: return run_pass<3, is_last>(pass, from, to, scale);
    case 4: return run_pass<4, is_last>(pass, from, to, scale);
    case 5: return run_pass<5, is_last>(pass, from, to, scale);
    case 7: return run_pass<7, is_last>(pass, from, to, scale);
    case 8: return run_pass<8, is_last>(pass, from, to, scale);
    default: return run_pass<max_fourier_radix, is_last>(pass, from, to, scale);
  }
}

// Between `count` lines and a table, where nothing but the strides is known.
template <class T>
void move_parts(const T* from, Strides in, int64_t in_gap, T* to, Strides out, int64_t out_gap,
                int64_t rows, int64_t columns) {
  for (const int part : {0, 1})
    copy_matrix(from + part * in_gap, in, to + part * out_gap, out, rows, columns, sizeof(T));
}

template <class T>
void read_lines(const std::complex<T>* from, Strides in, int64_t count, int64_t length, T* table) {
  constexpr int64_t n = lanes<T>;
  const T* const parts = reinterpret_cast<const T*>(from);
  if (count < n) std::fill_n(table, 2 * n * length, 0);
  if (count == n && (in.row == 1 || n == 1)) {
    for (int64_t i = 0; i < length; ++i)
      Table<T>(table, false).set(i, Numbers<Wide<T>>::load(from + i * in.column));
  } else if (in.column == 1) {
    copy_matrix(parts, {1, 2 * in.row}, table, {n, 1}, 2 * length, count, sizeof(T));
  } else {
    move_parts(parts, {2 * in.column, 2 * in.row}, 1, table, {2 * n, 1}, n, length, count);
  }
}

template <class T>
void write_lines(T* table, std::complex<T>* to, Strides out, int64_t count, int64_t length) {
  constexpr int64_t n = lanes<T>;
  T* const parts = reinterpret_cast<T*>(to);
  if (count == n && (out.row == 1 || n == 1)) {
    for (int64_t i = 0; i < length; ++i) Table<T>(table, false).get(i).store(to + i * out.column);
  } else if (out.column == 1) {
    copy_matrix(table, {1, n}, parts, {2 * out.row, 1}, count, 2 * length, sizeof(T));
  } else {
    move_parts(table, {2 * n, 1}, n, parts, {2 * out.column, 2 * out.row}, 1, length, count);
  }
}

template <class T>
void transform(std::span<const FourierPass<T>> passes, int64_t length, const Lines<T>& all,
               T* scratch) {
  const bool is_inverse = all.is_inverse;
  const T scale = is_inverse ? T(1 / double(length)) : 1;
  for (int64_t first = 0; first < all.count; first += lanes<T>) {
    const Lines<T> lines = all.some(first, std::min(lanes<T>, all.count - first));
    T *current = scratch, *spare = scratch + length * Table<T>::width;
    read_lines(lines.from, lines.in, lines.count, length, current);
    for (const FourierPass<T>& pass : passes) {
      const Table<T> from(current, is_inverse), to(spare, is_inverse);
      pass.after == 1 ? run_any_pass<true>(pass, from, to, scale)
                      : run_any_pass<false>(pass, from, to, scale);
      std::swap(current, spare);
    }
    if (lines.factors) {
      read_lines(lines.factors, lines.out, lines.count, length, spare);
      const Table<T> results(current, is_inverse), factors(spare, false);
      for (int64_t i = 0; i < length; ++i) results.set(i, results.get(i) * factors.get(i));
    }
    write_lines(current, lines.to, lines.out, lines.count, length);
  }
}

template <class T>
void multiply(const std::complex<T>* from, int64_t from_step, std::complex<T>* to, int64_t to_step,
              std::span<const std::complex<T>> factors, bool conjugates, T scale) {
  int64_t i = 0;
  const auto go_on = [&]<class Tag>(Tag) HWY_ATTR {
    using Z = Numbers<Tag>;
    for (constexpr int64_t n = hn::MaxLanes(Tag()); i + n <= std::ssize(factors); i += n) {
      const Z factor = Z::load(&factors[i]).conjugate(conjugates) * scale;
      (Z::load(from + i * from_step) * factor).store(to + i * to_step);
    }
  };
  if (from_step == 1 && to_step == 1) go_on(Wide<T>());
  go_on(Single<T>());
}

// Elements k and half - k make each other.
template <class T>
void untangle(const std::complex<T>* from, std::complex<T>* to, int64_t half,
              const std::complex<T>* turns, bool is_inverse) {
  int64_t k = 1;
  const auto go_on = [&]<class Tag>(Tag) HWY_ATTR {
    using Z = Numbers<Tag>;
    for (constexpr int64_t n = hn::MaxLanes(Tag()); 2 * (k + n - 1) <= half; k += n) {
      const int64_t mirror = half - k - n + 1;
      const Z a = Z::load(from + k) * T(0.5);
      const Z b = Z::load(from + mirror).reversed().conjugate() * T(0.5);
      const Z even = a + b, odd = (a - b) * Z::load(turns + k).conjugate(is_inverse);
      (even - odd).conjugate().reversed().store(to + mirror);
      (even + odd).store(to + k);
    }
  };
  go_on(Wide<T>());
  go_on(Single<T>());
}

template <class T>
FourierLoops<T> loops() {
  return {lanes<T>, transform<T>, multiply<T>, untangle<T>};
}

FourierLoops<float> float_loops() { return loops<float>(); }
FourierLoops<double> double_loops() { return loops<double>(); }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(float_loops);
HWY_EXPORT(double_loops);

template <>
FourierLoops<float> fourier_loops() {
  return HWY_DYNAMIC_DISPATCH(float_loops)();
}

template <>
FourierLoops<double> fourier_loops() {
  return HWY_DYNAMIC_DISPATCH(double_loops)();
}

}  // namespace weft::cpu
#endif
