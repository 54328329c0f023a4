#include "zoo/loading/converted.h"

#include <algorithm>

#include "zoo/errors.h"

namespace weft::zoo {
namespace {

constexpr char format_key[] = "weft.format";
// The file has a format's place here.
constexpr WeightFormat formats[] = {WeightFormat::f32, WeightFormat::bf16, WeightFormat::int8,
                                    WeightFormat::int4};

Dims read_integers(const SafetensorsFile& file, const std::string& name, std::int64_t count) {
  const Tensor stored = file.read(name);
  require(stored.dtype() == i64 && stored.count() == count, converted_file, ": ", quote(name),
          " must be ", count, " of i64");
  return {stored.data<std::int64_t>().begin(), stored.data<std::int64_t>().end()};
}

}  // namespace

void add_format(NamedTensors& tensors, WeightFormat format) {
  tensors[format_key] = Tensor::of(Dims{std::ranges::find(formats, format) - formats});
}

WeightFormat read_format(const SafetensorsFile& file) {
  const std::int64_t place = read_integers(file, format_key, 1)[0];
  if (place < 0 || place >= std::ssize(formats))
    fail(Code::unimplemented, converted_file, " has the unknown format ", place);
  return formats[place];
}

// ".layout" has the outputs, the inputs, the bits, and a bit for each quantised part that is there.
void add_matrix(NamedTensors& tensors, const MatrixRequest& request, const HostMatrix& matrix) {
  const std::string name = request.name();
  Dims layout{request.outputs(), request.inputs, 0, 0};
  if (const auto* quantized = std::get_if<QuantizedMatrix>(&matrix)) {
    layout[2] = quantized->bits;
    for (int i = 0; const auto& [suffix, part] : quantized_parts) {
      if (quantized->*part) tensors[name + '.' + suffix] = quantized->*part;
      layout[3] |= int(bool(quantized->*part)) << i++;
    }
  } else {
    tensors[name + ".floats"] = std::get<Tensor>(matrix);
  }
  tensors[name + ".layout"] = Tensor::of(layout);
}

HostMatrix read_matrix(const SafetensorsFile& file, const MatrixRequest& request, Arena& arena) {
  const std::string name = request.name();
  const Dims layout = read_integers(file, name + ".layout", 4);
  const Shape shape{request.outputs(), request.inputs};
  const auto require_fit = [&](bool fits) {
    require(fits, converted_file, ": ", quote(name), " is not the matrix of ", to_string(shape),
            " that config.json calls for");
  };
  require_fit(layout[0] == shape[0] && layout[1] == shape[1]);
  if (layout[3] == 0) {
    Tensor floats = file.read(name + ".floats");
    require_fit(floats.shape() == shape && (floats.dtype() == f32 || floats.dtype() == bf16));
    return floats;
  }
  QuantizedMatrix matrix{shape[0], shape[1], int(layout[2])};
  for (int i = 0; const auto& [suffix, part] : quantized_parts) {
    if (!(layout[3] >> i++ & 1)) continue;
    const std::string key = name + '.' + suffix;
    matrix.*part = arena.allocate(file.dtype(key), file.shape(key));
    file.read_rows(key, 0, matrix.*part);
  }
  require_fit(matrix.codes && matrix.scales);
  return matrix;
}

}  // namespace weft::zoo
