#include "devices/cpu/simd/mixing.h"

#include <algorithm>

#include "devices/cpu/gathering.h"
#include "devices/cpu/scattering.h"
#include "devices/cpu/strided.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/mixing.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/lanes-inl.h"

#ifndef WEFT_MIXING_ONCE
#define WEFT_MIXING_ONCE
namespace weft::cpu {

// Some rows of a mix, which come from one slab of each table.
struct MixedRows {
  struct Tap {
    const void* table;
    const int64_t* indices;
    const float* weights;
    const bool* skips;
  };

  Tap taps[RowMix::max_taps];
  int64_t tap_count, count, inner;
  // The index of the tables' very last row, past which nothing may be read, or -1 if it is in
  // a later slab.
  int64_t last_index;
  const bool* insides;
  const float* outsides;
  float* out;
  // If they are scattered, the rows of `out` to add them to, if within [first, last).
  const int64_t* targets;
  int64_t first, last;
};

using MixLoop = void (*)(const MixedRows& rows);

}  // namespace weft::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// `taps` is 0 for any number.
template <class T, RowMix::Form form, int taps, bool scatters>
class Mixer {
 public:
  static void run(const MixedRows& shared) {
    const MixedRows rows = shared;
    int64_t row = 0;
    if constexpr (!scatters && hn::MaxLanes(Quad()) == 4) {
      if (rows.inner == 3) row = mix_pixels(rows);
    }
    for (; row < rows.count; ++row) mix_row(rows, row);
  }

 private:
  static constexpr int most = taps > 0 ? taps : RowMix::max_taps;

  using Quad = hn::CappedTag<float, 4>;

  static HWY_INLINE void mix_row(const MixedRows& rows, int64_t row) {
    if (scatters && (rows.targets[row] < rows.first || rows.targets[row] >= rows.last)) return;
    float* const out = rows.out + (scatters ? rows.targets[row] : row) * rows.inner;
    if (!scatters && rows.insides && !rows.insides[row]) {
      std::fill_n(out, rows.inner, rows.outsides[row]);
    } else {
      Mixer(rows, row, rows.inner).store(hn::ScalableTag<float>(), out, 0, rows.inner);
    }
  }

  // A colour pixel takes one vector, whose excess lies in the next pixel on both sides. Gives how
  // many it did.
  static HWY_NOINLINE int64_t mix_pixels(const MixedRows& shared) {
    const MixedRows rows = shared;
    int64_t count = rows.count - 1;
    for (int k = 0; rows.last_index >= 0 && k < rows.tap_count; ++k) {
      const int64_t* const indices = shared.taps[k].indices;
      count = std::find(indices, indices + count, rows.last_index) - indices;
    }
#pragma GCC unroll 2
    for (int64_t row = 0; row < count; ++row)
      hn::StoreU(Mixer(rows, row, 3).value(Quad(), 0), Quad(), rows.out + 3 * row);
    for (int64_t row = 0; rows.insides && row < count; ++row) {
      if (!rows.insides[row]) std::fill_n(rows.out + 3 * row, 3, rows.outsides[row]);
    }
    return count;
  }

  HWY_INLINE Mixer(const MixedRows& rows, int64_t row, int64_t inner)
      : count_(taps > 0 ? taps : rows.tap_count) {
#pragma GCC unroll 4
    for (int k = 0; k < count_; ++k) {
      const MixedRows::Tap& tap = rows.taps[k];
      lines_[k] = static_cast<const T*>(tap.table) + tap.indices[row] * inner;
      weights_[k] = form == RowMix::Form::sum || k > 0 ? tap.weights[row] : 0;
      skips_[k] = form == RowMix::Form::sum && !scatters && tap.skips[row];
    }
  }

  template <class Tag>
  HWY_INLINE hn::Vec<Tag> line(Tag tag, int k, int64_t i) const {
    const auto loaded = hn::LoadU(hn::Rebind<T, Tag>(), lines_[k] + i);
    if constexpr (std::is_same_v<T, float>) {
      return loaded;
    } else {
      return hn::ConvertTo(tag, hn::PromoteTo(hn::RebindToSigned<Tag>(), loaded));
    }
  }

