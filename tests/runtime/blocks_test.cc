// Steps whose sizes vary, which are compiled a block at a time.

#include "runtime/cut/blocks.h"

#include <catch2/catch.hpp>

#include "core/tensors.h"
#include "graph/build/builder.h"
#include "ops/driver/compare.h"
#include "ops/op_case.h"
#include "runtime/session/session_access.h"
#include "support/elements.h"
#include "transforms/passes.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

using Catch::Contains;

Tensor noise(const Shape& shape) { return uniform(shape, -1, 1).cast(f32); }

Value encoder(Value h, int layers) {
  for (int layer = 0; layer < layers; ++layer) {
    h = h + Attention(2, {.causal = true})(LayerNorm()(h));
    h = h + Dense(24)(gelu(Dense(40)(LayerNorm()(h))));
  }
  return h;
}

// Of the segment that computes `y` from `x`.
std::size_t count_forms(const Value& x, const Value& y) {
  const Step step = Session(x.graph(), {.device = "cpu"}).prepare({{x}, {y}});
  const Output input{step_graph(step).parameters[0], 0}, result = step_graph(step).results[0];
  SegmentSpec spec{.inputs = {{input}}, .outputs = {result}};
  for (const Node* node : needed_nodes({{input}, {result}})) {
    const Output value{const_cast<Node*>(node), 0};
    if (const Tensor* constant = constant_value(value)) {
      spec.constants.emplace_back(value, *constant);
    } else if (node->is("VarHandleOp")) {
      spec.inputs.push_back({value});
    } else {
      spec.nodes.push_back(node);
    }
  }
  const auto blocks = cut_into_blocks(spec);
  const auto is_first = [](const Block& block) { return block.form == &block; };
  return blocks ? std::ranges::count_if(blocks->all, is_first) : 0;
}

TEST_CASE("a deeper model has no more kinds of block to compile") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, dynamic, 24}),
              fixed = g.input("fixed", f32, {2, 5, 24});
  const std::size_t shallow = count_forms(x, encoder(x, 2));
  CHECK(shallow > 2);
  CHECK(count_forms(x, encoder(x, 12)) == shallow);
  CHECK(count_forms(fixed, Dense(24)(relu(Dense(24)(fixed)))) == 0);
}

TEST_CASE("layers with caches share their blocks, and see what they have just stored") {
  Graph g;
  const Value x = g.input("x", f32, {1, dynamic, 32}), position = g.input("position", i32, {});
  Value cached = x, whole = x;
  for (int layer = 0; layer < 3; ++layer) {
    Attention attention(2, {.causal = true, .cache_capacity = 1 << 14});
    cached += attention(cached, {.position = position});
    whole += attention(whole);
  }
  // The six caches take 12 MiB, and the kernel 3.
  Session session(g, {.threads = 1, .device = "cpu", .memory_limit = 17 << 20});
  const Step step = session.prepare({{x, position}, {cached}});
  const Tensor all = noise({9, 32});
  const Tensor expected =
      session.run({{{x, all.reshaped({1, 9, 32})}}, {whole}})[0].reshaped({9, 32});
  for (const auto& [first, count] : {std::pair{0, 6}, {6, 1}, {7, 2}, {2, 3}}) {
    const Tensor part = all.rows(first, count).reshaped({1, count, 32});
    CHECK_THAT(numbers_in(step({part, Tensor::scalar(first)})[0]),
               Catch::Approx(numbers_in(expected.rows(first, count))).margin(1e-5));
  }
}

TEST_CASE("training gives the plain results, bit for bit the same whichever sizes came before") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, dynamic, 24});
  const Value y = BatchNorm()(encoder(x, 3), Mode::training), loss = mean(square(y - x));
  const StepSpec spec{{x}, {loss, y}, {SGD({.learning_rate = 0.1}).minimize(loss)}};
  Session fresh(g), used(g), plain(g, {.optimize = false});
  const NamedTensors start = get_variables(used);
  const Step trained = used.prepare(spec);
  for (std::int64_t length = 1; length < 12; ++length) trained({noise({2, length, 24})});
  for (const auto& [name, value] : start) set_variable(used, name, value);

  const Step first = fresh.prepare(spec), reference = plain.prepare(spec);
  for (const std::int64_t length : {13, 3, 40, 13}) {
    const Tensor feed = noise({2, length, 24});
    const Tensor result = first({feed})[1];
    CHECK(identical(trained({feed})[1], result));
    CHECK_NOTHROW(require_close(result, reference({feed})[1], 1e-3, "y"));
  }
}

