#include "graph/build/backward.h"
#include "support/formulas.h"

namespace weft::testing {
namespace {

using Catch::Contains;

const Scenario scenario{"TensorArrayV3",       "TensorArrayGradV3",    "TensorArrayGradWithShape",
                        "TensorArraySizeV3",   "TensorArrayReadV3",    "TensorArrayWriteV3",
                        "TensorArrayGatherV3", "TensorArrayScatterV3", "TensorArrayConcatV3",
                        "TensorArraySplitV3",  "TensorArrayCloseV3",   "StackV2",
                        "StackPushV2",         "StackPopV2",           "StackCloseV2"};

const Attrs of_f64{{"dtype", f64}};

struct Array {
  Array(const Value& other, int size, Attrs attrs = {}) {
    attrs.emplace_back("dtype", f64);
    const Values both = apply("TensorArrayV3", {scalar(other, size)}, attrs);
    handle = both[0];
    flow = both[1];
  }

  Array& write(const Operand& index, const Value& x) {
    flow = call("TensorArrayWriteV3", {handle, index.resolve(x.graph(), i32), x, flow});
    return *this;
  }
  Array& scatter(const Dims& indices, const Value& x) {
    flow = call("TensorArrayScatterV3", {handle, beside(x, ints(indices)), x, flow});
    return *this;
  }
  Value read(const Operand& index) const {
    return call("TensorArrayReadV3", {handle, index.resolve(flow.graph(), i32), flow}, of_f64);
  }
  Value all() const {
    const Value size = call("TensorArraySizeV3", {handle, flow});
    return call("TensorArrayGatherV3", {handle, range(0, size), flow}, of_f64);
  }

  Value handle;
  Value flow;
};

Tensor matrix() { return values({1, 2, 3, 4, 5, 6}, {3, 2}); }

void check(const std::function<Value(const Value&)>& function, const Numbers& expected) {
  const Formula formula = [&](const Values& in) { return function(in[0]); };
  CHECK(evaluate(formula, {matrix()}) == expected);
  check_derivatives(formula, {uniform({3, 2}, -1, 1)});
}

std::string failure(const std::function<Value(const Value&)>& function) {
  return failure_of([&](const Values& in) { return function(in[0]); }, {matrix()});
}

TEST_CASE("the gradients of several reads of an element add up") {
  check(
      [](const Value& x) {
        Array array(x, 3, {{"clear_after_read", false}});
        array.scatter({2, 1, 0}, x);
        return array.read(0) * array.read(0) + array.read(2);
      },
      {26, 38});
}

TEST_CASE("a TensorArray is filled in a loop, and may grow") {
  check(
      [](const Value& x) {
        Array inputs(x, 3);
        inputs.scatter({0, 1, 2}, x);
        Array outputs(x, 0, {{"dynamic_size", true}});
        const Value one = beside(x, values({1, 1}));
        outputs.flow = repeat(3, {one, outputs.flow}, [&](const Value& i, const Values& state) {
          const Value product = state[0] * inputs.read(i);
          outputs.flow = state[1];
          return Values{product, outputs.write(i, product).flow};
        })[1];
        return outputs.all();
      },
      {1, 2, 3, 8, 15, 48});
}

TEST_CASE("a TensorArray splits and joins, and reads zeros where nothing was written") {
  check(
      [](const Value& x) {
        Array array(x, 2);
        const Value lengths = beside(x, ints({1, 2}).cast(i64));
        const Value flow = call("TensorArraySplitV3", {array.handle, x * x, lengths, array.flow});
        const Values joined = apply("TensorArrayConcatV3", {array.handle, flow}, of_f64);
        return concat({reshape(joined[0], {-1}), cast(joined[1], f64)}, 0);
      },
      {1, 4, 9, 16, 25, 36, 1, 2});
  check(
      [](const Value& x) {
        return Array(x, 2, {{"identical_element_shapes", true}}).write(1, sum(x)).all();
      },
      {0, 21});
}

TEST_CASE("a gradient array can have further axes") {
  const Formula formula = [](const Values& in) {
    Array array(in[0], 3);
    array.scatter({0, 1, 2}, in[0]);
    const Values gradient =
        apply("TensorArrayGradWithShape", {array.handle, array.flow, beside(in[0], ints({5}))},
              {{"source", "test"}});
    return shape_of(
        call("TensorArrayReadV3", {gradient[0], scalar(in[0], 1), gradient[1]}, of_f64));
  };
  CHECK(evaluate(formula, {matrix()}) == Numbers{5, 2});
}

TEST_CASE("a Jacobian goes through a TensorArray") {
  const Formula formula = [](const Values& in) {
    const Value y = reshape(Array(in[0], 2).scatter({1, 0}, in[0] * in[0]).all(), {2});
    return jacobian(y, in[0])[0];
  };
  CHECK(evaluate(formula, {values({1, 3})}) == Numbers{0, 6, 2, 0});
}

TEST_CASE("misuse of a TensorArray is an error") {
  CHECK_THAT(failure([](const Value& x) { return Array(x, 1).write(0, x).write(0, x).flow; }),
             Contains("element 0 has already been written"));
  CHECK_THAT(failure([](const Value& x) { return Array(x, 1).write(1, x).flow; }),
             Contains("index 1 is out of range"));
  CHECK_THAT(failure([](const Value& x) { return Array(x, 1).read(0); }),
             Contains("has not been written"));
  CHECK_THAT(failure([](const Value& x) { return Array(x, 1).write(0, cast(x, f32)).flow; }),
             Contains("the elements must be f64"));
  CHECK_THAT(failure([](const Value& x) {
               const Array array = Array(x, 1).write(0, x);
               return array.read(0) + array.read(0);
             }),
             Contains("clear_after_read"));
  CHECK_THAT(failure([](const Value& x) {
               Array array(x, 1);
               Graph graph = x.graph();
               const auto after = graph.after({graph.effect("TensorArrayCloseV3", {array.handle})});
               return array.write(0, x).flow;
             }),
             Contains("has been closed"));
}

TEST_CASE("a stack gives back the last value first, and lasts for one step") {
  Graph graph;
  const Value x = graph.input("x", f64, {});
  const Attrs holds{{"elem_type", f64}};
  const Value handle = call("StackV2", {scalar(x, 2)}, holds);
  const auto pop_after = [&](const Effect& effect) {
    const auto after = graph.after({effect});
    return call("StackPopV2", {handle}, holds);
  };
  const Value full = call("StackPushV2", {handle, call("StackPushV2", {handle, x}) * 2});
  const Value top = pop_after(full);
  const Value bottom = pop_after(top);
  Session session(graph);
  const auto run = [&](const Value& y) {
    return numbers_in(session.run({.feeds = {{x, real(3)}}, .fetches = {y}})[0]);
  };
  CHECK(run(full) == Numbers{6});
  CHECK(run(stack({top, bottom})) == Numbers{6, 3});
  CHECK(run(gradients(full, x)[0]) == Numbers{2});
  CHECK_THROWS_WITH(run(pop_after(bottom)), Contains("the stack is empty"));
  CHECK_THROWS_WITH(run(call("StackPushV2", {handle, full})), Contains("the stack is full"));
  CHECK_THROWS_WITH(run(pop_after(graph.effect("StackCloseV2", {handle}))), Contains("closed"));
  CHECK_THROWS_WITH(gradients(top, x), Contains("cannot be differentiated"));
}

}  // namespace
}  // namespace weft::testing
