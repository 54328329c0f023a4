// Masks, parameter groups and frozen variables.

#include "train/numbers.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

using Catch::Contains;

struct Weights {
  Numbers after(Optimizer&& optimizer) {
    Session session(g);
    session.run({.effects = {optimizer.minimize(loss, {kernel, bias, head})}});
    return fetch(session, stack({sum(kernel), sum(bias), sum(head)}));
  }

  Graph g;
  Variable kernel = g.variable("body/kernel", {1, 1}, init::constant(2)),
           bias = g.variable("body/bias", {1}, init::constant(3)),
           head = g.variable("head/kernel", {1, 1}, init::constant(5));
  Value loss = sum(kernel * bias * head);
};

TEST_CASE_METHOD(Weights, "only the variables of the mask decay") {
  const auto adamw = [](VariableMask mask) {
    return Adam(
        {.learning_rate = 1, .epsilon = 0, .weight_decay = 0.5, .decayed = std::move(mask)});
  };
  CHECK_THAT(after(adamw({})), near({0, 0.5, 1.5}));
  CHECK_THAT(after(adamw(VariableMask::matrices())), near({0, 2, 1.5}));
  CHECK_THAT(after(adamw(!VariableMask::named("body/"))), near({1, 2, 1.5}));
  CHECK_THAT(after(adamw({kernel, bias})), near({0, 0.5, 4}));
  CHECK_THAT(after(adamw(Variables())), near({1, 2, 4}));
}

TEST_CASE_METHOD(
    Weights, "a variable is updated by its first group, from gradients taken before any change") {
  const Grouped groups({{{head}, SGD({1})},
                        {VariableMask::named("kernel"), SGD({0.1})},
                        {VariableMask::named("absent"), Adam()}},
                       SGD({0.01}));
  CHECK_THAT(after(Grouped(groups)), near({2 - 1.5, 3 - 0.1, 5 - 6}));
  // The gradients are 15, 10 and 6, whose norm is 19.
  CHECK_THAT(after(Clipped(groups, {.norm = 1.9})), near({2 - 0.15, 3 - 0.01, 5 - 0.6}));
}

TEST_CASE_METHOD(Weights, "a frozen variable is left alone, even if it is listed") {
  kernel.set_trainable(false);
  CHECK_THAT(after(Adam({.learning_rate = 1, .epsilon = 0, .weight_decay = 1})), near({2, -1, -1}));
  for (const Variable& variable : g.variables()) CHECK(variable.name() != "adam/body/kernel/m");
  CHECK_THROWS_WITH(SGD().minimize(loss, {kernel}), Contains("no trainable variable"));
}

}  // namespace
}  // namespace weft::testing
