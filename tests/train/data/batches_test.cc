#include "weft/batches.h"

#include <catch2/catch.hpp>

#include <atomic>
#include <numeric>
#include <set>

#include "formats/image.h"
#include "support/elements.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Lists = std::vector<Numbers>;

Numbers first_numbers(int count) {
  Numbers all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Lists batches_of(int count, const BatchOptions& options) {
  Lists lists;
  for (const Tensors& batch : Batches(tensor_source({Tensor::of(first_numbers(count))}), options))
    lists.push_back(numbers_in(batch[0]));
  return lists;
}

TEST_CASE("examples are sharded, batched and repeated") {
  CHECK(batches_of(5, {.size = 2}) == Lists{{0, 1}, {2, 3}, {4}});
  CHECK(batches_of(5, {.size = 2, .epochs = 2, .drop_remainder = true}) ==
        Lists{{0, 1}, {2, 3}, {0, 1}, {2, 3}});
  CHECK(batches_of(8, {.size = 2, .shard = 1, .shards = 3}) == Lists{{1, 4}, {7}});
  CHECK(batches_of(0, {.epochs = 1'000'000'000'000}).empty());
  CHECK_THROWS_WITH(batches_of(3, {.epochs = 0, .drop_remainder = true}),
                    Catch::Contains("no batch"));
  CHECK_THROWS_WITH(batches_of(3, {.shard = 2, .shards = 2}), Catch::Contains("no shard 2"));
}

TEST_CASE("each epoch is another order of the same examples") {
  const Lists epochs =
      batches_of(100, {.size = 100, .shuffle = GENERATE(10, 1'000'000'000), .epochs = 2});
  CHECK(epochs[0] != epochs[1]);
  for (const Numbers& epoch : epochs) CHECK_THAT(epoch, Catch::UnorderedEquals(first_numbers(100)));
}

TEST_CASE("batches depend neither on the threads nor on where they start") {
  BatchOptions options{.size = 7, .shuffle = 20, .seed = 5, .epochs = 6};
  options.transform = [](const Values& columns, const Value& seed) {
    return Values{columns[0] + apply("StatelessRandomUniform", {shape_of(columns[0]), seed},
                                     {{"dtype", f64}})[0]};
  };
  const Lists all = batches_of(50, options);
  options.threads = 3;
  options.prefetch = GENERATE(1, 4);
  options.first = GENERATE(0, 3, 8, 35, 48);
  CHECK(batches_of(50, options) == Lists(all.begin() + options.first, all.end()));
}

TEST_CASE("a source without end is read only a little ahead") {
  std::atomic<int> reads = 0;
  {
    Batches batches({{{"x"}}, [&] { return [&] { return ++reads, Tensors{Tensor(f32, {10})}; }; }},
                    {.size = 10, .shuffle = 50, .prefetch = 4});
    for (int i = 0; i < 100; ++i) batches.next();
  }
  CHECK(reads <= 100 + 5 + 4 + 2);
}

TEST_CASE("examples are parsed and their images decoded, and a bad one fails its own batch") {
  const Tensor pixels = Tensor::of<std::uint8_t>({0, 255}, {1, 2, 1});
  const NamedTensors full{{"png", Tensor::scalar(encode_png(pixels, -1))},
                          {"raw", Tensor::scalar(std::string("\1\2"))},
                          {"words", Tensor::of<int>({4, 5})},
                          {"weight", Tensor::scalar(2.5)}};
  NamedTensors partial = full;
  partial.erase("weight");
  partial["words"] = Tensor::scalar(6);
  const auto decode = [](const Values& columns, const Value&) {
    const Values parts = parse_examples(columns[0], {{"png", DType::string},
                                                     {"raw", DType::string},
                                                     {"words", i64, {dynamic}},
                                                     {"weight", f32, {}, Tensor::scalar(1)}});
    return Values{decode_images(parts[0], {1, 4}, 1), decode_raw(parts[1], u8, {2}), parts[2],
                  parts[3]};
  };
  Batches batches(tensor_source({Tensor::of<std::string>(
                      {serialize_example(full), serialize_example(partial), ""})}),
                  {.size = 2, .transform = decode});
  const Tensors batch = *batches.next();
  CHECK(numbers_in(batch[0]) == Numbers{0, 0.25, 0.75, 1, 0, 0.25, 0.75, 1});
  CHECK(numbers_in(batch[1]) == Numbers{1, 2, 1, 2});
  CHECK(numbers_in(batch[2]) == Numbers{4, 5, 6, 0});
  CHECK(numbers_in(batch[3]) == Numbers{2.5, 1});
  for (int i = 0; i < 2; ++i)
    CHECK_THROWS_WITH(batches.next(), Catch::Contains("batch 1") && Catch::Contains("png"));
}

TEST_CASE("each image gets a crop and a flip of its own") {
  Graph g;
  const Value images = tile(g.constant(Tensor::of(first_numbers(6), {1, 2, 3, 1})), {200, 1, 1, 1});
  const Value seed = g.constant(Tensor::of<std::int64_t>({1, 2}));
  const Tensor all =
      Session(g).run({.fetches = {random_flip(random_crop(images, {1, 2}, seed), seed)}})[0];
  std::set<Numbers> seen;
  for (int i = 0; i < 200; ++i) seen.insert(numbers_in(all.rows(i, 1)));
  CHECK(seen == std::set<Numbers>{{0, 1}, {1, 0}, {1, 2}, {2, 1}, {3, 4}, {4, 3}, {4, 5}, {5, 4}});
}

}  // namespace
}  // namespace weft::test
