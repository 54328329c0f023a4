#include "support/formulas.h"

#include "support/scratch_folder.h"

namespace weft::testing {
namespace {

// A formula in a graph of its own.
struct Built {
  Built(const Formula& formula, const Tensors& point, bool knows_sizes = true) {
    for (const Tensor& tensor : point) {
      const Shape shape = knows_sizes ? tensor.shape() : Dims(tensor.shape().rank(), dynamic);
      inputs.push_back(graph.input(cat("x", inputs.size()), tensor.dtype(), shape));
    }
    output = formula(inputs);
  }

  Built reloaded() const {
    const test::ScratchFolder folder;
    write_graph(graph, folder / "graph.pb");
    Built copy = *this;
    copy.graph = read_graph(folder / "graph.pb");
    for (Value& input : copy.inputs) input = copy.graph.value(input.name());
    copy.output = copy.graph.value(output.name());
    return copy;
  }

  Numbers run(const Tensors& point, const SessionOptions& options = {}) const {
    const Step step = Session(graph, options).prepare({.feeds = inputs, .fetches = {output}});
    const Tensor result = step(point)[0];
    CHECK(output.shape().compatible_with(result.shape()));
    return numbers_in(result);
  }

  Graph graph;
  Values inputs;
  Value output;
};

// All the gradients in one vector. The sine keeps a second derivative from being constant.
Value slope(const Value& y, const Values& inputs) {
  Values floats;
  for (const Value& input : inputs) {
    if (input.dtype() == f64) floats.push_back(input);
  }
  Values parts{y.graph().constant(values({0}))};
  for (const Value& part : gradients(sin(y), floats)) parts.push_back(reshape(part, {-1}));
  return concat(parts, 0);
}

Built differentiated(Built built) {
  built.output = slope(built.output, built.inputs);
  return built;
}

auto near(const Numbers& expected) {
  return Catch::Matchers::Approx(expected).epsilon(1e-9).margin(1e-11);
}

}  // namespace

Numbers evaluate(const Formula& formula, const Tensors& point) {
  const Built built(formula, point);
  const Numbers result = built.run(point);
  CHECK_THAT(built.run(point, {.optimize = false}), near(result));
  CHECK_THAT(built.run(point, {.cpu_devices = 3, .scatter_seed = 1}), near(result));
  CHECK_THAT(Built(formula, point, false).run(point), near(result));
  CHECK_THAT(built.reloaded().run(point), near(result));
  return result;
}

void check_derivatives(const Formula& formula, const Tensors& point) {
  const Formula first = [&](const Values& inputs) { return slope(formula(inputs), inputs); };
  for (const Formula& checked : {formula, first}) {
    const GradientCheck check = check_gradients(checked, point);
    INFO(check);
    CHECK(check.passed);
  }
  const Numbers expected = evaluate(first, point);
  CHECK_THAT(differentiated(Built(formula, point).reloaded()).run(point), near(expected));
  CHECK_THAT(differentiated(Built(first, point).reloaded()).run(point),
             near(differentiated(Built(first, point)).run(point)));
}

std::string failure_of(const Formula& formula, const Tensors& point) {
  try {
    Built(formula, point).run(point);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

Values repeat(const Operand& count, const Values& initial,
              const std::function<Values(const Value& i, const Values& state)>& step) {
  Values variables = initial;
  variables.push_back(scalar(initial[0], 0));
  Values last = while_loop(
      variables, [&](const Values& all) { return all.back() < count; },
      [&](const Values& all) {
        Values next = step(all.back(), {all.begin(), all.end() - 1});
        next.push_back(all.back() + 1);
        return next;
      });
  last.pop_back();
  return last;
}

}  // namespace weft::testing
