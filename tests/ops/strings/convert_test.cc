// Strings as numbers, hashes and other encodings.

#include <cmath>
#include <limits>

#include "ops/op_case.h"

namespace weft::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Tensor longs(const Dims& elements) { return Tensor::of(elements); }

std::vector<OpCase> number_rows() {
  const Tensor reals = values({1.5, -0.25, 1024});
  return {
      {
          .op = "AsString",
          .samples =
              {
                  {{reals}, {}, {strings({"1.500000", "-0.250000", "1024.000000"})}},
                  {{reals},
                   {{"precision", 2}, {"width", 6}, {"fill", "0"}},
                   {strings({"001.50", "-00.25", "1024.00"})}},
                  {{reals},
                   {{"precision", 1}, {"scientific", true}},
                   {strings({"1.5e+00", "-2.5e-01", "1.0e+03"})}},
                  {{reals}, {{"shortest", true}}, {strings({"1.5", "-0.25", "1024"})}},
                  {{values({NAN, -infinity})}, {}, {strings({"nan", "-inf"})}},
                  {{values({-128, 7}, {2, 1})},
                   {{"width", 3}},
                   {strings({"-128", "  7"}).reshaped({2, 1})},
                   {i8, i32, i64}},
                  {{Tensor::scalar(~std::uint64_t{0})}, {}, {text("18446744073709551615")}},
                  {{bools({true, false})}, {}, {strings({"true", "false"})}},
                  {{strings({"ab", "abcde"})},
                   {{"width", 4}, {"fill", "-"}},
                   {strings({"ab  ", "abcde"})}},
              },
          .rejects = {{{integer(1)}, {{"precision", 2}}, "only for floats"},
                      {{real(1)}, {{"scientific", true}, {"shortest", true}}, "exclude each other"},
                      {{real(1)}, {{"fill", "n"}}, "fill must be one of"},
                      {{real(1)}, {{"width", 100000}}, "must be at most"}},
      },
      {
          .op = "StringToNumber",
          .samples =
              {
                  {{strings({"1.5", " -2e3 ", "+.5", "1.", "0x10", "1e50", "-inf", "nan"})},
                   {},
                   {values({1.5, -2000, 0.5, 1, 16, infinity, -infinity, NAN})}},
                  {{text("0.1")}, {{"out_type", f64}}, {real(0.1)}},
                  {{strings({"+5", " -2147483648"})},
                   {{"out_type", i32}},
                   {ints({5, -2147483648})}},
                  {{strings({"9007199254740993"})},
                   {{"out_type", i64}},
                   {longs({9007199254740993})}},
                  {{strings({"4294967295"})}, {{"out_type", u32}}, {longs({4294967295})}},
              },
          .rejects = {{{text("")}, {}, "\"\" is not a number"},
                      {{text("1,5")}, {}, "\"1,5\" is not a number"},
                      {{text("1.0")}, {{"out_type", i32}}, "of type i32"},
                      {{text("2147483648")}, {{"out_type", i32}}, "of type i32"},
                      {{text("-1")}, {{"out_type", u64}}, "of type u64"}},
      },
      {
          .op = "StringFormat",
          .samples =
              {
                  {{ints({0, 1, 2, 3, 4, 5, 6}), text("s"),
                    Tensor::of<float>({1.5, 2, 3, 0.1}, {2, 2})},
                   {{"template", "%s, %s: %s"}},
                   {text("[0 1 2 ... 4 5 6], \"s\": [[1.5 2]\n [3 0.1]]")}},
                  {{ints({0, 1, 2, 3, 4, 5, 6, 7, 8}, {3, 3})},
                   {{"template", "<{}>"}, {"placeholder", "{}"}, {"summarize", 1}},
                   {text("<[[0 ... 2]\n ...\n [6 ... 8]]>")}},
                  {{ints({0, 1, 2, 3, 4, 5, 6})}, {{"summarize", -1}}, {text("[0 1 2 3 4 5 6]")}},
                  {{ints({})}, {}, {text("[]")}},
              },
          .rejects = {{{integer(1)}, {{"template", "%s %s"}}, "2 placeholders for 1 inputs"}},
      },
  };
}

