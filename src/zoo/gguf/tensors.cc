// A GGUF file's tensors, as floats or as quantised matrices.

#include <utility>

#include "zoo/gguf/contents.h"
#include "zoo/gguf/cursor.h"

namespace weft::zoo {
namespace gguf {
namespace {

using std::int64_t, std::uint64_t;

// Rows are read and converted about this many bytes at a time, so that they stay in cache.
constexpr int64_t band_bytes = 64 << 10;
// The rows that a QuantizedMatrix interleaves.
constexpr int64_t tile = 16;

const StoredTensor& stored_as(const Contents& contents, std::string_view name) {
  const auto found = contents.stored.find(name);
  if (found == contents.stored.end())
    fail(Code::not_found, contents.file.path(), " has no tensor ", quote(name));
  if (!found->second.format)
    fail(Code::unimplemented, contents.file.path(), ": the tensor ", quote(name), " is in ",
         contents.tensors[found->second.index].format,
         ", which is not supported; take a file in Q8_0, Q4_0 or a K format");
  return found->second;
}

// The places in the file of a tensor's slices along its first axis.
class Slices {
 public:
  Slices(const Contents& contents, std::string_view name, const std::vector<int64_t>& order)
      : stored(stored_as(contents, name)), order_(order) {
    const Shape& whole = contents.tensors[stored.index].shape;
    dims = whole.dims();
    const int64_t slices = dims.empty() ? 1 : dims[0];
    bytes = stored.rows * stored.row_bytes() / slices;
    count = order.empty() ? slices : std::ssize(order);
    if (order.empty()) return;
    const auto [least, most] = std::ranges::minmax(order);
    require(dims.size() > (stored.format->is_quantized() ? 1 : 0) && least >= 0 && most < slices,
            contents.file.path(), ": the tensor ", quote(name), " has no row ",
            least < 0 ? least : most);
    dims[0] = count;
  }

  uint64_t offset(int64_t i) const {
    return stored.offset + bytes * (order_.empty() ? i : order_[i]);
  }

  const StoredTensor& stored;
  // Of the slices together.
  Dims dims;
  int64_t count;
  uint64_t bytes;

 private:
  const std::vector<int64_t>& order_;
};

// Some rows' codes, a byte each, and the scales and offsets of their groups.
struct Band {
  Band(const Format& format, int64_t rows, int64_t columns)
      : format(format),
        codes(u8, {rows, columns}),
        scales(format.dtype, {rows, columns / format.group}),
        offsets(format.dtype, scales.shape()) {}

  void unpack(std::string_view blocks, int64_t row) const {
    const int64_t count = std::ssize(blocks) / format.block_bytes,
                  first = row * count * format.block_weights,
                  scale_offset = first / format.group * int64_t(size_of(format.dtype));
    format.unpack(reinterpret_cast<const std::uint8_t*>(blocks.data()), count,
                  reinterpret_cast<std::uint8_t*>(code_bytes + first), scale_bytes + scale_offset,
                  offset_bytes + scale_offset);
  }

  const Format& format;
  const Tensor codes, scales, offsets;

