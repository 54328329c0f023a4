#include "graph/build/backward.h"
#include "support/formulas.h"

namespace weft::testing {
namespace {

using Catch::Contains;

const Scenario scenario{"EmptyTensorList",
                        "TensorListReserve",
                        "TensorListLength",
                        "TensorListElementShape",
                        "TensorListPushBack",
                        "TensorListPopBack",
                        "TensorListGetItem",
                        "TensorListSetItem",
                        "TensorListResize",
                        "TensorListPushBackBatch",
                        "TensorListConcatLists",
                        "TensorListFromTensor",
                        "TensorListStack",
                        "TensorListGather",
                        "TensorListScatter",
                        "TensorListScatterV2",
                        "TensorListScatterIntoExistingList",
                        "TensorListConcat",
                        "TensorListConcatV2",
                        "TensorListSplit",
                        "OptionalFromValue",
                        "OptionalHasValue",
                        "OptionalGetValue"};

const Attrs of_f64{{"element_dtype", f64}};

Value any_shape(const Value& other) { return scalar(other, -1); }

Value reserved(const Value& other, int size) {
  return call("TensorListReserve", {any_shape(other), scalar(other, size)}, of_f64);
}

Tensor matrix() { return values({1, 2, 3, 4, 5, 6}, {3, 2}); }

// Checks the value at `matrix()`, and the derivatives.
void check(const std::function<Value(const Value&)>& function, const Numbers& expected) {
  const Formula formula = [&](const Values& in) { return function(in[0]); };
  CHECK(evaluate(formula, {matrix()}) == expected);
  check_derivatives(formula, {uniform({3, 2}, -1, 1)});
}

std::string failure(const std::function<Value(const Value&)>& function) {
  return failure_of([&](const Values& in) { return function(in[0]); }, {matrix()});
}

TEST_CASE("a list is a value, which its users do not change") {
  check(
      [](const Value& x) {
        const Value rows = list_of_rows(x);
        const auto [rest, last] = list_pop(rows);
        const Value changed = list_push(list_set(rest, 0, last * last), list_get(rows, 0));
        return concat({list_stack(changed), list_stack(rows)}, 0);
      },
      {25, 36, 3, 4, 1, 2, 1, 2, 3, 4, 5, 6});
}

TEST_CASE("elements that were never set are zeros") {
  check([](const Value& x) { return list_stack(list_set(reserved(x, 3), 1, sum(x))); }, {0, 21, 0});
  check(
      [](const Value& x) {
        return list_stack(call("TensorListResize", {list_of_rows(x), scalar(x, 4)}));
      },
      {1, 2, 3, 4, 5, 6, 0, 0});
  check(
      [](const Value& x) {
        const Value cut = call("TensorListResize", {list_of_rows(x), scalar(x, 1)});
        return list_stack(call("TensorListSetItem", {cut, scalar(x, 2), list_get(cut, 0)},
                               {{"resize_if_index_out_of_bounds", true}}));
      },
      {1, 2, 0, 0, 1, 2});
}

TEST_CASE("gathers and scatters of elements may repeat an index") {
  check(
      [](const Value& x) {
        return call("TensorListGather", {list_of_rows(x), beside(x, ints({2, 0, 2})), any_shape(x)},
                    of_f64);
      },
      {5, 6, 1, 2, 5, 6});
  check(
      [](const Value& x) {
        return list_stack(call("TensorListScatter", {x, beside(x, ints({2, 0, 2})), any_shape(x)}));
      },
      {3, 4, 0, 0, 5, 6});
  check(
      [](const Value& x) {
        return list_stack(call("TensorListScatterV2",
                               {x, beside(x, ints({1, 0, 2})), any_shape(x), scalar(x, 4)}));
      },
      {3, 4, 1, 2, 5, 6, 0, 0});
  check(
      [](const Value& x) {
        return list_stack(call("TensorListScatterIntoExistingList",
                               {list_of_rows(x), x * x, beside(x, ints({3, 0, 3}))}));
      },
      {9, 16, 3, 4, 5, 6, 25, 36});
}

TEST_CASE("a tensor splits into elements of any length, and joins again") {
  const bool is_v2 = GENERATE(false, true);
  check(
      [&](const Value& x) {
        const Value lengths = beside(x, ints({2, 0, 1}).cast(i64));
        const Value parts = call("TensorListSplit", {x, any_shape(x), lengths});
        const Value list = list_push(parts, list_get(parts, 0) * 10);
        const Values joined =
            is_v2 ? apply("TensorListConcatV2", {list, any_shape(x), lengths}, of_f64)
                  : apply("TensorListConcat", {list}, of_f64);
        return concat({reshape(joined[0], {-1}), cast(joined[1], f64)}, 0);
      },
      {1, 2, 3, 4, 5, 6, 10, 20, 30, 40, 2, 0, 1, 2});
}

TEST_CASE("a list tells its length and its elements' shape") {
  const auto describe = [](const Shape& shape) {
    return [=](const Values& in) {
      const Value list = list_push(empty_list(in[0].graph(), f64, shape), in[0]);
      const Value sizes = call("TensorListElementShape", {list}, {{"shape_type", i32}});
      return concat({reshape(list_size(list), {1}), reshape(sizes, {-1})}, 0);
    };
  };
  CHECK(evaluate(describe({dynamic, 2}), {matrix()}) == Numbers{1, -1, 2});
  CHECK(evaluate(describe(Shape::unknown()), {matrix()}) == Numbers{1, -1});
}

TEST_CASE("lists hold strings and lists") {
  Graph graph;
  const Value words =
      list_push(list_of_rows(graph.constant(strings({"a", "b"}))), graph.constant(text("c")));
  CHECK(texts_in(Session(graph).run({.fetches = {list_stack(words)}})[0]) == Texts{"a", "b", "c"});
  check(
      [](const Value& x) {
        const Value outer =
            list_push(empty_list(x.graph(), DType::variant, {}), list_of_rows(x * x));
        return call("TensorListStack", {list_pop(outer).second, any_shape(x)}, of_f64);
      },
      {1, 4, 9, 16, 25, 36});
}

TEST_CASE("several lists grow at once") {
  const Formula formula = [](const Values& in) {
    const Value first =
        list_push(empty_list(in[0].graph(), DType::variant, {}), list_of_rows(in[0]));
    const Value lists = list_stack(list_push(first, empty_list(in[0].graph(), f64, {2})));
    const Value pushed = call("TensorListPushBackBatch", {lists, in[1]});
    const Value doubled = call("TensorListConcatLists", {pushed, pushed}, of_f64);
    return call("TensorListStack", {list_get(list_of_rows(doubled), 1), any_shape(in[0])}, of_f64);
  };
  CHECK(evaluate(formula, {matrix(), values({7, 8, 9, 10}, {2, 2})}) == Numbers{9, 10, 9, 10});

  const Formula uneven = [](const Values& in) {
    const Value first =
        list_push(empty_list(in[0].graph(), DType::variant, {}), list_of_rows(in[0]));
    const Value lists = list_stack(list_push(first, empty_list(in[0].graph(), f64, {2})));
    const Value pushed = call("TensorListPushBackBatch", {lists, sin(in[1])});
    const Value both = list_of_rows(call("TensorListConcatLists", {pushed, lists}, of_f64));
    const auto rows = [&](int i) {
      return call("TensorListStack", {list_get(both, i), any_shape(in[0])}, of_f64);
    };
    return sin(rows(0)) * rows(1);
  };
  check_derivatives(uneven, {uniform({3, 2}), uniform({2, 2})});
}

TEST_CASE("misuse of a list is an error") {
  CHECK_THAT(failure([](const Value& x) { return list_get(list_of_rows(x), 3); }),
             Contains("index 3 is out of range for 3 elements"));
  CHECK_THAT(failure([](const Value& x) { return list_stack(list_set(reserved(x, 1), -1, x)); }),
             Contains("index -1 is out of range"));
  CHECK_THAT(failure([](const Value& x) { return list_pop(reserved(x, 0)).second; }),
             Contains("the list is empty"));
  CHECK_THAT(failure([](const Value& x) { return list_stack(reserved(x, 2)); }),
             Contains("no element has been set"));
  CHECK_THAT(failure([](const Value& x) { return list_size(reserved(x, -2)); }),
             Contains("must not be negative"));
  CHECK_THAT(failure([](const Value& x) { return list_push(list_of_rows(x), x); }),
             Contains("the elements must be f64[2], got the shape [3,2]"));
  CHECK_THAT(failure([](const Value& x) { return list_push(list_of_rows(x), cast(x, f32)); }),
             Contains("the list holds f64, not f32"));
  CHECK_THAT(failure([](const Value& x) {
               return list_stack(list_push(list_push(reserved(x, 0), x), sum(x)));
             }),
             Contains("must have the same shape"));
  CHECK_THAT(failure([](const Value& x) {
               const Value none = call("EmptyTensorList", {any_shape(x), scalar(x, 0)}, of_f64);
               return list_size(list_push(none, x));
             }),
             Contains("the list is full"));
  CHECK_THAT(failure([](const Value& x) { return list_size(call("OptionalFromValue", {x})); }),
             Contains("expected a list, got an optional"));
  CHECK_THAT(failure([](const Value& x) { return list_stack(x); }),
             Contains("is not known to be a list"));
}

TEST_CASE("an optional holds tensors, or nothing") {
  const Attrs types{{"output_types", std::vector{f64, boolean}},
                    {"output_shapes", std::vector{Shape::unknown(), Shape()}}};
  check(
      [&](const Value& x) {
        const Value optional = call("OptionalFromValue", {x, sum(x) > 0});
        return call("OptionalGetValue", {optional}, types) *
               call("OptionalGetValue", {optional}, types);
      },
      {1, 4, 9, 16, 25, 36});
  const auto none = [](const Value& x) { return x.graph().apply("OptionalNone", {})[0]; };
  const Formula has_values = [&](const Values& in) {
    return stack({call("OptionalHasValue", {call("OptionalFromValue", in)}),
                  call("OptionalHasValue", {none(in[0])})});
  };
  CHECK(evaluate(has_values, {matrix()}) == Numbers{1, 0});
  CHECK_THAT(failure([&](const Value& x) { return call("OptionalGetValue", {none(x)}, types); }),
             Contains("has no value"));
}

}  // namespace
}  // namespace weft::testing
