#pragma once

// Tensors that are made from a few numbers. Sizes may be computed as the graph runs.

#include <optional>

#include "weft/graph.h"
#include "weft/ops/array.h"

#pragma GCC visibility push(default)
namespace weft {

// An Operand with a dtype of its own: a Value's, or for a literal bool, i32 or f32.
struct TypedOperand : Operand {
  template <class T>
  TypedOperand(const T& x, Location where = here()) requires std::is_convertible_v<T, Operand>
      : Operand(x, where),
        dtype(value()                   ? value().dtype()
              : std::is_same_v<T, bool> ? boolean
              : std::is_integral_v<T>   ? i32
                                        : f32) {}

  DType dtype;
};

Value zeros(Graph graph, const Ints& shape, DType dtype = f32, Location where = here());
Value ones(Graph graph, const Ints& shape, DType dtype = f32, Location where = here());
// `fill`, broadcast to `shape`. `full(graph, {}, 3)` is a scalar.
Value full(Graph graph, const Ints& shape, const TypedOperand& fill,
           std::optional<DType> dtype = {}, Location where = here());
Value full_like(const Value& x, const Operand& fill, Location where = here());

// `start`, `start + step`, ... up to but not including `stop`: none, if the steps lead away from
// it. It has the dtype of the Values among them. Literals alone give i32, or f32 if one is a float.
Value arange(Graph graph, const TypedOperand& stop, std::optional<DType> dtype = {},
             Location where = here());
Value arange(Graph graph, const TypedOperand& start, const TypedOperand& stop,
             const TypedOperand& step = 1, std::optional<DType> dtype = {},
             Location where = here());

struct LinspaceOptions {
  // Whether `stop` is the last of the numbers, or the one that would follow.
  bool endpoint = true;
  // That of the Values among the ends, when not given, and f32 for literals.
  std::optional<DType> dtype;
};

// `count` evenly spaced floats.
Value linspace(Graph graph, const Operand& start, const Operand& stop, const Operand& count,
               const LinspaceOptions& options = {}, Location where = here());

Value eye(Graph graph, const Operand& size, DType dtype = f32, Location where = here());
// Ones on the diagonal that lies `offset` above the main one, and for `tri` below it too.
Value eye(Graph graph, const Operand& rows, const Operand& columns, const Operand& offset = 0,
          DType dtype = f32, Location where = here());
Value tri(Graph graph, const Operand& rows, const Operand& columns, const Operand& offset = 0,
          DType dtype = f32, Location where = here());

enum class GridOrder {
  xy,  // The first vector runs along axis 1, and the second along axis 0.
  ij,  // Vector i runs along axis i.
};

// For each of the vectors, its coordinate at every point of their grid.
Values meshgrid(const Values& vectors, GridOrder order = GridOrder::xy, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