// The buckets are TensorFlow 2.19's. The lengths reach each branch of each hash.
std::vector<OpCase> hash_rows() {
  const Tensor words = strings({"", "a", "hello", "weft weaves", "0123456789abcdef",
                                "the quick brown fox jumps over the lazy dog", std::string(70, 'x'),
                                std::string("a\0b", 3)});
  const Attrs::value_type count = {"num_buckets", 1000003};
  const Reject no_buckets = {{words}, {{"num_buckets", 0}}, "num_buckets must be positive"};
  return {
      {
          .op = "StringToHashBucket",
          .samples = {{{words},
                       {count},
                       {ints({598820, 789371, 546981, 975020, 14460, 663324, 504971, 359236})}}},
          .rejects = {no_buckets},
      },
      {
          .op = "StringToHashBucketFast",
          .samples = {{{words},
                       {count},
                       {ints({377723, 291400, 497363, 976890, 128007, 34042, 793379, 647238})}}},
          .rejects = {no_buckets},
      },
      {
          .op = "StringToHashBucketStrong",
          .samples = {{{words},
                       {count, {"key", Dims{98765, 132}}},
                       {ints({575476, 455571, 23796, 961542, 392216, 147245, 446351, 804646})}}},
          .rejects = {{{words}, {count, {"key", Dims{1}}}, "key must be two numbers"}},
      },
  };
}

std::vector<OpCase> encoding_rows() {
  const Tensor bytes = strings({"", "f", "foo", "\xFB\xFF"});
  const Tensor bare = strings({"", "Zg", "Zm9v", "-_8"});
  const Tensor padded = strings({"", "Zg==", "Zm9v", "-_8="});
  const Tensor characters = strings({"aé", "", "€😀"});
  const Tensor codes = ints({0x61, 0xE9, 0x20AC, 0x1F600});
  const Tensor splits = longs({0, 2, 2, 4});
  const Tensor malformed = strings({"a\xE2\x82z\xFF\x01", "\xED\xA0\x80"});
  const Attrs::value_type from_utf8 = {"input_encoding", "UTF-8"};
  const Attrs::value_type to_utf8 = {"output_encoding", "UTF-8"};
  return {
      {
          .op = "EncodeBase64",
          .samples = {{{bytes}, {}, {bare}}, {{bytes}, {{"pad", true}}, {padded}}},
      },
      {
          .op = "DecodeBase64",
          .samples = {{{bare}, {}, {bytes}}, {{padded}, {}, {bytes}}},
          .rejects = {{{text("+/8=")}, {}, "not web-safe Base64"}},
      },
      {
          .op = "UnicodeDecode",
          .samples =
              {
                  {{characters}, {from_utf8}, {splits, codes}},
                  {{malformed},
                   {from_utf8, {"errors", "ignore"}, {"Tsplits", i32}},
                   {ints({0, 3, 3}), ints({'a', 'z', 1})}},
              },
          .rejects = {{{malformed}, {from_utf8, {"errors", "strict"}}, "not UTF-8 at byte 1"}},
      },
      {
          .op = "UnicodeDecodeWithOffsets",
          .samples =
              {
                  {{characters}, {from_utf8}, {splits, codes, ints({0, 1, 0, 3})}},
                  {{malformed},
                   {from_utf8, {"replace_control_characters", true}, {"replacement_char", 63}},
                   {ints({0, 5, 8}), ints({'a', 63, 'z', 63, 63, 63, 63, 63}),
                    ints({0, 1, 3, 4, 5, 0, 1, 2})}},
              },
      },
      {
          .op = "UnicodeTranscode",
          .samples = {{{strings({"é\U0001F600", "\xFF"})},
                       {from_utf8, {"output_encoding", "UTF-16-BE"}},
                       {strings({std::string("\0\xE9\xD8\x3D\xDE\0", 6), "\xFF\xFD"})}},
                      {{text(std::string("\xFF\xFE\x3D\xD8\0\xDE\x3D\xD8z\0", 10))},
                       {{"input_encoding", "UTF-16"}, to_utf8},
                       {text("\U0001F600\uFFFDz")}},
                      {{text("\xE9t\xE9")},
                       {{"input_encoding", "ISO-8859-1"}, to_utf8},
                       {text("été")}}},
          .rejects = {{{text("a")}, {{"input_encoding", "runes"}, to_utf8}, "no encoding called"},
                      {{text("a")},
                       {{"input_encoding", "UTF-32-BE"}, to_utf8, {"errors", "strict"}},
                       "not UTF-32-BE at byte 0"}},
      },
      {
          .op = "UnicodeEncode",
          .samples = {{{codes, splits}, {to_utf8}, {characters}},
                      {{ints({0xD800, 'a', -1}), ints({0, 3})},
                       {to_utf8},
                       {strings({"\uFFFDa\uFFFD"})}}},
          .rejects = {{{codes, longs({0, 5})}, {to_utf8}, "must rise from 0 to 4"},
                      {{ints({0x110000}), ints({0, 1})},
                       {to_utf8, {"errors", "strict"}},
                       "not a Unicode character"}},
      },
  };
}

const OpCases numbers(number_rows);
const OpCases hashes(hash_rows);
const OpCases encodings(encoding_rows);

}  // namespace
}  // namespace weft::testing