  template <class Tag>
  HWY_INLINE hn::Vec<Tag> value(Tag tag, int64_t i) const {
    if constexpr (form == RowMix::Form::blend) {
      const auto blend = [&](hn::Vec<Tag> a, hn::Vec<Tag> b, int k) HWY_ATTR {
        return hn::Add(a, hn::Mul(hn::Sub(b, a), hn::Set(tag, weights_[k])));
      };
      const auto first = blend(line(tag, 0, i), line(tag, 1, i), 1);
      if constexpr (taps == 2) return first;
      if constexpr (taps == 4) return blend(first, blend(line(tag, 2, i), line(tag, 3, i), 3), 2);
    } else {
      auto sum = hn::Set(tag, -0.0F);
#pragma GCC unroll 4
      for (int k = 0; k < count_; ++k) {
        sum = hn::Add(
            sum, skips_[k] ? hn::Zero(tag) : hn::Mul(line(tag, k, i), hn::Set(tag, weights_[k])));
      }
      return sum;
    }
  }

  // The elements from `i` on, with vectors of this tag and then shorter ones.
  template <class Tag>
  HWY_INLINE void store(Tag tag, float* out, int64_t i, int64_t inner) const {
    constexpr int64_t n = hn::MaxLanes(Tag());
    for (; i + n <= inner; i += n) {
      const auto mixed = value(tag, i);
      hn::StoreU(scatters ? hn::Add(hn::LoadU(tag, out + i), mixed) : mixed, tag, out + i);
    }
    if constexpr (n > 1) {
      if (i < inner) store(hn::CappedTag<float, (n > 4 ? 4 : 1)>(), out, i, inner);
    }
  }

  int64_t count_;
  const T* lines_[most];
  float weights_[most];
  bool skips_[most];
};

template <class T>
MixLoop loop_of(const RowMix& mix) {
  using enum RowMix::Form;
  if (mix.form == blend)
    return mix.taps.size() == 2 ? Mixer<T, blend, 2, false>::run : Mixer<T, blend, 4, false>::run;
  switch (mix.taps.size()) {
    case 1: return Mixer<T, sum, 1, false>::run;
    case 3: return Mixer<T, sum, 3, false>::run;
    case 4: return Mixer<T, sum, 4, false>::run;
    default: return Mixer<T, sum, 0, false>::run;
  }
}

MixLoop find_mix_loop(const RowMix& mix, DType dtype, bool scatters) {
  if (scatters) return Mixer<float, RowMix::Form::sum, 1, true>::run;
  return dtype == u8 ? loop_of<std::uint8_t>(mix) : loop_of<float>(mix);
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_mix_loop);

namespace {

constexpr int64_t tile_rows = 512;
constexpr bool no_skips[tile_rows] = {};
constexpr std::size_t scratch_bytes = (2 * RowMix::max_taps + 2) * tile_rows * sizeof(float);

// An operand with one value for each row, or none.
class RowValues {
 public:
  RowValues(const Site& site, int operand, int64_t inner) {
    if (operand == RowMix::none) return;
    view_ = *one_for_each_run(site.operand(operand), inner);
    address_ = site.address(view_);
  }

  // It takes its room from `scratch`, unless they are side by side already.
  template <class T>
  const T* read(const Frame& frame, int64_t first, int64_t count, std::byte*& scratch) const {
    if (view_.dims.empty()) return nullptr;
    if (view_.strides.back() == 1 && first % view_.dims.back() + count <= view_.dims.back())
      return frame.at<T>(address_) + offset_of(view_, view_.dims.size(), first);
    read_elements(view_, sizeof(T), frame.at(address_), first, count, scratch);
    return reinterpret_cast<const T*>(std::exchange(scratch, scratch + tile_rows * sizeof(float)));
  }

