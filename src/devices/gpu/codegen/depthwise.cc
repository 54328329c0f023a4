// A depthwise convolution or its input's gradient. A thread takes a few channels of one position.

#include <numeric>

#include "devices/gpu/codegen/generators.h"
#include "devices/gpu/codegen/map_writer.h"
#include "devices/gpu/codegen/slides.h"

namespace weft::gpu {

void add_depthwise(Site& site, const Conv& conv, const ConvViews& views, MapJob epilogue) {
  using Space = Slides::Space;
  const bool is_forward = conv.gives == Conv::Gives::output;
  const View& source = is_forward ? views.input : views.output;
  const int64_t channels = source.dims.back();
  epilogue.max_width = std::gcd(load_width(source, channels), load_width(views.kernel, channels));

  KernelWriter kernel(site, "depthwise");
  MapWriter map(kernel, site, epilogue);
  Slides slides(kernel, site, conv.window, views.input.dims, views.output.dims);
  kernel.input("x", source);
  kernel.input("w", views.kernel);
  kernel.line("using T = ", epilogue.operands[0].dtype, ";\nconstexpr int width = ", map.width(),
              ";\nconst Index cell = thread * width;\nPack<T, width> given[1] = {};");
  slides.unravel("cell", "image", is_forward ? Space::output : Space::input,
                 {{"channel", channels}});
  map.write_loads({});
  slides.loop_over_taps();
  const std::string exists = is_forward ? slides.find_input() : slides.find_output();
  kernel.line("const bool exists = ", exists, ";\nconst auto xs = load_if<width>(exists, x + ",
              slides.position("image", is_forward ? Space::input : Space::output),
              " * channels + channel);\nconst auto ws = load_if<width>(exists, w + ",
              slides.position("0", Space::window), " * channels + channel);");
  kernel.line(R"cuda(#pragma unroll
for (int k = 0; k < width; ++k)
  given[0].at[k] = multiply_add(T(widened(xs.at[k])), T(widened(ws.at[k])), given[0].at[k]);)cuda");
  slides.close_loops();
  map.write_cells({});
  std::move(kernel).launch_each(epilogue.map.count() / map.width());
}

}  // namespace weft::gpu
