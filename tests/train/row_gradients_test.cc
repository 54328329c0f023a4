// Gradients that are rows, and the optimisers that keep them so.

#include <cmath>
#include <random>

#include "train/numbers.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

using Catch::Contains;
using Lookup = std::function<Value(const Variable& table, const Value& ids)>;

Value integer(Graph g, int value) { return g.constant(Tensor::scalar(value)); }

Value plain(const Variable& table, const Value& ids) { return sum(square(gather(table, ids))); }

Value looped(const Variable& table, const Value& ids, const Lookup& inner) {
  Graph g = table.graph();
  const Value count = size_of(ids, 0);
  return while_loop(
      {integer(g, 0), g.constant(Tensor(table.dtype(), {}))},
      [&](const Values& v) { return v[0] < count; },
      [&](const Values& v) {
        return Values{v[0] + 1, v[1] + inner(table, gather(ids, v[0]))};
      })[1];
}

// Each is the sum of the squares of the rows at `ids`, none of which is negative.
const std::map<std::string, Lookup> lookups{
    {"gather", plain},
    {"matrix of ids",
     [](const Variable& t, const Value& ids) { return plain(t, expand_dims(ids, 0)); }},
    {"two gathers",
     [](const Variable& t, const Value& ids) {
       return (plain(t, ids) + plain(t, cast(ids, i64))) / 2;
     }},
    {"cast", [](const Variable& t,
                const Value& ids) { return cast(sum(square(gather(cast(t, f64), ids))), f32); }},
    {"bags",
     [](const Variable& t, const Value& ids) {
       return sum(square(apply("SparseSegmentMean", {t, ids, range(0, size_of(ids, 0))})[0]));
     }},
    {"branch",
     [](const Variable& t, const Value& ids) {
       const auto nothing = [&] { return t.graph().constant(Tensor::scalar(0.f)); };
       const auto rows = [&] { return plain(t, ids); };
       return cond(sum(ids) >= 0, rows, nothing) + cond(sum(ids) < 0, rows, nothing);
     }},
    {"loop", [](const Variable& t, const Value& ids) { return looped(t, ids, plain); }},
    {"branch in a loop",
     [](const Variable& t, const Value& ids) {
       return looped(t, ids, [](const Variable& table, const Value& id) {
         return cond(
             id > 1, [&] { return plain(table, id); },
             [&] { return plain(table, expand_dims(id, 0)); });
       });
     }},
    {"loop in a loop",
     [](const Variable& t, const Value& ids) {
       return looped(t, ids, [](const Variable& table, const Value& id) {
         return looped(table, expand_dims(id, 0), plain);
       });
     }},
};

TEST_CASE("rows pass through sums, casts, bags, branches and loops") {
  for (const auto& [name, lookup] : lookups) {
    INFO(name);
    Graph g;
    const Variable table = g.variable("t", Tensor::of<float>({1, 2, 3, 4, 5, 6, 7, 8}, {4, 2}));
    const Value ids = g.input("ids", i32, {dynamic});
    const Value gradient = gradients(lookup(table, ids), table)[0];
    const std::optional<SparseRows> sparse = sparse_rows(gradient);
    REQUIRE(sparse);
    const Step step = Session(g).prepare({{ids}, {gradient, sparse->indices, sparse->rows}});
    const Tensors got = step({Tensor::of<int>({3, 0, 3})});
    const Numbers expected{2, 4, 0, 0, 0, 0, 28, 32};
    CHECK(numbers_in(got[0]) == expected);
    Numbers added(8);
    const Numbers indices = numbers_in(got[1]), rows = numbers_in(got[2]);
    for (std::size_t i = 0; i < rows.size(); ++i)
      added.at(2 * indices.at(i / 2) + i % 2) += rows[i];
    CHECK(added == expected);
    CHECK(numbers_in(step({Tensor(i32, {0})})[0]) == Numbers(8));
  }
}

TEST_CASE("a table that is also used whole has a dense gradient") {
  Graph g;
  const Variable table = g.variable("t", Tensor::of<float>({1, 2, 3}));
  const Value ids = g.constant(Tensor::of<int>({2}));
  const auto whole = [&] { return sum(table); };
  const Value loss =
      GENERATE(true, false)
          ? whole() + plain(table, ids)
          : cond(sum(ids) > 0, whole, [&] { return plain(table, ids); }) + plain(table, ids);
  const Value gradient = gradients(loss, table)[0];
  CHECK(!sparse_rows(gradient));
  Session session(g);
  CHECK(fetch(session, gradient) == Numbers{1, 1, 7});
}

