#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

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

struct Range {
  void add(const Range& other) {
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
  }
  int bits() const { return int(std::bit_width(greatest - least)); }

  uint64_t least = UINT64_MAX, greatest = 0;
};

// One thread's run of the words.
struct Part {
  int64_t first, last;
  Range range;
  // For each digit and each of its values: how many words have it, and then where the next goes.
  uint64_t counts[max_digits << max_digit_bits];
};

// A radix sort of words that hold a key's leading bits above its position. Ties are settled after.
template <class T>
class DigitSort {
 public:
  DigitSort(Keys<T> keys, uint64_t* words, std::span<Part> parts)
      : keys_(keys),
        words_(words),
        spare_(words + keys.size),
        parts_(parts),
        position_bits_(int(std::bit_width(uint64_t(keys.size - 1)))),
        digit_bits_(std::min({position_bits_, max_digit_bits, (64 - position_bits_) / max_digits})),
        values_(uint64_t{1} << digit_bits_) {
    for (int64_t i = 0, count = std::ssize(parts); i < count; ++i) {
      parts[i].first = keys.size * i / count;
      parts[i].last = keys.size * (i + 1) / count;
    }
  }

  void run(int64_t count, int64_t* order) {
    const std::optional<Range> range = find_range();
    if (!range) return;
    least_ = range->least;
    const int range_bits = range->bits();
    digits_ = std::min<int>(max_digits, int(ceil_div(range_bits, digit_bits_)));
    dropped_bits_ = std::max(range_bits - digits_ * digit_bits_, 0);
    if (!for_each_part(&DigitSort::pack)) return;

    // If two digits leave few ties, as of random keys, settling those costs less than a third pass.
    const int skipped = digits_ == 3 && keys_.size >= 4096 &&
                        chance_of_tie(1) * chance_of_tie(2) * double(keys_.size) < 0.1;
    for (digit_ = skipped; digit_ < digits_; ++digit_, std::swap(words_, spare_)) {
      const bool have_moved = parts_.size() > 1 && digit_ > skipped;
      if ((have_moved || digit_ < first_counted()) && !for_each_part(&DigitSort::count_digit))
        return;
      place_digit();
      if (!for_each_part(&DigitSort::deal)) return;
    }

    const bool may_tie = dropped_bits_ + skipped > 0;
    tied_below_ = may_tie ? uint64_t{1} << (position_bits_ + skipped * digit_bits_) : 0;
    share_results(count);
    for_each_part([&](const DigitSort&, const Part& part) {
      if (may_tie) settle_ties(part);
      if (part.first < count)
        std::transform(words_ + part.first, words_ + std::min(part.last, count), order + part.first,
                       position_finder());
    });
  }

 private:
  // False if the step is interrupted, and so some part may have been left out.
  template <class Work>
  bool for_each_part(Work work) const {
    parallel_for(int(parts_.size()), std::ssize(parts_), [&](int64_t first, int64_t last, int) {
      for (Part& part : parts_.subspan(first, last - first)) std::invoke(work, *this, part);
    });
    return parts_.size() == 1 || !Interruption::is_pending();
  }

  Range range_of(int64_t first, int64_t last) const {
    Range range;
    for (; first < last; ++first) range.add({keys_[first], keys_[first]});
    return range;
  }

  // One that has all the keys. Empty if the step is interrupted.
  std::optional<Range> find_range() const {
    // If the first keys span half of all that there are, the others need not be read.
    constexpr Range all{0, KeyOf<T>(-1)};
    Range range = range_of(0, max_counted);
    if (range.bits() + 1 >= all.bits()) return all;
    const auto find = [](const DigitSort& sort, Part& part) {
      part.range = sort.range_of(part.first, part.last);
    };
    if (!for_each_part(find)) return std::nullopt;
    for (const Part& part : parts_) range.add(part.range);
    return range;
  }

  // The lowest of three digits is counted only if it turns out to be needed.
  int first_counted() const { return digits_ == 3; }

  void pack(Part& part) const {
    const DigitSort own = *this;
    uint64_t *const low = part.counts + first_counted() * values_, *const high = low + values_;
    std::fill_n(low, 2 * values_, 0);
    const int shift = first_counted() * digit_bits_;
    for (int64_t i = part.first, last = part.last; i < last; ++i) {
      const uint64_t leading = (own.keys_[i] - own.least_) >> own.dropped_bits_;
      own.words_[i] = leading << own.position_bits_ | i;
      ++low[leading >> shift & (own.values_ - 1)];
      ++high[leading >> shift >> own.digit_bits_];
    }
  }

  double chance_of_tie(int digit) const {
    uint64_t pairs = 0;
    for (uint64_t value = 0; value < values_; ++value) {
      uint64_t count = 0;
      for (const Part& part : parts_) count += part.counts[digit * values_ + value];
      pairs += count * count;
    }
    return double(pairs) / double(keys_.size) / double(keys_.size);
  }

