#include "devices/cpu/product/pairs.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "devices/cpu/simd/gemm.h"

namespace weft::cpu {
namespace {

// Of a dense view whose last axis has an even size and offset.
View as_pairs(const View& view, const Dims& dims) {
  View pairs = dense_view(view.buffer, f32, dims);
  pairs.offset = view.offset / 2;
  return pairs;
}

}  // namespace

PairedProducts::PairedProducts(const Program& program) {
  if (!multiplies_pairs()) return;
  absl::flat_hash_set<int> updated;
  for (const Instruction& instruction : program.instructions) {
    for (const View& result : instruction.results) {
      if (program.buffers[result.buffer].kind == Buffer::Kind::input) updated.insert(result.buffer);
    }
  }
  for (const Instruction& instruction : program.instructions) {
    const Map* const map = std::get_if<Map>(&instruction.primitive);
    for (std::size_t i = 0; map && i < map->stored.size(); ++i) {
      const Map::Step& last = map->steps[map->stored[i]];
      const View& result = instruction.results[i];
      if (last.action != Map::Action::apply || last.fn != Fn::cast || last.dtype != f32 ||
          !program.is_whole(result) || updated.contains(result.buffer))
        continue;
      const Map::Step& narrow = map->steps[last.arguments[0]];
      if (narrow.dtype != bf16) continue;
      // The upper half of each f32, unless the original is at hand.
      View source{result.buffer, bf16, 1, {result.count()}, {2}};
      if (narrow.action == Map::Action::load) {
        const View& loaded = instruction.operands[narrow.arguments[0]];
        if (is_dense(loaded) && !updated.contains(loaded.buffer)) source = collapsed(loaded);
      }
      sources_[result.buffer] = source;
    }
  }
}

std::optional<View> PairedProducts::narrow(View view) const {
  const auto found = sources_.find(view.buffer);
  if (found == sources_.end()) return std::nullopt;
  const View& source = found->second;
  for (std::size_t axis = 0; axis < view.dims.size(); ++axis) {
    if (view.dims[axis] > 1 && view.strides[axis] == 0) return std::nullopt;
    view.strides[axis] *= source.strides[0];
  }
  return View{source.buffer, bf16, source.offset + view.offset * source.strides[0], view.dims,
              view.strides};
}

bool PairedProducts::pair(Rewriter& rewriter, View& a, View& b) {
  const int64_t depth = a.dims.back(), columns = b.dims.back();
  if (depth % 2 != 0 || std::min(depth, columns) < 16) return false;
  const std::optional<View> first = narrow(a), second = narrow(b);
  if (!first || !second) return false;

  View rows = *first;
  if (!is_dense(rows) || rows.offset % 2 != 0) {
    rows = rewriter.temporary(bf16, a.dims);
    rewriter.copy({*first}, {rows});
  }
  a = as_pairs(rows, joined({subrange(a.dims, 0, std::ssize(a.dims) - 1), {depth / 2}}));

  if (!interleaved_.contains(b)) {
    View view = *second;
    view.dims.end()[-2] /= 2;
    view.dims.push_back(2);
    view.strides.push_back(view.strides.end()[-2]);
    view.strides.end()[-3] *= 2;
    const View copy = rewriter.temporary(bf16, view.dims);
    rewriter.copy({view}, {copy});
    interleaved_[b] = as_pairs(copy, subrange(view.dims, 0, std::ssize(b.dims)));
  }
  b = interleaved_[b];
  return true;
}

}  // namespace weft::cpu
