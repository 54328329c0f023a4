#include "devices/cpu/simd/quantized_tiles.h"

#include <algorithm>
#include <cstring>

#include "devices/cpu/simd/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/quantized_tiles.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/epilogue-inl.h"
#include "devices/cpu/simd/instructions/avx2-inl.h"
#include "devices/cpu/simd/instructions/neon-inl.h"
#include "devices/cpu/simd/instructions/vnni-inl.h"
#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;

constexpr int64_t lanes = hn::MaxLanes(FloatTag()), tile = QuantizedProduct::tile;
constexpr int64_t step_bytes = tile * sizeof(int32_t);
// Each sum of a tile takes a register for its group's integer, and with 32, one for its total.
constexpr int vectors = lanes >= 8 ? 2 : 4;
constexpr int tile_rows = lanes == 16 ? 6 : lanes == 8 ? 4 : 3;

// Finding the scales of `lanes` groups at once shares the work of combining lanes.
void round_term(const float* row, const RoundedLayout& layout, int zero_level, std::byte* term,
                float* left) {
  const FloatTag tag;
  const hn::Rebind<int8_t, FloatTag> byte_tag;
  const int64_t group = layout.group, record = layout.record_bytes();
  for (int64_t first = 0; first < layout.groups; first += lanes) {
    const int64_t count = std::min(lanes, layout.groups - first);
    Floats parts[lanes];
    for (int64_t g = 0; g < lanes; ++g) {
      Floats largest = hn::Zero(tag);
      for (int64_t i = 0; g < count && i < group; i += lanes)
        largest =
            combined<Fn::max>(hn::Abs(hn::LoadU(tag, row + (first + g) * group + i)), largest);
      parts[g] = largest;
    }
    const Floats largest = each_combined<Fn::max, lanes>(tag, parts), most = hn::Set(tag, 127);
    const Floats steps = hn::Div(largest, most);
    HWY_ALIGN float scales[lanes], inverses[lanes], sums[lanes];
    hn::Store(steps, tag, scales);
    hn::Store(hn::IfThenElseZero(hn::Ge(steps, hn::Set(tag, std::numeric_limits<float>::min())),
                                 hn::Div(most, largest)),
              tag, inverses);
    for (int64_t g = 0; g < count; ++g) {
      const int64_t start = (first + g) * group;
      auto* const codes = reinterpret_cast<int8_t*>(term + (first + g) * record);
      Floats sum = hn::Zero(tag);
      for (int64_t i = 0; i < group; i += lanes) {
        const Floats x = hn::LoadU(tag, row + start + i);
        const Words nearest = hn::NearestInt(hn::Mul(x, hn::Set(tag, inverses[g])));
        const Floats whole = hn::ConvertTo(tag, nearest);
        hn::StoreU(hn::DemoteTo(byte_tag, nearest), byte_tag, codes + i);
        if (left)
          hn::StoreU(hn::NegMulAdd(whole, hn::Set(tag, scales[g]), x), tag, left + start + i);
        sum = hn::Add(sum, whole);
      }
      parts[g] = sum;
    }
    hn::Store(each_combined<Fn::add, lanes>(tag, parts), tag, sums);
    for (int64_t g = 0; g < count; ++g) {
      // A value that is not finite leaves no sum, and its scale makes the results NaN.
      const int32_t sum = std::abs(sums[g]) < 0x1p22F ? int32_t(sums[g]) : 0;
      const GroupSummary summary{scales[g] + 0 * scales[g], -zero_level * sum, sums[g] * scales[g]};
      std::memcpy(term + (first + g) * record + group, &summary, sizeof summary);
    }
  }
}

// The formats. Each turns a word of codes into `steps` words of unsigned levels.

struct Bytes {
  static constexpr int steps = 1, zero_level = 128;
  explicit Bytes(const std::byte*) {}
  HWY_INLINE Words levels(Words codes, int) const { return codes; }
};

struct Nibbles {
  static constexpr int steps = 2, zero_level = 8;
  explicit Nibbles(const std::byte*) {}
  HWY_INLINE Words levels(Words codes, int step) const {
    return hn::And(step == 0 ? codes : hn::ShiftRight<4>(codes), hn::Set(WordTag(), 0x0f0f0f0f));
  }
};

