// Expectation-maximisation fits Gaussians with diagonal covariances to Fashion-MNIST. It has no
// gradients, and its loop is in the graph. Labels are used only to judge the clusters.

#include "example.h"
#include "fashion_data.h"

using namespace weft;

constexpr int clusters = 30, images = 10'000;

struct Mixture {
  // The maximisation, from how much each image belongs to each cluster.
  Mixture(const Value& x, const Value& shares) {
    const Value counts = expand_dims(sum(shares, 0), 1) + 1e-3;
    weights = squeeze(counts, 1) / images;
    means = matmul(shares, x, {.transpose_a = true}) / counts;
    variances =
        maximum(matmul(shares, square(x), {.transpose_a = true}) / counts - square(means), 0.03);
  }

  // log p(image, cluster)
  Value log_joint(const Value& x) const {
    const Value distances = matmul(square(x), 1 / variances, {.transpose_b = true}) -
                            2 * matmul(x, means / variances, {.transpose_b = true});
    return log(weights) -
           (distances + sum(square(means) / variances + log(6.283185 * variances), 1)) / 2;
  }

  Value weights, means, variances;
};

void example(const Arguments& arguments) {
  const Fashion data("train");
  Graph g;
  const Value x = data.pixels(g, images),
              random_shares = softmax(5 * random_normal(g, {images, clusters}));
  const Values last = while_loop(
      {random_shares, empty_list(g, f32, {})},
      [&](const Values& now) { return list_size(now[1]) < arguments.count(0, 40); },
      [&](const Values& now) -> Values {
        const Value joint = Mixture(x, now[0]).log_joint(x);
        const Value likelihood = mean(max(joint, 1) - max(log_softmax(joint), 1));
        return {softmax(joint), list_push(now[1], likelihood)};
      });
  const Value members =
      matmul(last[0], one_hot(data.classes(g, images), 10), {.transpose_a = true});
  const Tensors results =
      Session(g).run({.fetches = {list_stack(last[1]), sum(max(members, 1)) / images}});
  for (const float likelihood : results[0].data<float>())
    std::printf("log likelihood %.2f\n", likelihood);
  std::printf("purity %.4f\n", results[1].item<float>());
}

int main(int argc, char** argv) { return run_example(argc, argv, "[ITERATIONS]", example); }
