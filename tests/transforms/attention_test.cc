#include <catch2/catch.hpp>

#include <limits>

#include "runtime/session/session_access.h"
#include "support/scratch_folder.h"
#include "train/numbers.h"
#include "weft/weft.h"

namespace weft {
namespace {

using testing::near;

constexpr double infinity = std::numeric_limits<double>::infinity();

int count_in_step(const Values& fetches, std::string_view op, const SessionOptions& options = {}) {
  const Step step = Session(fetches[0].graph(), options).prepare({.fetches = fetches});
  return int(std::ranges::count(step_graph(step).nodes, op, &Node::op_name));
}

const SessionOptions on_cpu{.device = "cpu"};

// `spell` makes attention of three [2, 3, 20, 16] values, in f32 and in f64.
void check_spelling(bool is_fused, const std::function<Value(const Values&)>& spell) {
  Graph g;
  Values narrow, wide;
  for (int i = 0; i < 3; ++i) {
    narrow.push_back(random_normal(g, {2, 3, 20, 16}));
    wide.push_back(cast(narrow.back(), f64));
  }
  const auto with_gradients = [&](const Values& xs) {
    const Value y = spell(xs);
    Values all = gradients(sin(y), xs);
    all.push_back(y);
    return all;
  };
  Values fetches = with_gradients(narrow);
  CHECK(count_in_step(fetches, "_Attention", on_cpu) == is_fused);
  CHECK(count_in_step(fetches, "_AttentionGrad", on_cpu) == is_fused);
  CHECK(count_in_step(fetches, "Softmax", on_cpu) == !is_fused);
  for (const Value& exact : with_gradients(wide)) fetches.push_back(exact);
  for (const bool optimize : {true, false}) {
    const Tensors results = Session(g, {.optimize = optimize}).run({.fetches = fetches});
    for (int i = 0; i < 4; ++i)
      CHECK_THAT(numbers_in(results[i]), near(numbers_in(results[4 + i]), 2e-4));
  }
}

Value products(const Values& x) { return matmul(x[0], x[1], {.transpose_b = true}); }

// The first query sees nothing.
Value is_earlier(const Value& x) {
  const Value positions = range(0, size_of(x, 2));
  return positions < expand_dims(positions, 1);
}

TEST_CASE("attention that is spelt out becomes one op, and its gradient another") {
  SECTION("by einsums, as Keras does") {
    check_spelling(true, [](const Values& x) {
      const Value weights = softmax(einsum("aecd,abcd->acbe", {x[1], x[0] * 0.25}));
      return einsum("acbe,aecd->abcd", {weights, x[2]});
    });
  }
  SECTION("with scaled keys, a bias and zeros for NaN, as PyTorch's exporters do") {
    check_spelling(true, [](const Values& x) {
      const Value bias = cast(is_earlier(x[0]), x[0].dtype()) * 3;
      const Value weights = softmax(bias + matmul(x[0] * 0.5, transpose(x[1], {0, 1, 3, 2}) * 0.5));
      return matmul(where(apply("IsNan", {weights})[0], 0, weights), x[2]);
    });
  }
  SECTION("with a finite fill, which shares a row that sees nothing among all") {
    check_spelling(true, [](const Values& x) {
      return matmul(softmax(where(is_earlier(x[0]), products(x) / 4, -1e9)), x[2]);
    });
  }
  SECTION("with weights that are masked again") {
    check_spelling(true, [](const Values& x) {
      return matmul(softmax(products(x)) * cast(is_earlier(x[0]), x[0].dtype()), x[2]);
    });
  }
  SECTION("with transposed scores and selected weights, as Keras's older spelling has") {
    check_spelling(true, [](const Values& x) {
      const Value scores = transpose(products({x[1], x[0]}), {0, 1, 3, 2}), mask = is_earlier(x[0]);
      return matmul(where(mask, softmax(where(mask, scores, -1e9)), 0), x[2]);
    });
  }
  SECTION("with a mask of what is hidden") {
    check_spelling(true, [](const Values& x) {
      const Value hidden = logical_not(is_earlier(x[0]));
      return matmul(where(hidden, 0, softmax(where(hidden, -1e9, products(x)))), x[2]);
    });
  }
  SECTION("with three axes") {
    check_spelling(true, [](const Values& x) {
      const auto merged = [&](int i) { return reshape(x[i], {6, 20, 16}); };
      return matmul(softmax(identity(products({merged(0), merged(1)}))), merged(2));
    });
  }
  SECTION("with keys and values that broadcast") {
    check_spelling(true, [](const Values& x) {
      const Value keys = slice(x[1], {0, 0, 0, 0}, {1, 1, -1, -1});
      return matmul(softmax(products({x[0], keys})), slice(x[2], {0, 0, 0, 0}, {1, -1, -1, -1}));
    });
  }
  SECTION("but not with a function of the weights") {
    check_spelling(false, [](const Values& x) {
      return einsum("bhkq,bhkd->bhqd", {tanh(softmax(products(x))), x[2]});
    });
  }
  SECTION("nor with a scale after the bias") {
    check_spelling(false, [](const Values& x) {
      return matmul(softmax((products(x) + cast(is_earlier(x[0]), x[0].dtype())) * 0.5), x[2]);
    });
  }
}

TEST_CASE("a softmax along the axis that is not summed over is no attention") {
  Graph g;
  const Value x = random_normal(g, {2, 3, 20, 16}), weights = softmax(products({x, sin(x)}));
  CHECK(count_in_step({matmul(weights, x, {.transpose_a = true})}, "_Attention") == 0);
}

TEST_CASE("a rewritten row that sees nothing is NaN, as it was") {
  Graph g;
  const Value x = random_normal(g, {1, 1, 20, 16});
  const Value y = matmul(softmax(where(is_earlier(x), products({x, x}), -infinity)), x);
  REQUIRE(count_in_step({y}, "_Attention", on_cpu) == 1);
  const Numbers output = numbers_in(Session(g).run({.fetches = {y}})[0]);
  for (std::size_t i = 0; i < output.size(); ++i) CHECK(std::isnan(output[i]) == (i < 16));
}

TEST_CASE("attention whose weights or bias are wanted too stays spelt out") {
  Graph g;
  const Value x = random_normal(g, {2, 3, 20, 16}), bias = random_normal(g, {20, 20});
  const Value weights = softmax(products({x, x}) + bias), y = matmul(weights, x);
  CHECK(count_in_step({y, weights}, "_Attention") == 0);
  for (const Value& by : {weights, bias}) {
    const Values both = gradients(sin(y), {x, by});
    CHECK(count_in_step(both, "_AttentionGrad") == 0);
    CHECK(Session(g).run({.fetches = {max(abs(both[1]))}})[0].item<float>() > 0);
  }
}

TEST_CASE("a saved model holds attention in ordinary ops, and is fused again when it is opened") {
  const test::ScratchFolder folder;
  Graph g;
  const Value x = g.input("x", f32, {1, dynamic, 2, 8}), y = attend(x, x, x, {.causal = true});
  Session session(g, on_cpu);
  session.save(folder.path() / "model", {.inputs = {{"x", x}}, .outputs = {{"y", y}}});
  const Tensor input = session.run({.fetches = {random_normal(g, {1, 9, 2, 8})}})[0];
  const Profile profile;
  const Model model(folder.path() / "model", {.session = on_cpu});
  CHECK(numbers_in(model.prepare({"x"}, {"y"})({input}, {.profile = profile})[0]) ==
        numbers_in(session.run({.feeds = {{x, input}}, .fetches = {y}})[0]));
  CHECK_THAT(profile.table(), Catch::Contains("attention ["));
}

TEST_CASE("attention trains in memory linear in the length") {
  Graph g;
  const Value x = g.input("x", f32, {1, dynamic, 32});
  const Effect update = SGD().minimize(mean(square(Attention(2, {.causal = true})(x))));
  // One head's scores would be 16 MiB.
  Session session(g, {.threads = 2, .device = "cpu", .memory_limit = 8 << 20});
  CHECK_NOTHROW(session.run({.feeds = {{x, Tensor(f32, {1, 2048, 32})}}, .effects = {update}}));
}

TEST_CASE("a cache gives what attention over the whole sequence does") {
  Graph g;
  const Value position = g.input("position", i32, {}), count = g.input("count", i32, {});
  const Value q = g.variable("q", {2, 12, 4, 16}, init::normal());
  const DType dtype = GENERATE(f32, f16);
  const auto rounded = [&](const Value& x) { return cast(cast(x, dtype), f32); };
  const Value k = rounded(g.variable("k", {2, 12, 2, 16}, init::normal())), v = rounded(sin(k));
  const auto part = [&](const Value& x) { return gather(x, range(position, position + count), 1); };
  KeyValueCache cache(1 << 14, "cache", dtype);
  const AttendOptions options{.causal = true, .window = 7};
  const Value cached = cache.attend(part(q), part(k), part(v), position, options);
  // There is room for the two caches and the kernel's own memory, but not for a copy.
  Session session(g,
                  {.threads = 1, .device = "cpu", .memory_limit = (2 * size_of(dtype) + 5) << 20});
  const Step step = session.prepare({{position, count}, {cached, part(attend(q, k, v, options))}});
  for (const auto& [first, size] : {std::pair{0, 6}, {6, 1}, {7, 1}, {8, 4}, {3, 2}}) {
    const Tensors results = step({Tensor::scalar(first), Tensor::scalar(size)});
    CHECK_THAT(numbers_in(results[0]), near(numbers_in(results[1])));
  }
}

TEST_CASE("a full cache refuses more") {
  Graph g;
  const Value x = random_normal(g, {1, 3, 2, 4}), position = g.input("position", i32, {});
  const Step step = Session(g).prepare({{position}, {KeyValueCache(5).attend(x, x, x, position)}});
  CHECK_NOTHROW(step({Tensor::scalar(2)}));
  CHECK_THROWS_WITH(step({Tensor::scalar(3)}), Catch::Contains("cache/"));
  CHECK_THROWS_WITH(step({Tensor::scalar(-1)}), Catch::Contains("cache/"));
}

TEST_CASE("attention says what is wrong with its arguments") {
  Graph g;
  const Value x = g.input("x", f32, {1, 5, 3, 8}), two = g.input("two", f32, {1, 5, 2, 8});
  CHECK_THROWS_WITH(attend(x, two, two), Catch::Contains("3 heads cannot share 2"));
  CHECK_THROWS_WITH(attend(squeeze(x, 0), x, x), Catch::Contains("[batch, time, heads, width]"));
  CHECK_THROWS_WITH(attend(x, x, x, {.window = 0}), Catch::Contains("window"));
  CHECK_THROWS_WITH(attend(x, x, x, {.mask = x}), Catch::Contains("must be of bools"));
  CHECK_THROWS_WITH(attend(x, x, x, {.dropout = 1}), Catch::Contains("dropout"));
  const Value open = g.input("open", f32, {1, dynamic, 3, 8});
  CHECK_THROWS_WITH(
      Session(g).run({.feeds = {{x, Tensor(f32, x.shape())}, {open, Tensor(f32, {1, 4, 3, 8})}},
                      .fetches = {attend(x, x, open)}}),
      Catch::Contains("attend/"));
}

}  // namespace
}  // namespace weft
