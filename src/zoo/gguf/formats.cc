#include "zoo/gguf/formats.h"

#include <algorithm>
#include <cstring>

namespace weft::zoo::gguf {
namespace {

using Byte = std::uint8_t;
using Block = const Byte* __restrict;
using Codes = Byte* __restrict;

// Codes of 5 or 6 bits are held in 8, where this one means zero.
constexpr int zero = 128;
constexpr std::int8_t counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr std::int8_t nonlinear[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                     1,    13,   25,  38,  53,  69,  89,  113};

Float16 half_at(const Byte* bytes) {
  Float16 half;
  std::memcpy(&half.bits, bytes, 2);
  return half;
}

// Adds fields of `width` bits to `count` codes, at bit `shift` of each. The bytes come in runs of
// `run`, and a run has the lowest field of each of its bytes first, then the next, and so on.
template <int count, int width, int run, int shift = 0>
void add_fields(Block bytes, Codes codes) {
  for (int first = 0; first < count; bytes += run) {
#pragma GCC unroll 8
    for (int bit = 0; bit < 8; bit += width, first += run) {
      for (int i = 0; i < run; ++i)
        codes[first + i] += (bytes[i] >> bit & ((1 << width) - 1)) << shift;
    }
  }
}

template <int count, int width, int run>
void read_fields(Block bytes, Codes codes, int base = 0) {
  std::memset(codes, base, count);
  add_fields<count, width, run>(bytes, codes);
}

void q8_0(Block block, Codes codes, Float16* scale, Float16*) {
  *scale = half_at(block);
  for (int i = 0; i < 32; ++i) codes[i] = block[2 + i] + zero;
}

void q4_0(Block block, Codes codes, Float16* scale, Float16*) {
  *scale = half_at(block);
  read_fields<32, 4, 16>(block + 2, codes);
}

void q4_1(Block block, Codes codes, Float16* scale, Float16* offset) {
  *scale = half_at(block);
  *offset = half_at(block + 2);
  read_fields<32, 4, 16>(block + 4, codes);
}

void q5_0(Block block, Codes codes, Float16* scale, Float16*) {
  *scale = half_at(block);
  read_fields<32, 4, 16>(block + 6, codes, zero - 16);
  add_fields<32, 1, 1, 4>(block + 2, codes);
}

void q5_1(Block block, Codes codes, Float16* scale, Float16* offset) {
  *scale = half_at(block);
  *offset = half_at(block + 2);
  read_fields<32, 4, 16>(block + 8, codes, zero);
  add_fields<32, 1, 1, 4>(block + 4, codes);
}

// The K formats have blocks of 256 weights, whose groups' scales are small multiples of an f16.
// Those products need an f32.

void q2_k(Block block, Codes codes, float* scales, float* offsets) {
  const float scale_unit(half_at(block + 80)), offset_unit(half_at(block + 82));
  for (int g = 0; g < 16; ++g) {
    scales[g] = scale_unit * float(block[g] & 15);
    offsets[g] = -offset_unit * float(block[g] >> 4);
  }
  read_fields<256, 2, 32>(block + 16, codes);
}

void q3_k(Block block, Codes codes, float* scales, float*) {
  Byte multiples[16];
  read_fields<16, 4, 8>(block + 96, multiples);
  add_fields<16, 2, 4, 4>(block + 104, multiples);
  const float unit(half_at(block + 108));
  for (int g = 0; g < 16; ++g) scales[g] = unit * float(multiples[g] - 32);
  read_fields<256, 2, 32>(block + 32, codes, 8 - 4);
  add_fields<256, 1, 32, 2>(block, codes);
}

// The first 16 bytes of a block of Q4_K or Q5_K: two units, and 16 multiples of 6 bits.
void read_k_scales(Block block, float* scales, float* offsets) {
  const float scale_unit(half_at(block)), offset_unit(half_at(block + 2));
  for (int g = 0; g < 4; ++g) {
    const int scale = block[4 + g], offset = block[8 + g], both = block[12 + g];
    scales[g] = scale_unit * float(scale & 63);
    offsets[g] = -offset_unit * float(offset & 63);
    scales[g + 4] = scale_unit * float((both & 15) | scale >> 6 << 4);
    offsets[g + 4] = -offset_unit * float(both >> 4 | offset >> 6 << 4);
  }
}

void q4_k(Block block, Codes codes, float* scales, float* offsets) {
  read_k_scales(block, scales, offsets);
  read_fields<256, 4, 32>(block + 16, codes);
}

void q5_k(Block block, Codes codes, float* scales, float* offsets) {
  read_k_scales(block, scales, offsets);
  read_fields<256, 4, 32>(block + 48, codes, zero);
  add_fields<256, 1, 32, 4>(block + 16, codes);
}

void q6_k(Block block, Codes codes, float* scales, float*) {
  const float unit(half_at(block + 208));
  for (int g = 0; g < 16; ++g) scales[g] = unit * float(std::int8_t(block[192 + g]));
  read_fields<256, 4, 64>(block, codes, zero - 32);
  add_fields<256, 2, 32, 4>(block + 128, codes);
}

void iq4_xs(Block block, Codes codes, float* scales, float*) {
  Byte multiples[8];
  read_fields<8, 4, 1>(block + 4, multiples);
  add_fields<8, 2, 1, 4>(block + 2, multiples);
  const float unit(half_at(block));
  for (int g = 0; g < 8; ++g) scales[g] = unit * float(multiples[g] - 32);
  read_fields<256, 4, 16>(block + 8, codes);
}

template <class Scale>
Scale scale_of(void (*)(const Byte*, Byte*, Scale*, Scale*));

constexpr bool with_offsets = true;

template <auto unpack_block, int weights, int bytes, int group>
constexpr Format quantized(std::uint32_t id, std::string_view name, int bits,
                           bool has_offsets = false, std::span<const std::int8_t> levels = {}) {
  using Scale = decltype(scale_of(unpack_block));
  const auto unpack = [](const Byte* blocks, std::int64_t count, Byte* codes, void* scales,
                         void* offsets) {
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t first_group = i * (weights / group);
      unpack_block(blocks + i * bytes, codes + i * weights,
                   static_cast<Scale*>(scales) + first_group,
                   static_cast<Scale*>(offsets) + first_group);
    }
  };
  return {id, name, dtype_of<Scale>, weights, bytes, bits, group, has_offsets, levels, unpack};
}

constexpr Format formats[] = {
    {0, "F32", f32, 1, 4},
    {1, "F16", f16, 1, 2},
    {30, "BF16", bf16, 1, 2},
    quantized<q4_0, 32, 18, 32>(2, "Q4_0", 4),
    quantized<q4_1, 32, 20, 32>(3, "Q4_1", 4, with_offsets, counting),
    quantized<q5_0, 32, 22, 32>(6, "Q5_0", 8),
    quantized<q5_1, 32, 24, 32>(7, "Q5_1", 8, with_offsets),
    quantized<q8_0, 32, 34, 32>(8, "Q8_0", 8),
    quantized<q2_k, 256, 84, 16>(10, "Q2_K", 4, with_offsets, counting),
    quantized<q3_k, 256, 110, 16>(11, "Q3_K", 4),
    quantized<q4_k, 256, 144, 32>(12, "Q4_K", 4, with_offsets, counting),
    quantized<q5_k, 256, 176, 32>(13, "Q5_K", 8, with_offsets),
    quantized<q6_k, 256, 210, 16>(14, "Q6_K", 8),
    quantized<q4_0, 32, 18, 32>(20, "IQ4_NL", 4, !with_offsets, nonlinear),
    quantized<iq4_xs, 256, 136, 32>(23, "IQ4_XS", 4, !with_offsets, nonlinear),
    // clang-format off
    {9, "Q8_1"}, {15, "Q8_K"}, {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"}, {19, "IQ1_S"},
    {21, "IQ3_S"}, {22, "IQ2_S"}, {24, "I8"}, {25, "I16"}, {26, "I32"}, {27, "I64"}, {28, "F64"},
    {29, "IQ1_M"}, {34, "TQ1_0"}, {35, "TQ2_0"}, {39, "MXFP4"}, {40, "NVFP4"}, {41, "Q1_0"},
    // clang-format on
};

}  // namespace

const Format* format_numbered(std::uint32_t id) {
  const Format* found = std::ranges::find(formats, id, &Format::id);
  return found == std::end(formats) ? nullptr : found;
}

}  // namespace weft::zoo::gguf
