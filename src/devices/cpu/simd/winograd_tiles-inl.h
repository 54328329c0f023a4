// Where Winograd's tiles lie in their images.
// Highway includes this once for each instruction set.

#if defined(WEFT_WINOGRAD_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_WINOGRAD_TILES_INL_H
#undef WEFT_WINOGRAD_TILES_INL_H
#else
#define WEFT_WINOGRAD_TILES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "devices/cpu/simd/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using V = hn::Vec<Tag>;
constexpr int64_t lanes = hn::MaxLanes(Tag());

HWY_INLINE V times(float factor, V x) { return hn::Mul(hn::Set(Tag(), factor), x); }
// factor * x + y
HWY_INLINE V plus(float factor, V x, V y) { return hn::MulAdd(hn::Set(Tag(), factor), x, y); }

// The start of the vector after that at `start`, or `count` if there is none. The last may overlap.
HWY_INLINE int64_t next_vector(int64_t start, int64_t count) {
  return start + lanes >= count ? count : std::min(start + lanes, count - lanes);
}

// A square of vectors in memory, of which only the rows and columns in range exist.
struct Square {
  HWY_INLINE bool is_whole(int size) const {
    return top <= 0 && left <= 0 && bottom >= size && right >= size;
  }

  HWY_INLINE bool has(int i, int j) const {
    return i >= top && i < bottom && j >= left && j < right;
  }
  HWY_INLINE int64_t at(int i, int j) const { return start + i * row_stride + j * column_stride; }

  int64_t start, row_stride, column_stride;
  int64_t top = 0, left = 0, bottom = 6, right = 6;
};

// Steps through tiles without dividing.
class TileCursor {
 public:
  TileCursor(const Tiling& tiling, int64_t tile)
      : tiling_(tiling),
        across_(tile % tiling.tiles_across),
        down_(tile / tiling.tiles_across % tiling.tiles_down),
        image_(tile / tiling.tiles_across / tiling.tiles_down) {}

  HWY_INLINE Square next() {
    const Tiling& t = tiling_;
    const int64_t row = 4 * down_ - t.pad_top, column = 4 * across_ - t.pad_left;
    const Square square{((image_ * t.height + row) * t.width + column) * t.channels,
                        t.width * t.channels,
                        t.channels,
                        -row,
                        -column,
                        t.height - row,
                        t.width - column};
    if (++across_ < t.tiles_across) return square;
    across_ = 0;
    if (++down_ < t.tiles_down) return square;
    down_ = 0;
    ++image_;
    return square;
  }

 private:
  Tiling tiling_;
  int64_t across_, down_, image_;
};

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
