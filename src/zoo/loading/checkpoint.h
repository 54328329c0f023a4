#pragma once

// A model's settings and tensors under Hugging Face's names, whichever kind of file has them.

#include <variant>

#include "weft/quantized.h"
#include "zoo/loading/arena.h"
#include "zoo/loading/config.h"

namespace weft::zoo {

// The matrices of some layers that share an input, to be held as one where that can be done.
struct MatrixRequest {
  struct Part {
    std::string name;
    std::int64_t outputs;
  };

  std::int64_t outputs() const;
  // The parts' names with "+" between them.
  std::string name() const;

  std::vector<Part> parts;
  std::int64_t inputs;
  // As in LinearOptions.
  bool is_transposed = false, is_table = false;
};

// Floats of [outputs, inputs], or quantised.
using HostMatrix = std::variant<Tensor, QuantizedMatrix>;

// A quantised matrix's tensors, with their names.
inline constexpr std::pair<const char*, Tensor QuantizedMatrix::*> quantized_parts[] = {
    {"codes", &QuantizedMatrix::codes},
    {"scales", &QuantizedMatrix::scales},
    {"offsets", &QuantizedMatrix::offsets},
    {"levels", &QuantizedMatrix::levels},
    {"input_scales", &QuantizedMatrix::input_scales},
};

// Any thread may use it.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;

  virtual const Config& config() const = 0;
  // Nothing if it has no such tensor.
  virtual std::optional<Shape> shape(const std::string& name) const = 0;
  // That in which `read` gives it.
  virtual DType dtype(const std::string& name) const = 0;
  // Whether it stores the tensor as codes and scales.
  virtual bool is_quantized(const std::string&) const { return false; }
  // Overwrites `into` with the tensor's rows from `first` on.
  virtual void read(const std::string& name, std::int64_t first, const Tensor& into) const = 0;

  // If it has all its matrices only as `ready` gives them, their format.
  virtual std::optional<WeightFormat> converted_to() const { return {}; }
  // The matrices, one or one for each part, if it stores them as they can be held. Otherwise none.
  virtual std::vector<HostMatrix> ready(const MatrixRequest& request, Arena& arena) const = 0;
};

std::unique_ptr<Checkpoint> open_folder(const std::filesystem::path& folder);
std::unique_ptr<Checkpoint> open_gguf(const std::filesystem::path& path);

}  // namespace weft::zoo
