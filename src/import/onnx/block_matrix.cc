#include "import/onnx/block_matrix.h"

#include <algorithm>

#include "core/constant_elements.h"
#include "core/tensors.h"
#include "devices/cpu/strided.h"
#include "graph/build/builder.h"
#include "program/ir/quantized_product.h"

namespace weft::onnx {
namespace {

using Byte = std::uint8_t;
constexpr int64_t tile = QuantizedProduct::tile;

Byte* bytes_of(const Tensor& tensor) { return reinterpret_cast<Byte*>(tensor.bytes().data()); }

// The constant that has the same elements in the same order, or null.
const Tensor* constant_behind(const Value& value) {
  Output output = GraphAccess::output(value);
  const auto keeps_elements = [](const Node& node) {
    return !node.defect && (node.is("Identity") || node.is("Reshape") ||
                            (node.is("Cast") && node.outputs[0].dtype == f32 &&
                             is_float(node.inputs[0].type().dtype)));
  };
  while (keeps_elements(*output.node)) output = output.node->inputs[0];
  return constant_value(output);
}

Tensor transposed(const Tensor& matrix) {
  const int64_t rows = matrix.shape()[1], columns = matrix.shape()[0];
  Tensor result = uninitialized(matrix.dtype(), {rows, columns});
  cpu::copy_matrix(bytes_of(matrix), {1, rows}, bytes_of(result), {columns, 1}, rows, columns,
                   size_of(matrix.dtype()));
  return result;
}

// The first `width` codes of each row, a byte each, with `bias` added.
Tensor spread(const Tensor& rows, int64_t width, int bits, int bias) {
  const int64_t count = rows.shape()[0], row_bytes = rows.shape()[1], each = 8 / bits;
  Tensor codes = uninitialized(u8, {count, width});
  for (int64_t row = 0; row < count; ++row) {
    const Byte* const from = bytes_of(rows) + row * row_bytes;
    Byte* const to = bytes_of(codes) + row * width;
    for (int64_t part = 0; part < each; ++part) {
      for (int64_t i = part, byte = 0; i < width; i += each, ++byte)
        to[i] = Byte((from[byte] >> (part * bits) & ((1 << bits) - 1)) + bias);
    }
  }
  return codes;
}

class Repacker {
 public:
  explicit Repacker(const BlockMatrix& matrix)
      : given_(matrix),
        blocks_(ceil_div(matrix.width, matrix.block)),
        stored_bits_(matrix.is_packed ? int(matrix.bits) : 8),
        bits_(matrix.bits == 8 ? 8 : 4),
        middle_(matrix.codes.dtype() == u8 ? 1 << (matrix.bits - 1) : 0),
        bias_((1 << (bits_ - 1)) - middle_) {}

  std::optional<QuantizedValue> run() const {
    const Tensor codes = rows_of(given_.codes, given_.width * stored_bits_ / 8);
    Tensor scales = rows_of(given_.scales, blocks_);
    const Tensor zeros = zeros_by_rows();
    if (!codes || !scales || (given_.zeros && !zeros)) return {};
    const Tensor offsets = offsets_of(scales, zeros);
    if (offsets || scales.dtype() != f16) scales = scales.cast(f32);

    QuantizedMatrix matrix = pack_codes(spread(codes, given_.width, stored_bits_, bias_), bits_,
                                        given_.block, scales, offsets);
    matrix.inputs = given_.inputs;
    const QuantizedValue result = constant(given_.codes.graph(), std::move(matrix));
    const QuantizedMatrix kept{result.outputs, result.inputs, bits_, *constant_behind(result.codes),
                               *constant_behind(result.scales)};
    hollow(given_.codes, [kept, width = given_.width, bits = stored_bits_, bias = bias_] {
      return codes_by_rows(kept, width, bits, -bias);
    });
    // f32 does not have all of an f64.
    if (constant_behind(given_.scales)->dtype() != f64) {
      hollow(given_.scales, [kept, dtype = constant_behind(given_.scales)->dtype()] {
        return scales_by_rows(kept).cast(dtype);
      });
    }
    return result;
  }

 private:
  // Empty unless it is a constant with `length` elements for each output.
  Tensor rows_of(const Value& part, int64_t length) const {
    const Tensor* constant = constant_behind(part);
    if (!constant || constant->count() != given_.outputs * length) return {};
    const Tensor elements = elements_of(*constant);
    return given_.is_transposed ? transposed(elements.reshaped({length, given_.outputs}))
                                : elements.reshaped({given_.outputs, length});
  }

