// A whole device in C. Its memory is the heap, and its kernels are loops for matrix products and
// for a few elementwise functions of float32. weft runs everything else on the CPU. See
// docs/devices.md.

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft/plugin.h>

enum { max_steps = 16, memory_bytes = 1 << 30 };

typedef struct {
  size_t bytes_held;
} Device;

// weft sees only the pointer to this, so it could as well hold an address on a card.
typedef struct {
  size_t bytes;
  char* elements;
} Block;

static int is(const char* name, const char* wanted) { return strcmp(name, wanted) == 0; }

// 1. Memory and copies.

static const char* open_device(void** device) {
  *device = calloc(1, sizeof(Device));
  return *device ? NULL : "there is no memory";
}

static void close_device(void* device) { free(device); }

static const char* allocate(void* opaque, size_t bytes, void** memory) {
  Device* device = opaque;
  if (bytes > memory_bytes - device->bytes_held) return "its 1 GiB is full";
  Block* block = malloc(sizeof(Block) + bytes);
  if (!block) return "there is no memory";
  *block = (Block){bytes, (char*)(block + 1)};
  device->bytes_held += bytes;
  *memory = block;
  return NULL;
}

static void release(void* device, void* memory) {
  ((Device*)device)->bytes_held -= ((Block*)memory)->bytes;
  free(memory);
}

static const char* upload(void* device, void* memory, size_t offset, const void* from,
                          size_t bytes) {
  (void)device;
  memcpy(((Block*)memory)->elements + offset, from, bytes);
  return NULL;
}

static const char* download(void* device, void* memory, size_t offset, void* to, size_t bytes) {
  (void)device;
  memcpy(to, ((Block*)memory)->elements + offset, bytes);
  return NULL;
}

// 2. Kernels.

static int64_t count_of(const WeftView* view) {
  int64_t count = 1;
  for (int64_t axis = 0; axis < view->rank; ++axis) count *= view->dims[axis];
  return count;
}

// The element at that place in row-major order. Following the strides covers transposes, slices and
// broadcasts alike.
static float* element(const WeftView* view, int64_t place) {
  int64_t offset = view->offset;
  for (int64_t axis = view->rank; axis-- > 0; place /= view->dims[axis])
    offset += place % view->dims[axis] * view->strides[axis];
  return (float*)((Block*)view->memory)->elements + offset;
}

// [batch..., m, k] by [batch..., k, n].
static void multiply(const WeftView* a, const WeftView* b, const WeftView* c) {
  const int64_t last = a->rank - 1, m = a->dims[last - 1], k = a->dims[last], n = b->dims[last];
  for (int64_t row = 0; row < count_of(a) / k; ++row) {
    const float* left = element(a, row * k);
    for (int64_t column = 0; column < n; ++column) {
      const float* right = element(b, row / m * k * n + column);
      float sum = 0;
      for (int64_t i = 0; i < k; ++i)
        sum += left[i * a->strides[last]] * right[i * b->strides[last - 1]];
      *element(c, row * n + column) = sum;
    }
  }
}

typedef float (*Function)(float x, float y);

static float add(float x, float y) { return x + y; }
static float subtract(float x, float y) { return x - y; }
static float times(float x, float y) { return x * y; }
static float greater(float x, float y) { return x > y || isnan(x) ? x : y; }
static float exponential(float x, float unused) { return (void)unused, expf(x); }

static Function find_function(const char* name) {
  return is(name, "add")   ? add
         : is(name, "sub") ? subtract
         : is(name, "mul") ? times
         : is(name, "max") ? greater
         : is(name, "exp") ? exponential
                           : NULL;
}

// weft has fused a whole expression into one map, so each element is read and written once.
static void map(const WeftInstruction* instruction) {
  Function functions[max_steps];
  for (int64_t i = 0; i < instruction->step_count; ++i)
    functions[i] = find_function(instruction->steps[i]->function);
  for (int64_t place = 0; place < instruction->rows * instruction->columns; ++place) {
    float values[max_steps];
    for (int64_t i = 0; i < instruction->step_count; ++i) {
      const WeftStep* step = instruction->steps[i];
      const int32_t first = step->arguments[0], last = step->arguments[step->argument_count - 1];
      values[i] = functions[i] ? functions[i](values[first], values[last])
                               : *element(instruction->operands[first], place);
    }
    // Only now, since a result may lie over an operand.
    for (int64_t i = 0; i < instruction->result_count; ++i)
      *element(instruction->results[i], place) = values[instruction->stored[i]];
  }
}

// 3. Which instructions those kernels are for.

static int can_map(const WeftInstruction* instruction) {
  for (int64_t i = 0; i < instruction->step_count; ++i) {
    const WeftStep* step = instruction->steps[i];
    if (!is(step->dtype, "f32") || !is(step->extent, "cell")) return 0;
    if (!is(step->action, "load") && !(is(step->action, "apply") && find_function(step->function)))
      return 0;
  }
  return instruction->step_count <= max_steps;
}

static int64_t take(void* device, const WeftInstruction* const* instructions, int64_t count,
                    double* nanoseconds) {
  (void)device, (void)count;
  const WeftInstruction* first = instructions[0];
  if (is(first->primitive, "map")) return can_map(first);
  if (!is(first->primitive, "matmul") || !is(first->results[0]->dtype, "f32")) return 0;
  // About one multiplication a nanosecond. For maps, weft's own measurements will do.
  const WeftView* a = first->operands[0];
  *nanoseconds = (double)count_of(first->results[0]) * (double)a->dims[a->rank - 1];
  return 1;
}

static const char* run(void* device, const WeftInstruction* const* instructions, int64_t count) {
  (void)device, (void)count;
  const WeftInstruction* only = instructions[0];
  if (is(only->primitive, "map")) {
    map(only);
  } else {
    multiply(only->operands[0], only->operands[1], only->results[0]);
  }
  return NULL;
}

const WeftPlugin* weft_plugin(void) {
  static const WeftPlugin plugin = {
      .size = sizeof(WeftPlugin),
      .version = WEFT_PLUGIN_VERSION,
      .type = "SAMPLE",
      .description = "the sample plug-in: plain loops in C",
      .memory_bytes = memory_bytes,
      .open = open_device,
      .close = close_device,
      .allocate = allocate,
      .release = release,
      .upload = upload,
      .download = download,
      .take = take,
      .run = run,
  };
  return &plugin;
}
