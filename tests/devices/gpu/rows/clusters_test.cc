// GPUs of different tasks and ranks: the stand-in's, or with WEFT_TEST_GPU=real the machine's own.

#include "devices/gpu/communicator.h"
#include "devices/gpu/gpu_device.h"
#include "devices/gpu/on_gpus.h"
#include "support/local_cluster.h"
#include "support/ranks.h"

namespace weft::testing {
namespace {

struct WithNccl : OnGpus {
  WithNccl() {
    if (stand_in) stand_in_for_nccl();
  }
};

TEST_CASE_METHOD(WithNccl, "an edge joins the GPUs of two tasks", "[gpu]") {
  Graph g;
  const Value x = g.input("x", f32, {64, 128});
  const Value product = test::on(g, "/job:worker/task:0/device:GPU:0",
                                 [&] { return matmul(x, x, {.transpose_b = true}); });
  const Value y =
      test::on(g, "/job:worker/task:1/device:GPU:0", [&] { return tanh(product * 0.1); });
  const StepSpec spec{{x}, {y, gradients(y, x)[0]}};
  const Tensor feed = floats({64, 128});
  const test::LocalCluster cluster({.credentials = test::plaintext, .device = "gpu"});
  check_close(cluster.session(g).prepare(spec)({feed}), Session(g, on_cpu).prepare(spec)({feed}));
  if (stand_in) CHECK(take_counts()["kernel"] >= 3);
}

TEST_CASE_METHOD(WithNccl, "a task keeps to its limit on a GPU's memory", "[gpu]") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic});
  const test::LocalCluster cluster(
      {.credentials = test::plaintext, .device = "gpu", .gpu_memory_limit = 100'000});
  const Step step = cluster.session(g).prepare({{x}, {x + x}});
  CHECK(step({Tensor(f32, {1000})})[0].count() == 1000);
  CHECK_THROWS_WITH(step({Tensor(f32, {50'000})}), Catch::Contains("of its 100000"));
}

TEST_CASE_METHOD(WithNccl, "NCCL's calls work for a single rank", "[gpu]") {
  const std::unique_ptr<Device> device = make_gpu_device(0, {});
  const Tensor x = floats({300});
  const Tensor on_device = device->memory()->copy(x);
  REQUIRE(nccl_gpu_of(on_device) == 0);
  const auto alone = make_communicator(new_communicator_id(), 0, 1, 0, {});
  check_close(
      {alone->all_reduce(on_device), alone->all_gather(on_device), alone->broadcast(on_device, 0)},
      {x, x.reshaped({1, 300}), x});
}

TEST_CASE_METHOD(WithNccl, "collectives use NCCL only unencrypted, and with a GPU for each rank",
                 "[gpu]") {
  const auto [ranks, always_encrypt] =
      GENERATE(table<int, bool>({{2, false}, {2, true}, {3, false}}));
  const auto results = on_ranks(ranks, {.always_encrypt = always_encrypt}, [](Group& group) {
    Graph g;
    const auto on = g.device(group.device());
    const Value fed = g.input("x", f32, {5000}), x = fed + group.rank();
    const Values values{group.all_reduce(x), group.all_gather(x * 2), group.broadcast(-x, 1),
                        group.all_reduce(cast(x, i64))};
    Values maxima;
    for (const Value& value : values) maxima.push_back(max(cast(value, f32)));
    const Step step = Session(g, on_gpu).prepare({{fed}, {stack(maxima)}});
    step({Tensor(f32, {5000})});
    return numbers_in(step({Tensor::of(std::vector<float>(5000, 1))})[0]);
  });
  const double total = ranks * (ranks + 1) / 2.0;
  for (const Numbers& result : results) CHECK(result == Numbers{total, 2.0 * ranks, -2, total});
  if (stand_in) CHECK(take_counts()["collective"] == (ranks == 2 && !always_encrypt ? 8 : 0));
}

}  // namespace
}  // namespace weft::testing
