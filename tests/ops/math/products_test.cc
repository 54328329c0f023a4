#include <map>

#include "ops/math/rows.h"

namespace weft::testing {
namespace {

// Sums over every value of every label. An axis of size one is broadcast.
Tensor contract(const Tensors& inputs, const std::vector<std::string>& labels,
                const std::string& output) {
  std::map<char, std::int64_t> sizes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (int axis = 0; const char label : labels[i]) {
      const std::int64_t size = inputs[i].shape()[axis++];
      if (size != 1 || !sizes.contains(label)) sizes[label] = size;
    }
  }
  std::string order;
  Dims all;
  for (const auto& [label, size] : sizes) order += label, all.push_back(size);
  const auto pick = [&](const Dims& values, const std::string& wanted) {
    Dims picked;
    for (const char label : wanted) picked.push_back(values[order.find(label)]);
    return picked;
  };
  std::map<Dims, double> totals;
  for_each_index(all, [&](const Dims& index) {
    double term = 1;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Dims own = pick(index, labels[i]);
      for (std::size_t axis = 0; axis < own.size(); ++axis) own[axis] %= inputs[i].shape()[axis];
      term *= at(inputs[i], own);
    }
    totals[pick(index, output)] += term;
  });
  return tabulate(pick(all, output), [&](const Dims& index) { return totals[index]; });
}

// Digits label the axes under "...", from the right.
std::string last_digits(int count) { return std::string("987654321").substr(9 - count); }

Tensors matmul(const Tensors& inputs, const Attrs& attrs) {
  const int left = inputs[0].shape().rank() - 2;
  const int right = inputs[1].shape().rank() - 2;
  const bool flips_left = flag(attrs, "transpose_a") || flag(attrs, "adj_x");
  const bool flips_right = flag(attrs, "transpose_b") || flag(attrs, "adj_y");
  return {contract(inputs,
                   {last_digits(left) + (flips_left ? "ki" : "ik"),
                    last_digits(right) + (flips_right ? "jk" : "kj")},
                   last_digits(std::max(left, right)) + "ij")};
}

Tensors einsum(const Tensors& inputs, const Attrs& attrs) {
  std::string rest = attr_as<std::string>(*find_attr(attrs, "equation"));
  const auto spelled = [](std::string term, int count) {
    const std::size_t dots = term.find("...");
    return dots == term.npos ? term : term.replace(dots, 3, last_digits(count));
  };
  std::vector<std::string> labels;
  int most = 0;
  for (const Tensor& input : inputs) {
    const std::string term = rest.substr(0, rest.find_first_of(",-"));
    const int count = term.find('.') == term.npos ? 0 : input.shape().rank() + 3 - int(term.size());
    labels.push_back(spelled(term, count));
    most = std::max(most, count);
    rest.erase(0, term.size() + 1);
  }
  return {contract(inputs, labels, spelled(rest.substr(1), most))};
}

// Each of the four ways to transpose the operands.
std::vector<Sample> transpositions(const Dims& left_batch, const Dims& right_batch,
                                   const char* left_flag, const char* right_flag,
                                   const Attrs& attrs = {}) {
  const auto operand = [](Dims dims, std::int64_t rows, std::int64_t columns, bool is_flipped) {
    dims.insert(dims.end(), {is_flipped ? columns : rows, is_flipped ? rows : columns});
    return uniform(dims);
  };
  std::vector<Sample> samples;
  for (const bool left : {false, true}) {
    for (const bool right : {false, true}) {
      samples.push_back(
          {{operand(left_batch, 3, 4, left), operand(right_batch, 4, 5, right)}, attrs});
      samples.back().attrs.insert(samples.back().attrs.end(),
                                  {{left_flag, left}, {right_flag, right}});
    }
  }
  return samples;
}

OpCase batched(const char* op, const Dims& left, const Dims& right) {
  return {op, {f32, f64}, matmul, transpositions(left, right, "adj_x", "adj_y")};
}

Sample equation(const char* text, const std::vector<Shape>& shapes) {
  Sample sample = {.attrs = {{"equation", text}}};
  double high = 2;
  for (const Shape& shape : shapes) sample.inputs.push_back(uniform(shape, -2, high++));
  return sample;
}

Reject bad_equation(const char* text, const Tensors& inputs, const char* message) {
  return {inputs, {{"equation", text}}, message};
}

