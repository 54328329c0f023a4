#include <algorithm>
#include <bit>
#include <numeric>

#include "devices/cpu/kernel.h"
#include "devices/cpu/map/scalar_functions.h"

namespace weft::cpu {
namespace {

using std::uint64_t;

struct Entry {
  bool operator<(const Entry& other) const {
    return key < other.key || (key == other.key && position < other.position);
  }

  uint64_t key;
  int64_t position;
};

// A number with the order of `x`, in which both zeros are equal, and NaNs equal and the greatest.
template <class T>
uint64_t key_of(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, uint64_t>;
    constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
    const Bits bits = std::bit_cast<Bits>(x), size = bits & ~sign;
    return std::isnan(x) ? Bits(-1) : x == 0 ? sign : bits & sign ? sign - size : sign + size;
  } else {
    return uint64_t(x) + (std::is_signed_v<T> ? uint64_t{1} << 63 : 0);
  }
}

int64_t bucket_count(int64_t size) {
  return int64_t(std::bit_ceil(uint64_t(std::min<int64_t>(size, 1 << 16))));
}

// One pass by the leading bits leaves little to compare.
void sort_into(std::span<const Entry> entries, Entry* sorted, int64_t* ends) {
  const auto [least, greatest] = std::ranges::minmax(entries, {}, &Entry::key);
  const int64_t buckets = bucket_count(std::ssize(entries));
  const int shift = std::max(
      int(std::bit_width(greatest.key - least.key)) - std::countr_zero(uint64_t(buckets)), 0);
  const auto end_of = [&, low = least.key](const Entry& entry) -> int64_t& {
    return ends[(entry.key - low) >> shift];
  };
  std::fill_n(ends, buckets, 0);
  for (const Entry& entry : entries) ++end_of(entry);
  std::exclusive_scan(ends, ends + buckets, ends, int64_t{0});
  for (const Entry& entry : entries) sorted[end_of(entry)++] = entry;
  for (int64_t bucket = 0, start = 0; shift > 0 && bucket < buckets; start = ends[bucket++]) {
    if (ends[bucket] - start > 1) std::sort(sorted + start, sorted + ends[bucket]);
  }
}

// Keeps the best so far in a heap, whose worst most elements fail to beat.
template <class Key>
void select_into(int64_t size, int64_t count, Key key, Entry* best) {
  for (int64_t i = 0; i < count; ++i) best[i] = {key(i), i};
  std::make_heap(best, best + count);
  for (int64_t i = count; i < size; ++i) {
    if (key(i) >= best->key) continue;
    std::pop_heap(best, best + count);
    best[count - 1] = {key(i), i};
    std::push_heap(best, best + count);
  }
  std::sort_heap(best, best + count);
}

bool selects(int64_t size, int64_t count) { return size < 2 || count <= size / 4; }

template <class T>
void sort_row(const void* row, int64_t size, int64_t count, bool descends, std::byte* scratch,
              int64_t* order) {
  const auto key = [keys = static_cast<const T*>(row), flip = descends ? ~uint64_t{0} : 0](
                       int64_t i) { return key_of(keys[i]) ^ flip; };
  auto* const sorted = reinterpret_cast<Entry*>(scratch);
  if (selects(size, count)) {
    select_into(size, count, key, sorted);
  } else {
    Entry* const entries = sorted + size;
    for (int64_t i = 0; i < size; ++i) entries[i] = {key(i), i};
    sort_into({entries, entries + size}, sorted, reinterpret_cast<int64_t*>(entries + size));
  }
  for (int64_t i = 0; i < count; ++i) order[i] = sorted[i].position;
}

}  // namespace

Kernel compile(const Sort& sort, const Site& site) {
  const View& table = site.operand(0);
  const int64_t rows = table.dims[0], size = table.dims[1], count = site.result().dims[1];
  const int64_t row_bytes = size * int64_t(size_of(table.dtype));
  const auto sort_one = visit_arithmetic(table.dtype, []<class T>(T) { return &sort_row<T>; });
  const Address source = site.operand_address(0), target = site.result_address();
  const auto run = [=](const Frame& frame) {
    const int threads = threads_for(5 * double(rows * size), frame.threads);
    parallel_for(threads, rows, [&](int64_t first, int64_t last, int thread) {
      for (int64_t row = first; row < last; ++row)
        sort_one(frame.at(source) + row * row_bytes, size, count, sort.order == Order::descending,
                 rows == 1 ? frame.shared_scratch : frame.scratch_of(thread),
                 frame.at<int64_t>(target) + row * count);
    });
  };
  const std::size_t bytes = selects(size, count)
                                ? count * sizeof(Entry)
                                : 2 * size * sizeof(Entry) + bucket_count(size) * sizeof(int64_t);
  return {run, rows == 1 ? bytes : 0, rows == 1 ? 0 : bytes};
}

}  // namespace weft::cpu
