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
constexpr int64_t max_direct_length = 2048;
// Neither side of a split line's matrix is shorter.
constexpr int64_t min_side = 6;
constexpr int64_t elements_at_once = 8192;

// Their product is `length`, unless that has a prime factor that is too great.
Dims radices_of(int64_t length) {
  const int twos = std::countr_zero(std::uint64_t(length));
  const int fours = twos % 3 == 2 ? 1 : twos % 3 == 1 && twos > 1 ? 2 : 0;
  Dims radices((twos - 2 * fours) / 3, 8);
  radices.insert(radices.end(), fours, 4);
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

// The least length from `least` on that splits into whole vectors, with no factors but 2, 3 and 5.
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

double nanoseconds_for(int64_t length, std::size_t part_bytes) {
  return 0.06 * double(part_bytes) * double(length) * double(std::bit_width(std::uint64_t(length)));
}

template <class T>
Tensor uninitialized_numbers(int64_t count) {
  return uninitialized(dtype_of<std::complex<T>>, {count});
}

template <class T>
std::vector<std::complex<T>> table_of(int64_t count) {
  require_room(count * sizeof(std::complex<T>));
  return std::vector<std::complex<T>>(count);
}

}  // namespace

void share_in_runs(int threads, int64_t count, int64_t size, double nanoseconds_each,
                   SharedWork work) {
  const int64_t runs = ceil_div(count, size);
  if (runs < threads) return work(0, count, threads);
  share_out(threads, nanoseconds_each * double(count), runs, [&](int64_t first, int64_t last) {
    work(first * size, std::min(last * size, count), 1);
  });
}

template <class T>
LineTransform<T>::Passes::Passes(int64_t size) : length(size) {
  if (length == 1) return;
  const Roots<T> roots(length);
  int64_t before = 1;
  for (const int64_t radix : radices_of(length)) {
    const int64_t after = length / before / radix;
    cpu::FourierPass<T>& pass = each.emplace_back();
    pass = {int(radix), before, after, table_of<T>(radix), table_of<T>(after * (radix - 1))};
    for (int64_t j = 0; j < radix; ++j) pass.roots[j] = roots[j * before * after];
    for (int64_t i = 0; i < after; ++i) {
      for (int64_t j = 1; j < radix; ++j)
        pass.twiddles[i * (radix - 1) + j - 1] = roots[i * j * before];
    }
    before *= radix;
  }
}

template <class T>
void LineTransform<T>::Passes::run(const cpu::Lines<T>& lines, int threads) const {
  const cpu::FourierLoops<T> loops = cpu::fourier_loops<T>();
  const auto work = [&](int64_t first, int64_t last) {
    const auto scratch = allocate_bytes(4 * length * loops.lanes * sizeof(T));
    first *= loops.lanes;
    last = std::min(last * loops.lanes, lines.count);
    loops.transform(each, length, lines.some(first, last - first), static_cast<T*>(scratch.get()));
  };
  share_out(threads, nanoseconds_for(length, sizeof(T)) * double(lines.count),
            ceil_div(lines.count, loops.lanes), work);
}

template <class T>
std::shared_ptr<const LineTransform<T>> LineTransform<T>::find(int64_t length, int64_t count,
                                                               int64_t step) {
  if (product(radices_of(length)) != length)
    return recent_table<LineTransform>(length, Method::chirp);
  const bool wastes_lanes = 2 * count <= cpu::fourier_loops<T>().lanes;
  const bool splits = (wastes_lanes || (step == 1 && length > max_direct_length)) &&
                      shorter_side(length) >= min_side;
  return recent_table<LineTransform>(length, splits ? Method::split : Method::direct);
}

template <class T>
LineTransform<T>::LineTransform(int64_t length, Method method) : length_(length), method_(method) {
  if (method == Method::direct) columns_ = Passes(length);
  if (method == Method::split) prepare_split();
  if (method == Method::chirp) prepare_chirp();
}

template <class T>
void LineTransform<T>::prepare_split() {
  columns_ = Passes(shorter_side(length_));
  rows_ = Passes(length_ / columns_.length);
  factors_ = table_of<T>(length_);
  const Roots<T> roots(length_);
  for (int64_t i = 0; i < columns_.length; ++i) {
    for (int64_t j = 0; j < rows_.length; ++j) factors_[i * rows_.length + j] = roots[i * j];
  }
}

