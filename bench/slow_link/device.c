// An emulated device with a fast core behind a slow link, to try placement on. It computes nothing:
// it only takes the time that such a device would.

#define _POSIX_C_SOURCE 200809L

#include <string.h>
#include <time.h>
#include <weft/plugin.h>

static const double flops_per_ns = 2000, elements_per_ns = 50, launch_ns = 10e3;
static const double link_bytes_per_ns = 1, transfer_ns = 30e3;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static const char* spend(double nanoseconds) {
  for (const double end = now() + nanoseconds; now() < end;) continue;
  return NULL;
}

static const char* open_device(void** device) { return *device = NULL; }
static void close_device(void* device) {}
static const char* allocate(void* device, size_t bytes, void** memory) { return *memory = NULL; }
static void release(void* device, void* memory) {}

static const char* upload(void* device, void* memory, size_t offset, const void* from,
                          size_t bytes) {
  return spend(transfer_ns + (double)bytes / link_bytes_per_ns);
}

static const char* download(void* device, void* memory, size_t offset, void* to, size_t bytes) {
  memset(to, 0, bytes);
  return upload(device, memory, offset, to, bytes);
}

static int64_t take(void* device, const WeftInstruction* const* all, int64_t count,
                    double* nanoseconds) {
  return 1;
}

static const char* run(void* device, const WeftInstruction* const* all, int64_t count) {
  const WeftView* result = all[0]->results[0];
  double elements = 1;
  for (int64_t axis = 0; axis < result->rank; ++axis) elements *= (double)result->dims[axis];
  const double depth =
      strcmp(all[0]->primitive, "matmul") ? 0 : (double)all[0]->operands[0]->dims[result->rank - 1];
  return spend(launch_ns + elements / elements_per_ns + 2 * elements * depth / flops_per_ns);
}

const WeftPlugin* weft_plugin(void) {
  static const WeftPlugin plugin = {sizeof plugin, WEFT_PLUGIN_VERSION,
                                    "SLOWLINK",    "an emulated 2 TFLOP/s behind 1 GB/s",
                                    256 << 20,     0,
                                    open_device,   close_device,
                                    allocate,      release,
                                    upload,        download,
                                    take,          run};
  return &plugin;
}
