#include "zoo/loading/narrowing.h"

#include <algorithm>
#include <cstring>

namespace weft::zoo {
namespace {

using std::int64_t;

// About this many are rounded at once. Larger buffers would stay resident once they are freed.
constexpr int64_t slice_weights = 1 << 16;
// The inputs of a matrix with more slices are balanced by a sample of its rows.
constexpr int64_t max_balanced_slices = 16;
// The rows that a quantised matrix interleaves.
constexpr int64_t tile = 16;

void overwrite(const Tensor& to, const Tensor& from) {
  std::memcpy(to.bytes().data(), from.bytes().data(), from.bytes().size());
}

// A request's parts as one matrix of [outputs, inputs], in a dtype that holds them all.
class JoinedRows {
 public:
  JoinedRows(const Checkpoint& checkpoint, const MatrixRequest& request)
      : checkpoint_(checkpoint),
        request_(request),
        dtype_(checkpoint.dtype(request.parts[0].name)) {
    for (const MatrixRequest::Part& part : request.parts) {
      if (checkpoint.dtype(part.name) != dtype_) dtype_ = f32;
    }
  }

  DType dtype() const { return dtype_; }
  int64_t outputs() const { return request_.outputs(); }
  int64_t inputs() const { return request_.inputs; }
  Shape shape() const { return {outputs(), inputs()}; }

  // Each slice of a transposed matrix would read it all.
  int64_t slice_rows() const {
    return request_.is_transposed ? outputs()
                                  : std::max(slice_weights / inputs() / tile, int64_t(1)) * tile;
  }

  void read(int64_t first, const Tensor& into) const {
    const int64_t last = first + into.shape()[0];
    for (int64_t start = 0; const MatrixRequest::Part& part : request_.parts) {
      const int64_t from = std::max(first, start), to = std::min(last, start + part.outputs);
      if (from < to) read_part(part, from - start, into.rows(from - first, to - from));
      start += part.outputs;
    }
  }

 private:
  void read_part(const MatrixRequest::Part& part, int64_t first, const Tensor& into) const {
    const DType stored = checkpoint_.dtype(part.name);
    if (!request_.is_transposed && stored == into.dtype())
      return checkpoint_.read(part.name, first, into);
    const Tensor rows(request_.is_transposed ? f32 : stored, into.shape());
    if (request_.is_transposed) {
      read_columns(part, first, rows);
    } else {
      checkpoint_.read(part.name, first, rows);
    }
    overwrite(into, rows.cast(into.dtype()));
  }

  void read_columns(const MatrixRequest::Part& part, int64_t first, const Tensor& into) const {
    const Tensor whole = read_floats(checkpoint_, part.name, {inputs(), part.outputs});
    const float* const from = whole.data<float>().data() + first;
    float* const to = into.data<float>().data();
    const int64_t count = into.shape()[0], width = inputs();
    for (int64_t band = 0; band < width; band += tile) {
      for (int64_t row = 0; row < count; ++row) {
        for (int64_t i = band; i < std::min(band + tile, width); ++i)
          to[row * width + i] = from[i * part.outputs + row];
      }
    }
  }

