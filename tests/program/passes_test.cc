// Each pass, as a program's text before and after.

#include "program/passes/passes.h"

#include <catch2/catch.hpp>

#include "core/text.h"
#include "program/ir/text.h"
#include "program/passes/batching.h"
#include "program/passes/hoisting.h"
#include "program/passes/reuse.h"
#include "support/programs.h"

namespace weft::test {
namespace {

const Tensor matrix(f32, {4, 8}), row(f32, {8}), weights(f32, {8, 8});

// With a first line break, so that the expected text can start on a line of its own.
std::string text(const Program& program) { return '\n' + text_of(program); }

TEST_CASE("what no output needs is dropped") {
  const Sketch sketch({matrix}, [](const Prims& in) -> Prims {
    exp(in[0]);
    return {tanh(in[0])};
  });
  CHECK(text(sketch.program) == R"(
t0[4,8] = map tanh (in0[4,8])
out0[4,8] = copy (t0[4,8])
)");
}

TEST_CASE("a softmax fuses into one map") {
  Sketch sketch({matrix}, [](const Prims& in) -> Prims {
    const Prim e = exp(in[0] - reduce(Fn::max, in[0], {1}, true));
    return {e / reduce(Fn::add, e, {1}, true)};
  });
  CHECK(text(sketch.program) == R"(
t0[4,1] = map reduce_max (in0[4,8])
t1[4,8] = map sub (in0[4,8], t0[4,8]{1,0})
t2[4,8] = map exp (t1[4,8])
t3[4,1] = map reduce_add (t2[4,8])
t4[4,8] = map div (t2[4,8], t3[4,8]{1,0})
out0[4,8] = copy (t4[4,8])
)");
  fuse_maps(sketch.program);
  CHECK(text(sketch.program) == R"(
t0[4,8] = map reduce_max sub exp reduce_add div (in0[32])
out0[4,8] = copy (t0[4,8])
)");
}

TEST_CASE("a map does not fuse with one that it reads transposed") {
  Sketch sketch({weights}, [](const Prims& in) -> Prims {
    const Prim e = exp(in[0]);
    return {e + transpose(e, {1, 0})};
  });
  fuse_maps(sketch.program);
  CHECK(text(sketch.program) == R"(
t0[8,8] = map exp (in0[64])
t1[8,8] = map add (t0[64], t0[8,8]{1,8})
out0[8,8] = copy (t1[8,8])
)");
}

TEST_CASE("planning writes outputs directly") {
  Sketch sketch({matrix, weights},
                [](const Prims& in) -> Prims { return {matmul(matmul(in[0], in[1]), in[1])}; });
  CHECK(text(sketch.program) == R"(
t0[4,8] = matmul (in0[4,8], in1[8,8])
t1[4,8] = matmul (t0[4,8], in1[8,8])
out0[4,8] = copy (t1[4,8])
)");
  plan_memory(sketch.program);
  CHECK(text(sketch.program) == R"(
t0[4,8] = matmul (in0[4,8], in1[8,8])
out0[4,8] = matmul (t0[4,8], in1[8,8])
)");
}

TEST_CASE("products of rows by one matrix are batched") {
  Sketch sketch({matrix, weights}, [](const Prims& in) -> Prims {
    Prim state = narrow(in[0], 0, 0, 1);
    for (int step = 0; step < 4; ++step) state = state * matmul(narrow(in[0], 0, step, 1), in[1]);
    return {state};
  });
  CHECK(text(sketch.program) == R"(
t0[1,8] = matmul (in0[1,8], in1[8,8])
t1[1,8] = map mul (in0[1,8], t0[1,8])
t2[1,8] = matmul (in0[1,8]+8, in1[8,8])
t3[1,8] = map mul (t1[1,8], t2[1,8])
t4[1,8] = matmul (in0[1,8]+16, in1[8,8])
t5[1,8] = map mul (t3[1,8], t4[1,8])
t6[1,8] = matmul (in0[1,8]+24, in1[8,8])
t7[1,8] = map mul (t5[1,8], t6[1,8])
out0[1,8] = copy (t7[1,8])
)");
  batch_products(sketch.program);
  CHECK(text(sketch.program) == R"(
t0[4,8] = matmul (in0[4,8], in1[8,8])
t1[1,8] = map mul (in0[1,8], t0[1,8])
t2[1,8] = map mul (t1[1,8], t0[1,8]+8)
t3[1,8] = map mul (t2[1,8], t0[1,8]+16)
t4[1,8] = map mul (t3[1,8], t0[1,8]+24)
out0[1,8] = copy (t4[1,8])
)");
}

TEST_CASE("the CPU packs steady weights, takes an epilogue, and the packing is hoisted") {
  Sketch sketch({matrix, weights, row}, [](const Prims& in) -> Prims {
    in[1].builder().mark_steady(in[1]);
    return {maximum(matmul(in[0], in[1]) + in[2], 0)};
  });
  fuse_maps(sketch.program);
  CHECK(text(sketch.program) == R"(
t0[4,8] = matmul (in0[4,8], in1[8,8])
t1[4,8] = map add max (t0[32], in2[4,8]{0,1}, c0[32]{0})
out0[4,8] = copy (t1[4,8])
)");
  sketch.device->specialize(sketch.program);
  const std::vector<Hoisted> hoisted = hoist_steady_work(sketch.program);
  // The packed size depends on the processor's vectors.
  REQUIRE(hoisted.size() == 1);
  CHECK_THAT(text(hoisted[0].program), Catch::EndsWith("= pack (in0[8,8])\n"));
  CHECK_THAT(text(sketch.program),
             Catch::StartsWith("\nt0[4,8] = matmul+bias+clamp (in0[4,8], in3["));
}

TEST_CASE("an output may take the memory of an input that it starts as a copy of") {
  const auto reuses = [](const std::function<Prims(const Prims&)>& build) {
    Sketch sketch({matrix, row}, build);
    plan_memory(sketch.program);
    std::string found;
    for (const auto& [input, output, only_appends] : find_reuses(sketch.program))
      found += cat(input, only_appends ? " grows to " : " becomes ", output);
    return found;
  };
  const auto overwritten = [](const Prims& in) {
    return update_slice(in[0], expand_dims(in[1], 0), {2, 0});
  };
  CHECK(reuses([](const Prims& in) -> Prims {
          return {concat({in[0], expand_dims(in[1], 0)}, 0), exp(in[0])};
        }) == "0 grows to 0");
  CHECK(reuses([](const Prims& in) -> Prims { return {concat({in[0], in[0]}, 1)}; }).empty());
  CHECK(reuses([&](const Prims& in) -> Prims { return {overwritten(in)}; }) == "0 becomes 0");
  CHECK(reuses([&](const Prims& in) -> Prims { return {overwritten(in), exp(in[0])}; }).empty());
}

}  // namespace
}  // namespace weft::test
