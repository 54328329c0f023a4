#include "zoo/loading/loader.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>

#include "weft/cores.h"
#include "zoo/errors.h"
#include "zoo/gguf/gguf_file.h"
#include "zoo/loading/calibration.h"
#include "zoo/loading/converted.h"
#include "zoo/loading/narrowing.h"

namespace weft::zoo {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<Checkpoint> open_checkpoint(const fs::path& path) {
  std::error_code error;
  if (is_directory(path, error)) return open_folder(path);
  if (!exists(path, error)) fail(Code::not_found, "there is no folder or GGUF file at ", path);
  return open_gguf(path);
}

// `constant` would copy it out of the arena.
QuantizedValue in_place(Graph graph, const QuantizedMatrix& matrix) {
  const auto add = [&](const Tensor& part) {
    return part ? graph.apply("Const", {}, {{"value", part}, {"dtype", part.dtype()}})[0] : Value();
  };
  return {matrix.outputs,     matrix.inputs,       matrix.bits,        add(matrix.codes),
          add(matrix.scales), add(matrix.offsets), add(matrix.levels), add(matrix.input_scales)};
}

}  // namespace

std::int64_t MatrixRequest::outputs() const {
  std::int64_t total = 0;
  for (const Part& part : parts) total += part.outputs;
  return total;
}

std::string MatrixRequest::name() const {
  std::string joined;
  for (const Part& part : parts) joined += (joined.empty() ? "" : "+") + part.name;
  return joined;
}

bool is_published_model(const fs::path& path) {
  std::error_code error;
  return exists(path / "config.json", error) || GgufFile::is_one(path);
}

bool is_converted(const fs::path& folder) {
  std::error_code error;
  return exists(folder / converted_file, error);
}

Loader::Loader(Graph graph, const fs::path& path, LoadOptions options, NamedTensors* copy)
    : graph_(std::move(graph)),
      path_(path),
      options_(std::move(options)),
      copy_(copy),
      checkpoint_(open_checkpoint(path)) {
  require(
      !options_.is_trainable || options_.weights.value_or(WeightFormat::f32) == WeightFormat::f32,
      "only f32 weights can be trained; narrower ones take adapters");
  require(options_.adapters.rank > 0 && std::isfinite(options_.adapters.alpha.value_or(1)),
          "an adapter's rank must be positive, and its alpha finite");
  if (const std::optional<WeightFormat> format = checkpoint_->converted_to()) {
    require(!options_.is_trainable && options_.weights.value_or(*format) == *format, path_,
            " was converted, and opens only in the format that it has; use the original");
  }
}

std::string Loader::architecture() const {
  const std::vector<std::string> classes = config().texts("architectures");
  return classes.empty() ? "" : classes[0];
}

void Loader::require_type(const std::vector<std::string>& types, const std::string& kind) const {
  const std::string type = config().text("model_type", "");
  if (std::ranges::count(types, type) > 0) return;
  std::string known;
  for (const std::string& one : types) known += (known.empty() ? "" : ", ") + one;
  fail(Code::unimplemented, path_, " has the model_type ", quote(type), ", and weft's ", kind,
       " are ", known,
       ". Another model runs as ONNX: \"optimum-cli export onnx --model FOLDER OUT\" or "
       "torch.onnx.export writes it, and \"weft run OUT/model.onnx\" runs it");
}

std::string Loader::prefix_of(const std::string& prefix, const std::string& name) const {
  return checkpoint_->shape(name) ? "" : prefix;
}

void Loader::require_tensor(const std::string& name, const Shape& shape) const {
  const std::optional<Shape> stored = checkpoint_->shape(name);
  if (!stored) fail(Code::not_found, path_, " has no tensor ", quote(name));
  const DType dtype = checkpoint_->dtype(name);
  require(*stored == shape && is_float(dtype), path_, ": ", quote(name), " is ", name_of(dtype),
          to_string(*stored), ", but the model's settings call for floats of ", to_string(shape));
}

Weight Loader::add(const std::string& name, const Dims& dims, bool is_learned) {
  require_tensor(name, dims);
  const Tensor value = read_floats(*checkpoint_, name, dims);
  if (copy_) (*copy_)[name] = value;
  if (!options_.is_trainable) return {graph_.constant(value)};
  const auto as_stored = [&](Graph& graph, DType, const Shape&) { return graph.constant(value); };
  const Variable variable = graph_.variable(name, dims, as_stored, {.trainable = is_learned});
  return {variable.read(), variable};
}

