#include "model/quantization/calibration.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "graph/build/builder.h"

namespace weft::quantization {
namespace {

struct Squares {
  void add(const Tensor& rows) {
    const int64_t width = rows.shape()[1];
    sums.resize(width);
    const Tensor wide = rows.dtype() == f32 ? rows : rows.cast(f32);
    const float* x = wide.data<float>().data();
    for (int64_t row = 0; row < rows.shape()[0]; ++row, ++count) {
      for (int64_t i = 0; i < width; ++i, ++x) sums[i] += double(*x) * *x;
    }
  }

  std::vector<double> sums;
  int64_t count = 0;
};

// By the ids of nodes: whether a step with these feeds can fetch their outputs, to no other effect.
std::vector<bool> reached_by(const Function& main, const std::set<Output>& fed) {
  std::vector<bool> is_reached;
  for (const Node& node : main.nodes) {
    const bool can_run =
        !node.defect && !node.is("Placeholder") && node.op->def.role != Role::fork &&
        (node.op->def.purity != Purity::changes_state || !functions_of(node).empty());
    is_reached.push_back(
        can_run &&
        std::ranges::all_of(node.inputs,
                            [&](Output x) { return fed.contains(x) || is_reached[x.node->id]; }) &&
        std::ranges::all_of(node.control_inputs,
                            [&](const Node* x) { return bool(is_reached[x->id]); }));
  }
  return is_reached;
}

// The default one or the only one. Otherwise null.
const Signature* signature_of(const Model& model) {
  const Signatures& all = model.signatures();
  const auto found = all.size() == 1 ? all.begin() : all.find(default_signature);
  return found == all.end() ? nullptr : &found->second;
}

void measure_batch(const Model& model, const Survey& survey, const NamedTensors& batch,
                   std::map<const Weight*, Squares>& squares) {
  const Signature* signature = signature_of(model);
  StepSpec spec;
  Tensors tensors;
  std::set<Output> fed;
  for (const auto& [name, tensor] : batch) {
    spec.feeds.push_back(signature ? signature->input(name) : model.graph().value(name));
    fed.insert(GraphAccess::output(spec.feeds.back()));
    tensors.push_back(tensor);
  }
  if (signature) {
    for (const auto& [key, value] : signature->inputs) {
      const Output input = GraphAccess::output(value);
      require(fed.contains(input) || !input.node->is("Placeholder"), "it lacks the input ",
              quote(key));
    }
  }
  const std::vector<bool> is_reached = reached_by(GraphAccess::state(model.graph()).main, fed);
  std::vector<const Use*> uses;
  for (const auto& [node, use] : survey.products) {
    const Output x = node->inputs[use.other()];
    if (!fed.contains(x) && !is_reached[x.node->id]) continue;
    spec.fetches.push_back(GraphAccess::value(x));
    uses.push_back(&use);
  }
  if (uses.empty()) return;
  for (std::size_t i = 0; const Tensor& x : model.session().prepare(spec)(tensors)) {
    const Use& use = *uses[i++];
    if (x.count() > 0) squares[use.weight].add(as_rows(use, x));
  }
}

}  // namespace

std::map<const Weight*, Tensor> measure_inputs(const Model& model, const Survey& survey,
                                               const std::vector<NamedTensors>& batches) {
  std::map<const Weight*, Squares> squares;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    try {
      measure_batch(model, survey, batches[i], squares);
    } catch (const Error& error) {
      throw Error(error.code(), cat("calibration batch ", i, ": ", error.message()), error.node());
    }
  }
  std::map<const Weight*, Tensor> means;
  for (const auto& [weight, own] : squares) {
    std::vector<float> mean;
    for (const double sum : own.sums) {
      require(std::isfinite(mean.emplace_back(sum / double(own.count))),
              "the calibration data gives the matrix ", quote(weight->sources[0]->name),
              " an input that is not finite");
    }
    means[weight] = Tensor::of(mean);
  }
  return means;
}

}  // namespace weft::quantization
