#include "graph/build/backward.h"
#include "support/formulas.h"

namespace weft::testing {
namespace {

using Catch::Contains;

const Scenario scenario{"RaggedTensorToVariant", "RaggedTensorFromVariant",
                        "RaggedTensorToVariantGradient"};

// [[[a], [b, c]], [], [[], [d]], [[e]]]
Value encoded_rows(const Value& x) {
  return call("RaggedTensorToVariant",
              {beside(x, ints({0, 2, 2, 4, 5})), beside(x, ints({0, 1, 3, 3, 4, 5})), x},
              {{"batched_input", true}});
}

Values decoded(const Value& encoded, int inner, int total) {
  return apply("RaggedTensorFromVariant", {encoded},
               {{"input_ragged_rank", inner}, {"output_ragged_rank", total}, {"Tvalues", f64}});
}

// The splits and then the values.
Value flattened(Values parts) {
  for (Value& part : parts) part = cast(reshape(part, {-1}), f64);
  return concat(parts, 0);
}

Value twice(const Value& variants) {
  const Value none = empty_list(variants.graph(), DType::variant, {4});
  return list_stack(list_push(list_push(none, variants), variants));
}

const Tensor five = values({10, 20, 30, 40, 50});

TEST_CASE("the rows of a ragged tensor come apart, and go together again") {
  const auto result = [](const std::function<Values(const Value&)>& function) {
    return evaluate([&](const Values& in) { return flattened(function(in[0])); }, {five});
  };
  CHECK(result([](const Value& x) { return decoded(encoded_rows(x), -1, 2); }) ==
        Numbers{0, 2, 2, 4, 5, 0, 1, 3, 3, 4, 5, 10, 20, 30, 40, 50});
  CHECK(result([](const Value& x) {
          return decoded(list_get(list_of_rows(encoded_rows(x)), 2), 1, 1);
        }) == Numbers{0, 0, 1, 40});
  CHECK(result([](const Value& x) { return Values{decoded(twice(encoded_rows(x)), 1, 3)[0]}; }) ==
        Numbers{0, 4, 8});
  CHECK(result([](const Value& x) {
          return decoded(call("RaggedTensorToVariant", {x}, {{"batched_input", true}}), 0, 0);
        }) == Numbers{10, 20, 30, 40, 50});
}

TEST_CASE("gradients pass through ragged variants, also those that are not used or used twice") {
  const Formula formula = [](const Values& in) {
    const Value rows = encoded_rows(sin(in[0]));
    const Value third = decoded(list_get(list_of_rows(rows), 2), 1, 1).back();
    return sin(third) * decoded(rows, 1, 2).back();
  };
  check_derivatives(formula, {uniform({5, 2})});
  check_derivatives(
      [](const Values& in) { return sin(decoded(twice(encoded_rows(in[0])), 1, 3).back()); },
      {uniform({5})});
}

TEST_CASE("misuse of a ragged variant is an error") {
  const auto failure = [](const std::function<Value(const Value&)>& function, const Tensor& x) {
    return failure_of([&](const Values& in) { return function(in[0]); }, {x});
  };
  CHECK_THAT(
      failure([](const Value& x) { return decoded(encoded_rows(x), 1, 2).back(); }, values({1})),
      Contains("must rise from 0 to 1"));
  CHECK_THAT(failure([](const Value& x) { return decoded(encoded_rows(x), 0, 1).back(); }, five),
             Contains("has 1 ragged axes, not 0"));
  CHECK_THAT(failure([](const Value& x) { return decoded(list_of_rows(x), 0, 0).back(); }, five),
             Contains("expected a ragged tensor, got a list"));
}

}  // namespace
}  // namespace weft::testing
