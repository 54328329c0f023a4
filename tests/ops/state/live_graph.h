#pragma once

#include <catch2/catch.hpp>

#include "ops/op_case.h"
#include "support/elements.h"
#include "weft/weft.h"

namespace weft::testing {

// Runs the rest of the test case with rewrites, without them, and spread over devices.
inline SessionOptions each_configuration() {
  const int choice = GENERATE(0, 1, 2);
  if (choice == 0) return {};
  if (choice == 1) return {.optimize = false};
  return {.cpu_devices = 3, .scatter_seed = 1};
}

// A graph that grows while its session runs it, one step for each call.
struct LiveGraph {
  explicit LiveGraph(SessionOptions options = each_configuration())
      : session(graph, std::move(options)) {}

  Values constants(const Tensors& tensors, Values first = {}) {
    for (const Tensor& tensor : tensors) first.push_back(graph.constant(tensor));
    return first;
  }
  Tensor get(const Value& value) { return session.run({.fetches = {value}})[0]; }
  Numbers numbers(const Value& value) { return numbers_in(get(value)); }
  void run(const Effect& effect) { session.run({.effects = {effect}}); }

  // These run an op on a handle and further inputs: for its effect, or for its outputs.
  void run(std::string_view op, const Value& handle, const Tensors& inputs = {}, Attrs attrs = {}) {
    run(graph.effect(op, constants(inputs, {handle}), std::move(attrs)));
  }
  Tensors get(std::string_view op, const Value& handle, const Tensors& inputs = {},
              Attrs attrs = {}) {
    return session.run({.fetches = graph.apply(op, constants(inputs, {handle}), std::move(attrs))});
  }

  Graph graph;
  Session session;
};

}  // namespace weft::testing
