#pragma once

// Kernels treat denormal floats as zero, as TensorFlow does: on many CPUs each would cost a hundred
// cycles. The threads are the host program's too, so each gets its mode back.

namespace weft::cpu {

// This thread flushes denormals while it lives.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  unsigned previous_, previous_added_;
};

// This thread has the host's mode while it lives. It goes around a parallel region, whose new
// threads inherit the mode for good.
class HostMode {
 public:
  HostMode();
  HostMode(const HostMode&) = delete;
  ~HostMode();

 private:
  unsigned previous_;
};

// The other threads of an OpenMP team flush while it lives, for a library's parallel regions.
class FlushTeam {
 public:
  explicit FlushTeam(int threads);
  FlushTeam(const FlushTeam&) = delete;
  ~FlushTeam();

 private:
  int threads_;
};

}  // namespace weft::cpu
