// Policy gradients balance a pole on a cart. The physics is in the graph too, so one step plays a
// batch of whole episodes and learns from them.

#include "example.h"

using namespace weft;

constexpr int episodes = 64, horizon = 200;

// Barto, Sutton and Anderson's cart. A state is its place and speed, and the pole's angle and spin.
Value move(const Value& state, const Value& action) {
  constexpr double gravity = 9.8, mass = 1.1, pole_mass = 0.1, half_pole = 0.5, seconds = 0.02;
  const Values parts = unstack(state, 1);
  const Value speed = parts[1], sine = sin(parts[2]), cosine = cos(parts[2]), spin = parts[3];
  const Value push =
      (cast(action, f32) * 20 - 10 + pole_mass * half_pole * square(spin) * sine) / mass;
  const Value turn = (gravity * sine - cosine * push) /
                     (half_pole * (4.0 / 3 - pole_mass / mass * square(cosine)));
  return state +
         seconds *
             stack({speed, push - pole_mass * half_pole / mass * turn * cosine, spin, turn}, 1);
}

void example(const Arguments& arguments) {
  Graph g;
  Dense hidden(16), choice(2);
  const auto policy = [&](const Value& state) { return choice(tanh(hidden(state))); };
  const Value limits = g.constant(Tensor::of<float>({2.4, 1e9, 0.2095, 1e9}));

  const Value start = random_uniform(g, {episodes, 4}, {-0.05, 0.05});
  const Values played = while_loop(
      {start, ones(g, {episodes}), empty_list(g, f32, {episodes, 4}),
       empty_list(g, i32, {episodes}), empty_list(g, f32, {episodes})},
      [&](const Values& now) { return list_size(now[2]) < horizon; },
      [&](const Values& now) -> Values {
        const Value &state = now[0], &is_up = now[1];
        const Value action = random_categorical(policy(state));
        const Value next = move(state, action),
                    stays_up = is_up * cast(all(abs(next) < limits, 1), f32);
        return {next * expand_dims(stays_up, 1), stays_up, list_push(now[2], state),
                list_push(now[3], action), list_push(now[4], is_up)};
      });

  // Each action is credited with the time that the pole stayed up afterwards, less the average.
  const Value states = stop_gradient(list_stack(played[2])),
              rewards = stop_gradient(list_stack(played[4]));
  const Value returns = cumsum(rewards, 0, {.reverse = true});
  const Value usual = sum(returns, 1, true) / maximum(sum(rewards, 1, true), 1);
  const Value surprise = sparse_softmax_cross_entropy(policy(reshape(states, {-1, 4})),
                                                      reshape(list_stack(played[3]), {-1}));
  const Effect update = Adam({.learning_rate = 0.03})
                            .minimize(mean(surprise * reshape((returns - usual) * rewards, {-1})));

  const Step play = Session(g).prepare({.fetches = {sum(rewards) / episodes}, .effects = {update}});
  for (int round = 1, rounds = arguments.count(0, 100); round <= rounds; ++round) {
    const float length = play()[0].item<float>();
    if (round % 10 == 0 || round == rounds)
      std::printf("round %d: up for %.1f of %d steps\n", round, length, horizon);
  }
}

int main(int argc, char** argv) { return run_example(argc, argv, "[ROUNDS]", example); }
