// Prints how many milliseconds weft takes for one of the jobs of jobs.py, which runs it.
//
//   jobs NAME PATH SIZE

#include <weft/batches.h>
#include <weft/cores.h>
#include <weft/weft.h>

#include <cstdio>

#include "timing.h"

using namespace weft;
namespace fs = std::filesystem;

namespace {

// Of square images in colour.
double read_records(const fs::path& path, bool are_png, int side) {
  const auto decode = [=](const Values& columns, const Value&) {
    const Values features = parse_examples(columns[0], {{"image", DType::string}, {"label", i64}});
    return Values{are_png ? decode_images(features[0], {side, side}, 3)
                          : cast(decode_raw(features[0], u8, {side, side, 3}), f32) / 255,
                  features[1]};
  };
  return median_ms(0, [&] {
    Batches batches(tfrecord_source({path}),
                    {.size = 64, .transform = decode, .threads = usable_cores()});
    while (batches.next()) continue;
  });
}

double use_checkpoint(const fs::path& folder, bool restores, int side) {
  Graph g;
  for (int i = 0; i < 100; ++i)
    g.variable("w" + std::to_string(i), {side, side}, init::he_normal());
  const Session session(g);
  const Checkpoints checkpoints(folder);
  checkpoints.save(session, 0);
  return median_ms(0, [&] {
    restores ? void(checkpoints.restore_latest(session)) : void(checkpoints.save(session, 0));
  });
}

// Builds a chain, differentiates it and runs it once.
double prepare_graph(int nodes) {
  return milliseconds_of([&] {
    Graph g;
    const Value x = g.input("x", f32, {8}), w = g.input("w", f32, {8});
    Value y = x;
    for (int i = 0; i < nodes / 2; ++i) y = tanh(y * w);
    const Tensor zeros(f32, {8});
    Session(g).run({{{x, zeros}, {w, zeros}}, gradients(sum(y), {x, w})});
  });
}

double time_job(const std::string& name, const fs::path& path, int size) {
  if (name == "raw" || name == "png") return read_records(path, name == "png", size);
  if (name == "save" || name == "restore") return use_checkpoint(path, name == "restore", size);
  if (name == "open") return median_ms(0, [&] { Model model(path); });
  if (name == "graph") return prepare_graph(size);
  throw std::invalid_argument("there is no job called " + name);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) return std::fputs("usage: jobs NAME PATH SIZE\n", stderr), 2;
  std::printf("%f\n", time_job(argv[1], argv[2], std::stoi(argv[3])));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