TEST_CASE("a loop that gives rows is still compiled, if it is long or their number varies") {
  const bool varies = GENERATE(false, true);
  const int length = varies ? 4 : 1000;
  Graph g;
  const Variable weights = g.variable("t", Tensor::of<float>({1, 2, 3}));
  const Value ids = g.input("ids", i32, {dynamic, dynamic});
  const auto first_few = [&](const Variable& t, const Value& at) {
    return plain(t, slice(gather(ids, at), {0}, reshape(at, {1})));
  };
  const Value loss = varies ? looped(weights, g.constant(Tensor::of<int>({0, 1, 2, 3})), first_few)
                            : looped(weights, ids, plain);
  const Value gradient = gradients(loss, weights)[0];
  const SparseRows sparse = sparse_rows(gradient).value();
  std::vector<int> fed;
  for (int i = 0; i < length; ++i) fed.insert(fed.end(), {2, 0, 2});
  const Profile profile;
  const Tensors got = Session(g, {.device = "cpu"})
                          .run({{{ids, Tensor::of(fed, {length, 3})}}, {gradient, sparse.indices}},
                               {.profile = profile});
  CHECK(numbers_in(got[0]) == (varies ? Numbers{4, 0, 24} : Numbers{2000, 0, 12'000}));
  CHECK(numbers_in(got[1]) ==
        (varies ? Numbers{2, 2, 0, 2, 0, 2} : Numbers(fed.begin(), fed.end())));
  CHECK_THAT(profile.table(), !Contains("on the host"));
}

TEST_CASE("rows from a loop can be differentiated again") {
  Graph g;
  const Variable table = g.variable("t", Tensor::of<float>({1, 2, 3}));
  const Value slope =
      gradients(looped(table, g.constant(Tensor::of<int>({2, 0, 2})), plain), table)[0];
  Session session(g);
  CHECK(fetch(session, gradients(sum(square(slope)), table)[0]) == Numbers{8, 0, 96});
}

TEST_CASE("a gradient is made of rows that fit its table") {
  Graph g;
  const Variable table = g.variable("t", {3, 1}, init::zeros());
  const Value ids = g.constant(Tensor::of<int>({2, 2})),
              rows = g.constant(Tensor::of<float>({1, 2}, {2, 1}));
  Session session(g);
  CHECK(fetch(session, gradient_of_rows({ids, rows}, table)) == Numbers{0, 0, 3});
  CHECK_THROWS_WITH(gradient_of_rows({ids, cast(rows, f64)}, table),
                    Contains("but the rows are f64"));
  CHECK_THROWS_WITH(gradient_of_rows({ids, tile(rows, {1, 2})}, table),
                    Contains("row_gradients_test.cc"));
  CHECK_THROWS_WITH(gradient_of_rows({sum(ids), rows}, table), Contains("vector of indices"));
}

// Gives the change of one weight, from its gradient, value and two numbers of state.
using Rule =
    std::function<double(double gradient, double weight, std::array<double, 2>& state, int time)>;

// Trains a table of nine weights on random ids, beside `rule`, which sees only the rows that were
// used.
void check_lazy(Optimizer&& optimizer, const Rule& rule, int period = 1, double most = INFINITY) {
  Numbers expected{1, -2, 3, -4, 5, -6, 7, -8, 9};
  Graph g;
  const Variable table = g.variable("t", Tensor::of(expected, {9, 1}));
  const Value ids = g.input("ids", i32, {dynamic});
  const Effect update = optimizer.minimize(plain(table, ids));
  Session session(g, GENERATE(SessionOptions{}, SessionOptions{.optimize = false},
                              SessionOptions{.cpu_devices = 3, .scatter_seed = 1}));
  const Step step = session.prepare({{ids}, {}, {update}});
  std::vector<std::array<double, 2>> states(9);
  std::mt19937 random(1);
  for (int time = 1; time <= 6; ++time) {
    std::map<int, double> slopes;
    for (int part = 0; part < period; ++part) {
      std::vector<int> drawn(time == 3 ? 0 : 5);
      for (int& id : drawn) id = int(random() % 8), slopes[id] += 2 * expected[id] / period;
      step({Tensor::of(drawn)});
    }
    for (const auto& [id, slope] : slopes)
      expected[id] -= rule(std::clamp(slope, -most, most), expected[id], states[id], time);
    CHECK_THAT(fetch(session, table), near(expected, 1e-9).epsilon(1e-9));
  }
}

double adamw(double gradient, double weight, std::array<double, 2>& moments, int time) {
  auto& [m, v] = moments;
  m = 0.9 * m + 0.1 * gradient;
  v = 0.999 * v + 0.001 * gradient * gradient;
  const double correction = std::sqrt(1 - std::pow(0.999, time)) / (1 - std::pow(0.9, time));
  return 0.1 * (correction * m / (std::sqrt(v) + 1e-7) + 0.5 * weight);
}

TEST_CASE("lazy Adam changes only the rows that were used, also in wrappers") {
  const Adam adam({.learning_rate = 0.1, .weight_decay = 0.5, .lazy = true});
  check_lazy(Adam(adam), adamw);
  SECTION("clipped") { check_lazy(Clipped(adam, {.value = 7}), adamw, 1, 7); }
  SECTION("accumulated") { check_lazy(Accumulated(Clipped(adam, {.value = 3}), 3), adamw, 3, 3); }
  SECTION("scaled") { check_lazy(LossScaled(Accumulated(adam, 2)), adamw, 2); }
  SECTION("grouped") {
    check_lazy(Accumulated(Grouped({{VariableMask::named("t"), adam}}, SGD()), 2), adamw, 2);
  }
  SECTION("in Muon") { check_lazy(Muon({.learning_rate = 0.1, .weight_decay = 0.5}), adamw); }
}

TEST_CASE("lazy momentum keeps the velocity of the other rows") {
  check_lazy(SGD({.learning_rate = 0.1, .momentum = 0.5, .lazy = true}),
             [](double gradient, double, auto& state, int) {
               return 0.1 * (state[0] = 0.5 * state[0] + gradient);
             });
}

TEST_CASE("Adagrad accumulates to the same weights, lazy or not") {
  check_lazy(
      Accumulated(Adagrad({0.1, 0, 1, GENERATE(false, true)}), 2),
      [](double gradient, double, auto& state, int) {
        return 0.1 * gradient / std::sqrt((state[0] += gradient * gradient) + 1);
      },
      2);
}

TEST_CASE("a lazy step never holds a copy of its table, or a dense gradient") {
  constexpr std::size_t table_bytes = 4 << 20;
  for (const auto& [name, lookup] : lookups) {
    INFO(name);
    Graph g;
    const Variable table = g.variable("t", {table_bytes / 64, 16}, init::ones());
    const Value ids = g.input("ids", i32, {dynamic});
    const Effect update =
        Accumulated(Clipped(Adam({.lazy = true}), {.norm = 1}), 2).minimize(lookup(table, ids));
    // The table, two moments and the sum.
    Session session(g, {.device = "cpu", .memory_limit = table_bytes * 9 / 2});
    const Step step = session.prepare({{ids}, {}, {update}});
    for (int i = 0; i < 4; ++i) step({Tensor::of<int>({5, 9, 5})});
    CHECK(fetch(session, gather(table, integer(g, 9)))[0] == Approx(0.998).epsilon(1e-4));
  }
}

TEST_CASE("accumulation costs one gradient buffer") {
  constexpr std::size_t kernel_bytes = 1 << 20, layers = 8;
  const auto least_kernels = [](Optimizer&& optimizer) {
    Graph g;
    const Value x = g.input("x", f32, {64, 512});
    Value y = x;
    for (std::size_t i = 0; i < layers; ++i)
      y = tanh(matmul(y, g.variable("w" + std::to_string(i), {512, 512}, init::constant(1e-3))));
    const Effect update = optimizer.minimize(sum(y));
    for (std::size_t count = 3 * layers;; count += 2) {
      try {
        const Step step =
            Session(g, {.threads = 1, .device = "cpu", .memory_limit = count * kernel_bytes})
                .prepare({{x}, {}, {update}});
        for (int i = 0; i < 4; ++i) step({Tensor(f32, {64, 512})});
        return count;
      } catch (const Error& error) {
        REQUIRE(error.code() == Code::resource_exhausted);
      }
    }
  };
  // A second buffer, or a packed copy of the weights, would take as much again.
  CHECK(least_kernels(Accumulated(Adam(), 2)) <= least_kernels(Adam()) + layers * 3 / 2);
}

}  // namespace
}  // namespace weft::testing
