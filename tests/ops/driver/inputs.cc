#include <algorithm>
#include <bit>
#include <numeric>
#include <random>

#include "ops/op_case.h"

namespace weft::testing {

Tensor uniform(const Shape& shape, double low, double high) {
  std::uint64_t seed = std::bit_cast<std::uint64_t>(low) * 31 + std::bit_cast<std::uint64_t>(high);
  for (const std::int64_t size : shape.dims()) seed = seed * 1000003 + size;
  std::mt19937_64 engine(seed);

  // The range is cut into one cell for each element, which lies near neither its cell's edges nor
  // its middle. Round numbers, where the kinks are, fall on those.
  std::vector<double> elements(shape.count());
  std::iota(elements.begin(), elements.end(), 0);
  std::shuffle(elements.begin(), elements.end(), engine);
  const double cell = (high - low) / static_cast<double>(elements.size());
  for (double& element : elements) {
    const double offset = (engine() % 2 ? 0.15 : 0.65) + 0.2 * 0x1p-64 * double(engine());
    element = low + (element + offset) * cell;
  }
  return Tensor::of(elements, shape);
}

Tensor values(const std::vector<double>& elements) { return Tensor::of(elements); }

Tensor values(const std::vector<double>& elements, const Shape& shape) {
  return Tensor::of(elements, shape);
}

Tensor real(double scalar) { return Tensor::scalar(scalar); }
Tensor ints(const Dims& elements) { return Tensor::of(elements).cast(i32); }
Tensor ints(const Dims& elements, const Shape& shape) { return ints(elements).reshaped(shape); }
Tensor integer(std::int64_t scalar) { return Tensor::scalar(scalar).cast(i32); }
Tensor bools(const std::vector<bool>& elements) { return Tensor::of(elements); }
Tensor strings(const std::vector<std::string>& elements) { return Tensor::of(elements); }
Tensor text(const std::string& scalar) { return Tensor::scalar(scalar); }

}  // namespace weft::testing
