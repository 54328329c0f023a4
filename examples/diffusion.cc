// A diffusion model learns Fashion-MNIST, and writes a picture of its samples.

#include <weft/batches.h>
#include <weft/schedules.h>

#include <numbers>

#include "example.h"
#include "fashion_data.h"
#include "unet.h"

using namespace weft;

constexpr int batch = 64, side = 28, grid = 8, sampling_steps = 30;

// From time 0 to 1, an image turns a quarter of a circle, into noise. The network learns the
// direction in which it moves.
Value turned(const Value& x, const Value& towards, const Value& times) {
  const Value angles = reshape(times, {-1, 1, 1, 1}) * (std::numbers::pi / 2);
  return cos(angles) * x + sin(angles) * towards;
}

void example(const Arguments& arguments) {
  const int steps = arguments.count(0, 5000);
  Graph g;
  Module<unet::UNet> network;
  const FashionInputs data(g);
  const Value images = reshape(2 * data.pixels - 1, {-1, side, side, 1});
  const Value noise = random_normal_like(images);
  const Value times = random_uniform(g, {size_of(images, 0)});
  const Value loss =
      mse_loss(network(turned(images, noise, times), times), turned(noise, -images, times));
  const Schedule rate = schedule::warm_up(steps / 20 + 1, schedule::cosine(2e-3, 0, steps));
  const Effect update = Adam({.learning_rate = rate}).minimize(loss);
  std::printf("%lld parameters\n", static_cast<long long>(parameter_count(network)));

  Session session(g);
  const Step train = session.prepare({.feeds = data.feeds, .fetches = {loss}, .effects = {update}});
  Batches batches(Fashion("train").source(),
                  {.size = batch, .shuffle = 10'000, .epochs = 0, .drop_remainder = true});
  for (int step = 1; step <= steps; ++step) {
    const float now = train(*batches.next())[0].item<float>();
    if (step % 100 == 0 || step == steps) std::printf("step %d  loss %.4f\n", step, now);
  }

  // Sampling starts from noise, and turns back a little at a time.
  const Value time_step = g.constant(Tensor::of<float>({1.F / sampling_steps}));
  const Values sampled = while_loop(
      {scalar<float>(g, sampling_steps), random_normal(g, {grid * grid, side, side, 1})},
      [](const Values& now) { return now[0] > 0; },
      [&](const Values& now) -> Values {
        return {now[0] - 1, turned(now[1], network(now[1], now[0] * time_step), -time_step)};
      });
  const Value tiles = swap_axes(reshape(sampled[1], {grid, grid, side, side}), 1, 2);
  const Value picture = reshape(tiles, {grid * side, grid * side}) / 2 + 0.5;
  write_image(evaluate(session, picture), arguments.text(1, "samples.png"));
}

int main(int argc, char** argv) { return run_example(argc, argv, "[STEPS [PICTURE]]", example); }
