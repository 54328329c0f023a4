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

  // GCC compiles an implicit one without the target's attributes, and cannot inline NEON's into it.
  HWY_INLINE Numbers() {}  // NOLINT(modernize-use-equals-default)
  HWY_INLINE Numbers(hn::Vec<Tag> real, hn::Vec<Tag> imaginary) : re(real), im(imaginary) {}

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

// Moves `size` numbers of each of `count` lines, `gap` apart, to as many vectors, or back. Lanes
// that have no line repeat the last.
template <bool to_lanes, class T, class Number>
void transpose(Number* lines, int64_t gap, int64_t count, int64_t size, T* vectors) {
  constexpr int n = lanes<T>;
  Number* line[n];
  for (int i = 0; i < n; ++i) line[i] = lines + std::min<int64_t>(i, count - 1) * gap;
  int64_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  // Shuffles are cheap within 16 bytes, and loads and stores cross between those for nothing.
  constexpr int side = 16 / sizeof(T);
  const Wide<T> tag;
  const hn::CappedTag<T, side> block;
  for (; done + side <= size; done += side) {
    hn::Vec<Wide<T>> square[side], next[side];
#pragma GCC unroll 4
    for (int i = 0; i < side; ++i) {
      if constexpr (!to_lanes) {
        square[i] = hn::Load(tag, vectors + (done + i) * n);
      } else if constexpr (n == side) {
        square[i] = hn::LoadU(block, line[i] + done);
      } else {
        square[i] = hn::Combine(tag, hn::LoadU(block, line[i + side] + done),
                                hn::LoadU(block, line[i] + done));
      }
    }
#pragma GCC unroll 2
    for (int span = 1; span < side; span *= 2) {
#pragma GCC unroll 2
      for (int i = 0; i < side / 2; ++i) {
        next[2 * i] = hn::InterleaveLower(tag, square[i], square[i + side / 2]);
        next[2 * i + 1] = hn::InterleaveUpper(tag, square[i], square[i + side / 2]);
      }
#pragma GCC unroll 4
      for (int i = 0; i < side; ++i) square[i] = next[i];
    }
#pragma GCC unroll 4
    for (int i = 0; i < side; ++i) {
      if constexpr (to_lanes) {
        hn::Store(square[i], tag, vectors + (done + i) * n);
      } else if constexpr (n == side) {
        hn::StoreU(square[i], block, line[i] + done);
      } else {
        hn::StoreU(hn::LowerHalf(block, square[i]), block, line[i] + done);
        hn::StoreU(hn::UpperHalf(block, square[i]), block, line[i + side] + done);
      }
    }
  }
#endif
  for (; done < size; ++done) {
    for (int i = 0; i < n; ++i) {
      if constexpr (to_lanes) {
        vectors[done * n + i] = line[i][done];
      } else {
        line[i][done] = vectors[done * n + i];
      }
    }
  }
}

template <class T>
void read_lines(const std::complex<T>* from, Strides in, int64_t count, int64_t length, T* table) {
  constexpr int64_t n = lanes<T>;
  if (in.column == 1)
    return transpose<true>(reinterpret_cast<const T*>(from), 2 * in.row, count, 2 * length, table);
  std::complex<T> picked[n];
  for (int64_t i = 0; i < length; ++i, from += in.column) {
    const bool is_whole = count == n && in.row == 1;
    for (int64_t k = 0; k < count && !is_whole; ++k) picked[k] = from[k * in.row];
    Table<T>(table, false).set(i, Numbers<Wide<T>>::load(is_whole ? from : picked));
  }
}

template <class T>
void write_lines(T* table, std::complex<T>* to, Strides out, int64_t count, int64_t length) {
  constexpr int64_t n = lanes<T>;
  if (out.column == 1)
    return transpose<false>(reinterpret_cast<T*>(to), 2 * out.row, count, 2 * length, table);
  std::complex<T> picked[n];
  for (int64_t i = 0; i < length; ++i, to += out.column) {
    const bool is_whole = count == n && out.row == 1;
    Table<T>(table, false).get(i).store(is_whole ? to : picked);
    for (int64_t k = 0; k < count && !is_whole; ++k) to[k * out.row] = picked[k];
  }
}

// Makes frequencies k and half - k of real numbers from those of their pairs. With the conjugate of
// the turn, it goes back.
template <class Z>
HWY_INLINE void untangle_two(Z& low, Z& high, Z turn) {
  const typename Z::T half = 0.5;
  const Z a = low * half, b = high.conjugate() * half;
  const Z even = a + b, odd = (a - b) * turn;
  low = even + odd;
  high = (even - odd).conjugate();
}

// The same for frequencies 0 and half, which are real, and share the first pair.
template <class Z>
HWY_INLINE void untangle_ends(Z& low, Z& high, bool is_inverse) {
  const Z zero = Z::repeat(0);
  if (is_inverse) {
    low = Z{hn::Add(low.re, high.re), hn::Sub(low.re, high.re)} * 0.5;
  } else {
    high = {hn::Sub(low.re, low.im), zero.im};
    low = {hn::Add(low.re, low.im), zero.im};
  }
}

// The lines that are in the lanes, and as much memory again for the passes to write to.
template <class T>
class Workspace {
 public:
  using Z = Numbers<Wide<T>>;

  Workspace(const FourierPlan<T>& plan, T* scratch)
      : current(scratch),
        spare(scratch + (plan.inner_length() + 1) * Table<T>::width),
        plan_(plan) {}

  Table<T> table(bool is_swapped = false) const { return {current, is_swapped}; }

