#include "weft/model_parallel.h"

#include <atomic>

#include "support/local_cluster.h"
#include "support/relay.h"

namespace weft::test {
namespace {

const Devices workers{worker0, worker1, ps0};

void check_same_gradients(const Value& split, const Value& whole, const WithRespectTo& inputs) {
  Values fetches{split, whole};
  const Values ours = gradients(square(split), inputs), theirs = gradients(square(whole), inputs);
  for (std::size_t i = 0; i < ours.size(); ++i) fetches.insert(fetches.end(), {ours[i], theirs[i]});
  const Tensors results = LocalCluster().session(split.graph()).run({.fetches = fetches});
  for (std::size_t i = 0; i < results.size(); i += 2) {
    CHECK(results[i].shape() == results[i + 1].shape());
    CHECK_THAT(numbers_in(results[i]),
               Catch::Matchers::Approx(numbers_in(results[i + 1])).margin(1e-9));
  }
}

Variable weights(Graph g, const std::string& name, const Shape& shape) {
  return g.variable(name, shape, init::normal(), {f64});
}

TEST_CASE("a layer split by its outputs gives the whole one's gradients") {
  Graph g;
  const Variable x = weights(g, "x", {4, 5});
  Variables all;
  const Value split = side_by_side(x, workers, [&](const Value& input, int part) {
    return tanh(matmul(input, all.emplace_back(weights(g, "w" + std::to_string(part), {5, 2}))));
  });
  const Value whole = tanh(matmul(x, concat({all.begin(), all.end()}, 1)));
  all.push_back(x);
  check_same_gradients(split, whole, all);
}

TEST_CASE("a convolution split by region gives the whole one's gradients") {
  const auto [window, stride, padding] =
      GENERATE(table<int, int, Padding>({{3, 1, Padding::same},
                                         {4, 2, Padding::same},
                                         {9, 1, Padding::same},
                                         {3, 3, Padding::valid}}));
  Graph g;
  const Variable x = weights(g, "x", {2, 11, 7, 2}),
                 kernel = weights(g, "k", {window, window, 2, 3});
  const Size2 strides{stride, stride};
  const Regions split =
      Regions(x, workers)
          .slide({{window, window}, strides, padding},
                 [&](const Value& band, int) { return conv2d(band, kernel, {strides}); })
          .map([](const Value& band, int) { return tanh(band); });
  check_same_gradients(split.join(), tanh(conv2d(x, kernel, {strides, padding})), {x, kernel});
}

TEST_CASE("a locally connected layer split by region gives the whole one's gradients") {
  Graph g;
  const Variable x = weights(g, "x", {2, 9, 4, 2});
  std::vector<LocallyConnected> layers(3, LocallyConnected(2, {3, 3}));
  const Value split =
      Regions(x, workers)
          .slide({}, [&](const Value& band, int part) { return layers[part](band); })
          .join();
  Variables all{layers[0].kernel(), layers[1].kernel(), layers[2].kernel()};
  const Value kernel = concat({all.begin(), all.end()}, 0);
  const Value patches = apply("ExtractImagePatches", {x},
                              {{"ksizes", Dims{1, 3, 3, 1}},
                               {"strides", Dims(4, 1)},
                               {"rates", Dims(4, 1)},
                               {"padding", "VALID"}})[0];
  all.push_back(x);
  check_same_gradients(split, sum(expand_dims(patches, 4) * kernel, {.axes = Dims{3}}), all);
}

TEST_CASE("regions exchange only their borders") {
  LocalCluster cluster;
  Relay first(cluster.target.cluster["worker"][0]), second(cluster.target.cluster["worker"][1]);
  cluster.target.cluster["worker"] = {first.address(), second.address()};
  Graph g;
  constexpr int row_bytes = 1000 * 4;
  const Values bands{on(g, worker0,
                        [&] {
                          return g.variable("top", {1, 200, 1000, 1}, init::ones()).read();
                        }),
                     on(g, worker1, [&] {
                       return g.variable("bottom", {1, 200, 1000, 1}, init::ones()).read();
                     })};
  const Regions losses =
      Regions(bands, {worker0, worker1})
          .slide({},
                 [](const Value& band, int) {
                   return LocallyConnected(1, {3, 3})(band);
                 })
          .map([](const Value& band, int) { return sum(square(band), {.keep_dims = true}); });
  const Effect update = SGD().minimize(sum(losses.join()));
  const Step step = cluster.session(g).prepare({.effects = {update}});
  const std::int64_t before = first.bytes() + second.bytes();
  step();
  CHECK(first.bytes() + second.bytes() - before < 8 * row_bytes);
}

TEST_CASE("a pipeline gives the whole model's gradients") {
  Graph g;
  const Variable x = weights(g, "x", {8, 3});
  Dense first(5), second(2);
  const Values split =
      pipeline({x},
               {{worker0, [&](const Values& in) { return Values{tanh(first(in[0]))}; }},
                {worker1, [&](const Values& in) { return Values{second(in[0])}; }}},
               4);
  check_same_gradients(split[0], second(tanh(first(x))), {x, first.kernel(), second.kernel()});
}

TEST_CASE("a pipeline's stages work at the same time") {
  // The first stage's second micro-batch ends only once the second stage has begun.
  std::atomic<int> calls[2] = {0, 0};
  std::atomic<bool> has_overlapped = false;
  Graph g;
  define_op(g, {.schema = "Work(x: f32) -> (y: f32); part: int",
                .host = [&](const Tensors& x, const NodeAttrs& attrs) {
                  const std::int64_t part = attrs.get<std::int64_t>("part");
                  if (++calls[part] == 2 && part == 0)
                    has_overlapped = eventually([&] { return calls[1] > 0; });
                  return x;
                }});
  const auto work = [](int part) {
    return [=](const Values& x) {
      return Values{tanh(apply("Work", {tanh(x[0])}, {{"part", part}})[0])};
    };
  };
  const Values y = pipeline({random_normal(g, {2})}, {{worker0, work(0)}, {worker1, work(1)}}, 2);
  LocalCluster({.credentials = plaintext, .custom_ops = g}).session(g).run({.fetches = y});
  CHECK(has_overlapped);
}

}  // namespace
}  // namespace weft::test
