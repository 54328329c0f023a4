#pragma once

// The train_mlp and train_cnn workloads.

#include <weft/weft.h>

inline constexpr int batch = 64;

inline weft::Value mlp(const weft::Value& x) {
  using weft::Dense;
  return Dense(10)(relu(Dense(128)(relu(Dense(256)(x)))));
}

inline weft::Value cnn(weft::Value x) {
  using namespace weft;
  for (const int filters : {32, 64}) {
    Conv2D conv(filters, {3, 3}, {.padding = Padding::same, .initializer = init::he_normal()});
    x = max_pool(relu(conv(x)), {.window = {2, 2}});
  }
  return Dense(10)(relu(Dense(128)(reshape(x, {-1, 7 * 7 * 64}))));
}
