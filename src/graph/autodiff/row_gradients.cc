#include "graph/autodiff/row_gradients.h"

#include <algorithm>
#include <set>

#include "core/text.h"
#include "graph/autodiff/differentiate.h"
#include "graph/build/builder.h"
#include "graph/op/function_signature.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

constexpr char rows_hint[] = "_row_gradient";

// An input by which a node is linear, element by element.
struct Factor {
  const Node* node;
  int input;
};

// One of the gradients that another is the sum of, and what is done to it on the way, last first.
struct Summand {
  const Node* node;
  std::vector<Factor> factors;
};

bool only_adds(const Node& node) {
  const auto has_result_shape = [&](const Output& input) {
    return input.type().shape.is_static() && input.type().shape == node.outputs[0].shape;
  };
  // A capture has an input while its function is being built.
  return node.is("AddN") || node.is("Identity") || (node.is("_Arg") && !node.inputs.empty()) ||
         (node.is("AddV2") && std::ranges::all_of(node.inputs, has_result_shape));
}

std::optional<int> linear_input(const Node& node) {
  const auto is_scalar = [&](int input) { return node.inputs[input].type().shape.rank() == 0; };
  if (node.is("Cast") && is_float(node.outputs[0].dtype)) return 0;
  if (node.is("Neg") || ((node.is("Mul") || node.is("RealDiv")) && is_scalar(1))) return 0;
  if (node.is("Mul") && is_scalar(0)) return 1;
  return std::nullopt;
}

// None if any part of it is dense.
std::vector<Summand> terms_of(Output gradient) {
  std::vector<Summand> terms, pending{{gradient.node}};
  std::set<const Node*> sums;
  while (!pending.empty()) {
    Summand term = std::move(pending.back());
    pending.pop_back();
    const Node& node = *term.node;
    if (node.defect) return {};
    if (node.is("UnsortedSegmentSum") && find_attr(node.attrs, rows_hint)) {
      terms.push_back(std::move(term));
    } else if (const std::optional<int> input = linear_input(node)) {
      term.factors.push_back({&node, *input});
      pending.push_back({node.inputs[*input].node, std::move(term.factors)});
    } else {
      // Sums that share a sum could have exponentially many terms.
      if (!only_adds(node) || (node.inputs.size() > 1 && !sums.insert(&node).second)) return {};
      for (const Output& part : node.inputs) pending.push_back({part.node, term.factors});
    }
  }
  std::ranges::reverse(terms);
  return terms;
}

SparseRows flattened(const Value& indices, const Value& rows, const Shape& table) {
  if (indices.shape().rank() == 1) return {indices, rows};
  const Value flat = reshape(indices, {-1});
  if (table.is_static() && table.count() > 0)
    return {flat, reshape(rows, joined({{-1}, subrange(table.dims(), 1)}))};
  const Value row_shape = slice(shape_of(rows), reshape(call("Rank", {indices}), {1}), {-1});
  return {flat, reshape(rows, concat({shape_of(flat), row_shape}, 0))};
}

SparseRows rows_of(const Summand& term, const Shape& table) {
  auto [indices, rows] = flattened(GraphAccess::value(term.node->inputs[1]),
                                   GraphAccess::value(term.node->inputs[0]), table);
  for (auto factor = term.factors.rbegin(); factor != term.factors.rend(); ++factor) {
    Values inputs;
    for (const Output& input : factor->node->inputs)
      inputs.push_back(std::ssize(inputs) == factor->input ? rows : GraphAccess::value(input));
    rows = factor->node->is("Cast") ? cast(rows, factor->node->outputs[0].dtype)
                                    : call(factor->node->op_name, inputs);
  }
  if (table.rank() > 0)
    refine_shape(rows, joined({{indices.shape()[0]}, subrange(table.dims(), 1)}));
  return {indices, rows};
}

TensorType table_type(const Value& input) {
  return gradient_type(GraphAccess::output(input).type());
}

// A known count must not refer to the table, or a loop's gradient would keep or fetch all of it.
Value row_count(const Value& table) {
  const Shape shape = table_type(table).shape;
  if (shape.rank() > 0 && shape[0] != dynamic)
    return table.graph().constant(Tensor::scalar(shape[0]));
  if (table.dtype() != DType::resource) return size_of(table, 0);
  return squeeze(slice(call("VariableShape", {table}), {0}, {1}), 0);
}

}  // namespace

Value row_gradient(const SparseRows& sparse, const Value& table) {
  return call("UnsortedSegmentSum", {sparse.rows, sparse.indices, row_count(table)},
              {{rows_hint, true}});
}

bool has_rows(Output gradient) { return !terms_of(gradient).empty(); }

bool prefers_rows(const Value& input) {
  const Node* source = through_identities(GraphAccess::output(input)).node;
  while (source->is("Cast") && !source->defect) source = through_identities(source->inputs[0]).node;
  const Shape shape = table_type(input).shape;
  return (input.dtype() == DType::resource || source->is("ReadVariableOp")) && shape.is_static() &&
         shape.rank() > 0;
}

SparseRows rows_for(const Value& input, const Value& gradient) {
  if (gradient) {
    const SparseRows sparse = sparse_rows(gradient).value();
    return {cast(sparse.indices, i64), sparse.rows};
  }
  const TensorType table = table_type(input);
  Graph graph = input.graph();
  return {graph.constant(Tensor(i64, {0})),
          graph.constant(Tensor(table.dtype, joined({{0}, subrange(table.shape.dims(), 1)})))};
}

std::optional<SparseRows> sparse_rows(const Value& gradient) {
  Values indices, rows;
  for (const Summand& term : terms_of(GraphAccess::output(gradient))) {
    const SparseRows part = rows_of(term, gradient.shape());
    indices.push_back(part.indices);
    rows.push_back(part.rows);
  }
  if (rows.empty()) return std::nullopt;
  if (rows.size() == 1) return SparseRows{indices[0], rows[0]};
  if (std::ranges::count(indices, i32, &Value::dtype) != std::ssize(indices)) {
    for (Value& part : indices) part = cast(part, i64);
  }
  return SparseRows{concat(indices, 0), concat(rows, 0)};
}

Value gradient_of_rows(const SparseRows& sparse, const Variable& table, Location where) {
  const auto blame = table.graph().attribute_to(where);
  if (table.shape().rank() == 0 || !sparse.indices.shape().compatible_with({dynamic})) {
    throw Error(Code::invalid_argument,
                cat("needs a table and a vector of indices, got ", table.shape(), " and ",
                    sparse.indices.shape()),
                {}, where);
  }
  const Value gradient = row_gradient(sparse, table.handle());
  if (gradient.dtype() != table.dtype() || !gradient.shape().compatible_with(table.shape())) {
    throw Error(Code::invalid_argument,
                cat("variable ", quote(table.name()), " is ", table.dtype(), table.shape(),
                    " but the rows are ", sparse.rows.dtype(), sparse.rows.shape()),
                {}, where);
  }
  refine_shape(gradient, table.shape());
  return gradient;
}

}  // namespace weft
