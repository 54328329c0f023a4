// A forest of extremely randomised trees classifies Fashion-MNIST. A loop of the graph grows the
// trees, and each tree grows a whole level at a time.

#include "example.h"
#include "fashion_data.h"

using namespace weft;

constexpr int depth = 10, tries = 16, classes = 10, images = 20'000, tests = 10'000;

// From each row of `x`, the element in the column that `columns` has for it.
Value pick(const Value& x, const Value& columns) {
  return squeeze(take_along_axis(x, expand_dims(columns, 1), 1), 1);
}

Value tally(const Value& numbers, int size) { return cast(bincount(numbers, size), f32); }

// The test images' class probabilities by one new tree.
Value grow_tree(Graph g, const Value& x, const Value& labels, const Value& test) {
  Value node = zeros_like(labels), test_node = zeros(g, {tests}, i32);
  for (int nodes = 1; nodes < 1 << depth; nodes *= 2) {
    const Value pixels = random_int(g, {nodes, tries}, 0, 28 * 28);
    const Value thresholds = square(random_uniform(g, {nodes, tries}, {.high = 0.9}));
    const auto sides = [&](const Value& of, const Value& at) {
      return cast(take_along_axis(of, gather(pixels, at), 1) > gather(thresholds, at), i32);
    };
    const Value side = sides(x, node);
    const Value child = (expand_dims(node, 1) * tries + arange(g, tries)) * 2 + side;
    const Value counts =
        reshape(tally(child * classes + expand_dims(labels, 1), nodes * tries * 2 * classes),
                {nodes, tries, 2, classes});
    // The greatest of these has the least Gini impurity.
    const Value best = argmax(sum(sum(square(counts), 3) / maximum(sum(counts, 3), 1), 2));
    test_node = 2 * test_node + pick(sides(test, test_node), gather(best, test_node));
    node = 2 * node + pick(side, gather(best, node));
  }
  const Value leaves =
      reshape(tally(node * classes + labels, classes << depth), {-1, classes}) + 0.01;
  return gather(leaves / sum(leaves, 1, true), test_node);
}

void example(const Arguments& arguments) {
  const Fashion training("train"), test("t10k");
  Graph g;
  const Value x = training.pixels(g, images), labels = training.classes(g, images),
              unseen = test.pixels(g, tests);
  const Value votes = while_loop(
      {scalar(g, 0), zeros(g, {tests, classes})},
      [&](const Values& now) { return now[0] < arguments.count(0, 100); },
      [&](const Values& now) -> Values {
        return {now[0] + 1, now[1] + grow_tree(g, x, labels, unseen)};
      })[1];
  const Value accuracy = mean(cast(equal(argmax(votes), test.classes(g, tests)), f32));
  std::printf("test accuracy %.4f\n", evaluate(accuracy).item<float>());
}

int main(int argc, char** argv) { return run_example(argc, argv, "[TREES]", example); }