TEST_CASE("images keep their layout from block to block, and so do their gradients") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 4, 6, 6});
  const Variable kernel = g.variable("kernel", noise({3, 3, 16, 16})),
                 first = g.variable("first", noise({3, 3, 4, 16})),
                 scale = g.variable("scale", noise({16, 1, 1}));
  const auto convolved = [](const Value& images, const Value& weights) {
    const Value last = transpose(images, {0, 2, 3, 1});
    return transpose(conv2d(last, weights, {.padding = Padding::same}), {0, 3, 1, 2});
  };
  const auto group_norm = [&](const Value& images) {
    const ReduceOptions in_group{.axes = Dims{2}, .keep_dims = true};
    const Value groups = reshape(images, {-1, 4, 4 * 6 * 6}),
                centered = groups - mean(groups, in_group);
    return reshape(centered * rsqrt(mean(square(centered), in_group)), {-1, 16, 6, 6}) * scale;
  };
  Value h = convolved(x, first);
  for (int layer = 0; layer < 2; ++layer) h = tanh(h + convolved(group_norm(h), kernel));
  const Value loss = mean(square(h));
  const StepSpec spec{{x}, gradients(loss, {kernel, scale})};
  Session session(g, {.device = "cpu"}), plain(g, {.optimize = false});

  const Tensor feed = noise({3, 4, 6, 6});
  const RunOptions options{.profile = Profile()};
  const Tensors results = session.prepare(spec)({feed}, options);
  for (std::size_t i = 0; i < results.size(); ++i)
    CHECK_NOTHROW(require_close(results[i], plain.prepare(spec)({feed})[i], 1e-3, "a gradient"));
  // Only the input is transposed.
  const std::string table = options.profile->table();
  CAPTURE(table);
  CHECK_THAT(table, Contains("copy [3,6,6,4]"));
  for (std::size_t at = 0; (at = table.find("copy [3,", at)) != std::string::npos; ++at)
    CHECK(table.substr(at).starts_with("copy [3,6,6,4]"));
}

TEST_CASE("layers that are alike keep their own names and random numbers") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 8});
  Values rows{x}, masks, indices;
  for (const char* name : {"first", "second", "third"}) {
    const auto scope = g.scope(name);
    indices.push_back(g.input("index", i32, {dynamic}));
    rows.push_back(gather(Dense(8)(rows.back()), indices.back()));
  }
  Session session(g);
  const Step step = session.prepare({{x, indices[0], indices[1], indices[2]}, {rows.back()}});
  const Tensor good = Tensor::of<int>({1, 0}), bad = Tensor::of<int>({1, 2});
  CHECK_THROWS_WITH(step({noise({2, 8}), good, good, bad}), Contains("third/"));
  CHECK_THROWS_WITH(step({noise({2, 8}), good, bad, good}), Contains("second/"));

  const auto dropped = [&] {
    const Value sums =
        matmul(x, g.variable("w" + std::to_string(masks.size()), {8, 64}, init::ones()));
    return masks.emplace_back(Dropout(0.5)(sums, Mode::training));
  };
  const Tensors two = session.run({{{x, noise({2, 8})}}, {dropped(), dropped()}});
  CHECK_FALSE(identical(two[0], two[1]));
}

TEST_CASE("a view of a variable keeps its old value through an update in a later block") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 20});
  const Variable w = g.variable("w", noise({20, 20}));
  const Value turned = reshape(transpose(w, {1, 0}), stack({size_of(x, 1), size_of(x, 1)}));
  const Value y = Dense(20)(matmul(x, turned));
  const Effect update = [&] {
    const auto order = g.after({y});
    return w.assign(turned + 1);
  }();
  Session session(g);
  const Tensor before = get_variable(session, "w");
  const Tensor given = session.run({{{x, noise({3, 20})}}, {turned, y}, {update}})[0];
  const Tensor after = get_variable(session, "w");
  for (int i = 0; i < 400; ++i) {
    REQUIRE(given.data<float>()[i] == before.data<float>()[i % 20 * 20 + i / 20]);
    REQUIRE(after.data<float>()[i] == given.data<float>()[i] + 1);
  }
}

TEST_CASE("sizes that grow past what a step can take fail only when they come") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 4});
  const Value positions = slice(g.constant(noise({6, 4})), {0, 0}, shape_of(x));
  const Step step = Session(g).prepare({{x}, {x + positions}});
  for (std::int64_t length = 1; length <= 6; ++length)
    CHECK(step({noise({length, 4})})[0].shape() == Shape{length, 4});
  CHECK_THROWS_WITH(step({noise({7, 4})}), Contains("Slice"));
}

}  // namespace
}  // namespace weft::testing
