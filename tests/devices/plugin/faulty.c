// The sample plug-in, with the fault that the environment variable FAULT names.

#define weft_plugin sound_plugin
#include "../../../examples/plugin/sample_device.c"
#undef weft_plugin

static const char* refuse_to_open(void** device) { return (void)device, "the card is missing"; }

static const char* overheat(void* device, const WeftInstruction* const* all, int64_t count) {
  return (void)device, (void)all, (void)count, "it is too hot";
}

static const char* miscalculate(void* device, const WeftInstruction* const* all, int64_t count) {
  run(device, all, count);
  if (is(all[0]->primitive, "matmul")) *element(all[0]->results[0], 0) += 1;
  return NULL;
}

const WeftPlugin* weft_plugin(void) {
  static WeftPlugin plugin;
  plugin = *sound_plugin();
  const char* fault = getenv("FAULT");
  if (is(fault, "version")) plugin.version = 99;
  if (is(fault, "size")) plugin.size = 16;
  if (is(fault, "newer")) plugin.size += 64;
  if (is(fault, "function")) plugin.download = NULL;
  if (is(fault, "open")) plugin.open = refuse_to_open;
  if (is(fault, "run")) plugin.run = overheat;
  if (is(fault, "sums")) plugin.run = miscalculate;
  if (is(fault, "inexact")) plugin.tolerance = 0.1;
  return &plugin;
}
