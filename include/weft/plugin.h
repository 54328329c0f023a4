#ifndef WEFT_PLUGIN_H
#define WEFT_PLUGIN_H

// The C interface of a device in a shared library. It needs nothing else of weft.
// See docs/devices.md.
//
// Each struct starts with its own size, and only ever grows at its end: read a field that a later
// release added only if `size` covers it. Names are strings, and there may be new ones.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Changes only if a plug-in built for the old one could no longer work.
#define WEFT_PLUGIN_VERSION 1

// Some elements of a buffer. There is at least one.
typedef struct WeftView {
  size_t size;
  // Such as "f32", "i64" or "bool".
  const char* dtype;
  int64_t rank;
  const int64_t* dims;
  // In elements. A stride may be zero or negative.
  const int64_t* strides;
  // In `run`: a block from `allocate`, and the first element's place in it, in elements.
  void* memory;
  int64_t offset;
  // Views with the same number are of the same buffer.
  int64_t buffer;
  // If the elements are known beforehand, the first of them in host memory. Otherwise null.
  const void* constant;
  // Of a result: nothing but the next instruction reads it, so a kernel that does both need not
  // write it.
  int32_t is_passed_on;
} WeftView;

// One step of a map, which works on a table of rows by columns.
typedef struct WeftStep {
  size_t size;
  // "load" takes the operand `arguments[0]`, in row-major order. "apply" is `function` of earlier
  // steps. "reduce" combines a step's cells with it. "spread" repeats each row's element along it.
  const char* action;
  // Whether it has an element for each "cell", "row" or "column".
  const char* extent;
  const char* dtype;
  const char* function;
  int64_t argument_count;
  const int32_t* arguments;
} WeftStep;

// Each array has an entry for each spatial axis of a [batch, spatial..., channels] tensor.
typedef struct WeftWindow {
  size_t size;
  int64_t rank;
  const int64_t *sizes, *strides, *dilations, *pad_before, *pad_after;
} WeftWindow;

typedef struct WeftInstruction {
  size_t size;
  // Such as "map", "matmul" or "conv". docs/devices.md defines them.
  const char* primitive;
  // Of a scan, sort, scatter or pool, which kind. Otherwise "".
  const char* function;
  int64_t operand_count;
  const WeftView* const* operands;
  int64_t result_count;
  const WeftView* const* results;
  // Of a convolution or a pool.
  const WeftWindow* window;
  // Of a map. `stored` has the step that each result holds.
  int64_t rows, columns, step_count;
  const WeftStep* const* steps;
  const int32_t* stored;
} WeftInstruction;

// A function that gives a string gives null on success, and otherwise a message that lasts until
// the device's next call. weft makes one call at a time on a device, from any thread, and a call's
// work is done when it returns.
typedef struct WeftPlugin {
  size_t size;
  uint32_t version;
  // Capital letters and digits. "NPU" makes the device "/device:NPU:0".
  const char* type;
  const char* description;
  uint64_t memory_bytes;
  // 0 if results differ from the CPU's only by float32's rounding. Otherwise how far off they may
  // be, as a share of the largest; weft then uses the device only when asked to.
  double tolerance;

  // Once for each session.
  const char* (*open)(void** device);
  void (*close)(void* device);

  // weft never looks inside a block. Offsets here are in bytes.
  const char* (*allocate)(void* device, size_t bytes, void** memory);
  void (*release)(void* device, void* memory);
  const char* (*upload)(void* device, void* memory, size_t offset, const void* from, size_t bytes);
  const char* (*download)(void* device, void* memory, size_t offset, void* to, size_t bytes);

  // How many of these consecutive instructions, from the first on, one kernel of the device does: 0
  // if it has none for the first. It may set `nanoseconds` to how long that takes; otherwise weft
  // estimates it from the device's measured speeds.
  int64_t (*take)(void* device, const WeftInstruction* const* instructions, int64_t count,
                  double* nanoseconds);
  // Runs instructions that `take` took. A later one's result may lie over an earlier one's operand.
  const char* (*run)(void* device, const WeftInstruction* const* instructions, int64_t count);
} WeftPlugin;

// The one symbol that a plug-in exports. The struct lasts as long as the library.
__attribute__((visibility("default"))) const WeftPlugin* weft_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
