#include <algorithm>

#include "weft/weights.h"
#include "weft/zoo/decoder.h"
#include "weft/zoo/encoder.h"
#include "weft/zoo/vision.h"
#include "zoo/errors.h"
#include "zoo/loading/converted.h"
#include "zoo/loading/loader.h"
#include "zoo/models/settings.h"

namespace weft::zoo {
namespace {

namespace fs = std::filesystem;

// Settings and vocabularies, and the folders of sentence-transformers' modules, such as "2_Dense".
bool is_kept(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  if (entry.is_directory()) return name.find_first_not_of("0123456789") == 1 && name[1] == '_';
  return (name.ends_with(".json") && !name.ends_with(".index.json")) || name.ends_with(".jinja");
}

}  // namespace

void convert(const fs::path& folder, const fs::path& out, WeightFormat weights,
             const std::string& calibration) try {
  require(is_directory(folder), "only a model's folder can be converted, and ", folder, " is none");
  if (exists(out) && !(is_directory(out) && is_empty(out)))
    fail(Code::already_exists, out, " is there, and is not an empty folder");
  NamedTensors tensors;
  Loader loader(Graph(), folder, {.weights = weights, .calibration = calibration}, &tensors);
  const auto is_among = [&](const std::vector<std::string>& types) {
    return std::ranges::count(types, loader.config().text("model_type", "")) > 0;
  };
  // Each asks the loader for its tensors.
  if (is_among(encoder_types)) {
    const Encoder encoder(loader);
  } else if (is_among(image_types)) {
    const ImageModel model(loader);
  } else {
    const Decoder decoder(loader);
  }
  add_format(tensors, weights);

  create_directories(out);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_kept(entry)) copy(entry, out / entry.path().filename(), fs::copy_options::recursive);
  }
  write_weights(out / converted_file, tensors);
} catch (const fs::filesystem_error& error) {
  fail(Code::unavailable, "cannot convert ", folder, " into ", out, ": ", error.what());
}

}  // namespace weft::zoo
