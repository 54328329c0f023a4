#include "devices/gpu/on_stand_in.h"
#include "runtime/environment/gpu_check.h"
#include "support/cache_folder.h"
#include "support/scratch_folder.h"

namespace weft::testing {
namespace {

using Catch::Contains;

struct NewDriver : OnStandIn {
  test::ScratchFolder folder;
  test::CacheFolder cache{folder.path()};
};

TEST_CASE_METHOD(NewDriver, "a GPU is checked once for each driver") {
  configure_stand_in({.driver_version = 13'010});
  CHECK(find_sound_gpus().usable.size() == 2);
  CHECK(take_counts()["graph"] > 0);
  CHECK(find_sound_gpus().usable.size() == 2);
  CHECK(take_counts().empty());
  CHECK(!std::filesystem::is_empty(folder / "checks"));
}

TEST_CASE_METHOD(NewDriver, "a GPU that gives wrong answers is not used") {
  configure_stand_in({.computes = false, .driver_version = 13'020});
  const GpuSearch search = find_sound_gpus();
  CHECK(search.usable.empty());
  CHECK_THAT(search.problems.at(0), Contains("failed its self-check: its convolution gives"));

  Graph g;
  const Value x = g.input("x", f32, {});
  CHECK(Session(g).run({{{x, Tensor::scalar(2.0F)}}, {x * x}})[0].item<float>() == 4);
  CHECK_THROWS_WITH(Session(g, on_gpu), Contains("UNAVAILABLE") && Contains("self-check"));
}

TEST_CASE_METHOD(NewDriver, "a GPU that was full at its check is tried again") {
  configure_stand_in({.memory_bytes = 0, .driver_version = 13'030});
  CHECK_THAT(find_sound_gpus().problems.at(0), Contains("could not allocate"));
  CHECK(!std::filesystem::exists(folder / "checks"));
}

}  // namespace
}  // namespace weft::testing