  const Checkpoint& checkpoint_;
  const MatrixRequest& request_;
  DType dtype_;
};

Tensor read_into(Tensor matrix, const JoinedRows& rows) {
  const int64_t outputs = rows.outputs(), step = rows.slice_rows();
  for (int64_t first = 0; first < outputs; first += step)
    rows.read(first, matrix.rows(first, std::min(step, outputs - first)));
  return matrix;
}

Tensor with_tiles(const Tensor& part, int64_t tiles, Arena& arena) {
  if (!part) return {};
  Dims dims = part.shape().dims();
  dims[0] = tiles;
  return arena.allocate(part.dtype(), dims);
}

// False if the slice was rounded in another way than the others, as unusual weights may be.
bool place_slice(const QuantizedMatrix& slice, int64_t first_tile, const QuantizedMatrix& whole) {
  for (const auto part :
       {&QuantizedMatrix::codes, &QuantizedMatrix::scales, &QuantizedMatrix::offsets}) {
    const Tensor &from = slice.*part, &all = whole.*part;
    if (bool(from) != bool(all)) return false;
    if (!from) continue;
    const Tensor to = all.rows(first_tile, from.shape()[0]);
    if (to.dtype() != from.dtype() || to.shape() != from.shape()) return false;
    overwrite(to, from);
  }
  return true;
}

// Runs of rows from all over the matrix.
Tensor sample_of(const JoinedRows& rows) {
  constexpr int64_t runs = 16, length = 8;
  const Tensor sample(rows.dtype(), {runs * length, rows.inputs()});
  for (int64_t run = 0; run < runs; ++run)
    rows.read(run * (rows.outputs() - length) / runs, sample.rows(run * length, length));
  return sample;
}

QuantizedMatrix as_quantized(const JoinedRows& rows, QuantizeOptions options, Arena& arena) {
  const int64_t outputs = rows.outputs(), step = rows.slice_rows();
  const auto all_floats = [&] {
    return read_into(Arena().allocate(rows.dtype(), rows.shape()), rows);
  };
  if (options.importance) {
    options.input_scales =
        balancing_scales(outputs <= max_balanced_slices * step ? all_floats() : sample_of(rows),
                         options.importance, options.format);
  }
  const Tensor buffer(rows.dtype(), {std::min(step, outputs), rows.inputs()});
  QuantizedMatrix whole;
  for (int64_t first = 0; first < outputs; first += step) {
    const Tensor floats = buffer.rows(0, std::min(step, outputs - first));
    rows.read(first, floats);
    const QuantizedMatrix slice = quantize(floats, options);
    if (first == 0) {
      const int64_t tiles = (outputs + tile - 1) / tile;
      whole = {outputs,
               slice.inputs,
               slice.bits,
               with_tiles(slice.codes, tiles, arena),
               with_tiles(slice.scales, tiles, arena),
               with_tiles(slice.offsets, tiles, arena),
               slice.levels,
               slice.input_scales};
    }
    if (!place_slice(slice, first / tile, whole)) return quantize(all_floats(), options);
  }
  return whole;
}

bool has_8_bits(const HostMatrix& matrix) { return std::get<QuantizedMatrix>(matrix).bits == 8; }

}  // namespace

std::vector<HostMatrix> read_matrices(const Checkpoint& checkpoint, const MatrixRequest& request,
                                      std::optional<WeightFormat> format,
                                      const NamedTensors& importance, Arena& arena) {
  if (!format || checkpoint.converted_to()) {
    if (std::vector<HostMatrix> ready = checkpoint.ready(request, arena); !ready.empty())
      return ready;
  }
  // Every logit depends on the table, whose rounding nothing averages out.
  if (format == WeightFormat::int4 && request.is_table) format = WeightFormat::int8;
  const JoinedRows rows(checkpoint, request);
  std::vector<HostMatrix> matrices;
  if (format != WeightFormat::int8 && format != WeightFormat::int4) {
    const bool is_bf16 = format ? format == WeightFormat::bf16 : rows.dtype() == bf16;
    matrices.emplace_back(read_into(Tensor(is_bf16 ? bf16 : f32, rows.shape()), rows));
    return matrices;
  }
  matrices = checkpoint.ready(request, arena);
  if (format == WeightFormat::int4 && std::ranges::any_of(matrices, has_8_bits)) matrices.clear();
  if (!matrices.empty()) return matrices;
  // The loader has a thread for each matrix.
  QuantizeOptions options{.format = *format, .threads = 1};
  if (importance.contains(request.name())) options.importance = importance.at(request.name());
  // A table's longer groups pay for the bytes of all the input scales.
  for (const int64_t group : {64, 48}) {
    if (request.is_table && request.inputs % group == 0) options.group = group;
  }
  matrices.emplace_back(as_quantized(rows, options, arena));
  return matrices;
}

Tensor read_floats(const Checkpoint& checkpoint, const std::string& name, const Shape& shape) {
  const Tensor stored(checkpoint.dtype(name), shape);
  checkpoint.read(name, 0, stored);
  return stored.dtype() == f32 ? stored : stored.cast(f32);
}

}  // namespace weft::zoo
