// erfinv(x) / x is smooth in s = sqrt(4 - log(1 - x²)) - 2. The rational functions here are minimax
// fits to it, whose relative errors are 9e-8 for f32 and 3e-17 for f64.

#include "ops/math/inverse_erf.h"

#include <cmath>
#include <numbers>
#include <span>

namespace weft::math {
namespace {

// Each starts with its constant term.
constexpr double f32_above[] = {0.886227,     0.8836036738, 1.050176447,  0.7809576376,
                                0.5261116634, 0.2515786157, 0.1424225645, 0.03422666007};
constexpr double f32_below[] = {
    1, -0.05014562902, 0.7669311886, 0.168264255, 0.1950556898, 0.07595281215, 0.03418880814};
// For s up to 2.
constexpr double center_above[] = {
    0.8862269254527579,   0.12119778261940932,  0.9064717775171262,    0.2867877601711237,
    0.39739227840535224,  0.14765906515354785,  0.10112131315091868,   0.03301355945651839,
    0.014600070542717005, 0.003722606013486663, 0.0011590186328676454, 0.00018282106072751894};
constexpr double center_below[] = {1.0,
                                   -0.9104404981906983,
                                   1.5059429505335775,
                                   -0.760847336357658,
                                   0.6287225247092834,
                                   -0.15920797055953523,
                                   0.0891071963004114,
                                   -0.0048215639195621305,
                                   0.00488034864028092,
                                   0.0006064159361293064,
                                   0.00019063212569661968};
// Beyond that, in s - 2.
constexpr double tail_above[] = {
    3.299327123927483,      9.161068155801457,      14.276361190961984,   15.629521265893382,
    13.215176915872254,     9.001489846831095,      5.036658783428621,    2.3215220968129526,
    0.8677373522023945,     0.24233146173646505,    0.04409663172218264,  0.004597158565508023,
    0.00024138974347079966, 5.3263003289046884e-06, 3.435506767325652e-08};
constexpr double tail_below[] = {1.0,
                                 2.4241730693017263,
                                 3.485862349361344,
                                 3.5369363228291393,
                                 2.796832852730435,
                                 1.778573238349789,
                                 0.9264689341549771,
                                 0.3930689510264397,
                                 0.13220386389412092,
                                 0.02987406570318255,
                                 0.003734560531628652,
                                 0.00022080188005999985,
                                 5.18893859710129e-06,
                                 3.43549916114753e-08};

Prim polynomial(Prim x, std::span<const double> terms) {
  return (terms.size() == 2 ? x * terms[1] : x * polynomial(x, terms.subspan(1))) + terms[0];
}

// `rest` is 1 - x², which keeps the digits that x loses near its ends.
Prim inverse_erf(Prim x, Prim rest) {
  const Prim s = sqrt(4 - log(rest)) - 2;
  const Prim ratio = x.dtype() == f32
                         ? polynomial(s, f32_above) / polynomial(s, f32_below)
                         : where(s < 2, polynomial(s, center_above) / polynomial(s, center_below),
                                 polynomial(s - 2, tail_above) / polynomial(s - 2, tail_below));
  return x * where(equal(rest, 0), INFINITY, ratio);
}

}  // namespace

Prim inverse_erf(Prim x) { return inverse_erf(x, (1 - x) * (1 + x)); }

Prim normal_quantile(Prim p) {
  return inverse_erf(2 * p - 1, 4 * p * (1 - p)) * std::numbers::sqrt2;
}

}  // namespace weft::math
