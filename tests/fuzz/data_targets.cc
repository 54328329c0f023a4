// Arrays, records, images, sounds and tables.

#include <sstream>

#include "core/text.h"
#include "formats/tfrecord.h"
#include "fuzz/targets.h"
#include "weft/sources.h"
#include "weft/svm.h"
#include "weft/tensor_io.h"
#include "weft/weights.h"

namespace weft::fuzz {
namespace {

Tensors drain(const Source& source) {
  const Reader next = source.open();
  Tensors last;
  for (Tensors rows = next(); !rows.empty(); rows = next()) last = rows;
  return last;
}

// A step from one tensor of strings, which is prepared only once.
Step step_of(const Shape& shape, const std::function<Values(Graph&, const Value&)>& build) {
  Graph graph;
  const Value text = graph.input("text", DType::string, shape);
  const Values results = build(graph, text);
  return Session(graph, {.threads = 1, .memory_limit = memory_limit}).prepare({{text}, results});
}

Values parse_examples(Graph& graph, const Value& records) {
  const auto keys = [&](const std::vector<std::string>& names) {
    return graph.constant(Tensor::of(names));
  };
  return graph.apply("ParseExampleV2",
                     {records, keys({}), keys({"name"}), keys({"pixels", "label"}), keys({"tags"}),
                      graph.constant(Tensor(f32, {0})), graph.constant(Tensor(i64, {}))},
                     {{"num_sparse", 1},
                      {"sparse_types", std::vector{DType::string}},
                      {"ragged_value_types", std::vector{i64}},
                      {"ragged_split_types", std::vector{i32}},
                      {"dense_shapes", std::vector<Shape>{{2, 2}, {dynamic}}}});
}

Step decoder(const char* op, const Attrs& attrs) {
  return step_of({},
                 [&](Graph& graph, const Value& file) { return graph.apply(op, {file}, attrs); });
}

}  // namespace

void run_arrays(const Parts& parts) {
  const std::filesystem::path file = scratch_file("array", parts[0]);
  const bool was_read = attempt([&] { read_npy(file); }) || attempt([&] { read_idx(file); }) ||
                        attempt([&] { read_weights(scratch_file("a.npz", parts[0])); }) ||
                        attempt([&] { read_weights(scratch_file("a.safetensors", parts[0])); });
  attempt([&] { npy_source(file).open()(); });
  attempt([&] { idx_source(file).open()(); });
  require(was_read, "it is no array");
}

void run_tfrecord(const Parts& parts) {
  static const Step parse = step_of({dynamic}, parse_examples);
  if (attempt([&] { drain(tfrecord_source({scratch_file("records", parts[0])})); })) return;
  std::string file;
  for (const std::string& record : parts) file += framed(record);
  parse(drain(tfrecord_source({scratch_file("records", file)})));
}

void run_media(const Parts& parts) {
  static const Step decoders[] = {
      decoder("DecodeImage", {}), decoder("DecodePng", {{"channels", 4}, {"dtype", u16}}),
      decoder("DecodeJpeg", {{"channels", 1}, {"ratio", 2}, {"try_recover_truncated", true}}),
      decoder("DecodeWav", {})};
  int decoded = 0;
  for (const Step& decode : decoders)
    decoded += attempt([&] { decode({Tensor::scalar(parts[0])}); });
  require(decoded > 0, "it is no image or sound");
}

void run_csv(const Parts& parts) {
  const std::filesystem::path file = scratch_file("table.csv", parts[0]);
  const std::vector<Column> columns = {{"name", DType::string},
                                       {"size", f32, {}, Tensor::scalar(1.0f)},
                                       {"count", i16},
                                       {"is_new", boolean}};
  attempt([&] { drain(csv_source(file, columns, {.decimal_mark = ',', .has_header = false})); });
  drain(csv_source(file, columns));
}

void run_libsvm(const Parts& parts) {
  require(parts.size() == 3, "it takes data, a model and ranges");
  const SessionOptions session{.threads = 1, .device = "cpu", .memory_limit = memory_limit};
  const svm::Data data = svm::read_data(scratch_file("data", parts[0]));
  std::ostringstream out;
  attempt([&] { svm::write_data(svm::scaled(data, svm::find_scaling(data)), out); });
  attempt([&] { svm::train(data, {.cache_bytes = 1 << 20, .session = session}); });
  attempt([&] { svm::scaled(data, svm::read_scaling(scratch_file("ranges", parts[2]))); });
  const svm::Model model = svm::read_model(scratch_file("svm", parts[1]));
  svm::predict(model, data.rows,
               {.probabilities = !model.probability_b.empty(), .session = session});
}

}  // namespace weft::fuzz
