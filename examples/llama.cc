// A small Llama learns a text, and then writes its own, a byte at a time from a cache.

#include "llama.h"

#include <weft/schedules.h>

#include "example.h"

using namespace weft;

constexpr int batch = 8;

// Takes "--precision TYPE" off the end of the arguments.
DType take_precision(std::vector<std::string>& words) {
  if (words.size() < 2 || words.end()[-2] != "--precision") return f32;
  const std::string name = words.back();
  words.resize(words.size() - 2);
  if (name == "f32" || name == "bf16") return name == "f32" ? f32 : bf16;
  throw Error(Code::invalid_argument, "the precision must be f32 or bf16, got " + name);
}

void example(const Arguments& given) {
  Arguments arguments = given;
  const DType precision = take_precision(arguments.words);
  const int steps = arguments.count(0, 1000);
  const std::string text = read_text(arguments.text(1, "/usr/share/games/fortunes/cookie"));
  Graph g;
  const Value bytes = g.constant(Tensor::of(std::vector<std::uint8_t>(text.begin(), text.end())));
  const auto random_lines = [&](std::size_t first, std::size_t end) {
    const Value starts = random_int(g, {batch, 1}, first, std::int64_t(end) - llama::context);
    return cast(bytes[starts + arange(g, llama::context + 1)], i32);
  };
  Module<llama::Llama> model;
  const std::size_t held_out = text.size() - text.size() / 20;
  const Value bits = model.loss(random_lines(0, held_out)) / std::log(2);
  const Value held_out_bits = model.loss(random_lines(held_out, text.size())) / std::log(2);
  const Schedule rate = schedule::warm_up(steps / 20 + 1, schedule::cosine(3e-3, 0, steps));
  const Effect update = Adam({.learning_rate = rate, .weight_decay = 0.1}).minimize(bits);
  const Value token = g.input("token", i32, {1, 1}), position = g.input("position", i32, {});
  const Value next = random_categorical(model(token, position) / 0.7);

  Session session(g, {.precision = precision});
  const Step train = session.prepare({.fetches = {bits}, .effects = {update}});
  for (int step = 1; step <= steps; ++step) {
    const float now = train()[0].item<float>();
    if (step % 100 == 0) std::printf("step %d  bits per byte %.3f\n", step, now);
  }

  const Step write = session.prepare({.feeds = {token, position}, .fetches = {next}});
  Tensor last = Tensor::of<int>({'\n'}, {1, 1});
  for (int place = 0; place < llama::context; ++place) {
    last = write({last, Tensor::scalar(place)})[0];
    std::putchar(last.item<int>() < 128 ? last.item<int>() : '?');
  }
  std::printf("\nheld-out bits per byte %.6f\n", evaluate(session, held_out_bits).item<float>());
}

int main(int argc, char** argv) {
  return run_example(argc, argv, "[STEPS [TEXT] [--precision bf16]]", example);
}
