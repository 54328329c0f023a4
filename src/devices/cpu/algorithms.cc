#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "devices/cpu/conv/padding.h"
#include "devices/cpu/conv/winograd.h"
#include "devices/cpu/operation.h"
#include "devices/cpu/product/product.h"
#include "devices/cpu/simd/depthwise.h"
#include "devices/cpu/simd/gemm.h"
#include "program/hoisting.h"

namespace weft::cpu {
namespace {

using Compiler = decltype(Operation::compile);

// Whether Winograd's fewer products repay its transforms and its kernel of four times the size.
bool suits_winograd(const Window& window, const Dims& output, int64_t channels) {
  const int64_t filters = output[3], lanes = gemm_kernel(f32).lanes;
  if (window.size != Dims{3, 3} || window.strides != Dims{1, 1} || window.dilations != Dims{1, 1} ||
      channels % lanes != 0 || filters % lanes != 0)
    return false;
  // In multiplications. Fetching a weight costs about as much as using it twenty times.
  const auto tiles = double(output[0] * ceil_div(output[1], 4) * ceil_div(output[2], 4));
  const auto pairs = double(channels * filters), positions = double(product(output, 0, 3));
  return 41 * (tiles + 20) * pairs + 400 * tiles * double(channels + filters) <
         9 * (positions + 20) * pairs;
}

// The kernel that gives the gradient of a convolution's input from that of its output.
View flipped(View kernel) {
  for (const int axis : {0, 1}) {
    kernel.offset += (kernel.dims[axis] - 1) * kernel.strides[axis];
    kernel.strides[axis] *= -1;
  }
  std::swap(kernel.dims[2], kernel.dims[3]);
  std::swap(kernel.strides[2], kernel.strides[3]);
  return kernel;
}

class Chooser {
 public:
  explicit Chooser(Program& program)
      : program_(program), is_steady_(find_steady_buffers(program)) {}

  void run() {
    std::vector<Instruction> originals = std::move(program_.instructions);
    program_.instructions.clear();
    for (const Instruction& instruction : originals) {
      if (std::holds_alternative<Matmul>(instruction.primitive)) ++uses_[instruction.operands[1]];
    }
    for (Instruction& instruction : originals) {
      origin_ = instruction.origin;
      const bool is_f32 = !instruction.results.empty() && instruction.results[0].dtype == f32;
      const Conv* conv = std::get_if<Conv>(&instruction.primitive);
      if (is_f32 && std::holds_alternative<Matmul>(instruction.primitive)) {
        add_matmul(instruction.operands[0], instruction.operands[1], instruction.results[0]);
      } else if (!is_f32 || !conv ||
                 !add_conv(*conv, instruction.operands[0], instruction.operands[1],
                           instruction.results[0])) {
        program_.instructions.push_back(std::move(instruction));
      }
    }
  }

 private:
  View temporary(const Dims& dims) {
    program_.buffers.push_back(
        {.bytes = std::size_t(multiply_sizes(product(dims), sizeof(float)))});
    return dense_view(static_cast<int>(program_.buffers.size()) - 1, f32, dims);
  }

  // Only operations that do arithmetic take an epilogue, and only the others are named in full.
  View add(std::string name, double flops, std::vector<View> operands, const View& result,
           Compiler compile, bool takes_epilogue = false, decltype(Operation::form) form = {}) {
    const Operation operation{{std::move(name), flops, flops == 0},
                              std::move(compile),
                              takes_epilogue,
                              {},
                              std::move(form)};
    program_.instructions.push_back(
        {Native{std::make_shared<Operation>(operation)}, std::move(operands), {result}, origin_});
    return result;
  }

  View packed(const View& matrix) {
    const auto [found, is_new] = packed_.try_emplace(matrix);
    if (!is_new) return found->second;
    return found->second =
               add("pack", 0, {matrix}, temporary({packed_count(matrix)}),
                   [](const Site& site, const EpiloguePlan&) { return compile_packing(site); });
  }

  void add_product(const char* name, Product product, const View& a, const View& b,
                   const View& result) {
    add(
        name, 2 * double(a.count()) * double(result.dims.back()),
        {a, product.is_packed ? packed(b) : b}, result,
        [=](const Site& site, const EpiloguePlan& epilogue) {
          return compile_product(product, site, epilogue);
        },
        true, product);
  }

  void add_matmul(const View& a, const View& b, const View& result) {
    const int batch_axes = static_cast<int>(a.dims.size()) - 2;
    const bool is_reused = is_steady_[b.buffer] || uses_[b] > 2 ||
                           (a.dims[0] > 2 * max_band_rows && b.count() <= 1 << 24);
    add_product("matmul", {.batch_axes = batch_axes, .is_packed = batch_axes == 0 && is_reused}, a,
                b, result);
  }

