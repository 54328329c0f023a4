#pragma once

// All that a device implements. No operand or result is empty. Results are dense unless noted.

#include <array>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "program/ir/attend.h"
#include "program/ir/prim.h"
#include "program/ir/quantized_product.h"
#include "program/ir/view.h"

namespace weft {

// A fused expression over a table of rows by columns. Each operand is a view with any dims and
// strides, whose elements in row-major order are those of its load's extent.
struct Map {
  // A value has an element for each cell, each row, or each column of the table.
  enum class Extent : std::uint8_t { cell, row, column };
  enum class Action : std::uint8_t {
    load,    // The operand `arguments[0]`.
    apply,   // `fn` of earlier steps of the same extent.
    reduce,  // Combines a step's cells with `fn`, for each row or each column.
    spread,  // Repeats each row's element along the row.
  };
  struct Step {
    Action action = Action::load;
    Extent extent = Extent::cell;
    DType dtype = f32;
    Fn fn = Fn::cast;
    std::array<int, 3> arguments{};

    bool operator==(const Step&) const = default;
    // How many of `arguments` are steps.
    int step_arguments() const {
      return action == Action::load ? 0 : action == Action::apply ? arity(fn) : 1;
    }
  };

  // No step reads a reduction to columns, nor one of rows that are longer than this.
  static constexpr std::int64_t max_short_row = 4096;

  // Whether every step has the extent `cell`, so that only the table's size matters.
  bool is_flat() const;
  std::int64_t count() const { return rows * columns; }

  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::vector<Step> steps;
  // The step that each result holds.
  std::vector<int> stored;
};

// Copies each operand to the result of the same number, in order. Both have any strides, and all
// the results are views of one buffer.
struct Copy {
  // For a copy that updates an input: how many of the program's checks must have passed by then.
  int checks_before = 0;
};

// An inclusive scan along the middle axis of a dense [outer, size, inner].
struct Scan {
  Fn combine;
};

// From a dense [rows, size], the i64 indices [rows, count] of a stable sort. NaN is the greatest.
struct Sort {
  Order order;
};

// From a dense [batch, outer, size, inner] and dense i64 [batch, n], gives [batch, outer, n,
// inner].
struct Gather {};

// From a base [size, inner], i64 indices [n] and updates [n, inner], all dense. The result may be
// the base's own memory, which a bad index must leave unchanged.
struct Scatter {
  Fn combine;
  Negative negative;
};

// 0, 1, 2, ... as i64.
struct Iota {};

// Philox4x32-10, from a u64 key and a counter of two.
struct RandomBits {};

// Fails unless all of a dense bool operand holds. A second dense operand is the witness.
struct Check {
  std::string message;
};

// [batch..., m, k] by [batch..., k, n], with any strides. The dtype is f32, f64 or i64. A device
// that takes narrow operands is also given bf16 ones, whose sums are f32; and u8 by i8, whose sums
// are exact as i32, and wrap.
struct Matmul {};

// A sparse matrix by a dense [width, n], or by the transpose of another sparse one. Each is four
// dense operands: the i64 first and end entry of each row, then each entry's i32 column, and its
// f32 or f64 value. It fails unless each row's entries exist, and their columns rise within the
// width.
struct SparseMatmul {
  std::int64_t width;
  // The mean number of entries in the first matrix's rows, for estimates.
  double row_length;
};

// Of the input, kernel and output of a convolution, takes two, dense and in that order, and gives
// the third or its gradient. Its dtypes are those of a Matmul, but bytes only give an output.
struct Conv {
  enum class Gives { input_gradient, kernel_gradient, output };
  Gives gives;
  Window window;
};

// Takes a dense input. The gradient takes that of the output and, for a maximum, the input too.
// The dtype is f32 or f64, or i64 for a maximum; or bytes for that, where operands may be narrow.
struct Pool {
  Pooling pooling;
  Window window;
  bool is_gradient = false;
};

// What a device puts in place of primitives as it specialises a program. No other device sees it.
struct NativeOperation {
  std::string name;
  double flops = 0;
  // Whether the name and the views say all that it does, so that equal ones can be shared.
  bool is_named_in_full = false;
  // Whether its result may be its first operand's own memory, as a Scatter's may.
  bool starts_as_first_operand = false;
  // If its result has all of its one operand: puts that back, into the operand's buffer.
  void (*undo)(const View& operand, const std::byte* result, std::byte* buffer) = nullptr;
};

struct Native {
  std::shared_ptr<const NativeOperation> operation;
};

using Primitive = std::variant<Map, Copy, Scan, Sort, Gather, Scatter, Iota, RandomBits, Check,
                               Matmul, SparseMatmul, Conv, Pool, Attend, QuantizedProduct, Native>;

}  // namespace weft
