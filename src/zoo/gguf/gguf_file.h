#pragma once

// A GGUF file of version 2 or 3: its metadata, and its tensors, which are read one at a time.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/quantized.h"
#include "weft/tensor.h"

namespace weft::zoo {
namespace gguf {
struct Contents;
}

struct GgufTensor {
  std::string name;
  // Row-major, so a linear layer's is [outputs, inputs]: the reverse of the file's order.
  Shape shape;
  // Such as "F16" or "Q4_K".
  std::string format;
  // Whether `read_quantized` takes it.
  bool is_quantized = false;
};

// Some or all of a matrix's rows, in any order.
struct GgufRows {
  std::string name;
  // For each row of the result, which of the matrix's it is. Empty takes all as they are.
  std::vector<std::int64_t> order;
};

// A handle, which any thread may use. Its errors name the file.
class GgufFile {
 public:
  explicit GgufFile(const std::filesystem::path& path);
  // Whether the path is a file that begins as GGUF does.
  static bool is_one(const std::filesystem::path& path);

  const std::filesystem::path& path() const;

  // These give nothing if the key is missing, and throw if its value is of another kind.
  std::optional<std::int64_t> integer(std::string_view key) const;
  // Integers too.
  std::optional<double> number(std::string_view key) const;
  std::optional<bool> flag(std::string_view key) const;
  std::optional<std::string> text(std::string_view key) const;
  std::optional<std::vector<double>> numbers(std::string_view key) const;
  // Visits each string of an array, and says whether the key is there.
  bool for_each_text(std::string_view key,
                     const std::function<void(std::string_view)>& visit) const;

  // In the file's order.
  const std::vector<GgufTensor>& tensors() const;
  // Null if there is none.
  const GgufTensor* find(std::string_view name) const;

  // F16 and BF16 stay so, and all else becomes f32. `order` permutes the first axis.
  Tensor read(std::string_view name, const std::vector<std::int64_t>& order = {}) const;
  // Whether the matrices are quantised, of one format and of one width.
  bool can_join(const std::vector<GgufRows>& matrices) const;
  // The rows of those, one after another, with the very codes and scales of the file.
  QuantizedMatrix read_quantized(const std::vector<GgufRows>& matrices) const;

 private:
  std::shared_ptr<const gguf::Contents> contents_;
};

// GGUF files of the "llama" architecture keep each head's rows of Q and K, and of their biases,
// with the two of a rotated pair side by side. This `order` gives back the halves of Hugging Face.
std::vector<std::int64_t> halves_order(std::int64_t rows, std::int64_t heads);

}  // namespace weft::zoo
