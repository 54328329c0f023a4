// Times train_cnn on Fashion-MNIST, fed from memory and from TFRecord files, in turns.
//
//   input_pipeline SCRATCH_FOLDER

#include <weft/batches.h>

#include <cstdio>

#include "../examples/fashion_data.h"
#include "models.h"
#include "timing.h"

using namespace weft;
namespace fs = std::filesystem;

namespace {

constexpr int rounds = 15, steps_per_round = 100;

Batches from_records(const Fashion& data, const fs::path& path, bool as_png) {
  Graph g;
  const Value image = g.input("image", u8, {28, 28, 1});
  const Step encode = Session(g).prepare({{image}, {encode_png(image)}});
  TfRecordWriter writer(path);
  for (int i = 0; i < data.labels.count(); ++i) {
    const Tensor pixels = data.images.rows(i, 1).reshaped({28, 28, 1});
    const std::string raw(reinterpret_cast<const char*>(pixels.bytes().data()), pixels.count());
    writer.write(serialize_example({{"image", as_png ? encode({pixels})[0] : Tensor::scalar(raw)},
                                    {"label", data.labels.rows(i, 1)}}));
  }
  writer.close();
  const auto decode = [=](const Values& columns, const Value&) {
    const Values features = parse_examples(columns[0], {{"image", DType::string}, {"label", i64}});
    return Values{as_png ? decode_images(features[0], {28, 28}, 1)
                         : cast(decode_raw(features[0], u8, {28, 28, 1}), f32) / 255,
                  features[1]};
  };
  return Batches(
      tfrecord_source({path}),
      {.size = batch, .shuffle = 10'000, .epochs = 0, .drop_remainder = true, .transform = decode});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return std::fputs("usage: input_pipeline SCRATCH_FOLDER\n", stderr), 2;
  const fs::path folder = argv[1];
  const Fashion data("train");
  const char* const names[] = {"memory", "raw bytes", "raw bytes, gzip", "PNG"};
  Batches files[] = {from_records(data, folder / "raw.tfrecord", false),
                     from_records(data, folder / "raw.tfrecord.gz", false),
                     from_records(data, folder / "png.tfrecord", true)};
  std::vector<Tensors> in_memory;
  while (in_memory.size() < steps_per_round) in_memory.push_back(*files[0].next());

  Graph g;
  const Value images = g.input("images", f32, {batch, 28, 28, 1}),
              labels = g.input("labels", i64, {batch});
  const Value loss = mean(sparse_softmax_cross_entropy(cnn(images), labels));
  const Step train = Session(g).prepare({{images, labels}, {loss}, {Adam().minimize(loss)}});
  std::vector<double> times[4], ratios[4];
  for (int round = 0; round < rounds; ++round) {
    for (int way = 0; way < 4; ++way) {
      times[way].push_back(milliseconds_of([&] {
                             for (const Tensors& ready : in_memory)
                               train(way == 0 ? ready : *files[way - 1].next());
                           }) /
                           steps_per_round);
      ratios[way].push_back(times[way].back() / times[0].back());
    }
  }
  for (int way = 0; way < 4; ++way)
    std::printf("%-16s %6.2f ms a step  %.2fx\n", names[way], median(times[way]),
                median(ratios[way]));
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