struct NibblesWithLevels {
  static constexpr int steps = 2, zero_level = 128;
  explicit NibblesWithLevels(const std::byte* levels) {
    for (int i = 0; i < 16; ++i) table[i] = uint8_t(levels[i]) ^ 0x80;
  }
  HWY_INLINE Words levels(Words codes, int step) const {
    const Words indices = Nibbles(nullptr).levels(codes, step);
#if HWY_TARGET == HWY_SCALAR
    uint32_t word = 0;
    for (int shift = 0; shift < 32; shift += 8)
      word |= uint32_t(table[hn::GetLane(indices) >> shift & 15]) << shift;
    return hn::Set(WordTag(), int32_t(word));
#else
    return hn::TableLookupBytes(hn::LoadDup128(hn::ScalableTag<uint8_t>(), table), indices);
#endif
  }
  HWY_ALIGN uint8_t table[16];
};

HWY_INLINE Floats load_floats(const std::byte* all, int64_t index, bool are_halves) {
  if (!are_halves) return hn::LoadU(FloatTag(), reinterpret_cast<const float*>(all) + index);
  const hn::Rebind<hwy::float16_t, FloatTag> tag;
  return hn::PromoteTo(FloatTag(),
                       hn::LoadU(tag, reinterpret_cast<const hwy::float16_t*>(all) + index));
}

template <class T>
HWY_INLINE T read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

HWY_INLINE void finish(const QuantizedBlock& block, Floats total, int64_t row, int64_t column) {
  const int64_t element = row * block.c_row_stride + column;
  if (column + lanes <= block.last_column) {
    return hn::StoreU(finished(FloatTag(), total, block.epilogue, element, column), FloatTag(),
                      block.c + element);
  }
  HWY_ALIGN float totals[lanes];
  hn::Store(total, FloatTag(), totals);
  const hn::CappedTag<float, 1> one;
  for (int64_t i = 0; i < block.last_column - column; ++i) {
    block.c[element + i] = hn::GetLane(
        finished(one, hn::Set(one, totals[i]), block.epilogue, element + i, column + i));
  }
}

#define WEFT_EACH_ROW _Pragma("GCC unroll 8") for (int r = 0; r < rows; ++r)
#define WEFT_EACH_VECTOR _Pragma("GCC unroll 4") for (int v = 0; v < vectors; ++v)

template <class Dots, class Format, int rows>
HWY_NOINLINE void multiply_tile(const QuantizedBlock& block, const Format format, int64_t row,
                                int64_t column) {
  const FloatTag tag;
  const RoundedLayout layout = block.layout;
  const int64_t words = layout.group / 4 / Format::steps;
  const int64_t tile_bytes = layout.groups * words * step_bytes;
  // The same place in the next panel.
  const int64_t ahead = ceil_div(vectors * lanes, tile) * tile_bytes;
  const std::byte *inputs[rows], *codes[vectors];
  int64_t first_scales[vectors];
  Floats totals[rows][vectors];
  WEFT_EACH_ROW inputs[r] = block.rounded + (row + r) * layout.row_bytes();
  WEFT_EACH_VECTOR {
    // A vector past the end repeats the first, and is not stored.
    const int64_t own = column + v * lanes < block.last_column ? column + v * lanes : column;
    codes[v] = block.codes + own / tile * tile_bytes + own % tile * sizeof(int32_t);
    first_scales[v] = own / tile * layout.groups * tile + own % tile;
    WEFT_EACH_ROW totals[r][v] = hn::Zero(tag);
  }

  for (int64_t term = 0, at = 0; term < layout.terms; ++term) {
    for (int64_t g = 0, place = 0; g < layout.groups; ++g, at += sizeof(GroupSummary)) {
      const auto start = [&](int r, int64_t summary) HWY_ATTR {
        return hn::Set(WordTag(),
                       read<int32_t>(inputs[r] + summary + offsetof(GroupSummary, start)));
      };
      Words sums[rows][vectors];
      const int64_t end = at + layout.group;
      WEFT_EACH_ROW WEFT_EACH_VECTOR sums[r][v] =
          Dots::has_short_sums ? hn::Zero(WordTag()) : start(r, end);
      do {
#pragma GCC unroll 4
        for (int word = 0; word < 4 / Format::steps; ++word, place += step_bytes) {
          Words loaded[vectors];
          WEFT_EACH_VECTOR {
            if (v * lanes % tile == 0) __builtin_prefetch(codes[v] + place + ahead, 0, 2);
            loaded[v] = hn::LoadU(WordTag(), reinterpret_cast<const int32_t*>(codes[v] + place));
          }
#pragma GCC unroll 2
          for (int step = 0; step < Format::steps; ++step, at += sizeof(int32_t)) {
            decltype(Dots::unsigned_bytes(loaded[0])) weights[vectors];
            WEFT_EACH_VECTOR weights[v] = Dots::unsigned_bytes(format.levels(loaded[v], step));
            WEFT_EACH_ROW {
              const auto x = Dots::signed_bytes(hn::Set(WordTag(), read<int32_t>(inputs[r] + at)));
              WEFT_EACH_VECTOR sums[r][v] = Dots::add(sums[r][v], weights[v], x);
            }
          }
        }
      } while (at != end);

      Floats scales[vectors];
      WEFT_EACH_VECTOR scales[v] =
          load_floats(block.scales, first_scales[v] + g * tile, block.has_half_scales);
      WEFT_EACH_ROW {
        const Floats scale = hn::Set(tag, read<float>(inputs[r] + at));
        WEFT_EACH_VECTOR {
          if constexpr (Dots::has_short_sums)
            sums[r][v] = hn::Add(Dots::widened(sums[r][v]), start(r, at));
          totals[r][v] =
              hn::MulAdd(hn::Mul(hn::ConvertTo(tag, sums[r][v]), scales[v]), scale, totals[r][v]);
        }
      }
      if (!block.offsets) continue;
      WEFT_EACH_VECTOR {
        const Floats offsets =
            load_floats(block.offsets, first_scales[v] + g * tile, block.has_half_scales);
        WEFT_EACH_ROW totals[r][v] = hn::MulAdd(
            offsets, hn::Set(tag, read<float>(inputs[r] + at + offsetof(GroupSummary, sum))),
            totals[r][v]);
      }
    }
  }

  if (block.epilogue.is_empty() && column + vectors * lanes <= block.last_column) {
    float* const c = block.c + row * block.c_row_stride + column;
    const int64_t stride = block.c_row_stride;
    WEFT_EACH_ROW WEFT_EACH_VECTOR hn::StoreU(totals[r][v], tag, c + r * stride + v * lanes);
    return;
  }
  Floats kept[rows * vectors];
  WEFT_EACH_ROW WEFT_EACH_VECTOR kept[r * vectors + v] = totals[r][v];
  for (int i = 0; i < rows * vectors; ++i)
    finish(block, kept[i], row + i / vectors, column + i % vectors * lanes);
}

