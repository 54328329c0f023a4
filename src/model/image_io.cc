#include "weft/image_io.h"

#include <absl/strings/ascii.h>

#include "formats/files.h"
#include "weft/inspect.h"
#include "weft/ops/image.h"

namespace weft {
namespace {

// `function` of a tensor, for the sake of a file.
template <class Function>
Tensor computed(const std::filesystem::path& path, const Tensor& input, Function function) {
  return naming_file(path, [&] {
    Graph graph;
    const Value x = graph.input("image", input.dtype(), input.shape(), {});
    return evaluate(Session(graph, {.threads = 1, .device = "cpu"}), function(x), {{x, input}});
  });
}

}  // namespace

Tensor read_image(const std::filesystem::path& path, int channels) {
  return computed(path, Tensor::scalar(read_file(path)),
                  [&](const Value& bytes) { return decode_image(bytes, channels, {}); });
}

void write_image(const Tensor& image, const std::filesystem::path& path) {
  const std::string kind = absl::AsciiStrToLower(path.extension().native());
  const Tensor bytes = computed(path, image, [&](const Value& x) {
    require(kind == ".png" || kind == ".jpg" || kind == ".jpeg",
            "the name must end in .png, .jpg or .jpeg");
    require(x.shape().rank() <= 3, "a file holds one image, got ", x.shape());
    return kind == ".png" ? encode_png(x, {}) : encode_jpeg(x);
  });
  replace_file(path, bytes.item<std::string>());
}

}  // namespace weft
