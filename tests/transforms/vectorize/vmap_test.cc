#include <algorithm>
#include <set>

#include "core/text.h"
#include "graph/build/derived_nodes.h"
#include "graph/build/functional.h"
#include "support/formulas.h"

namespace weft::testing {
namespace {

using Catch::Contains;

Formula mapped(const Formula& formula) {
  return [=](const Values& in) {
    return vmap([&](const Values& example) { return Values{formula(example)}; }, in)[0];
  };
}

// What vmap must equal: the formula, built once for each of `count` examples.
Formula unrolled(const Formula& formula, int count) {
  return [=](const Values& in) {
    Values results;
    for (int i = 0; i < count; ++i) {
      Values example;
      for (const Value& x : in) example.push_back(gather(x, scalar(x, i)));
      results.push_back(formula(example));
    }
    return stack(results);
  };
}

void check_against_unrolled(const Formula& formula, const Tensors& batches) {
  const Numbers expected = evaluate(unrolled(formula, int(batches[0].shape()[0])), batches);
  CHECK_THAT(evaluate(mapped(formula), batches), Catch::Approx(expected).margin(1e-10));
}

// Those of the nodes that `y` needs, in functions too.
void collect_ops(const Function& function, std::vector<Node*> roots,
                 std::multiset<std::string>& ops) {
  const std::vector<bool> is_needed = ancestors(function, roots);
  for (const Node& node : function.nodes) {
    if (!is_needed[node.id]) continue;
    ops.insert(node.op_name);
    for (const FunctionRef& inner : functions_of(node)) {
      std::vector<Node*> ends = inner->effects;
      for (const Output& result : inner->results) ends.push_back(result.node);
      collect_ops(*inner, ends, ops);
    }
  }
}

std::size_t loops_in(const Value& y) {
  Node* node = GraphAccess::output(y).node;
  std::multiset<std::string> ops;
  collect_ops(*node->owner, {node}, ops);
  return ops.count("While") + ops.count("StatelessWhile");
}

std::size_t loops_in(const Formula& formula, const Tensors& point) {
  Graph graph;
  Values inputs;
  for (const Tensor& x : point)
    inputs.push_back(graph.input(cat("x", inputs.size()), x.dtype(), x.shape()));
  return loops_in(formula(inputs));
}

Value flat_gradients(const Value& y, const WithRespectTo& xs) {
  Values parts;
  for (const Value& gradient : gradients(y, xs)) parts.push_back(reshape(gradient, {-1}));
  return concat(parts, 0);
}

TEST_CASE("vmap shares what it captures, and takes its examples along any axis") {
  const Formula formula = [](const Values& in) {
    const auto shifted = [&](const Values& x) { return Values{x[0] * x[1] + in[2], in[2]}; };
    const Values both = vmap(shifted, {in[0], in[1]}, {.axes = {-1, 0}, .result_axis = 1});
    CHECK(both[1].shape().rank() == 2);
    return concat(both, 0);
  };
  CHECK(evaluate(formula, {values({1, 2, 3, 4, 5, 6}, {2, 3}), values({1, 10, 100}),
                           values({0, 1})}) == Numbers{1, 20, 300, 5, 51, 601, 0, 0, 0, 1, 1, 1});
}

TEST_CASE("vmap nests") {
  const Formula distances = [](const Values& in) {
    return vmap(
        [&](const Value& a) {
          return vmap([&](const Value& b) { return sum(square(a - b)); }, in[1]);
        },
        in[0]);
  };
  const Tensors point{values({0, 0, 1, 1}, {2, 2}), values({0, 1, 2, 2, 3, 0}, {3, 2})};
  CHECK(evaluate(distances, point) == Numbers{1, 8, 9, 1, 2, 5});
  CHECK(loops_in(distances, point) == 0);
  check_derivatives(distances, point);
}

TEST_CASE("per-example gradients of a network take no loop, at any batch size") {
  Graph graph;
  const Variable table = graph.variable("table", uniform({5, 3}));
  const Variable first = graph.variable("first", uniform({3, 3, 1, 4}));
  const Variable second = graph.variable("second", uniform({2, 2, 4, 2}));
  const Variable bias = graph.variable("bias", uniform({4}));
  const Variable dense = graph.variable("dense", uniform({8, 3}));
  const Formula slopes = [&](const Values& in) {
    Value h = conv2d(expand_dims(in[0], 0), first, {.padding = Padding::same});
    h = conv2d(max_pool(tanh(bias_add(h, bias))), second);
    const Value logits = matmul(reshape(h, {1, -1}), dense) + gather(table, in[1]);
    return flat_gradients(mean(sparse_softmax_cross_entropy(logits, expand_dims(in[1], 0))),
                          graph.variables());
  };
  const Value images = graph.input("images", f64, {dynamic, 6, 6, 1});
  const Value labels = graph.input("labels", i32, {dynamic});
  const Value found = mapped(slopes)({images, labels});
  CHECK(found.shape() == Shape{dynamic, 15 + 36 + 32 + 4 + 24});
  CHECK(loops_in(found) == 0);

  Session session(graph);
  const Step step = session.prepare({{images, labels}, {found}});
  for (const int count : {1, 3}) {
    const Tensors feeds{uniform({count, 6, 6, 1}), ints({2, 0, 1}).rows(0, count)};
    const Value expected = unrolled(slopes, count)({images, labels});
    CHECK_THAT(numbers_in(step(feeds)[0]),
               Catch::Approx(numbers_in(session.prepare({{images, labels}, {expected}})(feeds)[0]))
                   .margin(1e-10));
  }
  CHECK(step({Tensor(f64, {0, 6, 6, 1}), Tensor(i32, {0})})[0].shape() == Shape{0, 111});
}

TEST_CASE("gradients pass through vmap, to the examples and to what they share") {
  check_derivatives(
      [](const Values& in) {
        const auto layer = [&](const Values& x) {
          return Values{matmul(tanh(matmul(x[0], in[2])), x[1], {.transpose_b = true})};
        };
        return vmap(layer, {in[0], in[1]})[0];
      },
      {uniform({3, 1, 2}), uniform({3, 2, 2}), uniform({2, 2})});
}

TEST_CASE("vmap keeps a custom gradient") {
  const Formula formula = [](const Values& in) {
    const Value y = vmap(
        [&](const Value& x) {
          return custom_gradient(x * in[1], {x, in[1]}, [&](const Value& dy) {
            return Values{dy * 7, dy * x * x};
          });
        },
        in[0]);
    return flat_gradients(y, in);
  };
  CHECK(evaluate(formula, {values({1, 2}), real(3)}) == Numbers{7, 7, 5});
  CHECK(loops_in(formula, {values({1, 2}), real(3)}) == 0);
}

TEST_CASE("a call is vectorised, and its hints are dropped") {
  Graph graph;
  FunctionRef function;
  {
    FunctionBuilder builder(graph, "twice");
    function = builder.finish({builder.parameter({f64, Shape{2}}) * 2});
  }
  const Value x = graph.constant(values({1, 2, 3, 4}, {2, 2}));
  const auto hinted = [&](const Value& row) {
    const Value y = call_function(GraphAccess::state(graph), function, {row})[0];
    set_attr(GraphAccess::output(y).node->attrs, "_hint", true);
    return y;
  };
  const Value y = vmap(hinted, x);
  CHECK(numbers_in(Session(graph).run({.fetches = {y}})[0]) == Numbers{2, 4, 6, 8});
  for (const Node& node : GraphAccess::output(y).node->attr<FunctionRef>("f")->nodes)
    CHECK(find_attr(node.attrs, "_hint") == nullptr);
}

TEST_CASE("a branch that all examples take is one branch") {
  const Formula formula = [](const Values& in) {
    const auto slope = [&](const Value& x) {
      const Value y = cond(
          sum(in[1]) > 0, [&] { return sin(x * in[1]); }, [&] { return in[1]; });
      return flat_gradients(y * x, in[1]);
    };
    return vmap(slope, in[0]);
  };
  CHECK(evaluate(formula, {values({1, 2}), values({-1})}) == Numbers{1, 2});
  CHECK_THAT(evaluate(formula, {values({1, 2}), values({1})}),
             Catch::Approx(Numbers{std::cos(1), 4 * std::cos(2)}));
  CHECK(loops_in(formula, {values({1, 2}), values({1})}) == 0);
}

TEST_CASE("each example takes its own branch, and the others can neither fail nor give NaN") {
  const Formula guarded = [](const Values& in) {
    const Value table = beside(in[0], values({10, 20}));
    return cond(
        in[0] > 0, [&] { return sqrt(in[0]) * gather(table, in[1]); }, [&] { return -in[0]; });
  };
  const Tensors point{values({4, -1, 9}), ints({1, 99, 0})};
  CHECK(evaluate(mapped(guarded), point) == Numbers{40, 1, 30});
  CHECK(evaluate(mapped(guarded), {values({-4, -1}), ints({99, 99})}) == Numbers{4, 1});
  CHECK(loops_in(mapped(guarded), point) == 0);
  check_derivatives(mapped(guarded), point);
  check_against_unrolled([&](const Values& in) { return gradients(guarded(in), in[0])[0]; }, point);

  const Formula chosen = [](const Values& in) {
    return switch_case(in[1], {[&] { return Values{in[0]}; }, [&] { return Values{in[0] * 2}; },
                               [&] { return Values{in[0] * 3}; }})[0];
  };
  CHECK(evaluate(mapped(chosen), {values({1, 1, 1, 1}), ints({1, -1, 0, 7})}) ==
        Numbers{2, 3, 1, 3});
}

Value recurrent(const Value& steps, const Value& w) {
  const Value rows = list_of_rows(steps), h0 = beside(w, values({0.5, -0.5}));
  const Values last = repeat(list_size(rows), {h0, empty_list(w.graph(), f64, {2})},
                             [&](const Value& i, const Values& state) {
                               const Value h = tanh(state[0] * sum(w) + list_get(rows, i));
                               return Values{h, list_push(state[1], h)};
                             });
  return list_stack(last[1]);
}

TEST_CASE("a loop with lists, and its gradient, run once for all examples") {
  const Tensor w = uniform({2}), steps = uniform({3, 4, 2});
  const Formula states = [&](const Values& in) { return recurrent(in[0], beside(in[0], w)); };
  check_against_unrolled(states, {steps});
  CHECK(loops_in(mapped(states), {steps}) == 1);
  check_derivatives(mapped(states), {uniform({2, 2, 2})});

  const Formula slopes = [&](const Values& in) {
    const Value weights = beside(in[0], w);
    return flat_gradients(recurrent(in[0], weights), {in[0], weights});
  };
  check_against_unrolled(slopes, {steps});
  CHECK(loops_in(mapped(slopes), {steps}) == 2);
}

TEST_CASE("per-example gradients pass through layers") {
  Graph graph;
  const Value x = graph.input("x", f32, {dynamic, 3, 4});
  LSTM recurrent_layer(4);
  LayerNorm norm;
  Dense dense(2);
  const Formula slopes = [&](const Values& in) {
    const Value loss = sum(square(dense(norm(recurrent_layer(expand_dims(in[0], 0)).sequence))));
    return flat_gradients(loss, trainable_variables(loss));
  };
  const Values both{mapped(slopes)({x}), unrolled(slopes, 2)({x})};
  CHECK(loops_in(both[0]) == 2);
  const Tensors found = Session(graph).prepare({{x}, both})({uniform({2, 3, 4}).cast(f32)});
  CHECK_THAT(numbers_in(found[0]), Catch::Approx(numbers_in(found[1])).margin(1e-4));
}

TEST_CASE("the gradient of nested loops is vectorised") {
  const Formula slope = [](const Values& in) {
    const auto inner = [&](const Value&, const Values& v) { return Values{sin(v[0]) * in[0]}; };
    const auto outer = [&](const Value&, const Values& v) { return repeat(2, v, inner); };
    return gradients(repeat(2, in, outer)[0], in[0])[0];
  };
  check_against_unrolled(slope, {uniform({3, 2})});
  CHECK(loops_in(mapped(slope), {uniform({3, 2})}) == 4);
}

TEST_CASE("each example leaves a loop in its own time") {
  const Formula product = [](const Values& in) {
    const Value factors = beside(in[0], values({2, 3, 5}));
    return repeat(in[1], {in[0]}, [&](const Value& i, const Values& v) {
      return Values{v[0] * in[0] * gather(factors, i)};
    })[0];
  };
  const Tensors point{values({1, 2, 3}), ints({3, 0, 1})};
  CHECK(evaluate(mapped(product), point) == Numbers{30, 2, 18});
  CHECK(loops_in(mapped(product), point) == 1);
  check_derivatives(mapped(product), point);
  check_against_unrolled([&](const Values& in) { return gradients(product(in), in[0])[0]; }, point);
}

TEST_CASE("shapes may differ between examples on the way to the results") {
  const Formula positives = [](const Values& in) { return gather(in[0], nonzero(in[0] > 0)); };
  const Tensor x = values({1, -2, 3, -4, -5, 6}, {2, 3});
  CHECK(evaluate(mapped([&](const Values& in) { return sum(positives(in)); }), {x}) ==
        Numbers{4, 6});
  CHECK_THAT(failure_of(mapped(positives), {x}), Contains("vmap/") && Contains("same shape"));
}

TEST_CASE("an op without a rule runs in a loop, also over no examples") {
  const Formula diagonal = [](const Values& in) { return apply("Diag", {in[0] * 2})[0]; };
  CHECK(evaluate(mapped(diagonal), {values({1, 2}, {1, 2})}) == Numbers{2, 0, 0, 4});
  CHECK(evaluate(mapped(diagonal), {values({}, {0, 2})}).empty());
  check_derivatives(mapped(diagonal), {uniform({2, 2})});
  check_against_unrolled(mapped(diagonal), {uniform({2, 3, 2})});
}

TEST_CASE("each example draws its own random numbers, and shares those from outside") {
  Graph graph;
  const Value outside = random_uniform(graph, {2});
  const Values drawn = vmap(
      [&](const Values&) {
        const Value in_loop = repeat(2, {outside}, [&](const Value&, const Values&) {
          return Values{random_normal(graph, {2})};
        })[0];
        const Value shuffled = apply("RandomShuffle", {range(0, scalar(outside, 20))})[0];
        return Values{outside, random_uniform(graph, {2}), in_loop, shuffled};
      },
      {graph.constant(values({0, 0}))});
  const Tensors found = Session(graph).run({.fetches = drawn});
  for (std::size_t i = 0; i < found.size(); ++i)
    CHECK((numbers_in(found[i].rows(0, 1)) == numbers_in(found[i].rows(1, 1))) == (i == 0));
}

TEST_CASE("examples that update a variable take turns") {
  Graph graph;
  const Variable total = graph.variable("total", real(0));
  const auto add = [&](const Value& x) {
    total.assign_add(x);
    return total.read();
  };
  const Value sums = vmap(add, graph.constant(values({1, 2, 3})));
  CHECK(numbers_in(Session(graph).run({.fetches = {sums}})[0]) == Numbers{1, 3, 6});
}

TEST_CASE("a check inside vmap holds for every example") {
  const Formula asserted = [](const Values& in) {
    in[0].graph().effect("Assert", {in[0] > 0, in[0]});
    return in[0];
  };
  CHECK(evaluate(mapped(asserted), {values({1, 2})}) == Numbers{1, 2});
  CHECK_THAT(failure_of(mapped(asserted), {values({1, -2})}), Contains("assertion failed"));

  const Formula totals = [](const Values& in) {
    return apply("UnsortedSegmentSum", {in[0], in[1], scalar(in[0], 2)})[0];
  };
  CHECK_THAT(failure_of(mapped(totals), {values({1, 2}, {2, 1}), ints({2, 0}, {2, 1})}),
             Contains("UnsortedSegmentSum") && Contains("is not in"));
}

TEST_CASE("misuse of vmap is an error that names the value") {
  Graph graph;
  const Value a = graph.input("a", f64, {2}), b = graph.input("b", f64, {3});
  const auto add = [](const Values& in) { return Values{in[0] + in[1]}; };
  CHECK_THROWS_WITH(vmap(add, {a, b}), Contains("\"a\" has 2 examples, but \"b\" has 3"));
  CHECK_THROWS_WITH(vmap(add, {a, a}, {.axes = {0}}), Contains("2 inputs, but 1 axes"));
  CHECK_THROWS_WITH(vmap(add, {a, a}, {.axes = {0, 1}}), Contains("\"a\" of shape [2]"));
  CHECK_THROWS_WITH(vmap(add, {a, a}, {.result_axis = 1}), Contains("examples on axis 1"));
  CHECK_THROWS_WITH(vmap(add, {a, list_of_rows(a)}), Contains("must be a tensor"));
  CHECK_THROWS_WITH(vmap(add, Values{}), Contains("at least one input"));
  CHECK_THROWS_WITH(vmap([](const Values&) { return Values{}; }, {a}),
                    Contains("at least one value"));

  const Value any = graph.input("any", f64, {dynamic});
  const Step step = Session(graph).prepare({{any, a}, vmap(add, {any, a})});
  CHECK_THROWS_WITH(step({values({1}), values({1, 2})}), Contains("equal_batch_sizes"));
}

}  // namespace
}  // namespace weft::testing
