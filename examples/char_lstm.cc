// An LSTM learns to predict the next character of a text, and then writes its own. Both its loops
// are in the graph. With a folder, Ctrl-C saves the run, and the same command resumes it.

#include <weft/fit.h>

#include "example.h"

using namespace weft;

constexpr int symbols = 128, window = 64, units = 128;

struct Network {
  Embedding embedding{symbols, 32};
  LSTM lstm{units};
  Dense output{symbols};
};

Value write(Graph g, Network& network, int length) {
  const Value blank = g.constant(Tensor(f32, {1, units})),
              first = g.constant(Tensor::of<int>({'\n'}));
  const Values last = while_loop(
      {empty_list(g, i32, {1}), first, blank, blank},
      [&](const Values& now) { return list_size(now[0]) < length; },
      [&](const Values& now) -> Values {
        const Values state = network.lstm.step(network.embedding(now[1]), {now[2], now[3]});
        const Value gumbel = -log(-log(random_uniform(g, {1, symbols})));
        const Value next = argmax(network.output(state[0]) / 0.6 + gumbel);
        return {list_push(now[0], next), next, state[0], state[1]};
      });
  return cast(list_stack(last[0]), u8);
}

void example(const Arguments& arguments) {
  const int steps = arguments.count(0, 3000);
  const std::string text = read_text(arguments.text(2, "/usr/share/games/fortunes/cookie"));
  const Tensor lines(i32, {std::ssize(text) / (window + 1), window + 1});
  for (int i = 0; int& symbol : lines.data<int>()) symbol = text[i++] & (symbols - 1);
  const std::int64_t held_out = lines.shape()[0] / 20, kept = lines.shape()[0] - held_out;

  Graph g;
  Network network;
  const Value line = g.input("line", i32, {dynamic, window + 1});
  const Value states = network.lstm(network.embedding(slice(line, {0, 0}, {-1, window}))).sequence;
  const Value loss =
      mean(sparse_softmax_cross_entropy(reshape(network.output(states), {-1, symbols}),
                                        reshape(slice(line, {0, 1}, {-1, window}), {-1})));
  Clipped optimizer(Adam({.learning_rate = schedule::cosine(0.02, 0.001, steps)}), {.norm = 1});
  const Effect update = optimizer.minimize(loss);
  const Metrics metrics{{"bits", loss / 0.693147}};
  const Value sample = write(g, network, 300);

  const std::filesystem::path folder = arguments.text(1, "");
  FitResult result =
      fit({{line},
           update,
           metrics,
           tensor_source({lines.rows(0, kept)}),
           {.size = 32, .shuffle = kept, .drop_remainder = true}},
          {.steps = steps, .folder = folder},
          {.evaluation = Evaluation{{line}, metrics, tensor_source({lines.rows(kept, held_out)})},
           .progress = &std::cout,
           .logs = folder,
           .stops_on_signals = true});
  if (!result.is_finished) return void(std::puts("stopped"));
  const Tensor written = result.session.run({.fetches = {sample}})[0];
  for (const char character : written.data<std::uint8_t>()) std::cout << character;
  std::printf("\nheld-out bits per character %.6f\n", result.scores.at("bits"));
}

int main(int argc, char** argv) {
  return run_example(argc, argv, "[STEPS [FOLDER [TEXT]]]", example);
}