  // [batch, positions..., window..., channels]
  View windows(const View& images, const Window& window, const Dims& output) {
    const auto [top, left] = std::pair(window.pad_before[0], window.pad_before[1]);
    Dims dims = images.dims;
    for (const int axis : {0, 1}) {
      const int64_t reach = (output[axis + 1] - 1) * window.strides[axis] +
                            (window.size[axis] - 1) * window.dilations[axis] + 1;
      dims[axis + 1] = std::max(dims[axis + 1] + window.pad_before[axis], reach);
    }
    View view = images;
    if (dims != images.dims) {
      view = add(cat("pad ", window.pad_before), 0, {images}, temporary(dims),
                 [top = top, left = left](const Site& site, const EpiloguePlan&) {
                   return compile_padding(top, left, site);
                 });
    }
    const Dims s = dense_strides(dims);
    view.dims = {output[0], output[1], output[2], window.size[0], window.size[1], dims[3]};
    view.strides = {s[0],
                    s[1] * window.strides[0],
                    s[2] * window.strides[1],
                    s[1] * window.dilations[0],
                    s[2] * window.dilations[1],
                    1};
    return view;
  }

  void add_forward(const Window& window, const View& images, View kernel, const View& result) {
    const int64_t channels = kernel.dims[2], filters = kernel.dims[3];
    if (!suits_winograd(window, result.dims, channels))
      return add_product("conv", {.row_axes = 3, .is_packed = true},
                         windows(images, window, result.dims), kernel, result);
    if (!is_dense(kernel)) {
      const View copy = temporary(kernel.dims);
      program_.instructions.push_back({Copy(), {std::exchange(kernel, copy)}, {copy}, origin_});
    }
    kernel =
        add("winograd pack", 0, {kernel}, temporary({winograd_packed_count(channels, filters)}),
            [](const Site& site, const EpiloguePlan&) { return compile_winograd_packing(site); });
    add(
        "winograd conv", 18 * double(result.count() * channels), {images, kernel}, result,
        [pads = window.pad_before](const Site& site, const EpiloguePlan& epilogue) {
          return compile_winograd(pads, site, epilogue);
        },
        true);
  }

  void add_kernel_gradient(const Window& window, const View& images, const View& gradient,
                           const View& result) {
    const int64_t channels = result.dims[2], filters = result.dims[3];
    // Each thread holds sums of four times the kernel's size.
    if (suits_winograd(window, gradient.dims, channels) && channels * filters <= 256 * 256) {
      add("winograd kernel gradient", 18 * double(gradient.count() * channels), {images, gradient},
          result, [pads = window.pad_before](const Site& site, const EpiloguePlan&) {
            return compile_winograd_kernel_gradient(pads, site);
          });
      return;
    }
    View taps = windows(images, window, gradient.dims);
    for (Dims* dims : {&taps.dims, &taps.strides})
      std::rotate(dims->begin(), dims->begin() + 3, dims->end());
    const bool packs = result.count() / filters > 2 * max_band_rows && filters > 64;
    add_product("kernel gradient", {.row_axes = 3, .is_packed = packs}, taps,
                *reshaped(gradient, {gradient.count() / filters, filters}), result);
  }

  // The rest stay with oneDNN.
  bool add_conv(const Conv& conv, const View& first, const View& second, const View& result) {
    Window window = conv.window;
    const View& images = conv.gives == Conv::Gives::input_gradient ? result : first;
    const View& kernel = conv.gives == Conv::Gives::output           ? second
                         : conv.gives == Conv::Gives::input_gradient ? first
                                                                     : result;
    if (window.rank() != 2) return false;
    for (const int axis : {0, 1}) {
      // A padded copy would be mostly zeros.
      if (std::max(window.pad_before[axis], window.pad_after[axis]) >
          images.dims[axis + 1] + window.size[axis])
        return false;
    }
    if (kernel.dims[2] != images.dims[3]) {
      if (conv.gives != Conv::Gives::output || kernel.dims[2] != 1 ||
          kernel.dims[3] != images.dims[3])
        return false;
      add(
          "depthwise conv", 2 * double(result.count() * product(window.size)), {images, kernel},
          result,
          [=](const Site& site, const EpiloguePlan& epilogue) {
            return compile_depthwise(window, site, epilogue);
          },
          true, window);
    } else if (conv.gives == Conv::Gives::output) {
      add_forward(window, images, kernel, result);
    } else if (conv.gives == Conv::Gives::kernel_gradient) {
      add_kernel_gradient(window, images, second, result);
    } else {
      for (const int axis : {0, 1}) {
        window.pad_before[axis] =
            (window.size[axis] - 1) * window.dilations[axis] - window.pad_before[axis];
        if (window.strides[axis] != 1 || window.pad_before[axis] < 0) return false;
      }
      add_forward(window, second, flipped(kernel), result);
    }
    return true;
  }

  Program& program_;
  std::vector<bool> is_steady_;
  absl::flat_hash_map<View, int> uses_;
  absl::flat_hash_map<View, View> packed_;
  int origin_ = 0;
};

}  // namespace

void choose_algorithms(Program& program) { Chooser(program).run(); }

}  // namespace weft::cpu
