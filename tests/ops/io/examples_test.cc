#include "ops/io/wire.h"
#include "ops/op_case.h"

namespace weft::testing {
namespace {

using DTypes = std::vector<DType>;
using Keys = std::vector<std::string>;
using Shapes = std::vector<Shape>;

std::string feature(const std::string& key, int kind, const std::string& list) {
  return wire_field(1, wire_field(1, key) + wire_field(2, wire_field(kind, list)));
}

std::string words(const std::string& key, const Keys& elements) {
  std::string list;
  for (const std::string& element : elements) list += wire_field(1, element);
  return feature(key, 1, list);
}

std::string floats(const std::string& key, const std::vector<float>& elements) {
  std::string packed;
  for (const float element : elements) packed += bytes_of(element);
  return feature(key, 2, wire_field(1, packed));
}

// Each is below 128, and so one byte. They are not packed.
std::string integers(const std::string& key, const Dims& elements) {
  std::string list;
  for (const std::int64_t element : elements) list += {'\x08', char(element)};
  return feature(key, 3, list);
}

const std::string full =
    wire_field(1, floats("x", {1, 2}) + integers("ids", {7, 8, 9}) + words("tags", {"a", ""}));
const std::string partial =
    wire_field(1, integers("ids", {1}) + integers("ids", {5}) + words("other", {"z"}));
const Tensor no_names = strings({});
const Tensor required = Tensor(f32, {0});
const Tensor fallback = Tensor::of<float>({-1, -2});

// For ParseExampleV2 with one dense feature.
Attrs dense_only(const Shape& shape) {
  return {{"num_sparse", 0},
          {"sparse_types", DTypes{}},
          {"dense_shapes", Shapes{shape}},
          {"ragged_value_types", DTypes{}},
          {"ragged_split_types", DTypes{}}};
}

Reject bad_dense(const std::string& second, const std::string& key, const Tensor& dense_default,
                 const Shape& shape, const std::string& message) {
  return {
      {strings({full, second}), no_names, strings({}), strings({key}), strings({}), dense_default},
      dense_only(shape),
      message};
}

// A list "x" with those steps, each of one or more floats.
std::string sequence_of(const std::vector<std::vector<float>>& steps) {
  std::string list;
  for (const std::vector<float>& step : steps) {
    std::string packed;
    for (const float element : step) packed += bytes_of(element);
    list += wire_field(1, wire_field(2, wire_field(1, packed)));
  }
  return wire_field(2, wire_field(1, wire_field(1, "x") + wire_field(2, list)));
}

const OpCases sequence_cases([] {
  const Tensor none = strings({}), ids = strings({"ids"}), x = strings({"x"});
  const Tensor batch =
      strings({full + sequence_of({{1, 2}, {3, 4}}), partial, sequence_of({{5, 6}})});
  const Attrs dense = {{"Nfeature_list_dense", 1},
                       {"feature_list_dense_types", DTypes{f32}},
                       {"feature_list_dense_shapes", Shapes{{2}}}};
  const Attrs others = {{"Ncontext_sparse", 1},
                        {"context_sparse_types", DTypes{i64}},
                        {"Nfeature_list_sparse", 1},
                        {"feature_list_sparse_types", DTypes{f32}},
                        {"feature_list_ragged_value_types", DTypes{f32}},
                        {"feature_list_ragged_split_types", DTypes{i32}}};
  const Tensor uneven = text(partial + sequence_of({{1}, {2, 3}}));
  return std::vector<OpCase>{{
      .op = "ParseSequenceExampleV2",
      .samples = {{{batch, none, none, none, none, none, x, none, bools({true})},
                   dense,
                   {values({1, 2, 3, 4, 0, 0, 0, 0, 5, 6, 0, 0}, {3, 2, 2}), ints({2, 0, 1})}},
                  {{uneven, none, ids, none, none, x, none, x, bools({})},
                   others,
                   {ints({0}, {1, 1}), ints({5}), ints({1}), ints({0, 0, 1, 0, 1, 1}, {3, 2}),
                    values({1, 2, 3}), ints({2, 2}), values({1, 2, 3}), ints({0, 2}),
                    ints({0, 1, 3})}}},
      .rejects = {{{batch, none, none, none, none, none, x, none, bools({false})},
                   dense,
                   "of example 1 is missing"},
                  {{uneven, none, none, none, none, none, x, none, bools({true})},
                   dense,
                   "a step of 1 values"},
                  {{text("\x12\x05"), none, none, none, none, none, x, none, bools({true})},
                   dense,
                   "not a serialized SequenceExample"},
                  {{batch, none, ids, none, none, none, x, none, bools({true})},
                   dense,
                   "there are 1 keys"}},
  }};
});

std::vector<OpCase> rows() {
  const Tensor batch = strings({full, partial, ""});
  const Tensors sparse_ids_and_dense_x = {ints({0, 0, 0, 1, 0, 2, 1, 0}, {4, 2}),
                                          ints({7, 8, 9, 5}), ints({3, 3}),
                                          values({1, 2, -1, -2, -1, -2}, {3, 2})};
  Tensors with_ragged_tags = sparse_ids_and_dense_x;
  with_ragged_tags.insert(with_ragged_tags.end(), {strings({"a", ""}), ints({0, 2, 2, 2})});
  const Attrs::value_type sparse_types = {"sparse_types", DTypes{i64}};
  const Attrs::value_type dense_shapes = {"dense_shapes", Shapes{Shape{2}}};
  return {
      {
          .op = "ParseExample",
          .samples = {{{batch, no_names, text("ids"), text("x"), fallback},
                       {{"Nsparse", 1}, {"Ndense", 1}, sparse_types, dense_shapes},
                       sparse_ids_and_dense_x}},
          .rejects = {{{text(full), no_names, text("ids"), text("x"), fallback},
                       {{"Nsparse", 1}, {"Ndense", 1}, sparse_types, dense_shapes},
                       "serialized must have rank 1"}},
      },
      {
          .op = "ParseExampleV2",
          .samples =
              {
                  {{batch, no_names, strings({"ids"}), strings({"x"}), strings({"tags"}), fallback},
                   {{"num_sparse", 1},
                    sparse_types,
                    dense_shapes,
                    {"ragged_value_types", DTypes{DType::string}},
                    {"ragged_split_types", DTypes{i32}}},
                   with_ragged_tags},
                  {{batch, no_names, strings({}), strings({"ids"}), strings({}),
                    integer(-1).cast(i64)},
                   dense_only({dynamic}),
                   {ints({7, 8, 9, 5, -1, -1, -1, -1, -1}, {3, 3})}},
                  {{text(full), no_names, strings({}), strings({"x"}), strings({}), required},
                   dense_only({2, 1}),
                   {values({1, 2}, {2, 1})}},
                  {{strings({}), no_names, strings({}), strings({"x"}), strings({}), required},
                   dense_only({2}),
                   {values({}, {0, 2})}},
              },
          .rejects =
              {
                  bad_dense(partial, "x", required, {2}, "\"x\" of example 1 is missing"),
                  bad_dense(full, "x", required, {3}, "has 2 values for the shape [3]"),
                  bad_dense(full, "x", Tensor(f32, {}), {dynamic, 3},
                            "has 2 values for the shape [?,3]"),
                  bad_dense(full, "ids", required, {3}, "holds i64, not f32"),
                  bad_dense(full, "x", fallback, {3}, "the default for the shape [3]"),
                  bad_dense(full.substr(0, 9), "x", required, {2},
                            "example 1 is not a serialized Example"),
              },
      },
      {
          .op = "ParseSingleExample",
          .samples = {{{text(full), required},
                       {{"num_sparse", 1},
                        {"sparse_keys", Keys{"ids"}},
                        {"dense_keys", Keys{"x"}},
                        sparse_types,
                        dense_shapes},
                       {ints({0, 1, 2}, {3, 1}), ints({7, 8, 9}), ints({3}), values({1, 2})}}},
      },
  };
}

const OpCases cases(rows);

}  // namespace
}  // namespace weft::testing
