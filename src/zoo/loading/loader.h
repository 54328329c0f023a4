#pragma once

#include <functional>
#include <set>

#include "weft/zoo/layers.h"
#include "weft/zoo/loading.h"
#include "zoo/loading/checkpoint.h"

namespace weft::zoo {

// A matrix in a graph. One of the two is set.
struct Matrix {
  // f32 or bf16.
  Value floats;
  QuantizedValue quantized;
  // Whether the floats are [inputs, outputs].
  bool is_transposed = false;
  // If set, it is told what is multiplied.
  std::function<void(const Value&)> observe;
};

// Puts a checkpoint's tensors into a graph, as a model's layers ask for them.
class Loader {
 public:
  // If there is a `copy`, it gets what a converted folder needs, and the graph gets no matrices.
  Loader(Graph graph, const std::filesystem::path& path, LoadOptions options,
         NamedTensors* copy = nullptr);

  Graph graph() const { return graph_; }
  const Config& config() const { return checkpoint_->config(); }
  std::string model_type() const { return config().text("model_type"); }
  // The class that the checkpoint was saved from, such as "BertForMaskedLM". It may be empty.
  std::string architecture() const;
  // Throws, with how to run it through ONNX, unless the model's type is among these.
  void require_type(const std::vector<std::string>& types, const std::string& kind) const;
  // Nothing if the tensor has this very name, as in a model with no head, and otherwise `prefix`.
  std::string prefix_of(const std::string& prefix, const std::string& name) const;

  Weight weight(const std::string& name, const Dims& dims);
  // What no optimiser changes.
  Value statistic(const std::string& name, const Dims& dims);
  // Valid after `finish`. Any variables among them are added to `variables`.
  std::shared_ptr<const std::vector<Matrix>> matrices(MatrixRequest request, Variables& variables);
  // Null if that layer is to have none.
  const AdapterOptions* adapter_for(const std::string& layer);

  // Has `finish` fit the rounding of a decoder's matrices, if it rounds any, to their inputs.
  void calibrate();
  // Instead, has the layers tell what they multiply, with the name of the matrix's request.
  using Observer = std::function<void(const std::string& name, const Value& x)>;
  void observe_inputs(Observer observer) { observer_ = std::move(observer); }

  // Reads the matrices, on all threads.
  void finish();
  // After that, whether any is held in less than f32.
  bool is_narrow() const { return is_narrow_; }

 private:
  struct Pending {
    MatrixRequest request;
    std::shared_ptr<std::vector<Matrix>> matrices;
    std::vector<HostMatrix> read;
  };

  void require_tensor(const std::string& name, const Shape& shape) const;
  Weight add(const std::string& name, const Dims& dims, bool is_learned);
  void read(Pending& pending);
  void read_pending();

  Graph graph_;
  std::filesystem::path path_;
  LoadOptions options_;
  NamedTensors* copy_;
  std::unique_ptr<const Checkpoint> checkpoint_;
  Arena arena_;
  std::vector<Pending> pending_;
  std::set<std::string> matched_targets_;
  Observer observer_;
  // By the names of the requests.
  NamedTensors importance_;
  bool is_narrow_ = false;
};

}  // namespace weft::zoo
