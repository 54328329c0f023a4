#include "devices/cpu/conv/convolution.h"

namespace weft::cpu {
namespace {

// `part` counts input, kernel and output, as Conv::Gives does.
const View& view_of(int part, const Conv& conv, const Site& site) {
  const int given = static_cast<int>(conv.gives);
  return part == given ? site.result() : site.operand(part < given ? part : part - 1);
}

}  // namespace

Convolution::Convolution(const Conv& conv, const Site& site)
    : gives(conv.gives),
      window(conv.window),
      input(view_of(0, conv, site)),
      kernel(view_of(1, conv, site)),
      output(view_of(2, conv, site)),
      input_at(site.address(input)),
      kernel_at(site.address(kernel)),
      output_at(site.address(output)),
      geometry(window, input.dims, output.dims),
      groups(input.dims.back() / kernel.dims.end()[-2]),
      threads(site.threads) {}

Kernel compile(const Conv& conv, const Site& site) {
  const Convolution convolution(conv, site);
  if (std::optional<Kernel> kernel = compile_with_onednn(convolution)) return std::move(*kernel);
  return compile_directly(convolution);
}

}  // namespace weft::cpu
