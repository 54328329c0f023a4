// The Fourier transforms of <weft/ops/complex.h>.

#include "core/dtypes.h"
#include "ops/api/typed_call.h"
#include "weft/ops/complex.h"

namespace weft {
namespace {

std::string op_for(std::string_view stem, int64_t axes, Location where) {
  if (axes >= 1 && axes <= 3) return axes == 1 ? std::string(stem) : cat(stem, axes, 'D');
  throw Error(Code::invalid_argument, cat("a Fourier transform has 1, 2 or 3 axes, got ", axes), {},
              where);
}

Value real_transform(std::string_view stem, const Value& x, const Ints& lengths, Location where) {
  const Value sizes = cast(lengths.resolve(x.graph()), i32, where);
  if (sizes.shape().rank() != 1 || !sizes.shape().is_static()) {
    throw Error(Code::invalid_argument,
                cat("the lengths must be a vector of known size, got ", sizes.shape()), {}, where);
  }
  const bool is_wide = real_type_of(x.dtype()) == f64;
  return call(op_for(stem, sizes.shape()[0], where), {x, sizes},
              {{"Treal", is_wide ? f64 : f32}, {"Tcomplex", is_wide ? c128 : c64}}, where);
}

Value as_complex(const Value& z, Location where) {
  return is_float(z.dtype()) ? cast(z, z.dtype() == f64 ? c128 : c64, where) : z;
}

}  // namespace

Value fft(const Value& z, int axes, Location where) {
  return call(op_for("FFT", axes, where), {as_complex(z, where)}, {}, where);
}

Value ifft(const Value& z, int axes, Location where) {
  return call(op_for("IFFT", axes, where), {as_complex(z, where)}, {}, where);
}

Value rfft(const Value& x, const Ints& lengths, Location where) {
  return real_transform("RFFT", x, lengths, where);
}

Value irfft(const Value& z, const Ints& lengths, Location where) {
  return real_transform("IRFFT", z, lengths, where);
}

Value rfft(const Operand& x) {
  const TypedCall typed("rfft", x.value(), x.where());
  return rfft(x.value(), {size_at(x.value(), -1)});
}

Value irfft(const Operand& z) {
  const TypedCall typed("irfft", z.value(), z.where());
  return irfft(z.value(), {(size_at(z.value(), -1) - 1) * 2});
}

}  // namespace weft
