// Highway includes this once for each instruction set.

#if defined(WEFT_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_EPILOGUE_INL_H
#undef WEFT_EPILOGUE_INL_H
#else
#define WEFT_EPILOGUE_INL_H
#endif

#include <hwy/highway.h>

#include "devices/cpu/epilogue.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A NaN stays one.
template <class Vector>
HWY_INLINE Vector clamped(Vector x, Vector lowest, Vector highest) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // These instructions give their second operand if either is a NaN.
  return hn::Min(highest, hn::Max(lowest, x));
#else
  return hn::IfThenElse(hn::Lt(x, lowest), lowest, hn::IfThenElse(hn::Gt(x, highest), highest, x));
#endif
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> finished(Tag tag, hn::Vec<Tag> sum, const Epilogue& epilogue,
                                 int64_t element, int64_t column) {
  if (epilogue.center) sum = hn::Sub(sum, hn::LoadU(tag, epilogue.center + column));
  if (epilogue.scale) sum = hn::Mul(sum, hn::LoadU(tag, epilogue.scale + column));
  if (epilogue.bias) sum = hn::Add(sum, hn::LoadU(tag, epilogue.bias + column));
  if (epilogue.residual) sum = hn::Add(sum, hn::LoadU(tag, epilogue.residual + element));
  return clamped(sum, hn::Set(tag, epilogue.lowest), hn::Set(tag, epilogue.highest));
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
