#include "import/onnx/known_ints.h"

#include <algorithm>

#include "core/dims.h"
#include "core/tensors.h"
#include "graph/build/builder.h"

namespace weft::onnx {
namespace {

using Int = std::optional<int64_t>;
using Inputs = std::vector<const PartialInts*>;

bool is_tracked(const TensorType& type) {
  return (type.dtype == i64 || type.dtype == i32 || type.dtype == boolean) &&
         type.shape.is_static() && type.shape.count() <= KnownInts::max_count;
}

Int unless_dynamic(int64_t size) { return size == dynamic ? Int() : size; }

// The elements of `shape`, read from `x` with those strides.
PartialInts strided(const PartialInts& x, const Dims& shape, const Dims& strides) {
  PartialInts result;
  for (int64_t flat = 0; flat < product(shape); ++flat) {
    int64_t position = 0, rest = flat;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
      position += rest % shape[axis] * strides[axis];
    result.push_back(x[position]);
  }
  return result;
}

PartialInts broadcast(const PartialInts& x, const Dims& from, const Dims& to) {
  Dims strides = joined({Dims(to.size() - from.size(), 0), dense_strides(from)});
  for (std::size_t i = 0; i < from.size(); ++i)
    strides[to.size() - from.size() + i] *= from[i] != 1;
  return strided(x, to, strides);
}

Int arithmetic(const Node& node, int64_t a, int64_t b) {
  if (node.is("AddV2")) return a + b;
  if (node.is("Sub")) return a - b;
  if (node.is("Mul")) return a * b;
  if (node.is("Neg")) return -a;
  if (node.is("Maximum") || node.is("LogicalOr")) return std::max(a, b);
  if (node.is("Minimum") || node.is("LogicalAnd")) return std::min(a, b);
  if (node.is("LogicalNot")) return !a;
  if (node.is("Equal")) return a == b;
  if (node.is("NotEqual")) return a != b;
  if (node.is("Less")) return a < b;
  if (node.is("LessEqual")) return a <= b;
  if (node.is("Greater")) return a > b;
  if (node.is("GreaterEqual")) return a >= b;
  if (node.is("Cast")) return node.outputs[0].dtype == boolean ? a != 0 : a;
  if (a < 0 || b <= 0) return {};
  if (node.is("Div") || node.is("FloorDiv")) return a / b;
  if (node.is("Mod") || node.is("FloorMod")) return a % b;
  return {};
}

PartialInts elementwise(const Node& node, const Inputs& inputs) {
  const Dims& dims = node.outputs[0].shape.dims();
  std::vector<PartialInts> operands;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    operands.push_back(broadcast(*inputs[i], node.inputs[i].type().shape.dims(), dims));
  PartialInts result(product(dims));
  for (std::size_t i = 0; i < result.size(); ++i) {
    const Int &first = operands[0][i], &last = operands.back()[i];
    if (node.is("SelectV2")) {
      if (first) result[i] = operands[*first ? 1 : 2][i];
    } else if (first && last) {
      result[i] = arithmetic(node, *first, *last);
    }
    if (result[i] && node.outputs[0].dtype == i32) result[i] = static_cast<int>(*result[i]);
  }
  return result;
}

PartialInts concatenated(const Inputs& parts, int64_t outer) {
  PartialInts result;
  for (int64_t row = 0; row < outer; ++row) {
    for (const PartialInts* part : parts) {
      const int64_t width = std::ssize(*part) / outer;
      result.insert(result.end(), part->begin() + row * width, part->begin() + (row + 1) * width);
    }
  }
  return result;
}

PartialInts gathered(const PartialInts& x, const Dims& dims, int axis, const PartialInts& indices) {
  PartialInts result;
  const int64_t inner = product(dims, axis + 1);
  for (int64_t row = 0; row < product(dims, 0, axis); ++row) {
    for (const Int& index : indices) {
      const bool is_known = index && *index >= 0 && *index < dims[axis];
      for (int64_t i = 0; i < inner; ++i)
        result.push_back(is_known ? x[(row * dims[axis] + *index) * inner + i] : Int());
    }
  }
  return result;
}

// `sliced` and `element` cut one axis, which is that of their last entry.
PartialInts cut(const Node& node, const Inputs& inputs) {
  const Dims& dims = node.inputs[0].type().shape.dims();
  const Int &begin = inputs[1]->back(), &step = inputs[3]->back();
  if (!begin || !step || node.attr<int64_t>("ellipsis_mask") != 0) return {};
  const auto axis = static_cast<int>(inputs[1]->size() - 1);
  const bool is_index = node.attr<int64_t>("shrink_axis_mask") != 0;
  const int64_t first =
      std::clamp<int64_t>(*begin < 0 ? *begin + dims[axis] : *begin, 0, dims[axis] - 1);
  PartialInts indices;
  for (int64_t i = 0; i < (is_index ? 1 : node.outputs[0].shape[axis]); ++i)
    indices.emplace_back(first + i * *step);
  return gathered(*inputs[0], dims, axis, indices);
}

PartialInts transposed(const PartialInts& x, const Dims& from, const PartialInts& order,
                       const Dims& to) {
  Dims strides;
  for (const Int& axis : order) {
    if (!axis) return {};
    strides.push_back(dense_strides(from)[normalize_axis(*axis, static_cast<int>(from.size()))]);
  }
  return strided(x, to, strides);
}

PartialInts of_shape(const Node& node) {
  const Shape& shape = node.inputs[0].type().shape;
  if (node.is("Size")) return {unless_dynamic(shape.count())};
  if (node.is("Rank")) return {unless_dynamic(shape.rank())};
  PartialInts sizes;
  for (const int64_t size : shape.dims()) sizes.push_back(unless_dynamic(size));
  return sizes;
}

// Of a node whose output is not empty.
PartialInts computed(const Node& node, const Inputs& in) {
  const Shape& shape = node.outputs[0].shape;
  const Dims& from = node.inputs[0].type().shape.dims();
  for (const char* op : {"Identity", "EnsureShape", "Reshape", "ExpandDims", "Squeeze", "_Arg"}) {
    if (node.is(op)) return *in[0];
  }
  if (node.is("Fill")) return PartialInts(shape.count(), in[1]->at(0));
  if (node.is("BroadcastTo")) return broadcast(*in[0], from, shape.dims());
  if (node.is("Transpose")) return transposed(*in[0], from, *in[1], shape.dims());
  if (node.is("StridedSlice")) return cut(node, in);
  if (node.is("Pack"))
    return concatenated(
        in, product(shape.dims(), 0, normalize_axis(node.attr<int64_t>("axis"), shape.rank())));
  const auto is_one = [](const PartialInts* ints) { return ints->size() == 1 && ints->at(0); };
  const int64_t last = is_one(in.back()) ? in.back()->at(0).value_or(0) : 0;
  if (node.is("ConcatV2") && is_one(in.back()))
    return concatenated({in.begin(), in.end() - 1},
                        product(shape.dims(), 0, normalize_axis(last, shape.rank())));
  if (node.is("GatherV2") && is_one(in.back()) && node.attr<int64_t>("batch_dims") == 0)
    return gathered(*in[0], from, normalize_axis(last, static_cast<int>(from.size())), *in[1]);
  if (node.is("Range") && is_one(in[0]) && is_one(in.back())) {
    PartialInts result;
    for (int64_t i = 0; i < shape.count(); ++i)
      result.emplace_back(in[0]->at(0).value_or(0) + i * last);
    return result;
  }
  const bool is_map = node.op->def.shape == broadcast_inputs || node.is("SelectV2") ||
                      node.is("Equal") || node.is("NotEqual") || node.is("Cast") ||
                      node.is("Neg") || node.is("LogicalNot");
  return is_map ? elementwise(node, in) : PartialInts();
}

}  // namespace

const PartialInts* KnownInts::of(const Value& value) {
  const Output wanted = GraphAccess::output(value);
  if (!is_tracked(wanted.type())) return nullptr;
  Function& function = *wanted.node->owner;
  // In order, so that nothing recurses but into enclosing functions.
  for (std::size_t& next = progress_[&function]; next <= std::size_t(wanted.node->id); ++next) {
    Node& node = function.nodes[next];
    if (node.is("_Arg") && !node.inputs.empty()) of(GraphAccess::value(node.inputs[0]));
    if (!node.defect && node.outputs.size() == 1 && is_tracked(node.outputs[0]))
      values_[{&node, 0}] = evaluate(node);
  }
  PartialInts& known = values_[wanted];
  known.resize(wanted.type().shape.count());
  return &known;
}

PartialInts KnownInts::evaluate(const Node& node) const {
  const int64_t count = node.outputs[0].shape.count();
  if (count == 0) return {};
  if (const Tensor* value = constant_value(output_of(node))) {
    const Dims ints = to_ints(value->cast(i64));
    return {ints.begin(), ints.end()};
  }
  Inputs inputs;
  for (const Output& input : node.inputs) {
    if (const auto found = values_.find(input); found != values_.end())
      inputs.push_back(&found->second);
  }
  PartialInts result;
  if (node.is("Shape") || node.is("Size") || node.is("Rank")) {
    result = of_shape(node);
  } else if (!inputs.empty() && inputs.size() == node.inputs.size()) {
    result = computed(node, inputs);
  }
  return std::ssize(result) == count ? result : PartialInts(count);
}

}  // namespace weft::onnx
