// That the stand-in notices what it is there to notice.

#include <unistd.h>

#include <cerrno>

#include "devices/gpu/on_stand_in.h"
#include "devices/gpu/stream.h"

namespace weft::testing {
namespace {

using Catch::Contains;
using gpu::cuda;

struct TwoStreams : OnStandIn {
  TwoStreams() {
    cuda().cuMemAlloc(&device, 4);
    cuda().cuMemHostAlloc(reinterpret_cast<void**>(&pinned), 8, 0);
    pinned[0] = 7;
    pinned[1] = 0;
  }
  ~TwoStreams() {
    finish();
    if (device) cuda().cuMemFree(device);
    cuda().cuMemFreeHost(pinned);
  }
  void upload() { cuda().cuMemcpyHtoDAsync(device, pinned, 4, first.handle()); }
  void download() { cuda().cuMemcpyDtoHAsync(pinned + 1, device, 4, second.handle()); }
  void finish() {
    second.mark().wait();
    first.mark().wait();
  }

  gpu::Context::Current current{gpu::Context::of(0)};
  gpu::Stream first{gpu::Context::of(0)}, second{gpu::Context::of(0)};
  CUdeviceptr device = 0;
  int* pinned = nullptr;
};

TEST_CASE_METHOD(TwoStreams, "the stand-in's work waits until the host does") {
  upload();
  second.follow(first.mark());
  download();
  CHECK(pinned[1] == 0);
  finish();
  CHECK(pinned[1] == 7);
}

TEST_CASE_METHOD(TwoStreams, "the stand-in reports misuse") {
  upload();
  const char* expected = nullptr;
  SECTION("use before ready") {
    download();
    expected = "without waiting for another stream";
  }
  SECTION("use after free") {
    cuda().cuMemFree(std::exchange(device, 0));
    expected = "after it was freed";
  }
  SECTION("pinned memory reused too soon") {
    pinned[0] = 8;
    expected = "before its copy had run";
  }
  SECTION("a wait during a capture") {
    CUgraph graph = nullptr;
    cuda().cuStreamBeginCapture(second.handle(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    cuda().cuStreamSynchronize(first.handle());
    cuda().cuStreamEndCapture(second.handle(), &graph);
    cuda().cuGraphDestroy(graph);
    expected = "a capture forbids";
  }
  finish();
  CHECK_THAT(take_violations(), Contains(expected));
}

// The kernel's own read fails politely, where the program's would be a segmentation fault.
TEST_CASE_METHOD(TwoStreams, "the host cannot read the stand-in's memory") {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  const bool faults = write(ends[1], reinterpret_cast<void*>(device), 4) < 0 && errno == EFAULT;
  for (const int end : ends) close(end);
  CHECK(faults);
}

}  // namespace
}  // namespace weft::testing
