#include "ops/random/generator.h"

#include <farmhash.h>

#include <cmath>
#include <numbers>

#include "ops/math/inverse_erf.h"

namespace weft::random {
namespace {

constexpr int64_t low_word = 0xffffffff;

int words_per_number(DType dtype) { return size_of(dtype) == 8 ? 2 : 1; }

// Column `index` of a vector seen as rows of two.
Prim of_pairs(Prim x, int index) { return narrow(reshape(x, {x.count() / 2, 2}), 1, index, 1); }

// Words become the mantissas of numbers in [0, 1).
Prim fractions(Prim words, DType dtype) {
  if (dtype == f64) {
    const Prim high = cast(of_pairs(words, 0), i64) & 0xfffff, low = cast(of_pairs(words, 1), i64);
    return reshape(cast((high << 32) | low, f64) * 0x1p-52, {words.count() / 2});
  }
  const int bits = dtype == f32 ? 23 : dtype == f16 ? 10 : 7;
  return cast(bitcast(words, i32, words.shape()) & ((1 << bits) - 1), f32) * std::ldexp(1.0, -bits);
}

// The Box-Muller transform, which makes two normal numbers of two uniform ones.
Prim normals(Prim words, DType dtype) {
  const Prim uniform = fractions(words, dtype == f64 ? f64 : f32);
  const Prim radius = sqrt(-2 * log(maximum(of_pairs(uniform, 0), 1e-7)));
  const Prim angle = 2 * std::numbers::pi * of_pairs(uniform, 1);
  return reshape(concat({radius * map(Fn::sin, angle), radius * map(Fn::cos, angle)}, 1),
                 uniform.shape());
}

}  // namespace

Prims advanced(Prim counter, Prim offsets) {
  const Prim low = narrow(counter, 0, 0, 1) + offsets;
  return {low, narrow(counter, 0, 1, 1) + cast(low < offsets, u64)};
}

Generator Generator::from_seed(Prim seed) {
  ProgramBuilder& program = seed.builder();
  const Generator scrambler(full(program, u64, {1}, 0x02461e29'3ec8f720), cast(seed, u64));
  const Prim mixed = scrambler.integers(u64, 2);
  return {narrow(mixed, 0, 0, 1), pad(narrow(mixed, 0, 1, 1), {1}, {0}, 0)};
}

Generator Generator::for_this_run(const Lowering& op) {
  int64_t key = op.attr<int64_t>("seed");
  const int64_t stream = op.attr<int64_t>("seed2");
  if (key == 0 && stream == 0) key = static_cast<int64_t>(util::Fingerprint64(op.node().name));
  // Each run has 2^40 blocks to itself, and the first draws what TensorFlow's first does.
  const Prim run = reshape(op.invocation(), {1});
  const auto bits = [&](int64_t value) { return cast(full(op.program(), i64, {1}, value), u64); };
  return {bits(key), concat({run << 40, bits(stream) + ((run >> 24) << 32)}, 0)};
}

Prim Generator::integers(DType dtype, int64_t count) const {
  const Prim words = random_bits(key_, counter_, multiply_sizes(count, words_per_number(dtype)));
  return bitcast(words, dtype, {count});
}

Prim Generator::integers(Prim low, Prim high, int64_t count) const {
  if (count > 0) check(low < high, "minval must be less than maxval, which is {}", high);
  const Prim bits = integers(words_per_number(low.dtype()) == 2 ? u64 : u32, count);
  const Prim first = cast(low, u64);
  return cast(first + cast(bits, u64) % (cast(high, u64) - first), low.dtype());
}

Prim Generator::uniform(DType dtype, int64_t count) const {
  return fractions(integers(u32, multiply_sizes(count, words_per_number(dtype))), dtype);
}

// Many are made a part at a time, since on the way they take twice their own memory.
Prim Generator::normal(DType dtype, int64_t count) const {
  constexpr int64_t least_part = 1 << 20, most_parts = 64;
  const auto part = [&](const Generator& from, int64_t size) {
    const int64_t words = multiply_sizes(ceil_div(size, 2), 2 * words_per_number(dtype));
    return narrow(normals(from.integers(u32, words), dtype), 0, 0, size);
  };
  if (count <= 4 * least_part) return part(*this, count);
  ProgramBuilder& program = key_.builder();
  const int64_t size = round_up(std::max(least_part, ceil_div(count, most_parts)), 4);
  Prim all = full(program, dtype == f64 ? f64 : f32, {count}, 0);
  for (int64_t first = 0; first < count; first += size) {
    const Prim blocks = full(program, u64, {1}, first / 4 * words_per_number(dtype));
    const Generator later(key_, concat(advanced(counter_, blocks), 0));
    all = update_slice(all, part(later, std::min(size, count - first)), {first});
  }
  return all;
}

// The words of the blocks at a vector of offsets. `random_bits` gives only consecutive ones.
Prim Generator::blocks_at(Prim offsets) const {
  const Prims counter = advanced(counter_, expand_dims(offsets, 1));
  Prims x = {counter[0] & low_word, counter[0] >> 32, counter[1] & low_word, counter[1] >> 32};
  for (int64_t round = 0; round < 10; ++round) {
    const Prim first_key = (key_ + round * 0x9e3779b9) & low_word;
    const Prim second_key = ((key_ >> 32) + round * 0xbb67ae85) & low_word;
    const Prim first = x[0] * int64_t{0xd2511f53}, second = x[2] * int64_t{0xcd9e8d57};
    x = {(second >> 32) ^ x[1] ^ first_key, second & low_word, (first >> 32) ^ x[3] ^ second_key,
         first & low_word};
  }
  for (Prim& word : x) word = cast(word, u32);
  return reshape(concat(x, 1), {multiply_sizes(offsets.count(), 4)});
}

// Each group of outputs has a stretch of the stream to itself, and keeps its first numbers that are
// in range. Sixteen candidates leave a group short, and ending in zeros, once in 10^14.
Prim Generator::truncated_normal(DType dtype, int64_t count) const {
  constexpr int64_t candidates = 16, blocks_reserved_per_output = 64;
  const int64_t group = 4 / words_per_number(dtype), groups = ceil_div(count, group);
  ProgramBuilder& program = key_.builder();
  const Prim offsets = iota(program, u64, {groups, 1}) * (group * blocks_reserved_per_output) +
                       iota(program, u64, {candidates / group});
  const Prim drawn = reshape(normals(blocks_at(reshape(offsets, {offsets.count()})), dtype),
                             {groups, 1, candidates});
  const Prim is_kept = abs(drawn) < 2;
  const Prim place = scan(Fn::add, cast(is_kept, i32), 2) - 1;
  const Prim is_chosen = is_kept & equal(place, iota(program, i32, {group, 1}));
  const Prim chosen = reduce(Fn::add, where(is_chosen, drawn, 0), {2});
  return narrow(reshape(chosen, {chosen.count()}), 0, 0, count);
}

Prim Generator::truncated_normal_by_inversion(DType dtype, int64_t count) const {
  using namespace std::numbers;
  const double limit = std::erf(sqrt2) - 1e-6;  // So that rounding in f32 stays short of two.
  const Prim p = (2 * uniform(dtype == f64 ? f64 : f32, count) - 1) * limit;
  return math::inverse_erf(p) * sqrt2;
}

}  // namespace weft::random