 private:
  View view_;
  Address address_;
};

class Mixing {
 public:
  Mixing(const RowMix& mix, const Site& site, bool scatters)
      : table_(site.operand(mix.taps[0].table)),
        insides_(site, mix.is_inside, table_.dims[3]),
        outsides_(site, mix.outside, table_.dims[3]),
        loop_(HWY_DYNAMIC_DISPATCH(find_mix_loop)(mix, table_.dtype, scatters)) {
    for (const RowMix::Tap& tap : mix.taps) {
      taps_.push_back({{site, site.operand(tap.table), site.operand(tap.indices)},
                       {site, tap.weight, table_.dims[3]},
                       {site, tap.is_skipped, table_.dims[3]}});
    }
  }

  const Gathering& first_tap() const { return taps_[0].gathering; }
  double nanoseconds() const { return first_tap().nanoseconds() * double(taps_.size()) / 2; }
  void check(const Frame& frame) const {
    for (const Tap& tap : taps_) tap.gathering.check(frame);
  }

  // The rows [first, last). `rows` says where the first of them goes.
  void run(const Frame& frame, int thread, int64_t first, int64_t last, MixedRows rows) const {
    rows.tap_count = std::ssize(taps_);
    rows.inner = table_.dims[3];
    for (; first < last; first += rows.count) {
      std::byte* scratch = frame.scratch_of(thread);
      const Gathering::Run run = first_tap().run_from(frame, first);
      rows.count = std::min({run.rows, last - first, tile_rows});
      rows.last_index = run.is_last ? table_.dims[2] - 1 : -1;
      for (std::size_t k = 0; k < taps_.size(); ++k) {
        const Gathering::Run own = taps_[k].gathering.run_from(frame, first);
        rows.taps[k] = {own.table, own.indices,
                        taps_[k].weights.read<float>(frame, first, rows.count, scratch),
                        taps_[k].skips.read<bool>(frame, first, rows.count, scratch)};
        if (!rows.taps[k].skips) rows.taps[k].skips = no_skips;
      }
      rows.insides = insides_.read<bool>(frame, first, rows.count, scratch);
      rows.outsides = outsides_.read<float>(frame, first, rows.count, scratch);
      loop_(rows);
      if (rows.targets) {
        rows.targets += rows.count;
      } else {
        rows.out += rows.count * rows.inner;
      }
    }
  }

 private:
  struct Tap {
    Gathering gathering;
    RowValues weights, skips;
  };

  View table_;
  std::vector<Tap> taps_;
  RowValues insides_, outsides_;
  MixLoop loop_;
};

}  // namespace

Kernel compile_row_mix(const RowMix& mix, const Site& site) {
  const auto run = [mixing = Mixing(mix, site, false),
                    result = site.result_address()](const Frame& frame) {
    mixing.check(frame);
    const int64_t inner = mixing.first_tap().inner();
    parallel_for(threads_for(mixing.nanoseconds(), frame.threads), mixing.first_tap().rows(),
                 [&](int64_t first, int64_t last, int thread) {
                   mixing.run(frame, thread, first, last,
                              {.out = frame.at<float>(result) + first * inner});
                 });
  };
  return {run, 0, scratch_bytes};
}

Kernel compile_scattered_row_mix(const RowMix& mix, const Scatter& scatter, const Site& site) {
  const auto run = [mixing = Mixing(mix, site, true), scattering = Scattering(scatter, site),
                    targets = site.operand_address(1),
                    result = site.result_address()](const Frame& frame) {
    mixing.check(frame);
    scattering.run(frame, [&](const Scattering::Share& share) {
      mixing.run(frame, share.thread, 0, scattering.count(),
                 {.out = frame.at<float>(result),
                  .targets = frame.at<int64_t>(targets),
                  .first = share.first,
                  .last = share.last});
    });
  };
  return {run, 0, scratch_bytes};
}

}  // namespace weft::cpu
#endif
