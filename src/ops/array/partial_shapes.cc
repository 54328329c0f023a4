#include "ops/array/partial_shapes.h"

#include <algorithm>

#include "core/tensors.h"
#include "ops/array/strided_slice.h"

namespace weft {
namespace {

// Works out the elements of a short integer vector or scalar from the nodes that compute it.
class SizeReader {
 public:
  // `dynamic` stands for each element that is unknown or negative. The result is empty if even
  // their number is unknown, or too great for a shape.
  Dims read(Output output) {
    const int64_t count = output.type().shape.count();
    if (count == dynamic || count > max_rank) return {};
    const bool is_readable =
        is_integer(output.type().dtype) && output.type().shape.rank() <= 1 && !output.node->defect;
    Dims sizes = is_readable && visits_left_-- > 0 ? evaluate(output) : Dims();
    if (std::ssize(sizes) != count) return Dims(count, dynamic);
    for (int64_t& size : sizes) size = std::max(size, dynamic);
    return sizes;
  }

 private:
  Dims evaluate(Output output) {
    if (const Tensor* value = constant_value(output)) return to_ints(*value);
    const Node& node = *output.node;
    if (node.is("Shape") || node.is("ShapeN")) return node.inputs[output.index].type().shape.dims();
    if (node.is("Size")) return {node.inputs[0].type().shape.count()};
    if (node.is("Identity") || node.is("Cast")) return read(node.inputs[0]);
    if (node.is("Pack")) return read_all(node, node.inputs.size());
    if (node.is("ConcatV2")) return read_all(node, node.inputs.size() - 1);
    if (node.is("StridedSlice")) return read_slice(node);
    if (node.is("Mul")) {
      const Dims factors = read_all(node, 2);
      if (factors.size() == 2) return {product(factors)};
    }
    return node.inputs.size() == 2 ? read_arithmetic(node) : Dims();
  }

  Dims read_arithmetic(const Node& node) {
    const Dims operands = read_all(node, 2);
    if (operands.size() != 2 || std::ranges::count(operands, dynamic) > 0) return {};
    const int64_t a = operands[0], b = operands[1];
    // Anything else might wrap in the node's own dtype.
    const DType dtype = node.outputs[0].dtype;
    if ((dtype != i32 && dtype != i64) || a > INT32_MAX - b) return {};
    if (node.is("AddV2")) return {a + b};
    if (node.is("Sub")) return {a - b};
    if (node.is("Maximum")) return {std::max(a, b)};
    if (node.is("Minimum")) return {std::min(a, b)};
    if (b > 0 && (node.is("TruncateDiv") || node.is("FloorDiv"))) return {a / b};
    if (b > 0 && (node.is("TruncateMod") || node.is("FloorMod"))) return {a % b};
    return {};
  }

  Dims read_all(const Node& node, std::size_t count) {
    Dims all;
    for (std::size_t i = 0; i < count; ++i) all = joined({all, read(node.inputs[i])});
    return all;
  }

  Dims read_slice(const Node& node) {
    const Dims whole = read(node.inputs[0]);
    std::vector<TensorType> types{node.inputs[0].type()};
    Tensors values{Tensor()};
    for (int i = 1; i <= 3; ++i) {
      const Tensor* value = constant_value(node.inputs[i]);
      if (!value) return {};
      types.push_back(node.inputs[i].type());
      values.push_back(*value);
    }
    if (types[0].shape != Shape{std::ssize(whole)}) return {};
    const Region region = strided_region(Inference(node, types, values), types[0].shape);
    return to_ints(read_region(Tensor::of(whole), region));
  }

  // Bounds the work and the recursion, whatever the graph.
  int visits_left_ = 4 * max_rank;
};

}  // namespace

Shape with_rank(int64_t rank) {
  if (rank < 0) return Shape::unknown();
  require(rank <= max_rank, "rank ", rank, " is over the limit of ", max_rank);
  return Dims(rank, dynamic);
}

int64_t length_of(const Inference& op, int input) {
  op.require_rank(input, 1);
  return op.shape(input).count();
}

Dims known_sizes(Output output) { return SizeReader().read(output); }

Shape partial_sizes(const Inference& op, int input) {
  if (op.knows(input)) return op.sizes(input);
  const int64_t rank = length_of(op, input);
  const Dims sizes = known_sizes(op.node().inputs[input]);
  return std::ssize(sizes) == rank ? Shape(sizes) : with_rank(rank);
}

int64_t partial_size(const Inference& op, int input) {
  op.require_rank(input, 0);
  if (!op.knows(input)) return dynamic;
  const int64_t size = op.integer(input);
  require(size >= 0, op.name(input), " must not be negative, got ", size);
  return size;
}

Shapes same_rank(Inference& op) { return Shapes(op.output_count(), with_rank(op.rank(0))); }

}  // namespace weft
