// Products and convolutions of quantised tensors. Sums of integers are exact.

#include "import/onnx/call.h"
#include "import/onnx/converters/quantization.h"

namespace weft::onnx {
namespace {

Value centered(const Value& x, const Value& zero, DType dtype) {
  return zero ? as(x, dtype) - as(zero, dtype) : as(x, dtype);
}

// A vector of scales or zeros is for the rows of the first matrix.
Value per_row(const Value& x) { return x && x.shape().rank() == 1 ? expand_dims(x, 1) : x; }

Value integer_product(const Call& op, const Value& a, const Value& a_zero, const Value& b,
                      const Value& b_zero) {
  const DType dtype = is_integer(a.dtype()) ? i32 : f32;
  return convert_as("MatMul", op,
                    {centered(a, rank_of(a) > 1 ? per_row(a_zero) : a_zero, dtype),
                     centered(b, b_zero, dtype)})[0];
}

Value integer_convolution(const Call& op, const Value& x, const Value& x_zero, const Value& weights,
                          const Value& zero) {
  const Value per_filter = zero ? with_trailing(zero, rank_of(weights) - 1) : zero;
  return cast(
      convert_as("Conv", op, {centered(x, x_zero, f64), centered(weights, per_filter, f64)})[0],
      i32);
}

Values requantized(const Call& op, const Value& sums, const Value& scale, int first) {
  const Value y = as(sums, f32) * (scale / as(op.in(first), f32));
  return {quantized(y, like(y, 1), op.in(first + 1), op.type_of(first + 1))};
}

Values linear_product(Call& op) {
  op.result_type = &op.type_of(7);
  const Value sums = integer_product(op, op.in(0), op.in(2), op.in(3), op.in(5));
  return requantized(
      op, sums, as(rank_of(op.in(0)) > 1 ? per_row(op.in(1)) : op.in(1), f32) * as(op.in(4), f32),
      6);
}

Values linear_convolution(Call& op) {
  const int spatial = rank_of(op.in(3)) - 2;
  const Value sums = integer_convolution(op, op.in(0), op.in(2), op.in(3), op.in(5));
  return requantized(op, op.has(8) ? sums + with_trailing(op.in(8), spatial) : sums,
                     with_trailing(op.in(1) * op.in(4), spatial), 6);
}

Values linear_gemm(Call& op) {
  const auto matrix = [&](int input, const char* flag) {
    return op.flag(flag) ? permuted(op.in(input), {1, 0}) : op.in(input);
  };
  Value sums = integer_product(op, matrix(0, "transA"), op.in(2), matrix(3, "transB"), op.in(5));
  if (op.has(6)) sums = sums + op.in(6);
  const Value scale = op.in(1) * op.in(4) * op.real("alpha", 1);
  return op.has(7) ? requantized(op, sums, scale, 7) : Values{cast(sums, f32) * scale};
}

Values scaled_sums(const Value& sums, const Value& scale, const Value& bias) {
  const Value y = as(sums, scale.dtype()) * scale;
  return {bias ? y + bias : y};
}

Values dynamic_product(Call& op) {
  const Values a = quantized_to_fit(op.in(0));
  return scaled_sums(integer_product(op, a[0], a[2], op.in(1), op.optional(3)), a[1] * op.in(2),
                     op.optional(4));
}

// The numbers of `bits` bits along the last axis of bytes, the lowest first.
Value unpacked(const Value& bytes, int64_t bits) {
  require(bits == 2 || bits == 4 || bits == 8, "bits must be 2, 4 or 8, got ", bits);
  if (bits == 8) return bytes;
  const Value shifts = cast(iota(bytes.graph(), 8 / bits) * bits, u8);
  const Value shifted = call("RightShift", {expand_dims(bytes, -1), shifts});
  return merged(call("BitwiseAnd", {shifted, like(bytes, (1 << bits) - 1)}), rank_of(bytes) - 1,
                max_rank);
}

Value middle_of(const Value& scales, int64_t bits) { return like(scales, 1 << (bits - 1)); }

Values block_product(Call& op) {
  op.refuse({}, {"weight_prepacked"});
  const int64_t bits = op.integer("bits", 4), block = op.integer("block_size");
  const Size depth = op.integer("K"), width = op.integer("N"), blocks = divided_up(depth, block);
  const Value codes =
      sliced(unpacked(reshaped(op.in(1), {width, blocks * block * bits / 8}), bits), 1, 0, depth);
  const auto for_each_weight = [&](const Value& x) {
    return op.has(4) ? gather(x, sliced(op.in(4), 0, 0, depth), 1)
                     : spread_over_blocks(x, 1, block, depth);
  };
  const Value scales = for_each_weight(reshaped(op.in(2), {width, blocks}));
  Value zeros = middle_of(scales, bits);
  if (op.has(3)) {
    zeros = op.in(3).dtype() == u8
                ? unpacked(reshaped(op.in(3), {width, divided_up(blocks * bits, 8)}), bits)
                : reshaped(op.in(3), {width, blocks});
    zeros = for_each_weight(zeros);
  }
  const Value y =
      convert_as("MatMul", op, {op.in(0), permuted(dequantized(codes, scales, zeros), {1, 0})})[0];
  return {op.has(5) ? y + op.in(5) : y};
}

Values block_gather(Call& op) {
  const Value& data = op.in(0);
  const int axis = axis_of(data, op.integer("gather_axis", 0)),
            blocked = axis_of(data, op.integer("quantize_axis", 1));
  const int64_t bits = op.integer("bits", 4), asked = op.integer("block_size", 128);
  const bool is_packed = &op.type_of(0) == &element_type(u8);
  const Size count = dim(data, axis);
  const Value given = from_start(op.in(1), count);
  const Value is_inside = logical_and(given >= 0, given < count.in(op.graph)),
              rows = where(is_inside, given, 0);
  const auto whole = [&](const Value& x) { return is_packed ? unpacked(x, bits) : x; };
  const Value codes = whole(gather(data, rows, axis));
  const Size block = asked > 0 ? asked : dim(data, blocked);
  const int position = blocked > axis ? blocked + rank_of(rows) - 1 : blocked;
  const auto for_each_code = [&](const Value& x, bool may_be_packed) {
    const Value chosen = gather(x,
                                blocked == axis ? rows / block.in(op.graph)
                                                : minimum(rows, (dim(x, axis) - 1).in(op.graph)),
                                axis);
    return blocked == axis ? chosen
                           : spread_over_blocks(may_be_packed ? whole(chosen) : chosen, position,
                                                block, dim(codes, position));
  };
  const Value scales = for_each_code(op.in(2), false);
  const Value zeros = op.has(3)   ? for_each_code(op.in(3), true)
                      : is_packed ? middle_of(scales, bits)
                                  : Value();
  op.result_type = &op.type_of(2);
  return {as(where(with_trailing(is_inside, rank_of(data) - axis - 1),
                   dequantized(codes, scales, zeros), 0),
             scales.dtype())};
}

constexpr Converter table[] = {
    {"ConvInteger",
     [](Call& op) -> Values {
       return {integer_convolution(op, op.in(0), op.optional(2), op.in(1), op.optional(3))};
     }},
    {"MatMulInteger",
     [](Call& op) -> Values {
       return {integer_product(op, op.in(0), op.optional(2), op.in(1), op.optional(3))};
     }},
    {"QLinearConv", linear_convolution},
    {"QLinearMatMul", linear_product},
    {"com.microsoft::DynamicQuantizeMatMul", dynamic_product},
    {"com.microsoft::GatherBlockQuantized", block_gather},
    {"com.microsoft::MatMulIntegerToFloat",
     [](Call& op) {
       const Value sums = integer_product(op, op.in(0), op.optional(4), op.in(1), op.optional(5));
       return scaled_sums(sums, op.in(2) * op.in(3), op.optional(6));
     }},
    {"com.microsoft::MatMulNBits", block_product, true},
    {"com.microsoft::QGemm", linear_gemm},
};

}  // namespace

Converters quantized_products_converters() { return table; }

}  // namespace weft::onnx
