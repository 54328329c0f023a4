// A generative adversarial network learns Fashion-MNIST, and writes a picture of its samples.

#include <weft/batches.h>

#include "example.h"
#include "fashion_data.h"

using namespace weft;

constexpr int batch = 64, side = 28;

Value leaky(const Value& x) { return leaky_relu(x, 0.2); }

// The mean over `from` of the squared distance, for each pixel, to the nearest of `to`.
Value distance_to_nearest(const Value& from, const Value& to) {
  const Value distances =
      sum(square(from), 1, true) + sum(square(to), 1) - 2 * matmul(from, to, {.transpose_b = true});
  return mean(min(distances, 1)) / (side * side);
}

void example(const Arguments& arguments) {
  const int steps = arguments.count(0, 20'000);
  const Fashion training("train"), test("t10k");
  Graph g;
  const FashionInputs real(g);
  Dense grow(256), paint(side * side), look(256), verdict(1);
  const auto generate = [&](int count) {
    return sigmoid(paint(leaky(grow(random_normal(g, {count, 32})))));
  };
  const auto judge = [&](const Value& pixels) { return verdict(leaky(look(2 * pixels - 1))); };

  // Each side has its own loss and optimiser, and both follow one forward pass.
  const Value on_fake = judge(generate(batch)), on_real = judge(real.pixels);
  const Variables painter{grow.kernel(), grow.bias(), paint.kernel(), paint.bias()};
  const Variables critic{look.kernel(), look.bias(), verdict.kernel(), verdict.bias()};
  const Values to_fool = gradients(mean(softplus(-on_fake)), painter);
  const Values to_tell = gradients(mean(softplus(on_fake) + softplus(-on_real)), critic);
  const AdamOptions gently{.learning_rate = 5e-4, .beta1 = 0.5};
  const Effects updates{Adam(gently).apply(to_fool, painter, {to_tell.begin(), to_tell.end()}),
                        Adam(gently).apply(to_tell, critic, {to_fool.begin(), to_fool.end()})};

  Session session(g);
  const Step train = session.prepare({.feeds = real.feeds, .effects = updates});
  Batches batches(training.source(),
                  {.size = batch, .shuffle = 10'000, .epochs = 0, .drop_remainder = true});
  for (int i = 0; i < steps; ++i) train(*batches.next());

  const Value samples = generate(1000), held_out = test.pixels(g, 1000);
  const Value grid = swap_axes(reshape(samples[Slice{.stop = 64}], {8, 8, side, side}), 1, 2);
  const Tensors results = evaluate(
      session, {reshape(grid, {8 * side, 8 * side}), distance_to_nearest(samples, held_out),
                distance_to_nearest(held_out, samples)});
  write_image(results[0], arguments.text(1, "samples.png"));
  std::printf("sample to nearest image %.4f, image to nearest sample %.4f\n",
              results[1].item<float>(), results[2].item<float>());
}

int main(int argc, char** argv) { return run_example(argc, argv, "[STEPS [PICTURE]]", example); }