// 2jk = j^2 + k^2 - (k - j)^2, which makes the transform a convolution between two products.
template <class T>
void LineTransform<T>::prepare_chirp() {
  const int64_t padded = convenient_length(2 * length_ - 1);
  factors_ = table_of<T>(length_);
  spectrum_ = table_of<T>(padded);
  const Roots<T> roots(2 * length_);
  for (int64_t j = 0, square = 0; j < length_; ++j) {
    factors_[j] = roots[square];
    spectrum_[j] = spectrum_[(padded - j) % padded] = std::conj(factors_[j]);
    square = (square + 2 * j + 1) % (2 * length_);
  }
  find(padded, 1)->run({spectrum_.data(), {padded, 1}, spectrum_.data(), {padded, 1}, 1}, 1);
}

template <class T>
int64_t LineTransform<T>::lines_at_once() const {
  const int64_t lines = ceil_div(elements_at_once, length_);
  return length_ > max_direct_length ? lines : round_up(lines, cpu::fourier_loops<T>().lanes);
}

template <class T>
void LineTransform<T>::in_runs(int64_t count, int threads, SharedWork work) const {
  const int64_t size = lines_at_once();
  share_in_runs(threads, count, size, nanoseconds(), [&](int64_t first, int64_t last, int own) {
    for (; first < last; first += size) work(first, std::min(first + size, last), own);
  });
}

template <class T>
double LineTransform<T>::nanoseconds() const {
  return nanoseconds_for(method_ == Method::chirp ? 3 * std::ssize(spectrum_) : length_, sizeof(T));
}

template <class T>
void LineTransform<T>::run(const cpu::Lines<T>& lines, int threads) const {
  if (method_ == Method::direct) return columns_.run(lines, threads);
  method_ == Method::split ? run_split(lines, threads) : run_chirp(lines, threads);
}

template <class T>
void LineTransform<T>::run_split(const cpu::Lines<T>& lines, int threads) const {
  const int64_t height = columns_.length, width = rows_.length;
  const int64_t in = lines.in.column, out = lines.out.column;
  share_in_runs(threads, lines.count, 1, nanoseconds(), [&](int64_t first, int64_t last, int own) {
    const Tensor memory = uninitialized_numbers<T>(length_);
    std::complex<T>* const matrix = memory.data<std::complex<T>>().data();
    for (int64_t i = first; i < last; ++i) {
      const cpu::Lines<T> line = lines.some(i, 1);
      columns_.run({line.from,
                    {in, in * width},
                    matrix,
                    {1, width},
                    width,
                    line.is_inverse,
                    factors_.data()},
                   own);
      rows_.run({matrix, {width, 1}, line.to, {out, out * height}, height, line.is_inverse}, own);
    }
  });
}

// The inverse is the same with the conjugates of the chirp and of its spectrum.
template <class T>
void LineTransform<T>::run_chirp(const cpu::Lines<T>& lines, int threads) const {
  const int64_t padded = std::ssize(spectrum_);
  const auto inner = find(padded, lines.count);
  const int64_t size = std::min(inner->lines_at_once(), lines.count);
  const auto multiply = cpu::fourier_loops<T>().multiply;
  const bool is_inverse = lines.is_inverse;
  const T scale = is_inverse ? T(1 / double(length_)) : 1;
  const auto work = [&](int64_t first, int64_t last, int own) {
    const Tensor memory = uninitialized_numbers<T>(size * padded);
    std::complex<T>* const rows = memory.data<std::complex<T>>().data();
    for (; first < last; first += size) {
      const cpu::Lines<T> some = lines.some(first, std::min(size, last - first));
      for (int64_t i = 0; i < some.count; ++i) {
        std::complex<T>* const row = rows + i * padded;
        multiply(some.from + i * some.in.row, some.in.column, row, 1, factors_, is_inverse, 1);
        std::fill(row + length_, row + padded, 0);
      }
      inner->run({rows, {padded, 1}, rows, {padded, 1}, some.count}, own);
      for (int64_t i = 0; i < some.count; ++i)
        multiply(rows + i * padded, 1, rows + i * padded, 1, spectrum_, is_inverse, 1);
      inner->run({rows, {padded, 1}, rows, {padded, 1}, some.count, true}, own);
      for (int64_t i = 0; i < some.count; ++i) {
        multiply(rows + i * padded, 1, some.to + i * some.out.row, some.out.column, factors_,
                 is_inverse, scale);
      }
    }
  };
  share_in_runs(threads, lines.count, size, nanoseconds(), work);
}

template class LineTransform<float>;
template class LineTransform<double>;

}  // namespace weft::spectral
