#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "devices/cpu/kernel.h"
#include "devices/cpu/map/scalar_functions.h"

namespace weft::cpu {
namespace {

using std::uint64_t;

template <class T>
using KeyOf = std::conditional_t<sizeof(T) <= 4, std::uint32_t, uint64_t>;

// The elements of a row as numbers that ascend in the wanted order. Both zeros are equal, and NaNs
// are equal and the greatest.
template <class T>
struct Keys {
  using Key = KeyOf<T>;

  Key operator[](int64_t position) const {
    constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);
    const T x = row[position];
    if constexpr (std::is_floating_point_v<T>) {
      const Key bits = std::bit_cast<Key>(x), size = x == 0 ? 0 : bits & ~sign;
      const Key negative = Key{0} - (bits >> (8 * sizeof(Key) - 1));
      return ((sign + ((size ^ negative) - negative)) | (Key{0} - Key(std::isnan(x)))) ^ flip;
    } else {
      return (Key(x) + (std::is_signed_v<T> ? sign : 0)) ^ flip;
    }
  }

  // Whether one of these elements may come before `bound`.
  bool may_precede(int64_t first, int64_t count, T bound) const {
    const T* const x = row + first;
    Key any = 0;
    if (flip) {
#pragma omp simd reduction(| : any)
      for (int64_t i = 0; i < count; ++i) any |= x[i] <= bound ? 0 : Key(-1);
    } else {
#pragma omp simd reduction(| : any)
      for (int64_t i = 0; i < count; ++i) any |= x[i] >= bound ? 0 : Key(-1);
    }
    return any != 0;
  }