const OpCases cases([] {
  const Tensor m = uniform({2, 3});
  return std::vector<OpCase>{
      {"MatMul", floats, matmul, transpositions({}, {}, "transpose_a", "transpose_b")},
      {
          .op = "MatMul",
          .dtypes = {f32, f64},
          .reference = matmul,
          .samples = {{{uniform({17, 33}), uniform({33, 65})}},
                      {{uniform({1, 70}), uniform({70, 1})}},
                      {{uniform({2, 0}), uniform({0, 3})}},
                      {{uniform({0, 2}), uniform({2, 3})}},
                      {{uniform({3, 4}, 0, 99), uniform({4, 2}, 0, 99)}, {}, {}, {i32, i64, u8}},
                      values_only({values({0, 1}, {2, 1}), values({inf, 1}, {1, 2})})},
          .rejects = {{{m, m}, {}, "a has 3 columns but b has 2 rows"},
                      {{m, uniform({3})}, {}, "b must have rank 2"}},
      },
      {"SparseMatMul", {f32, bf16}, matmul, transpositions({}, {}, "transpose_a", "transpose_b")},
      batched("BatchMatMul", {2, 1}, {2, 1}),
      {.op = "BatchMatMul",
       .rejects = {{{uniform({2, 2, 2}), uniform({1, 2, 2})}, {}, "must have the same shape"}}},
      batched("BatchMatMulV2", {2, 1}, {3}),
      batched("BatchMatMulV2", {2, 3}, {}),
      batched("BatchMatMulV2", {}, {2}),
      {
          .op = "BatchMatMulV2",
          .reference = matmul,
          .samples = {{{uniform({0, 2, 3}), uniform({3, 2})}}},
          .rejects = {{{uniform({2, 2, 2}), uniform({3, 2, 2})}, {}, "broadcast"}},
      },
      {"BatchMatMulV3", {f32}, matmul, transpositions({2}, {1}, "adj_x", "adj_y", {{"Tout", f32}})},
      {"BatchMatMulV3",
       {i8},
       matmul,
       {{{uniform({2, 3, 4}, -127, 127), uniform({4, 2}, -127, 127)}, {{"Tout", i32}}}}},
      {
          .op = "Cross",
          .dtypes = {f32, f64, f16, i32},
          .samples = {{{values({1, 2, 3, 1, 0, 0}, {2, 3}), values({4, 5, 7, 0, 1, 0}, {2, 3})},
                       {},
                       {values({-1, 5, -3, 0, 0, 1}, {2, 3})}}},
          .rejects = {{{uniform({2}), uniform({2})}, {}, "must have size 3"}},
      },
      {
          .op = "Einsum",
          .dtypes = {f32, f64, i32},
          .reference = einsum,
          .samples = {equation("ij,jk->ik", {{2, 3}, {3, 4}}),
                      equation("ij,jk->ki", {{2, 0}, {0, 4}}),
                      equation("bqhd,bkhd->bhqk", {{2, 3, 2, 4}, {2, 5, 2, 4}}),
                      equation("abc,cde->abde", {{2, 3, 4}, {4, 2, 3}}),
                      equation("i,i->", {{5}, {5}}), equation("i,j->ji", {{2}, {3}}),
                      equation(",ij->j", {{}, {2, 3}}), equation("ia,jb->ij", {{2, 3}, {4, 2}}),
                      equation("iij,jkk->ik", {{2, 2, 3}, {3, 4, 4}}),
                      equation("ijk->kj", {{2, 3, 4}}), equation("ii->", {{3, 3}}),
                      equation("iji->ij", {{3, 2, 3}}), equation("ij->iji", {{3, 2}}),
                      equation("...ij->...ji", {{2, 3, 4}}),
                      equation("...ij,...jk->...ik", {{2, 1, 2, 3}, {4, 3, 2}}),
                      equation("i...j,j...->i...", {{2, 1, 3}, {3, 2, 4}}),
                      equation("...i,ij->...j", {{2, 2, 3}, {3, 4}})},
          .rejects = {bad_equation("ij,jk->ik", {m, m}, "the label j has the sizes 3 and 2"),
                      bad_equation("ijk->i", {m}, "names 3 axes"),
                      bad_equation("ij", {m}, "has no \"->\""),
                      bad_equation("ij->k", {m}, "has the label k"),
                      bad_equation("i1->i", {m}, "must be letters"),
                      bad_equation("...i->i", {m}, "must keep the axes"),
                      bad_equation("ij->i", {m, m}, "not one for two inputs")},
      },
  };
});

}  // namespace
}  // namespace weft::testing
