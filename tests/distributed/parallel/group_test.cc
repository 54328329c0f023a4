#include "support/local_cluster.h"
#include "support/ranks.h"

namespace weft::test {
namespace {

using Catch::Contains;

Tensors fetch(const Values& values) {
  return Session(values[0].graph(), {.threads = 1}).run({.fetches = values});
}

TEST_CASE("collectives give their values and gradients, by each route") {
  const bool always_encrypt = GENERATE(false, true), is_trusted = GENERATE(false, true);
  const auto results = on_ranks(
      3, {.always_encrypt = always_encrypt},
      [](Group& group) {
        Graph g;
        const float own = 1.f + group.rank();
        const Value x = g.constant(Tensor::of<float>({own, 10 * own}));
        Values values{group.all_reduce(x), group.all_gather(x), group.broadcast(x, 1)};
        for (int i = 0; i < 3; ++i) values.push_back(gradients(values[i] * own, x)[0]);
        for (const DType dtype : {f16, f64, i32, i64})
          values.push_back(group.all_reduce(cast(x, dtype)));
        values.push_back(group.all_reduce(g.constant(Tensor(f32, {0}))));
        return std::pair(group.uses_gloo(), fetch(values));
      },
      is_trusted);
  for (int rank = 0; rank < 3; ++rank) {
    const auto& [uses_gloo, values] = results[rank];
    CHECK(uses_gloo == (is_trusted && !always_encrypt));
    CHECK(numbers_in(values[1]) == Numbers{1, 10, 2, 20, 3, 30});
    CHECK(numbers_in(values[2]) == Numbers{2, 20});
    CHECK(numbers_in(values[3]) == Numbers{6, 6});
    CHECK(numbers_in(values[4]) == Numbers{6, 6});
    CHECK(numbers_in(values[5]) == Numbers(2, rank == 1 ? 6 : 0));
    for (const int sum : {0, 6, 7, 8, 9}) CHECK(numbers_in(values[sum]) == Numbers{6, 60});
    CHECK(values[10].count() == 0);
  }
}

TEST_CASE("a large tensor goes round the ring whole") {
  constexpr int count = 2'000'003;
  const auto results = on_ranks(3, {}, [](Group& group) {
    Graph g;
    const Tensor own(i32, {count});
    for (int i = 0; i < count; ++i) own.data<std::int32_t>()[i] = i + group.rank() * count;
    const Value x = g.constant(own);
    return fetch({group.all_reduce(x), group.all_gather(x)});
  });
  for (const Tensors& values : results) {
    const std::span sums = values[0].data<std::int32_t>(), all = values[1].data<std::int32_t>();
    int wrong = 0;
    for (int i = 0; i < count; ++i) wrong += sums[i] != 3 * (i + count);
    for (int i = 0; i < 3 * count; ++i) wrong += all[i] != i;
    CHECK(wrong == 0);
  }
}

TEST_CASE("ranks that disagree on a shape are told so, and can go on") {
  const auto results = on_ranks(2, {}, [](Group& group) {
    Graph g;
    const Value x = g.input("x", f32, {dynamic});
    const Step step = Session(g, {.threads = 1}).prepare({{x}, {group.all_reduce(x)}});
    std::string message;
    try {
      step({Tensor(f32, {1 + group.rank()})});
    } catch (const Error& error) {
      message = error.what();
    }
    return std::pair(message, step({Tensor::of<float>({2})})[0].item<float>());
  });
  CHECK_THAT(results[0].first, Contains("INVALID_ARGUMENT") && Contains(worker1));
  CHECK(results[1].second == 4);
}

TEST_CASE("a rank that leaves early fails the others' collective") {
  const bool always_encrypt = GENERATE(false, true), is_trusted = GENERATE(false, true);
  const auto work = [](Group& group) {
    Graph g;
    return group.rank() == 1 ? Tensors() : fetch({group.all_reduce(g.constant(Tensor::scalar(1)))});
  };
  CHECK_THROWS_WITH(on_ranks(2, {.always_encrypt = always_encrypt}, work, is_trusted),
                    Contains("ABORTED") && Contains(worker1));
}

TEST_CASE(
    "data-parallel training starts from rank 0, and matches one process on the joined batch") {
  Tensor all(f32, {12, 5});
  for (int i = 0; i < all.count(); ++i) all.data<float>()[i] = std::sin(1.f + i);
  const auto train = [&](Group& group) {
    Graph g({.seed = std::uint64_t(group.rank())});
    const Value x = g.input("x", f32, {dynamic, 5});
    Adam adam({.learning_rate = 0.05});
    const Effect update = group.minimize(adam, mean(square(Dense(5)(tanh(Dense(7)(x))) - x)));
    Session session(g, {.threads = 1});
    const Step step = session.prepare({.feeds = {x}, .effects = {update}});
    const int share = 12 / group.size();
    for (int i = 0; i < 10; ++i) step({all.rows(group.rank() * share, share)});
    return numbers_in(get_variable(session, "dense/kernel"));
  };
  const std::int64_t bucket_bytes = GENERATE(16, 1 << 20);
  const std::vector<Numbers> trained = on_ranks(3, {.bucket_bytes = bucket_bytes}, train);
  CHECK_THAT(trained[0], Catch::Matchers::Approx(on_ranks(1, {}, train)[0]).margin(1e-5));
  CHECK(trained[1] == trained[0]);
  CHECK(trained[2] == trained[0]);
}

}  // namespace
}  // namespace weft::test
