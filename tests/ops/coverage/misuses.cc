#include "ops/coverage/misuses.h"

#include <algorithm>
#include <limits>
#include <sstream>

#include "core/tensors.h"
#include "core/text.h"
#include "graph/op/registry.h"

namespace weft::testing {
namespace {

using Limits32 = std::numeric_limits<std::int32_t>;
using Limits64 = std::numeric_limits<std::int64_t>;

const Dims narrow_extremes = {0, -1, -7, 33, Limits32::max(), Limits32::min()};
const Dims wide_extremes = {std::int64_t{1} << 32, std::int64_t{1} << 62, Limits64::max(),
                            Limits64::min()};
const std::vector<double> real_extremes = {0, -1, 1e30, std::numeric_limits<double>::infinity(),
                                           std::numeric_limits<double>::quiet_NaN()};
// Of a list of integers, so many are changed in turn.
constexpr std::size_t most_positions = 4;

Dims all_extremes() {
  Dims all = narrow_extremes;
  all.insert(all.end(), wide_extremes.begin(), wide_extremes.end());
  return all;
}

std::string printed(const Tensor& tensor) {
  std::ostringstream out;
  out << tensor;
  return out.str();
}

// The same elements over and over, in another shape.
Tensor refilled(const Tensor& tensor, const Dims& dims) {
  Tensor result(tensor.dtype(), dims);
  for (std::int64_t i = 0; tensor.count() > 0 && i < result.count(); ++i) {
    copy_elements(tensor, i % tensor.count(), result, i, 1);
  }
  return result;
}

std::vector<Dims> wrong_shapes(const Dims& dims) {
  std::vector<Dims> shapes = {{}, {0}, {1}, {Shape(dims).count()}, Dims(max_rank, 1), dims, dims};
  shapes.end()[-1].push_back(2);
  shapes.end()[-2].insert(shapes.end()[-2].begin(), 1);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    for (const std::int64_t size : {std::int64_t{0}, std::int64_t{1}, dims[axis] + 1}) {
      shapes.emplace_back(dims)[axis] = size;
    }
    // No elements, and yet a size that no loop may count to.
    if (dims.size() > 1) {
      Dims& hollow = shapes.emplace_back(dims);
      hollow[axis] = 0;
      hollow[(axis + 1) % dims.size()] = std::int64_t{1} << 40;
    }
  }
  std::erase(shapes, dims);
  return shapes;
}

std::vector<Dims> wrong_lists(const Dims& list, const Dims& extremes) {
  std::vector<Dims> lists;
  for (const std::int64_t extreme : extremes) {
    if (list.size() > 1) lists.emplace_back(list.size(), extreme);
    for (std::size_t i = 0; i < std::min(list.size(), most_positions); ++i) {
      lists.emplace_back(list)[i] = extreme;
    }
  }
  return lists;
}

Tensors wrong_tensors(const Tensor& tensor) {
  Tensors wrong;
  const Shape& shape = tensor.shape();
  for (const Dims& dims : wrong_shapes(shape.dims())) wrong.push_back(refilled(tensor, dims));
  for (const DType dtype : {DType::string, boolean, u8, i64, bf16, c128}) {
    if (dtype != tensor.dtype()) wrong.emplace_back(dtype, shape);
  }
  if (is_integer(tensor.dtype())) {
    for (const Dims& list : wrong_lists(to_ints(tensor), narrow_extremes)) {
      wrong.push_back(Tensor::of(list, shape).cast(tensor.dtype()));
    }
    for (const Dims& list : wrong_lists(to_ints(tensor), wide_extremes)) {
      wrong.push_back(Tensor::of(list, shape));
    }
  } else if (is_float(tensor.dtype())) {
    for (const double extreme : real_extremes) {
      wrong.push_back(refilled(Tensor::scalar(extreme), shape.dims()).cast(tensor.dtype()));
    }
  } else if (tensor.dtype() == DType::string) {
    for (const std::string text : {"", "(\xff"}) {
      wrong.push_back(refilled(Tensor::scalar(text), shape.dims()));
    }
  }
  return wrong;
}

using NamedAttrs = std::vector<std::pair<std::string, Attr>>;

NamedAttrs wrong_attrs(const AttrSchema& schema, const Attr& value) {
  NamedAttrs wrong = {{"another kind", Attr(std::vector<float>{0.5})}};
  const auto add = [&](const auto& other) { wrong.emplace_back(cat(other), Attr(other)); };
  const auto add_list = [&](const Dims& list) { wrong.emplace_back(cat(list), Attr(list)); };
  switch (schema.kind) {
    case AttrKind::boolean: add(!attr_as<bool>(value)); break;
    case AttrKind::integer: std::ranges::for_each(all_extremes(), add); break;
    case AttrKind::real: std::ranges::for_each(real_extremes, add); break;
    case AttrKind::string:
      std::ranges::for_each(schema.allowed_strings, add);
      for (const std::string text : {"", "(\xff"}) add(text);
      break;
    case AttrKind::dtype:
      for (const DType dtype : {DType::string, boolean, u8, i64, f64, c64, DType::variant})
        add(dtype);
      break;
    case AttrKind::shape:
      for (const Shape& shape : {Shape(), Shape::unknown(), Shape{0}, Shape{dynamic}}) add(shape);
      add(Shape{std::int64_t{1} << 40});
      break;
    case AttrKind::integers: {
      Dims list = attr_as<Dims>(value);
      std::ranges::for_each(wrong_lists(list, all_extremes()), add_list);
      add_list({});
      list.push_back(1);
      add_list(list);
      break;
    }
    case AttrKind::reals:
    case AttrKind::strings:
    case AttrKind::dtypes:
    case AttrKind::shapes: add_list({}); break;
    default: break;
  }
  return wrong;
}

// The same change of shape to every input that has the first one's, which gets past the check that
// they agree.
void add_joint_shapes(const Call& valid, std::vector<Misuse>& misuses) {
  if (valid.inputs.size() < 2) return;
  const Shape& first = valid.inputs[0].shape();
  for (const Dims& dims : wrong_shapes(first.dims())) {
    Call call = valid;
    for (Tensor& input : call.inputs) {
      if (input.shape() == first) input = refilled(input, dims);
    }
    misuses.push_back({cat("inputs like the first are ", Shape(dims)), call});
  }
}

}  // namespace

std::vector<Misuse> misuses_of(const Call& valid) {
  std::vector<Misuse> misuses;
  for (std::size_t i = 0; i < valid.inputs.size(); ++i) {
    for (const Tensor& tensor : wrong_tensors(valid.inputs[i])) {
      Call call = valid;
      call.inputs[i] = tensor;
      const std::string text = tensor.count() > 0 ? printed(tensor) : type_text(tensor);
      misuses.push_back({cat("input ", i, " is ", text), call});
    }
  }
  add_joint_shapes(valid, misuses);
  if (!valid.inputs.empty()) {
    misuses.emplace_back(Misuse{"an input is missing", valid}).call.inputs.pop_back();
    misuses.emplace_back(Misuse{"an input too many", valid}).call.inputs.push_back(valid.inputs[0]);
  }
  const Subject resolved(valid, fed_mode);
  for (const AttrSchema& attr : resolved.node->op->schema.attrs) {
    for (const auto& [text, value] : wrong_attrs(attr, resolved.node->attr(attr.name))) {
      Call call = valid;
      set_attr(call.attrs, attr.name, value);
      misuses.push_back({cat(attr.name, " is ", text), call});
    }
  }
  return misuses;
}

}  // namespace weft::testing