 private:
  std::byte* const code_bytes = codes.bytes().data();
  std::byte* const scale_bytes = scales.bytes().data();
  std::byte* const offset_bytes = offsets.bytes().data();
};

Tensor read_floats(const ReadOnlyFile& file, const Slices& slices) {
  const Tensor result(slices.stored.format->dtype, slices.dims);
  for (int64_t first = 0, end = 0; first < slices.count; first = end) {
    // One read for each run of neighbours.
    while (++end < slices.count && slices.offset(end) == slices.offset(end - 1) + slices.bytes) {
    }
    file.read(slices.offset(first),
              result.bytes().subspan(first * slices.bytes, (end - first) * slices.bytes));
  }
  return result;
}

Tensor dequantize(const ReadOnlyFile& file, const Slices& slices) {
  const Format& format = *slices.stored.format;
  float levels[256];
  for (int code = 0; code < 1 << format.bits; ++code)
    levels[code] = format.levels.empty() ? code - (1 << (format.bits - 1)) : format.levels[code];

  const Tensor result(f32, slices.dims);
  const int64_t columns = slices.stored.columns, rows = result.count() / columns,
                rows_in_slice = std::max<int64_t>(rows / slices.count, 1);
  const uint64_t row_bytes = slices.stored.row_bytes();
  const Band band(format, 1, columns);
  Cursor at(file, 0, band_bytes);
  float* to = result.data<float>().data();
  for (int64_t row = 0; row < rows; ++row) {
    at.move_to(slices.offset(row / rows_in_slice) + row % rows_in_slice * row_bytes);
    band.unpack(at.take(row_bytes), 0);
    const Tensor scales = band.scales.cast(f32), offsets = band.offsets.cast(f32);
    const std::uint8_t* code = band.codes.data<std::uint8_t>().data();
    for (const float* offset = offsets.data<float>().data();
         const float scale : scales.data<float>()) {
      for (int i = 0; i < format.group; ++i) *to++ = levels[*code++] * scale + *offset;
      ++offset;
    }
  }
  return result;
}

// Puts the tiles of a band into those of a matrix of `tiles` in all, which it makes at first.
void place(const Tensor& part, int64_t first_tile, int64_t tiles, Tensor& whole) {
  if (!part) return;
  Dims dims = part.shape().dims();
  const int64_t count = std::exchange(dims[0], tiles);
  if (!whole) whole = Tensor(part.dtype(), dims);
  std::ranges::copy(part.bytes(), whole.rows(first_tile, count).bytes().begin());
}

}  // namespace
}  // namespace gguf

using namespace gguf;

Tensor GgufFile::read(std::string_view name, const std::vector<int64_t>& order) const {
  const Slices slices(*contents_, name, order);
  return slices.stored.format->is_quantized() ? dequantize(contents_->file, slices)
                                              : read_floats(contents_->file, slices);
}

bool GgufFile::can_join(const std::vector<GgufRows>& matrices) const {
  return !matrices.empty() && std::ranges::all_of(matrices, [&](const GgufRows& rows) {
    const GgufTensor *first = find(matrices[0].name), *tensor = find(rows.name);
    return tensor && tensor->is_quantized && tensor->shape.rank() == 2 &&
           tensor->format == first->format && tensor->shape[1] == first->shape[1];
  });
}

QuantizedMatrix GgufFile::read_quantized(const std::vector<GgufRows>& matrices) const {
  std::vector<uint64_t> row_offsets;
  std::string names;
  for (const GgufRows& rows : matrices) {
    const Slices slices(*contents_, rows.name, rows.order);
    for (int64_t i = 0; i < slices.count; ++i) row_offsets.push_back(slices.offset(i));
    names += cat(names.empty() ? "" : ", ", quote(rows.name));
  }
  require(can_join(matrices), path(), ": ", names,
          " must be quantised matrices of one format and width");

  const StoredTensor& first = stored_as(*contents_, matrices[0].name);
  const Format& format = *first.format;
  QuantizedMatrix matrix{std::ssize(row_offsets), first.columns, format.bits};
  if (!format.levels.empty())
    matrix.levels = Tensor::of(std::vector(format.levels.begin(), format.levels.end()));
  const int64_t tiles = (matrix.outputs + tile - 1) / tile,
                band_rows = tile * std::max<int64_t>(band_bytes / (tile * matrix.inputs), 1);
  const Band band(format, std::min(band_rows, matrix.outputs), matrix.inputs);
  Cursor at(contents_->file, 0, band_bytes);
  for (int64_t row = 0; row < matrix.outputs; row += band_rows) {
    const int64_t rows = std::min(band_rows, matrix.outputs - row);
    for (int64_t i = 0; i < rows; ++i) {
      at.move_to(row_offsets[row + i]);
      band.unpack(at.take(first.row_bytes()), i);
    }
    const QuantizedMatrix packed =
        pack_codes(band.codes.rows(0, rows), format.bits, format.group, band.scales.rows(0, rows),
                   format.has_offsets ? band.offsets.rows(0, rows) : Tensor());
    place(packed.codes, row / tile, tiles, matrix.codes);
    place(packed.scales, row / tile, tiles, matrix.scales);
    place(packed.offsets, row / tile, tiles, matrix.offsets);
  }
  return matrix;
}

std::vector<int64_t> halves_order(int64_t rows, int64_t heads) {
  require(heads > 0 && rows >= 0 && rows % heads == 0 && rows / heads % 2 == 0, rows,
          " rows do not make ", heads, " heads of an even size");
  const int64_t size = rows / heads, half = size / 2;
  std::vector<int64_t> order(rows);
  for (int64_t row = 0; row < rows; ++row)
    order[row] = row / size * size + row % half * 2 + row % size / half;
  return order;
}

}  // namespace weft::zoo
