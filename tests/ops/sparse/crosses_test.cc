#include "ops/array/moves.h"

namespace weft::testing {
namespace {

Attrs crossing(DType out_type, int buckets, std::vector<DType> dense_types = {i64}) {
  return {{"N", 1},
          {"sparse_types", std::vector{DType::string}},
          {"dense_types", std::move(dense_types)},
          {"hashed_output", out_type == i64},
          {"num_buckets", buckets},
          {"hash_key", std::int64_t{0xDECAFCAFFE}},
          {"out_type", out_type},
          {"internal_type", out_type}};
}

// The hashes are TensorFlow 2.19's.
const OpCases cases([] {
  const Tensor indices = longs({0, 0, 0, 1, 2, 0}, {3, 2});
  const Tensor words = strings({"a", "b", "c"});
  const Tensor sizes = longs({3, 2});
  const Tensor numbers = longs({1, 2, 3, 4, 5, -6}, {3, 2});
  const Tensor places = longs({0, 0, 0, 1, 0, 2, 0, 3, 2, 0, 2, 1}, {6, 2});
  return std::vector<OpCase>{
      {.op = "SparseCross",
       .samples = {{{indices, words, sizes, numbers},
                    crossing(DType::string, 0),
                    {places, strings({"a_X_1", "a_X_2", "b_X_1", "b_X_2", "c_X_5", "c_X_-6"}),
                     longs({3, 4})}},
                   {{indices, words, sizes, numbers},
                    crossing(i64, 0),
                    {places, longs({2928842892298887678, 7560904255693475987, 5354134812324246176,
                                    85918459618309357, 4707660378794676007, 3416122002609312130})}},
                   {{indices, words, sizes,
                     strings({"x", "y", "z", "w", "u", "v"}).reshaped({3, 2})},
                    crossing(i64, 100, {DType::string}),
                    {places, longs({92, 47, 4, 5, 91, 31})}}},
       .rejects = {{{indices, words, longs({4, 2}), numbers}, crossing(i64, 0), "as many rows"}}},
  };
});

}  // namespace
}  // namespace weft::testing
