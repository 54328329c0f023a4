#include "ops/spectral/line_transform.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/memory_budget.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "ops/spectral/recent_tables.h"
#include "ops/spectral/roots.h"

namespace weft::spectral {
namespace {

// The lanes of longer lines outgrow a core's cache.
constexpr int64_t max_length_in_lanes = 4096;
// Neither side of a folded line's matrix is shorter.
constexpr int64_t min_side = 6;

// Their product is `length`, unless that has a prime factor that is too great.
Dims radices_of(int64_t length) {
  const int twos = std::countr_zero(std::uint64_t(length));
  // From nine twos on, the eight results of a butterfly would all fall in one set of the cache.
  const int eights = twos < 9 ? (twos % 3 == 1 ? std::max(twos / 3 - 1, 0) : twos / 3) : twos % 2;
  Dims radices((twos - 3 * eights) / 2, 4);
  radices.insert(radices.end(), eights, 8);
  if (twos == 1) radices.push_back(2);
  length >>= twos;
  for (int radix = 3; radix <= cpu::max_fourier_radix; radix += 2) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return radices;
}

// The greatest divisor up to the square root.
int64_t shorter_side(int64_t length) {
  auto side = int64_t(std::sqrt(length));
  while (length % side != 0) --side;
  return side;
}

// The least length from `least` on that folds into whole vectors, with no factors but 2, 3 and 5.
int64_t convenient_length(int64_t least) {
  constexpr int64_t unit = 64;
  const int64_t units = ceil_div(least, unit);
  int64_t best = INT64_MAX;
  for (int64_t fives = 1; fives < 5 * units; fives *= 5) {
    for (int64_t odd = fives; odd < 5 * units; odd *= 3)
      best = std::min(best, odd * int64_t(std::bit_ceil(std::uint64_t(ceil_div(units, odd)))));
  }
  return best * unit;
}

// The length itself, or that of the convolution which stands for it.
int64_t inner_length_of(int64_t length) {
  return product(radices_of(length)) == length ? length : convenient_length(2 * length - 1);
}

template <class T>
double nanoseconds_for(const cpu::FourierPlan<T>& plan) {
  const auto length = std::uint64_t(plan.inner_length());
  return (plan.chirp.empty() ? 0.05 : 0.1) * double(sizeof(T) * length * std::bit_width(length));
}

template <class T>
std::shared_ptr<std::complex<T>> uninitialized_numbers(int64_t count) {
  return std::static_pointer_cast<std::complex<T>>(allocate_bytes(count * sizeof(std::complex<T>)));
}

template <class T>
std::vector<std::complex<T>> table_of(int64_t count) {
  require_room(count * sizeof(std::complex<T>));
  return std::vector<std::complex<T>>(count);
}

template <class T>
std::vector<cpu::FourierPass<T>> passes_for(int64_t length) {
  std::vector<cpu::FourierPass<T>> passes;
  const Roots<T> roots(length);
  int64_t before = 1;
  for (const int64_t radix : radices_of(length)) {
    const int64_t after = length / before / radix;
    cpu::FourierPass<T>& pass = passes.emplace_back();
    pass = {int(radix), before, after, table_of<T>(radix), table_of<T>(after * (radix - 1))};
    for (int64_t j = 0; j < radix; ++j) pass.roots[j] = roots[j * before * after];
    for (int64_t i = 0; i < after; ++i) {
      for (int64_t j = 1; j < radix; ++j)
        pass.twiddles[i * (radix - 1) + j - 1] = roots[i * j * before];
    }
    before *= radix;
  }
  return passes;
}

template <class T>
cpu::Lines<T> in_place(std::complex<T>* line, bool is_inverse) {
  return {line, {0, 1}, line, {0, 1}, 1, is_inverse};
}

// 2jk = j^2 + k^2 - (k - j)^2, which makes the transform a convolution between two products.
template <class T>
void add_chirp(cpu::FourierPlan<T>& plan, int64_t padded) {
  plan.chirp = table_of<T>(plan.length);
  plan.spectrum = table_of<T>(padded);
  const Roots<T> roots(2 * plan.length);
  for (int64_t j = 0, square = 0; j < plan.length; ++j) {
    plan.chirp[j] = roots[square];
    plan.spectrum[j] = plan.spectrum[(padded - j) % padded] = std::conj(plan.chirp[j]);
    square = (square + 2 * j + 1) % (2 * plan.length);
  }
  LineTransform<T>::find(padded, 1)->run(in_place(plan.spectrum.data(), false), 1);
}

template <class T, class Lines>
void run_in_lanes(void (*loop)(const cpu::FourierPlan<T>&, const Lines&, T*),
                  const cpu::FourierPlan<T>& plan, const Lines& lines, int threads) {
  const int64_t lanes = cpu::fourier_loops<T>().lanes;
  const auto work = [&](int64_t first, int64_t last) {
    const auto scratch = allocate_bytes(4 * (plan.inner_length() + 1) * lanes * sizeof(T));
    const int64_t count = std::min(last * lanes, lines.count) - first * lanes;
    loop(plan, lines.some(first * lanes, count), static_cast<T*>(scratch.get()));
  };
  share_out(threads, nanoseconds_for(plan) * double(lines.count), ceil_div(lines.count, lanes),
            work);
}

}  // namespace

void share_items(int threads, int64_t count, double nanoseconds_each,
                 absl::FunctionRef<void(int64_t, int)> work) {
  const bool are_few = count < threads;
  share_out(are_few ? 1 : threads, nanoseconds_each * double(count), count,
            [&](int64_t first, int64_t last) {
              for (int64_t item = first; item < last; ++item) work(item, are_few ? threads : 1);
            });
}

template <class T>
std::shared_ptr<const LineTransform<T>> LineTransform<T>::find(int64_t length, int64_t count,
                                                               int64_t step) {
  const int64_t inner = inner_length_of(length);
  const bool wastes_lanes = 2 * count <= cpu::fourier_loops<T>().lanes;
  const bool folds = (wastes_lanes || (step == 1 && inner > max_length_in_lanes)) &&
                     shorter_side(inner) >= min_side;
  return recent_table<LineTransform>(length, folds ? Method::one_by_one : Method::in_lanes);
}

template <class T>
LineTransform<T>::LineTransform(int64_t length, Method method) : method_(method), whole_{length} {
  const int64_t inner = inner_length_of(length);
  if (inner != length) add_chirp(whole_, inner);
  if (method == Method::in_lanes) whole_.passes = passes_for<T>(inner);
  if (method == Method::in_lanes || inner != length) return;
  const int64_t height = shorter_side(length), width = length / height;
  columns_ = {height, passes_for<T>(height)};
  rows_ = {width, passes_for<T>(width)};
  factors_ = table_of<T>(length);
  const Roots<T> roots(length);
  for (int64_t i = 0; i < height; ++i) {
    for (int64_t j = 0; j < width; ++j) factors_[i * width + j] = roots[i * j];
  }
}

template <class T>
double LineTransform<T>::nanoseconds() const {
  return nanoseconds_for(whole_);
}

template <class T>
void LineTransform<T>::run(const cpu::Lines<T>& lines, int threads) const {
  if (method_ == Method::in_lanes)
    return run_in_lanes(cpu::fourier_loops<T>().transform, whole_, lines, threads);
  share_items(threads, lines.count, nanoseconds(), [&](int64_t i, int own) {
    whole_.chirp.empty() ? run_folded(lines.some(i, 1), own) : run_convolved(lines.some(i, 1), own);
  });
}

template <class T>
void LineTransform<T>::run(const cpu::RealLines<T>& lines, int threads) const {
  if (method_ == Method::in_lanes)
    return run_in_lanes(cpu::fourier_loops<T>().transform_real, whole_, lines, threads);
  share_items(threads, lines.count, nanoseconds(), [&](int64_t i, int own) {
    lines.length % 2 == 0 ? run_paired(lines.some(i, 1), own) : run_widened(lines.some(i, 1), own);
  });
}

template <class T>
void LineTransform<T>::run_folded(const cpu::Lines<T>& line, int threads) const {
  const int64_t height = columns_.length, width = rows_.length;
  const int64_t in = line.in.column, out = line.out.column;
  const auto matrix = uninitialized_numbers<T>(whole_.length);
  const cpu::Lines<T> columns{line.from, {in, in * width}, matrix.get(),   {1, width},
                              width,     line.is_inverse,  factors_.data()};
  const cpu::Lines<T> rows{matrix.get(),        {width, 1}, line.to,
                           {out, out * height}, height,     line.is_inverse};
  run_in_lanes(cpu::fourier_loops<T>().transform, columns_, columns, threads);
  run_in_lanes(cpu::fourier_loops<T>().transform, rows_, rows, threads);
}

// The inverse is the same with the conjugates of the chirp and of its spectrum.
template <class T>
void LineTransform<T>::run_convolved(const cpu::Lines<T>& line, int threads) const {
  const int64_t padded = whole_.inner_length();
  const auto inner = find(padded, 1);
  const auto multiply = cpu::fourier_loops<T>().multiply;
  const auto memory = uninitialized_numbers<T>(padded);
  std::complex<T>* const row = memory.get();
  multiply(line.from, line.in.column, row, 1, whole_.chirp, line.is_inverse, 1);
  std::fill(row + whole_.length, row + padded, 0);
  inner->run(in_place(row, false), threads);
  multiply(row, 1, row, 1, whole_.spectrum, line.is_inverse, 1);
  inner->run(in_place(row, true), threads);
  const T scale = line.is_inverse ? T(1 / double(whole_.length)) : 1;
  multiply(row, 1, line.to, line.out.column, whole_.chirp, line.is_inverse, scale);
}

template <class T>
void LineTransform<T>::run_paired(const cpu::RealLines<T>& line, int threads) const {
  auto* const pairs = reinterpret_cast<std::complex<T>*>(line.signal);
  const auto untangle = cpu::fourier_loops<T>().untangle;
  if (line.is_inverse) {
    untangle(line.spectrum, pairs, whole_.length, line.turns, true);
    run(in_place(pairs, true), threads);
  } else {
    run(cpu::Lines<T>{pairs, {0, 1}, line.spectrum, {0, 1}, 1}, threads);
    untangle(line.spectrum, line.spectrum, whole_.length, line.turns, false);
  }
}

template <class T>
void LineTransform<T>::run_widened(const cpu::RealLines<T>& line, int threads) const {
  const auto memory = uninitialized_numbers<T>(line.length);
  std::complex<T>* const row = memory.get();
  if (line.is_inverse) {
    std::copy_n(line.spectrum, line.bins(), row);
    row[0].imag(0);
    for (int64_t k = 1; k < line.bins(); ++k) row[line.length - k] = std::conj(row[k]);
    run(in_place(row, true), threads);
    for (int64_t i = 0; i < line.length; ++i) line.signal[i] = row[i].real();
  } else {
    std::copy_n(line.signal, line.length, row);
    run(in_place(row, false), threads);
    std::copy_n(row, line.bins(), line.spectrum);
  }
}

template class LineTransform<float>;
template class LineTransform<double>;

}  // namespace weft::spectral
