#include "cli/primitive_suite.h"

#include <random>

#include "core/text.h"

namespace weft::cli {
namespace {

using Cases = std::vector<PrimitiveCase>;
using In = const Prims&;

Tensor noise(DType dtype, const Shape& shape, double low = -2, double high = 2) {
  static std::mt19937 random;
  const Tensor tensor(f64, shape);
  for (double& element : tensor.data<double>()) element = low + (high - low) * (random() / 0x1p32);
  return tensor.cast(dtype);
}

void add_maps(Cases& cases, DType dtype) {
  const Shape images{2, 5, 7, 3};
  for (int number = int(Fn::neg); number < int(Fn::select); ++number) {
    const Fn fn = Fn(number);
    const bool is_of_bits = fn == Fn::bit_not || (fn >= Fn::bit_and && fn <= Fn::shift_right);
    const bool is_of_reals = (fn >= Fn::floor && fn <= Fn::lgamma) || fn == Fn::atan2;
    if (fn == Fn::second || (is_float(dtype) ? is_of_bits : is_of_reals)) continue;
    // Where a function is not defined, both devices must give NaN.
    cases.push_back({cat("map ", dtype),
                     {noise(dtype, images, -3, 4), noise(dtype, {3}, 1, 4)},
                     [=](In x) { return arity(fn) == 1 ? map(fn, x[0]) : map(fn, x[0], x[1]); }});
  }
  const Tensor table = noise(dtype, {9, 37}, -3, 4);
  cases.push_back({cat("map ", dtype), {table}, [](In x) {
                     return where(x[0] < 1, x[0], cast(cast(x[0], i8), x[0].dtype()));
                   }});
  cases.push_back({cat("map ", dtype), {table}, [](In x) {
                     return maximum(reverse(transpose(x[0], {1, 0}), 0) * 2, 1);
                   }});
  for (const Fn fn : {Fn::add, Fn::max}) {
    for (const int axis : {0, 1})
      cases.push_back({cat("reduction ", dtype), {table}, [=](In x) {
                         return x[0] - reduce(fn, x[0], {axis}, true);
                       }});
    cases.push_back({cat("scan ", dtype), {table}, [=](In x) { return scan(fn, x[0], 1); }});
  }
}

void add_movement(Cases& cases, DType dtype) {
  const Tensor table = noise(dtype, {9, 37}, -50, 50), rows = noise(dtype, {3, 37});
  cases.push_back({cat("copy ", dtype), {table}, [](In x) {
                     return reverse(transpose(x[0], {1, 0}), 1);
                   }});
  cases.push_back({cat("copy ", dtype), {table, rows}, [](In x) {
                     return pad(concat(x, 0), {1, 2}, {0, 3}, 7);
                   }});
  for (const Order order : {Order::ascending, Order::descending})
    cases.push_back({cat("sort ", dtype), {table}, [=](In x) { return argsort(x[0], order, 20); }});
  for (const std::int64_t last : {8, 9}) {
    const Tensor indices = Tensor::of<std::int64_t>({8, 0, last});
    cases.push_back({cat("gather ", dtype),
                     {table, indices},
                     [](In x) { return gather(x[0], x[1]); },
                     last == 9});
    for (const Fn fn : {Fn::second, Fn::add}) {
      cases.push_back({cat("scatter ", dtype),
                       {table, indices, rows},
                       [=](In x) { return scatter(fn, x[0], x[1], x[2]); },
                       last == 9});
    }
  }
  cases.push_back({cat("scatter ", dtype),
                   {table, Tensor::of<std::int64_t>({2, -1, 2}), rows},
                   [](In x) { return scatter(Fn::add, x[0], x[1], x[2], Negative::skipped); }});
}

void add_products(Cases& cases, DType dtype) {
  const std::string name = cat("matmul ", dtype);
  cases.push_back({name, {noise(dtype, {1, 1}), noise(dtype, {1, 1})}, [](In x) {
                     return matmul(x[0], x[1]);
                   }});
  cases.push_back({name, {noise(dtype, {33, 70}), noise(dtype, {70, 19})}, [](In x) {
                     return matmul(x[0], x[1]);
                   }});
  cases.push_back({name, {noise(dtype, {2, 1, 9, 5}), noise(dtype, {3, 7, 9})}, [](In x) {
                     return matmul(move_axis(x[0], 2, 3), move_axis(x[1], 1, 2));
                   }});
}

void add_windows(Cases& cases) {
  const Shape images{2, 13, 10, 4};
  const Window halves{{2, 2}, {2, 2}, {1, 1}, {0, 0}, {0, 0}},
      same{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
  for (const Window& window : {same, halves, Window{{1, 1}, {2, 1}, {1, 1}, {0, 0}, {0, 0}},
                               Window{{5, 4}, {2, 3}, {2, 1}, {4, 0}, {1, 2}}}) {
    for (const std::int64_t groups : {1, 2}) {
      const Shape kernel{window.size[0], window.size[1], 4 / groups, 6};
      const Tensors all{noise(f32, images), noise(f32, kernel),
                        noise(f32, window.output_shape(images, 6))};
      cases.push_back({"conv f32", all, [=](In x) { return conv(x[0], x[1], window); }});
      cases.push_back({"conv_input_gradient f32", all,
                       [=](In x) { return conv_input_grad(x[2], x[1], images, window); }});
      cases.push_back({"conv_kernel_gradient f32", all,
                       [=](In x) { return conv_kernel_grad(x[0], x[2], kernel, window); }});
    }
  }
  for (const Pooling kind : {Pooling::max, Pooling::average}) {
    for (const Window& window : {same, halves}) {
      const Tensors both{noise(f32, images), noise(f32, window.output_shape(images, 4))};
      cases.push_back({"pool f32", both, [=](In x) { return pool(kind, x[0], window); }});
      cases.push_back(
          {"pool_gradient f32", both, [=](In x) { return pool_grad(kind, x[0], x[1], window); }});
    }
    for (const Fn fn : {Fn::max, Fn::sigmoid, Fn::tanh}) {
      cases.push_back({"a whole layer f32",
                       {noise(f32, images), noise(f32, {3, 3, 4, 5}, -0.3, 0.3), noise(f32, {5})},
                       [=](In x) {
                         const Prim sums = conv(x[0], x[1], same) + x[2];
                         return pool(kind, fn == Fn::max ? maximum(sums, 0) : map(fn, sums),
                                     halves);
                       }});
    }
  }
}

}  // namespace

Cases primitive_suite() {
  Cases cases;
  for (const DType dtype : {f32, f64, i32, i64}) {
    add_maps(cases, dtype);
    add_movement(cases, dtype);
    if (dtype != i32) add_products(cases, dtype);
  }
  add_windows(cases);
  const Tensor words = noise(u64, {3}, 0, 1e18);
  cases.push_back({"iota", {words}, [](In x) { return iota(x[0].builder(), i64, {100'000}); }});
  cases.push_back({"random_bits", {words}, [](In x) {
                     return random_bits(narrow(x[0], 0, 0, 1), narrow(x[0], 0, 1, 2), 1001);
                   }});
  return cases;
}

}  // namespace weft::cli
