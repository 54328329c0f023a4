#include "devices/gpu/codegen/prelude.h"

namespace weft::gpu {

std::string_view attention_prelude() {
  return R"cuda(
// A block's 128 queries. Lane 4 g + t of a warp has its queries g and g + 8. The order of the depth,
// the keys and the columns within fragments is free, and is chosen so that a lane reads vectors
// from shared memory, and holds its weights just where the second product wants them.
template <class Query, class Keys, class Values> struct AttentionTile {
  using Core = TensorCore<f32, Keys, Values, 16, 8>;
  static constexpr int size = Keys::size + Values::size, groups = Keys::lines / 8;

  // Of the lane's element number `i` in a row of the result.
  HELPER int column_of(int i) { return i / 8 * 32 + threadIdx.x % 4 * 8 + i % 8; }

  template <int width> METHOD Pack<f32, width> result(int half, int first) const {
    Pack<f32, width> pack;
#pragma unroll
    for (int i = first; i < first + width; ++i)
      pack.at[i - first] = sums[i / 8 * 4 + i % 4][half * 2 + i / 4 % 2] * totals[half];
    return pack;
  }

  METHOD void multiply_keys(const f32* panel, int g, int t, f32 (&scores)[groups][4]) const {
#pragma unroll
    for (int n = 0; n < Keys::depth / 16 * groups; ++n) {
      const int part = n / groups, group = n % groups;
      const auto key =
          load_packed<4>(panel + Keys::at(group * 8 + g / 2 + g % 2 * 4, part * 16 + t * 4));
      multiply_fragments(scores[group], queries[2 * part], {key.at[0], key.at[1]});
      multiply_fragments(scores[group], queries[2 * part + 1], {key.at[2], key.at[3]});
    }
  }

  // Turns scores into weights beside the greatest so far. Each lane totals its own.
  METHOD void weigh(f32 (&scores)[groups][4], int half) {
    constexpr f32 log2_e = 1.442695041f;
    f32 top = tops[half];
#pragma unroll
    for (int i = 0; i < 2 * groups; ++i) top = fmaxf(top, scores[i / 2][half * 2 + i % 2]);
    top = fmaxf(top, __shfl_xor_sync(whole_warp, top, 1));
    top = fmaxf(top, __shfl_xor_sync(whole_warp, top, 2));
    const f32 base = top == lowest() ? 0 : top, scale = exp2f((tops[half] - base) * log2_e);
    tops[half] = top;
    totals[half] *= scale;
#pragma unroll
    for (int i = 0; i < Values::lines / 4; ++i) sums[i / 2][half * 2 + i % 2] *= scale;
#pragma unroll
    for (int i = 0; i < 2 * groups; ++i) {
      f32& score = scores[i / 2][half * 2 + i % 2];
      totals[half] += score = exp2f((score - base) * log2_e);
      score = Core::factor(score);
    }
  }

  METHOD void multiply_values(const f32* panel, int g, int t, const f32 (&weights)[groups][4]) {
#pragma unroll
    for (int n = 0; n < Values::lines / 32 * groups; ++n) {
      const int group = n / (Values::lines / 32), part = n % (Values::lines / 32);
      const f32* const w = weights[group];
      const f32* const first = panel + Values::at(part * 32 + g * 4, group * 8 + t);
      const auto low = load_packed<4>(first), high = load_packed<4>(first + Values::at(0, 4));
#pragma unroll
      for (int j = 0; j < 4; ++j)
        multiply_fragments(sums[part * 4 + j], {w[0], w[2], w[1], w[3]}, {low.at[j], high.at[j]});
    }
  }

  template <class LoadQuery, class LoadKey, class LoadValue, class Score, class Index>
  METHOD void attend(LoadQuery load_query, LoadKey load_key, LoadValue load_value, Score score,
                     Index first_query, Index query_count, Index key_count, f32* shared) {
    const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    Keys keys;
    Values values;
    const auto fetch = [&](Index first) {
      keys.fetch([&](int line, Index k) { return load_key(first + line, k); }, Index(0));
      values.fetch(load_value, first);
    };
    fetch(0);
#pragma unroll
    for (int n = 0; n < Keys::depth / 2; ++n) {
      const auto raw = load_query(first_query + n % 2 * 8, n / 8 * 16 + t * 4 + n / 2 % 4);
      queries[n / 4][n % 4] = Core::factor(from_bits<Query>(raw));
    }
#pragma unroll 1
    for (Index first = 0; first < key_count; first += Keys::lines) {
      keys.template put<Core>(shared);
      values.template put<Core>(shared + Keys::size);
      __syncthreads();
      if (first + Keys::lines < key_count) fetch(first + Keys::lines);
      f32 scores[groups][4] = {};
      multiply_keys(shared, g, t, scores);
#pragma unroll
      for (int n = 0; n < 4 * groups; ++n) {
        const Index key = first + n / 4 * 8 + n % 2 * 4 + t, query = first_query + n / 2 % 2 * 8;
        const f32 value =
            score(scores[n / 4][n % 4], least(query, query_count - 1), least(key, key_count - 1));
        scores[n / 4][n % 4] = key < key_count ? value : lowest();
      }
      weigh(scores, 0);
      weigh(scores, 1);
      multiply_values(shared + Keys::size, g, t, scores);
      __syncthreads();
    }
#pragma unroll
    for (f32& total : totals) {
      total += __shfl_xor_sync(whole_warp, total, 1);
      total = 1 / (total + __shfl_xor_sync(whole_warp, total, 2));
    }
  }

  HELPER f32 lowest() { return from_bits<f32>(0xFF800000u); }

  f32 queries[Keys::depth / 8][4];
  f32 sums[Values::lines / 8][4] = {};
  // For the lane's two queries. At the end, the totals become their inverses.
  f32 tops[2] = {lowest(), lowest()}, totals[2] = {};
};
)cuda";
}

}  // namespace weft::gpu
