#include "weft/quantized.h"

#include "core/stored_value.h"
#include "core/tensors.h"
#include "ops/api/typed_call.h"
#include "program/ir/quantized_product.h"

namespace weft {
namespace {

constexpr int64_t lanes = QuantizedProduct::tile;

// [outputs, groups] as [tiles, groups, 16].
Tensor interleaved(const Tensor& by_row) {
  const int64_t outputs = by_row.shape()[0], groups = by_row.shape()[1];
  const auto bytes = int64_t(size_of(by_row.dtype()));
  Tensor tiles(by_row.dtype(), {ceil_div(outputs, lanes), groups, lanes});
  const std::byte* from = by_row.bytes().data();
  for (int64_t row = 0; row < outputs; ++row) {
    std::byte* const to =
        tiles.bytes().data() + (row / lanes * groups * lanes + row % lanes) * bytes;
    for (int64_t g = 0; g < groups; ++g, from += bytes)
      std::copy_n(from, bytes, to + g * lanes * bytes);
  }
  return tiles;
}

Value apply_to(const char* op, const Value& argument, const QuantizedValue& matrix, Attrs attrs) {
  const auto or_empty = [&](const Value& part, DType dtype) {
    return part ? part : argument.graph().constant(Tensor(dtype, {0}));
  };
  attrs.insert(
      attrs.end(),
      {{"bits", int64_t(matrix.bits)}, {"outputs", matrix.outputs}, {"inputs", matrix.inputs}});
  return call(op,
              {argument, matrix.codes, matrix.scales,
               or_empty(matrix.offsets, matrix.scales.dtype()), or_empty(matrix.levels, i8)},
              std::move(attrs));
}

Value scaled_rows(const QuantizedValue& matrix, const Value& indices, bool reads_all) {
  const Value rows = apply_to("QuantizedRows", indices, matrix, {{"reads_all", reads_all}});
  return matrix.input_scales ? rows * matrix.input_scales : rows;
}

}  // namespace

QuantizedMatrix pack_codes(const Tensor& codes, int bits, int64_t group, const Tensor& scales,
                           const Tensor& offsets) {
  require(bits == 4 || bits == 8, "bits must be 4 or 8, got ", bits);
  require(group > 0 && group % 16 == 0 && group <= QuantizedProduct::max_group,
          "a group must have a multiple of 16 inputs, up to ", QuantizedProduct::max_group,
          ", got ", group);
  require(codes.dtype() == u8 && codes.shape().rank() == 2,
          "the codes must be a matrix of u8, got ", type_text(codes));
  const int64_t outputs = codes.shape()[0], inputs = codes.shape()[1],
                groups = ceil_div(inputs, group), words = group * bits / 32;
  const Shape by_group{outputs, groups};
  require((scales.dtype() == f16 || scales.dtype() == f32) && scales.shape() == by_group,
          "the scales must be f16 or f32 of ", by_group, ", got ", type_text(scales));
  require(!offsets || (offsets.dtype() == scales.dtype() && offsets.shape() == by_group),
          "the offsets must be ", type_text(scales), ", as the scales are");

  const Tensor packed(u8, {ceil_div(outputs, lanes), groups, words, lanes, 4});
  std::vector<uint32_t> quads(groups * group / 4);
  uint32_t seen = 0;
  for (int64_t row = 0; row < outputs; ++row) {
    std::copy_n(codes.bytes().data() + row * inputs, inputs,
                reinterpret_cast<std::byte*>(quads.data()));
    uint32_t* const to = reinterpret_cast<uint32_t*>(packed.bytes().data()) +
                         row / lanes * groups * words * lanes + row % lanes;
    for (int64_t word = 0; word < groups * words; ++word) {
      to[word * lanes] = bits == 8 ? quads[word] : quads[2 * word] | quads[2 * word + 1] << 4;
      if (bits == 4) seen |= quads[2 * word] | quads[2 * word + 1];
    }
  }
  require((seen & 0xf0f0f0f0) == 0, "codes of 4 bits must be below 16");
  return {outputs,
          inputs,
          bits,
          packed,
          interleaved(scales),
          offsets ? interleaved(offsets) : Tensor()};
}

QuantizedValue constant(Graph graph, QuantizedMatrix matrix, Location where) {
  const auto take = [&](Tensor& part) -> Value {
    if (!part) return {};
    const DType dtype = part.dtype();
    return graph.apply(
        "Const", {}, {{"value", as_weight(unshared(std::move(part)))}, {"dtype", dtype}}, where)[0];
  };
  return {
      matrix.outputs,      matrix.inputs,        matrix.bits,         take(matrix.codes),
      take(matrix.scales), take(matrix.offsets), take(matrix.levels), take(matrix.input_scales)};
}

Value linear(const Value& x, const QuantizedValue& matrix, const QuantizedLinearOptions& options,
             Location where) {
  const TypedCall typed("linear", x, where);
  typed.require(matrix.codes && matrix.scales, "the matrix must have codes and scales");
  const Value scaled = matrix.input_scales ? typed.wide(x) * matrix.input_scales : x;
  const Value y =
      apply_to("QuantizedLinear", scaled, matrix, {{"rounds_inputs", options.rounds_inputs}});
  return y.dtype() == x.dtype() ? y : cast(y, x.dtype());
}

Value rows_of(const QuantizedValue& matrix, const Value& indices, Location where) {
  const TypedCall typed("rows_of", indices, where);
  typed.require(matrix.codes && matrix.scales, "the matrix must have codes and scales");
  return scaled_rows(matrix, typed.indices(indices), false);
}

Value dequantize(const QuantizedValue& matrix, Location where) {
  const TypedCall typed("dequantize", matrix.codes, where);
  typed.require(matrix.scales && matrix.outputs >= 0 && matrix.outputs <= INT32_MAX,
                "the matrix must have scales, and a count of outputs");
  const Tensor all = Tensor::of(first_axes(int(matrix.outputs))).cast(i32);
  return scaled_rows(matrix, matrix.codes.graph().constant(all), true);
}

}  // namespace weft