  void transform(bool is_inverse) {
    const T scale = is_inverse ? T(1 / double(plan_.length)) : 1;
    if (plan_.chirp.empty()) return run_passes(is_inverse, scale);
    multiply(plan_.chirp, is_inverse);
    std::fill(current + plan_.length * Table<T>::width,
              current + plan_.inner_length() * Table<T>::width, 0);
    run_passes(is_inverse, scale);
    multiply(plan_.spectrum, is_inverse);
    run_passes(!is_inverse, T(1 / double(plan_.inner_length())));
    multiply(plan_.chirp, is_inverse);
  }

  void untangle(const std::complex<T>* turns, bool is_inverse) const {
    const Table<T> lines = table();
    for (int64_t k = 0, mirror = plan_.length; k <= mirror; ++k, --mirror) {
      Z low = lines.get(k), high = lines.get(k == 0 && !is_inverse ? k : mirror);
      k == 0 ? untangle_ends(low, high, is_inverse)
             : untangle_two(low, high, Z::repeat(turns[k]).conjugate(is_inverse));
      lines.set(mirror, high);
      lines.set(k, low);
    }
  }

  T *current, *spare;

 private:
  void run_passes(bool is_swapped, T scale) {
    for (const FourierPass<T>& pass : plan_.passes) {
      const Table<T> from(current, is_swapped), to(spare, is_swapped);
      pass.after == 1 ? run_any_pass<true>(pass, from, to, scale)
                      : run_any_pass<false>(pass, from, to, scale);
      std::swap(current, spare);
    }
  }

  void multiply(std::span<const std::complex<T>> factors, bool is_swapped) const {
    const Table<T> lines = table(is_swapped);
    for (int64_t i = 0; i < std::ssize(factors); ++i)
      lines.set(i, lines.get(i) * Z::repeat(factors[i]));
  }

  const FourierPlan<T>& plan_;
};

template <class T>
void transform(const FourierPlan<T>& plan, const Lines<T>& all, T* scratch) {
  Workspace<T> work(plan, scratch);
  for (int64_t first = 0; first < all.count; first += lanes<T>) {
    const Lines<T> lines = all.some(first, std::min(lanes<T>, all.count - first));
    read_lines(lines.from, lines.in, lines.count, plan.length, work.current);
    work.transform(all.is_inverse);
    if (lines.factors) {
      read_lines(lines.factors, lines.out, lines.count, plan.length, work.spare);
      const Table<T> results = work.table(all.is_inverse), factors(work.spare, false);
      for (int64_t i = 0; i < plan.length; ++i) results.set(i, results.get(i) * factors.get(i));
    }
    write_lines(work.current, lines.to, lines.out, lines.count, plan.length);
  }
}

template <class T>
void to_spectrum(Workspace<T>& work, const RealLines<T>& lines) {
  const bool is_even = lines.length % 2 == 0;
  transpose<true>(lines.signal, lines.length, lines.count, lines.length,
                  is_even ? work.current : work.spare);
  for (int64_t i = 0; i < lines.length && !is_even; ++i)
    work.table().set(i, {hn::Load(Wide<T>(), work.spare + i * lanes<T>), hn::Zero(Wide<T>())});
  work.transform(false);
  if (is_even) work.untangle(lines.turns, false);
  write_lines(work.current, lines.spectrum, {lines.bins(), 1}, lines.count, lines.bins());
}

template <class T>
void to_signal(Workspace<T>& work, const RealLines<T>& lines) {
  const bool is_even = lines.length % 2 == 0;
  read_lines(lines.spectrum, {lines.bins(), 1}, lines.count, lines.bins(), work.current);
  if (is_even) {
    work.untangle(lines.turns, true);
  } else {
    const Table<T> table = work.table();
    table.set(0, {table.get(0).re, hn::Zero(Wide<T>())});
    for (int64_t k = 1; k < lines.bins(); ++k)
      table.set(lines.length - k, table.get(k).conjugate());
  }
  work.transform(true);
  for (int64_t i = 0; i < lines.length && !is_even; ++i)
    hn::Store(work.table().get(i).re, Wide<T>(), work.current + i * lanes<T>);
  transpose<false>(lines.signal, lines.length, lines.count, lines.length, work.current);
}

template <class T>
void transform_real(const FourierPlan<T>& plan, const RealLines<T>& all, T* scratch) {
  Workspace<T> work(plan, scratch);
  for (int64_t first = 0; first < all.count; first += lanes<T>) {
    const RealLines<T> lines = all.some(first, std::min(lanes<T>, all.count - first));
    all.is_inverse ? to_signal(work, lines) : to_spectrum(work, lines);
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

template <class T>
void untangle(const std::complex<T>* from, std::complex<T>* to, int64_t half,
              const std::complex<T>* turns, bool is_inverse) {
  int64_t k = 1;
  const auto go_on = [&]<class Tag>(Tag) HWY_ATTR {
    using Z = Numbers<Tag>;
    for (constexpr int64_t n = hn::MaxLanes(Tag()); 2 * (k + n - 1) <= half; k += n) {
      const int64_t mirror = half - k - n + 1;
      Z low = Z::load(from + k), high = Z::load(from + mirror).reversed();
      untangle_two(low, high, Z::load(turns + k).conjugate(is_inverse));
      high.reversed().store(to + mirror);
      low.store(to + k);
    }
  };
  go_on(Wide<T>());
  go_on(Single<T>());
  using One = Numbers<Single<T>>;
  One low = One::load(from), high = One::load(is_inverse ? from + half : from);
  untangle_ends(low, high, is_inverse);
  low.store(to);
  if (!is_inverse) high.store(to + half);
}

template <class T>
FourierLoops<T> loops() {
  return {lanes<T>, transform<T>, transform_real<T>, multiply<T>, untangle<T>};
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
