#pragma once

// A model that tells whether someone will click on an item, from the items that they clicked on.

#include <weft/parameter_servers.h>
#include <weft/weft.h>

#include <cmath>
#include <random>

struct Recommender {
  static constexpr int history = 16, width = 32;

  Recommender(weft::Graph g, std::int64_t items, int shards = 1)
      : table(g, "items", {items, width}, shards, weft::init::normal(0.05)) {
    using namespace weft;
    const Value ids = g.input("ids", i32, {dynamic, history + 1});
    const Value clicked = g.input("clicked", i32, {dynamic});
    const Value rows = table.gather(ids);
    const Value taste = mean(slice(rows, {0, 0, 0}, {-1, history, -1}), {.axes = Dims{1}});
    const Value offer = squeeze(slice(rows, {0, history, 0}, {-1, 1, -1}), 1);
    const Value logits = output(relu(hidden(concat({taste, offer, taste * offer}, 1))));
    feeds = {ids, clicked};
    loss = mean(sparse_softmax_cross_entropy(logits, clicked));
    accuracy = mean(cast(equal(argmax(logits), clicked), f32));
    update = Adam({.learning_rate = 0.01, .lazy = true}).minimize(loss);
  }

  weft::ShardedVariable table;
  weft::Dense hidden{64}, output{2};
  // A history and then the offered item, for each person; and whether they clicked on that.
  weft::Values feeds;
  weft::Value loss, accuracy;
  weft::Effect update;
};

// Made-up clicks. Each item has a hidden genre, each person clicks on one genre, and a few items
// are far more popular than the rest.
inline weft::Tensors clicks(std::int64_t items, int people, std::mt19937& random) {
  constexpr int genres = 8;
  const auto item_of = [&](int genre) {
    const double luck = std::uniform_real_distribution()(random);
    const auto rank = std::int64_t(std::pow(double(items / genres), luck)) - 1;
    // This spreads the popular items over the table.
    return int((std::max<std::int64_t>(rank, 0) * genres + genre) * 1'000'003 % items);
  };
  std::vector<int> ids, clicked;
  for (int person = 0; person < people; ++person) {
    const int liked = int(random() % genres),
              other = int(liked + 1 + random() % (genres - 1)) % genres;
    for (int i = 0; i < Recommender::history; ++i) ids.push_back(item_of(liked));
    ids.push_back(item_of(clicked.emplace_back(random() % 2) ? liked : other));
  }
  return {weft::Tensor::of(ids, {people, Recommender::history + 1}), weft::Tensor::of(clicked)};
}
