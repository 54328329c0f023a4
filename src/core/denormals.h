#pragma once

// Kernels treat denormal floats as zero, as TensorFlow does: on many CPUs each would cost a hundred
// cycles. A calling thread is the host program's, so it gets its mode back.

namespace weft {

// This thread flushes denormals while it lives.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  unsigned previous_;
};

}  // namespace weft
