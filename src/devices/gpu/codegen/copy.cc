#include <algorithm>
#include <numeric>

#include "devices/gpu/codegen/generators.h"

namespace weft::gpu {
namespace {

// How many parts of a concatenation or a padding go into one launch.
constexpr std::size_t max_batch = 12;
constexpr int64_t tile_side = 32;

// Its views keep their dtypes and offsets, but their dims and strides count units.
struct Part {
  Part(View source, View target)
      : from(std::move(source)), to(std::move(target)), unit(int64_t(size_of(from.dtype))) {
    collapse_together(from, to);
  }

  // The most elements that can move as one aligned unit.
  int64_t widest_factor() const {
    if (from.strides.back() != 1 || to.strides.back() != 1) return 1;
    int64_t factor = std::gcd(int64_t(kernel_alignment) / unit, from.dims.back());
    for (const View* view : {&from, &to}) {
      factor = std::accumulate(view->strides.begin(), view->strides.end() - 1,
                               std::gcd(factor, view->offset), std::gcd<int64_t, int64_t>);
    }
    return factor;
  }

  void widen(int64_t factor) {
    unit *= factor;
    for (View* view : {&from, &to}) {
      view->dims.back() /= factor;
      for (std::size_t i = 0; i + 1 < view->dims.size(); ++i) view->strides[i] /= factor;
    }
  }

  // The axis along which the source is contiguous, if the copy is a transpose that fills tiles.
  std::optional<std::size_t> transposed_axis() const {
    const auto axis = std::size_t(std::ranges::find(from.strides, 1) - from.strides.begin());
    const bool transposes = axis + 1 < from.dims.size() && std::abs(from.strides.back()) > 1;
    if (!transposes || std::min(from.dims[axis], from.dims.back()) < tile_side / 2) return {};
    return axis;
  }

  View from, to;
  int64_t unit;
};

// Goes through shared memory, so that both the reads and the writes are coalesced.
void add_transpose(Site& site, Part part, std::size_t axis) {
  KernelWriter kernel(site, "transpose");
  kernel.declare("using T = ", unit_type(part.unit), ';');
  kernel.input("from", part.from, "T");
  kernel.output("to", part.to, "T");
  const int64_t rows = part.from.dims[axis], columns = part.from.dims.back();
  kernel.size("rows", rows);
  kernel.size("columns", columns);
  kernel.size("from_column", part.from.strides.back());
  kernel.size("to_row", part.to.strides[axis]);
  kernel.size("to_column", part.to.strides.back());
  for (Axes* dims : {&part.from.dims, &part.from.strides, &part.to.dims, &part.to.strides}) {
    dims->pop_back();
    dims->erase(dims->begin() + std::ptrdiff_t(axis));
  }
  const int64_t row_tiles = ceil_div(rows, tile_side), column_tiles = ceil_div(columns, tile_side);
  kernel.unravel("Index(blockIdx.x)",
                 {{"matrix", 0}, {"row_tile", row_tiles}, {"column_tile", column_tiles}});
  const std::vector<std::string> starts = kernel.offsets("matrix", {part.from, part.to});
  kernel.line("const Index from_start = ", starts[0], ", to_start = ", starts[1], ';');
  kernel.line(R"cuda(
// The spare column puts each row of the tile in other banks.
__shared__ T tile[32][33];
const Index lane = threadIdx.x % 32, warp = threadIdx.x / 32;
for (Index i = 0; i < 32; i += 8) {
  const Index row = row_tile * 32 + lane, column = column_tile * 32 + warp + i;
  if (row < rows && column < columns)
    tile[warp + i][lane] = from[from_start + row + column * from_column];
}
__syncthreads();
for (Index i = 0; i < 32; i += 8) {
  const Index row = row_tile * 32 + warp + i, column = column_tile * 32 + lane;
  if (row < rows && column < columns)
    to[to_start + row * to_row + column * to_column] = tile[lane][warp + i];
})cuda");
  std::move(kernel).launch(part.from.count() * row_tiles * column_tiles, block_threads);
}

// The arguments are a table with a record for each part, in which a block looks up its own.
void add_batch(Site& site, std::vector<Part> parts) {
  int64_t factor = kernel_alignment, threads = warp_threads;
  std::size_t rank = 1;
  for (const Part& part : parts) factor = std::min(factor, part.widest_factor());
  for (Part& part : parts) {
    part.widen(factor);
    rank = std::max(rank, part.from.dims.size());
    threads = std::clamp(round_up(part.from.count(), warp_threads), threads, block_threads);
  }

  KernelWriter kernel(site, "copy");
  int64_t blocks = 0;
  for (Part& part : parts) {
    kernel.word(blocks);
    kernel.word(blocks += ceil_div(part.from.count(), threads));
    kernel.word(part.from.count());
    kernel.address(part.from, Argument::Kind::read);
    kernel.address(part.to, Argument::Kind::written);
    for (std::size_t i = 1; i <= rank; ++i) {
      const bool exists = i <= part.from.dims.size();
      kernel.divisor(exists ? part.from.dims.end()[-i] : 1);
      for (const View* view : {&part.from, &part.to})
        kernel.word(exists ? view->strides.end()[-i] : 0);
    }
  }
  const int64_t record = kernel.argument_count() / std::ssize(parts);
  // Two sizes of table make for few kernels.
  while (parts.size() > 1 && kernel.argument_count() < record * int64_t(max_batch)) kernel.word(0);
  kernel.line("using T = ", unit_type(parts[0].unit), ";\nconstexpr int rank = ", rank, ";");
  kernel.line("const u64* part = words.at;");
  if (parts.size() > 1) kernel.line("while (blockIdx.x >= part[1]) part += ", record, ';');
  kernel.line(R"cuda(
Index rest = thread - Index(part[0]) * Index(blockDim.x), from = 0, to = 0;
if (rest >= Index(part[2])) return;
#pragma unroll
for (int i = 0; i < rank; ++i) {
  const u64* axis = part + 5 + 4 * i;
  const Index coordinate = i + 1 < rank ? take(rest, axis[0], axis[1]) : rest;
  from += coordinate * Index(axis[2]);
  to += coordinate * Index(axis[3]);
}
store_packed((T*)part[4] + to, load_packed<1>((const T*)part[3] + from));)cuda");
  std::move(kernel).launch(blocks, threads);
}

// The parts must not overlap.
void add_parts(Site& site, const std::vector<Part>& parts) {
  std::vector<Part> batch;
  for (const Part& part : parts) {
    if (const std::optional<std::size_t> axis = part.transposed_axis()) {
      add_transpose(site, part, *axis);
    } else {
      batch.push_back(part);
    }
    if (batch.size() == max_batch) add_batch(site, std::exchange(batch, {}));
  }
  if (!batch.empty()) add_batch(site, std::move(batch));
}

}  // namespace

void add_copy(Site& site, const View& from, const View& to) {
  if (from.buffer != to.buffer) add_parts(site, {{from, to}});
}

void generate(const Copy&, Site& site) {
  std::vector<Part> parts;
  std::size_t bytes = 0;
  for (int i = 0; i < std::ssize(site.instruction.operands); ++i) {
    bytes += site.result(i).count() * size_of(site.result(i).dtype);
    if (site.operand(i).buffer != site.result(i).buffer)
      parts.emplace_back(site.operand(i), site.result(i));
  }
  // Parts that fill their buffer exactly cannot overlap, so their order does not matter.
  if (bytes == site.program.buffers[site.result().buffer].bytes) return add_parts(site, parts);
  for (const Part& part : parts) add_parts(site, {part});
}

}  // namespace weft::gpu