  // f32 [outputs, blocks], or empty.
  Tensor zeros_by_rows() const {
    if (!given_.zeros) return {};
    const bool is_packed = given_.is_packed && given_.zeros.dtype() == u8;
    const Tensor zeros =
        rows_of(given_.zeros, is_packed ? ceil_div(blocks_ * stored_bits_, 8) : blocks_);
    if (!zeros) return {};
    return (is_packed ? spread(zeros, blocks_, stored_bits_, 0) : zeros).cast(f32);
  }

  // Empty if they would all be 0.
  Tensor offsets_of(const Tensor& scales, const Tensor& zeros) const {
    if (!zeros && (given_.is_packed || middle_ == 0)) return {};
    const Tensor offsets = scales.cast(f32), all = zeros ? zeros : Tensor(f32, scales.shape());
    const std::span<float> offset = offsets.data<float>(), zero = all.data<float>();
    for (std::size_t i = 0; i < offset.size(); ++i) offset[i] *= float(middle_) - zero[i];
    return std::ranges::all_of(offset, [](float x) { return x == 0; }) ? Tensor() : offsets;
  }

  template <class Rows>
  void hollow(const Value& part, Rows rows) const {
    StoredValue* const stored = stored_value(*constant_behind(part));
    if (!stored) return;
    stored->hollow([rows, is_transposed = given_.is_transposed](const Tensor& into) {
      const Tensor elements = is_transposed ? transposed(rows()) : rows();
      std::ranges::copy(elements.bytes(), into.bytes().begin());
    });
  }

  const BlockMatrix& given_;
  const int64_t blocks_;
  const int stored_bits_, bits_;
  // The code that is level 0, and what turns a code into one of ours.
  const int middle_, bias_;
};

}  // namespace

std::optional<QuantizedValue> as_quantized(const BlockMatrix& matrix) {
  const auto is_size = [](int64_t size) { return size > 0 && size <= INT32_MAX; };
  const DType dtype = matrix.codes.dtype();
  // A row is padded to a whole block, which a small file could make huge.
  const int64_t max_block = std::clamp<int64_t>(matrix.width, 256, QuantizedProduct::max_group);
  const bool fits = is_size(matrix.outputs) && is_size(matrix.inputs) && is_size(matrix.width) &&
                    matrix.block > 0 && matrix.block % 16 == 0 && matrix.block <= max_block &&
                    (matrix.bits == 2 || matrix.bits == 4 || matrix.bits == 8) &&
                    (dtype == u8 || (dtype == i8 && !matrix.is_packed)) &&
                    is_float(matrix.scales.dtype());
  return fits ? Repacker(matrix).run() : std::nullopt;
}

bool are_all_rows(Output indices, int64_t count) {
  const Tensor* known = constant_value(indices);
  return known && is_integer(known->dtype()) && known->shape() == Shape{count} &&
         to_ints(*known) == first_axes(int(count));
}

Tensor codes_by_rows(const QuantizedMatrix& matrix, int64_t width, int bits, int bias) {
  const int64_t words = matrix.codes.shape()[1] * matrix.codes.shape()[2], each = 8 / bits;
  Tensor rows(u8, {matrix.outputs, width / each});
  const auto* const all = reinterpret_cast<const std::uint32_t*>(bytes_of(matrix.codes));
  std::vector<std::uint32_t> quads(words * 8 / matrix.bits);
  for (int64_t row = 0; row < matrix.outputs; ++row) {
    const std::uint32_t* const from = all + row / tile * words * tile + row % tile;
    for (int64_t word = 0; word < words; ++word) {
      if (matrix.bits == 8) {
        quads[word] = from[word * tile];
      } else {
        quads[2 * word] = from[word * tile] & 0x0f0f0f0f;
        quads[2 * word + 1] = from[word * tile] >> 4 & 0x0f0f0f0f;
      }
    }
    const auto* const codes = reinterpret_cast<const Byte*>(quads.data());
    Byte* const to = bytes_of(rows) + row * (width / each);
    for (int64_t part = 0; part < each; ++part) {
      for (int64_t i = part, byte = 0; i < width; i += each, ++byte)
        to[byte] |= Byte((codes[i] + bias) << (part * bits));
    }
  }
  return rows;
}

Tensor scales_by_rows(const QuantizedMatrix& matrix) {
  const int64_t tiles = matrix.scales.shape()[0], groups = matrix.scales.shape()[1];
  const Tensor rows = uninitialized(matrix.scales.dtype(), {tiles * tile, groups});
  const auto bytes = int64_t(size_of(rows.dtype()));
  for (int64_t start = 0; start < rows.count() * bytes; start += tile * groups * bytes) {
    cpu::copy_matrix(bytes_of(matrix.scales) + start, {1, tile}, bytes_of(rows) + start,
                     {groups, 1}, tile, groups, bytes);
  }
  return rows.rows(0, matrix.outputs);
}

}  // namespace weft::onnx