#undef WEFT_EACH_ROW
#undef WEFT_EACH_VECTOR

template <class Dots, class Format, int most = tile_rows>
HWY_INLINE void multiply_rows(const QuantizedBlock& block, const Format& format, int64_t row,
                              int64_t column, int64_t rows) {
  if constexpr (most > 1) {
    if (rows < most) return multiply_rows<Dots, Format, most - 1>(block, format, row, column, rows);
  }
  multiply_tile<Dots, Format, most>(block, format, row, column);
}

template <class Dots, class Format>
void multiply(const QuantizedBlock& block) {
  const Format format(block.levels);
  const int64_t tiles = ceil_div(block.rows, tile_rows);
  const int64_t least = block.rows / tiles, longer = block.rows % tiles;
  for (int64_t column = block.first_column; column < block.last_column; column += vectors * lanes) {
    for (int64_t i = 0, row = 0; i < tiles; ++i) {
      const int64_t rows = least + (i < longer);
      multiply_rows<Dots>(block, format, row, column, rows);
      row += rows;
    }
  }
}

template <class Dots, class Format>
QuantizedKernel kernel_of() {
  return {round_term, multiply<Dots, Format>, Format::zero_level - Dots::bias,
          std::max(vectors * lanes, tile), tile_rows};
}

template <class Dots>
QuantizedKernel kernel_for(const QuantizedProduct& product) {
  return product.bits == 8    ? kernel_of<Dots, Bytes>()
         : product.has_levels ? kernel_of<Dots, NibblesWithLevels>()
                              : kernel_of<Dots, Nibbles>();
}

}  // namespace

QuantizedKernel find_quantized(const QuantizedProduct& product, [[maybe_unused]] int64_t group) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if (has(HWY_TARGET == HWY_AVX2 ? Extension::avx_vnni : Extension::avx512_vnni))
    return kernel_for<VnniDots>(product);
  if (product.bits == 4 && !product.has_levels && group <= 32)
    return kernel_of<NibbleDots, Nibbles>();
#if HWY_TARGET == HWY_AVX2
  return kernel_for<SignDots>(product);
#else
  return kernel_for<WidenedDots>(product);
#endif
#else
#if HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON
  if (has(Extension::dot)) return kernel_for<NeonDots>(product);
#endif
  return kernel_for<PortableDots>(product);
#endif
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_quantized);

QuantizedKernel quantized_kernel(const QuantizedProduct& product, int64_t group) {
  return HWY_DYNAMIC_DISPATCH(find_quantized)(product, group);
}

}  // namespace weft::cpu
#endif