  const T* row;
  int64_t size;
  Key flip;
};

constexpr int64_t max_counted = 32;

// Each element's place is the number of those that come before it, which takes no branch.
template <class T>
void sort_by_counting(Keys<T> keys, int64_t count, int64_t* order) {
  using Key = KeyOf<T>;
  Key held[max_counted + 4], places[max_counted + 4];
  int64_t sorted[max_counted];
  const int size = int(keys.size), even = (size + 3) / 4 * 4;
  for (int i = 0; i < size; ++i) held[i] = keys[i];
  std::fill_n(held + size, 4, 0);
  for (int first = 0; first < even; first += 4) {
    Key own[4] = {};
    for (int other = 0; other < size; ++other) {
#pragma omp simd
      for (int i = 0; i < 4; ++i) {
        const Key key = held[first + i];
        own[i] += (held[other] < key) | ((held[other] == key) & (other < first + i));
      }
    }
    std::copy_n(own, 4, places + first);
  }
  for (int i = 0; i < size; ++i) sorted[places[i]] = i;
  for (int64_t i = 0; i < count; ++i) order[i] = sorted[i];
}

bool selects(int64_t size, int64_t count) { return count <= size / 16; }

using Entry = std::pair<uint64_t, int64_t>;

// Keeps the best so far in a heap, whose worst most runs of elements fail to beat.
template <class T>
void select(Keys<T> keys, int64_t count, Entry* best, int64_t* order) {
  constexpr int64_t run = 32;
  for (int64_t i = 0; i < count; ++i) best[i] = {keys[i], i};
  std::make_heap(best, best + count);
  for (int64_t first = count; first < keys.size; first += run) {
    if (first + run <= keys.size && !keys.may_precede(first, run, keys.row[best->second])) continue;
    for (int64_t i = first; i < std::min(first + run, keys.size); ++i) {
      if (keys[i] >= best->first) continue;
      std::pop_heap(best, best + count);
      best[count - 1] = {keys[i], i};
      std::push_heap(best, best + count);
    }
  }
  std::sort_heap(best, best + count);
  for (int64_t i = 0; i < count; ++i) order[i] = best[i].second;
}

constexpr int max_digit_bits = 11, max_digits = 3;

// A radix sort of words that hold a key's leading bits above its position. Ties are settled after.
template <class T>
void sort_by_digits(Keys<T> keys, int64_t count, uint64_t* words, int64_t* order) {
  const int64_t size = keys.size;
  uint64_t *spare = words + size, least = UINT64_MAX, greatest = 0;
  for (int64_t i = 0; i < size; ++i) {
    words[i] = keys[i];
    least = std::min(least, words[i]);
    greatest = std::max(greatest, words[i]);
  }
  const int position_bits = int(std::bit_width(uint64_t(size - 1)));
  const int digit_bits =
      std::min({position_bits, max_digit_bits, (64 - position_bits) / max_digits});
  const int range_bits = int(std::bit_width(greatest - least));
  const int digits = std::min<int>(max_digits, int(ceil_div(range_bits, digit_bits)));
  const int dropped_bits = std::max(range_bits - digits * digit_bits, 0);
  const uint64_t values = uint64_t{1} << digit_bits;
  uint64_t* const starts = spare + size;
  std::fill_n(starts, max_digits * values, 0);
  for (int64_t i = 0; i < size; ++i) {
    const uint64_t leading = (words[i] - least) >> dropped_bits;
    words[i] = leading << position_bits | i;
#pragma GCC unroll 3
    for (int digit = 0; digit < max_digits; ++digit)
      ++starts[digit * values + (leading >> digit * digit_bits & (values - 1))];
  }
  // If two digits leave few ties, as of random keys, settling those costs less than a third pass.
  const auto chance_of_tie = [&](int digit) {
    const uint64_t* const counts = starts + digit * values;
    return double(std::inner_product(counts, counts + values, counts, uint64_t{0})) / double(size) /
           double(size);
  };
  const int skipped =
      digits == 3 && size >= 4096 && chance_of_tie(1) * chance_of_tie(2) * double(size) < 0.1;
  const int sorted_from = position_bits + skipped * digit_bits;
  for (int digit = skipped; digit < digits; ++digit, std::swap(words, spare)) {
    uint64_t* const next = starts + digit * values;
    std::exclusive_scan(next, next + values, next, uint64_t{0});
    const int shift = position_bits + digit * digit_bits;
    for (int64_t i = 0; i < size; ++i) spare[next[words[i] >> shift & (values - 1)]++] = words[i];
  }
  const auto position = [&](uint64_t word) {
    return int64_t(word & ((uint64_t{1} << position_bits) - 1));
  };
  for (int64_t first = 0, end = 1; dropped_bits + skipped > 0 && first < count; first = end++) {
    while (end < size && (words[end] ^ words[first]) >> sorted_from == 0) ++end;
    const auto precedes = [&](uint64_t a, uint64_t b) {
      return std::pair(keys[position(a)], a) < std::pair(keys[position(b)], b);
    };
    if (end - first > 1 && !std::is_sorted(words + first, words + end, precedes))
      std::sort(words + first, words + end, precedes);
  }
  std::transform(words, words + count, order, position);
}

template <class T>
void sort_row(const void* row, int64_t size, int64_t count, bool descends, std::byte* scratch,
              int64_t* order) {
  const Keys<T> keys{static_cast<const T*>(row), size, descends ? KeyOf<T>(-1) : 0};
  if (size <= max_counted) return sort_by_counting(keys, count, order);
  if (selects(size, count)) return select(keys, count, reinterpret_cast<Entry*>(scratch), order);
  sort_by_digits(keys, count, reinterpret_cast<uint64_t*>(scratch), order);
}

}  // namespace

Kernel compile(const Sort& sort, const Site& site) {
  const View& table = site.operand(0);
  const int64_t rows = table.dims[0], size = table.dims[1], count = site.result().dims[1];
  const int64_t row_bytes = size * int64_t(size_of(table.dtype));
  const auto sort_one = visit_arithmetic(table.dtype, []<class T>(T) { return &sort_row<T>; });
  const Address source = site.operand_address(0), target = site.result_address();
  const auto run = [=](const Frame& frame) {
    const int threads = threads_for(2 * double(rows * size), frame.threads);
    parallel_for(threads, rows, [&](int64_t first, int64_t last, int thread) {
      for (int64_t row = first; row < last; ++row)
        sort_one(frame.at(source) + row * row_bytes, size, count, sort.order == Order::descending,
                 rows == 1 ? frame.shared_scratch : frame.scratch_of(thread),
                 frame.at<int64_t>(target) + row * count);
    });
  };
  const std::size_t bytes = selects(size, count)
                                ? count * sizeof(Entry)
                                : (2 * size + (max_digits << max_digit_bits)) * sizeof(uint64_t);
  return {run, rows == 1 ? bytes : 0, rows == 1 ? 0 : bytes};
}

}  // namespace weft::cpu
