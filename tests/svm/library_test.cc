#include <catch2/catch.hpp>

#include "support/elements.h"
#include "support/scratch_folder.h"
#include "svm/problems.h"
#include "weft/model.h"

namespace weft::test {
namespace {

using Catch::Contains;
using Kind = svm::Kernel::Kind;

TEST_CASE("two points give the line halfway between them") {
  const svm::Data data{{-1, 1}, svm::rows_of(Tensor::of<double>({1, 3}, {2, 1}))};
  const svm::Model model = svm::train(data, {.kernel = {Kind::linear}, .c = 10});
  CHECK(model.labels == std::vector{1, -1});
  CHECK(model.coefficients == Numbers{0.5, -0.5});
  CHECK(model.rho == Numbers{2});
  CHECK(model.reports[0].objective == -0.5);
  CHECK(svm::predict(model, svm::rows_of(Tensor::of<double>({1.9, 2.1, 0}, {3, 1}))).values ==
        Numbers{-1, 1, -1});
}

TEST_CASE("the cache's size, shrinking and threads change only the way to the optimum") {
  const auto type = GENERATE(svm::Type::c_svc, svm::Type::nu_svc, svm::Type::nu_svr);
  const svm::Data data = clouds(900, type == svm::Type::nu_svr ? 0 : 3, GENERATE(6, 60));
  const double expected =
      objective_of(svm::train(data, {.type = type, .c = 5, .nu = 0.6, .tolerance = 1e-5}));
  for (const bool shrinks : {true, false}) {
    const svm::Options tight{.type = type,
                             .c = 5,
                             .nu = 0.6,
                             .tolerance = 1e-5,
                             .cache_bytes = 1,
                             .shrinks = shrinks,
                             .session = {.threads = 1 + shrinks}};
    CHECK(objective_of(svm::train(data, tight)) == Approx(expected).epsilon(1e-3));
  }
}

TEST_CASE("RBF gives the same answer when every feature is shifted by a million") {
  const svm::Data data = clouds(2500, 2);
  svm::Data shifted = data;
  for (double& value : shifted.rows.values) value += 1e6;
  const svm::Model plain = svm::train(data), far = svm::train(shifted);
  CHECK(objective_of(far) == Approx(objective_of(plain)).epsilon(1e-6));
  CHECK((svm::predict(far, shifted.rows).values == svm::predict(plain, data.rows).values));
}

TEST_CASE("features that the model has never seen count towards distances") {
  const svm::Model model{.type = svm::Type::epsilon_svr,
                         .kernel = {Kind::rbf, 0.5},
                         .vectors = {{0, 1}, {2'000'000'000}, {1}},
                         .coefficients = {1},
                         .rho = {0}};
  CHECK(svm::predict(model, {{0, 2}, {7, 2'000'000'000}, {2, 1}}).values[0] ==
        Approx(std::exp(-2)));
}

TEST_CASE("a grid gives what each of its points does alone") {
  const svm::Data data = clouds(150, 3);
  const svm::Options options{.tolerance = 1e-6, .cache_bytes = GENERATE(1, 1 << 20)};
  const auto grid = svm::grid_search(data, options, {0.01, 10}, {0.1, 30}, 3);
  REQUIRE(grid.size() == 4);
  CHECK(grid[1].predictions != grid[3].predictions);
  for (const svm::GridPoint& point : grid) {
    svm::Options alone = options;
    alone.c = point.c;
    alone.kernel.gamma = point.gamma;
    CHECK(point.predictions == svm::cross_validate(data, alone, 3));
  }
}

TEST_CASE("a SavedModel predicts as the model does") {
  const svm::Model model = svm::train(clouds(120, 3), {.probabilities = true});
  const ScratchFolder folder;
  svm::export_model(model, folder / "saved", 7);
  const Tensor matrix = Tensor::of<double>({1, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 2}, {2, 7});
  const Model saved(folder / "saved");
  const Signature& names = saved.signature();
  const Tensors results =
      saved.session().run({{{names.input("features"), matrix}},
                           {names.output("predictions"), names.output("probabilities")}});
  CHECK(numbers_in(results[0]) == Numbers{2, 3});
  CHECK_THAT(
      numbers_in(results[1]),
      Catch::Matchers::Approx(svm::predict(model, svm::rows_of(matrix), {true}).probabilities));
}

TEST_CASE("data with one class, or with no features, still gives a model") {
  const svm::Data one{{4, 4}, svm::rows_of(Tensor::of<double>({1, 2}, {2, 1}))},
      blank{{1, 2, 2}, {{0, 0, 0, 0}}};
  CHECK(svm::predict(svm::train(one), one.rows).values == Numbers{4, 4});
  CHECK(svm::predict(svm::train(blank), one.rows).values == Numbers{2, 2});
  CHECK(svm::cross_validate(blank, {}, 10).size() == 3);
}

TEST_CASE("what cannot be trained is refused with its cause") {
  const svm::Data data = clouds(30, 2), wave = clouds(30, 0);
  CHECK_THROWS_WITH(svm::train(wave), Contains("row 1") && Contains("regression"));
  CHECK_THROWS_WITH(svm::train(clouds(31, 2), {.type = svm::Type::nu_svc, .nu = 1}),
                    Contains("nu is infeasible"));
  CHECK_THROWS_WITH(svm::train(data, {.c = 0}), Contains("C must be positive"));
  CHECK_THROWS_WITH(svm::train(data, {.kernel = {Kind::precomputed}}), Contains("0:NUMBER"));
  CHECK_THROWS_WITH(svm::train(data, {.kernel = {Kind::polynomial, 100, 1, 500}}),
                    Contains("overflow"));
  CHECK_THROWS_WITH(svm::train({{1}, {{0, 2}, {3, 3}, {1, 1}}}), Contains("rising indices"));
  CHECK_THROWS_WITH(svm::predict(svm::train(data), data.rows, {true}),
                    Contains("no probabilities"));
}

TEST_CASE("a one-class model's probabilities put a fifth of each side's rows in each tenth") {
  const svm::Data data = clouds(200, 2);
  const ScratchFolder folder;
  svm::write_model(svm::train(data, {.type = svm::Type::one_class, .probabilities = true}),
                   folder / "model");
  const svm::Predictions found = svm::predict(svm::read_model(folder / "model"), data.rows, {true});
  int least_likely = 0;
  for (std::size_t row = 0; row < 200; ++row) {
    const double inside = found.probabilities[2 * row];
    CHECK(inside + found.probabilities[2 * row + 1] == Approx(1));
    CHECK((found.values[row] > 0 ? inside >= 0.5 : inside <= 0.5));
    least_likely += inside < 0.25;
  }
  CHECK(least_likely == Approx(50).margin(10));
  CHECK_THROWS_WITH(svm::train(clouds(6, 2), {.type = svm::Type::one_class, .probabilities = true}),
                    Contains("five rows"));
}

}  // namespace
}  // namespace weft::test