Weight Loader::weight(const std::string& name, const Dims& dims) { return add(name, dims, true); }

Value Loader::statistic(const std::string& name, const Dims& dims) {
  return add(name, dims, false).value;
}

std::shared_ptr<const std::vector<Matrix>> Loader::matrices(MatrixRequest request,
                                                            Variables& variables) {
  auto matrices = std::make_shared<std::vector<Matrix>>();
  for (const auto& [name, outputs] : request.parts) {
    const Dims dims =
        request.is_transposed ? Dims{request.inputs, outputs} : Dims{outputs, request.inputs};
    if (options_.is_trainable) {
      const Weight part = weight(name, dims);
      matrices->push_back({.floats = part.value, .is_transposed = request.is_transposed});
      variables.push_back(part.variable);
    } else if (!checkpoint_->converted_to()) {
      require_tensor(name, dims);
    }
  }
  if (!options_.is_trainable) pending_.push_back({std::move(request), matrices});
  return matrices;
}

const AdapterOptions* Loader::adapter_for(const std::string& layer) {
  const AdapterOptions* found = nullptr;
  for (const std::string& target : options_.adapters.targets) {
    if (layer != target && !layer.ends_with('.' + target)) continue;
    matched_targets_.insert(target);
    found = &options_.adapters;
  }
  return found;
}

void Loader::calibrate() {
  const auto has_floats = [&](const Pending& one) {
    return !one.request.is_table && !checkpoint_->is_quantized(one.request.parts[0].name);
  };
  if ((options_.weights == WeightFormat::int8 || options_.weights == WeightFormat::int4) &&
      !observer_ && !checkpoint_->converted_to() && std::ranges::any_of(pending_, has_floats))
    importance_ = measure_inputs(path_, options_);
}

void Loader::read(Pending& pending) {
  pending.read =
      read_matrices(*checkpoint_, pending.request, options_.weights, importance_, arena_);
  for (HostMatrix& matrix : pending.read) {
    auto* const quantized = std::get_if<QuantizedMatrix>(&matrix);
    for (const auto& [name, part] : quantized_parts) {
      if (quantized && quantized->*part) quantized->*part = arena_.keep(quantized->*part);
    }
  }
}

void Loader::read_pending() {
  // The largest go first, so that the threads end together.
  std::stable_partition(pending_.begin(), pending_.end(),
                        [](const Pending& one) { return one.request.is_table; });
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    try {
      for (std::size_t i = 0; (i = next++) < pending_.size();) read(pending_[i]);
    } catch (...) {
      next = pending_.size();
      throw;
    }
  };
  const int threads = options_.session.threads > 0 ? options_.session.threads : usable_cores();
  std::vector<std::future<void>> helpers;
  for (int i = 1; i < std::min<std::int64_t>(threads, std::ssize(pending_)); ++i)
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

void Loader::finish() {
  for (const std::string& target : options_.adapters.targets) {
    if (!matched_targets_.contains(target))
      fail(Code::not_found, path_, " has no linear layer whose name ends in ", quote(target));
  }
  require(options_.calibration.empty() || !importance_.empty(),
          "a calibration text is for rounding a decoder's "
          "floats to int8 or int4, which opening ",
          path_, " in this way does not do");
  read_pending();
  for (Pending& pending : pending_) {
    for (HostMatrix& matrix : pending.read) {
      const Tensor* floats = std::get_if<Tensor>(&matrix);
      is_narrow_ |= !floats || floats->dtype() != f32;
      if (copy_) {
        add_matrix(*copy_, pending.request, matrix);
      } else if (floats) {
        pending.matrices->push_back({.floats = graph_.constant(*floats)});
      } else {
        pending.matrices->push_back(
            {.quantized = in_place(graph_, std::get<QuantizedMatrix>(matrix))});
      }
    }
    if (observer_)
      pending.matrices->front().observe = std::bind_front(observer_, pending.request.name());
    pending.read.clear();
  }
  pending_.clear();
}

}  // namespace weft::zoo