  auto digit_finder() const {
    return [shift = position_bits_ + digit_ * digit_bits_, mask = values_ - 1](uint64_t word) {
      return word >> shift & mask;
    };
  }
  auto position_finder() const {
    return [mask = (uint64_t{1} << position_bits_) - 1](uint64_t word) {
      return int64_t(word & mask);
    };
  }
  std::span<uint64_t> words_of(const Part& part) const {
    return {words_ + part.first, words_ + part.last};
  }

  void count_digit(Part& part) const {
    uint64_t* const counts = part.counts + digit_ * values_;
    std::fill_n(counts, values_, 0);
    const auto digit_of = digit_finder();
    for (const uint64_t word : words_of(part)) ++counts[digit_of(word)];
  }

  void place_digit() const {
    const uint64_t first = digit_ * values_, last = first + values_;
    const std::span parts = parts_;
    if (uint64_t* const own = parts[0].counts; parts.size() == 1)
      return void(std::exclusive_scan(own + first, own + last, own + first, uint64_t{0}));
    for (uint64_t value = first, start = 0; value < last; ++value) {
      for (Part& part : parts) start += std::exchange(part.counts[value], start);
    }
  }

  void deal(Part& part) const {
    uint64_t *const next = part.counts + digit_ * values_, *const dealt = spare_;
    const auto digit_of = digit_finder();
    for (const uint64_t word : words_of(part)) dealt[next[digit_of(word)]++] = word;
  }

  auto tie_finder() const {
    return [below = tied_below_](uint64_t a, uint64_t b) { return (a ^ b) < below; };
  }

  // Gives the parts the first `count` words or a few more, and all that tie to the same part.
  void share_results(int64_t count) const {
    const auto tie = tie_finder();
    for (int64_t i = 0, end = 0; i < std::ssize(parts_); ++i) {
      parts_[i].first = end;
      end = std::max(end, count * (i + 1) / std::ssize(parts_));
      while (end > 0 && end < keys_.size && tie(words_[end - 1], words_[end])) ++end;
      parts_[i].last = end;
    }
  }

  void settle_ties(const Part& part) const {
    const auto tie = tie_finder();
    const auto precedes = [&, position = position_finder()](uint64_t a, uint64_t b) {
      if ((a ^ b) >> position_bits_ != 0) return a < b;
      return std::pair(keys_[position(a)], a) < std::pair(keys_[position(b)], b);
    };
    uint64_t *end = words_ + part.first, *const last = words_ + part.last;
    for (uint64_t* first = nullptr; (first = std::adjacent_find(end, last, tie)) != last;) {
      end = std::find_if_not(first, last, std::bind_front(tie, *first));
      if (!std::is_sorted(first, end, precedes)) std::sort(first, end, precedes);
    }
  }

  Keys<T> keys_;
  uint64_t *words_, *spare_;
  std::span<Part> parts_;
  int position_bits_, digit_bits_;
  uint64_t values_;
  // A word has its key's distance from the least, without some low bits.
  uint64_t least_ = 0;
  int dropped_bits_ = 0, digits_ = 0;
  // The digit at hand.
  int digit_ = 0;
  // Words that differ by less may still be out of order.
  uint64_t tied_below_ = 0;
};

template <class T>
void sort_row(const void* row, int64_t size, int64_t count, bool descends, std::byte* scratch,
              int threads, int64_t* order) {
  const Keys<T> keys{static_cast<const T*>(row), size, descends ? KeyOf<T>(-1) : 0};
  if (size <= max_counted) return sort_by_counting(keys, count, order);
  if (selects(size, count)) return select(keys, count, reinterpret_cast<Entry*>(scratch), order);
  auto* const words = reinterpret_cast<uint64_t*>(scratch);
  const std::span parts(reinterpret_cast<Part*>(words + 2 * size), threads);
  DigitSort(keys, words, parts).run(count, order);
}

}  // namespace

Kernel compile(const Sort& sort, const Site& site) {
  const View& table = site.operand(0);
  const int64_t rows = table.dims[0], size = table.dims[1], count = site.result().dims[1];
  const int64_t row_bytes = size * int64_t(size_of(table.dtype));
  const auto sort_one = visit_arithmetic(table.dtype, []<class T>(T) { return &sort_row<T>; });
  const Address source = site.operand_address(0), target = site.result_address();
  const int threads_in_row =
      rows == 1 && size >= 1 << 15 ? threads_for(2 * double(size), site.threads) : 1;
  const auto run = [=](const Frame& frame) {
    const int threads = threads_for(2 * double(rows * size), frame.threads);
    parallel_for(threads, rows, [&](int64_t first, int64_t last, int thread) {
      for (int64_t row = first; row < last; ++row)
        sort_one(frame.at(source) + row * row_bytes, size, count, sort.order == Order::descending,
                 rows == 1 ? frame.shared_scratch : frame.scratch_of(thread),
                 std::min(threads_in_row, frame.threads), frame.at<int64_t>(target) + row * count);
    });
  };
  const std::size_t bytes = selects(size, count)
                                ? count * sizeof(Entry)
                                : 2 * size * sizeof(uint64_t) + threads_in_row * sizeof(Part);
  return {run, rows == 1 ? bytes : 0, rows == 1 ? 0 : bytes};
}

}  // namespace weft::cpu
