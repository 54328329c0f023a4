#pragma once

// Spectra of signals, which lie along the last axis. <weft/ops/complex.h> has the transforms.

#include "weft/graph.h"
#include "weft/ops/complex.h"
#include "weft/ops/math.h"

#pragma GCC visibility push(default)
namespace weft {

// Moves the zero frequency to the middle of the axes, and back.
Value fftshift(const Value& x, const AxisList& axes, Location where = here());
Value ifftshift(const Value& x, const AxisList& axes, Location where = here());
// The frequency of each element of `fft`, or `rfft`, of `count` samples that are `spacing` apart.
Value fftfreq(Graph graph, const Operand& count, double spacing = 1, DType dtype = f32,
              Location where = here());
Value rfftfreq(Graph graph, const Operand& count, double spacing = 1, DType dtype = f32,
               Location where = here());

// The periodic form, which suits `stft`.
Value hann_window(Graph graph, const Operand& length, DType dtype = f32, Location where = here());
// [..., samples] as [..., windows, length]: every whole window that starts at a multiple of `hop`.
Value sliding_windows(const Value& x, const Operand& length, int hop = 1, Location where = here());
// The `rfft` of each of those windows times `window`: [..., windows, frequencies].
Value stft(const Value& x, const Value& window, int hop, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
