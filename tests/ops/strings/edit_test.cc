// Strings that are joined, split, cut and rewritten.

#include "ops/op_case.h"

namespace weft::testing {
namespace {

Attrs ngram_attrs(const Dims& widths, int padding, bool keeps_short) {
  return {{"separator", "|"},     {"left_pad", "<"},
          {"right_pad", ">"},     {"ngram_widths", widths},
          {"pad_width", padding}, {"preserve_short_sequences", keeps_short}};
}

std::vector<OpCase> join_rows() {
  const Tensor square = strings({"a", "b", "c", "d"}).reshaped({2, 2});
  const std::vector<Input> sentences = {strings({"a", "b", "c", "d"}), ints({0, 3, 3, 4})};
  return {
      {
          .op = "StringJoin",
          .samples = {{{strings({"a", ""}), text("-"), strings({"b", "c"})},
                       {{"separator", ", "}},
                       {strings({"a, -, b", ", -, c"})}},
                      {{text("a"), text("b")}, {}, {text("ab")}},
                      {{text("a"), strings({})}, {}, {strings({})}}},
          .rejects = {{{strings({"a"}), strings({"b", "c"})}, {}, "[1] and [2]"}},
      },
      {
          .op = "ReduceJoin",
          .samples =
              {
                  {{square, integer(0)}, {{"separator", "-"}}, {strings({"a-c", "b-d"})}},
                  {{square, ints({-1})},
                   {{"keep_dims", true}},
                   {strings({"ab", "cd"}).reshaped({2, 1})}},
                  {{square, ints({0, 1})}, {}, {text("acbd")}},
                  {{square, ints({1, 0})}, {}, {text("abcd")}},
                  {{square, ints({})}, {}, {square}},
                  {{Tensor(DType::string, {2, 0}), integer(1)}, {}, {strings({"", ""})}},
              },
          .rejects = {{{square, integer(2)}, {}, "axis 2 is out of range"},
                      {{square, ints({1, -1})}, {}, "listed twice"}},
      },
      {
          .op = "UnsortedSegmentJoin",
          .samples =
              {
                  {{strings({"", "b", "c"}), ints({2, 0, 2}), integer(3)},
                   {{"separator", "-"}},
                   {strings({"b", "", "-c"})}},
                  {{square, ints({0, 0}), integer(1)},
                   {},
                   {strings({"ac", "bd"}).reshaped({1, 2})}},
                  {{square, ints({1, 0, 0, 1}, {2, 2}), integer(2)}, {}, {strings({"bc", "ad"})}},
              },
          .rejects = {{{square, ints({0, 1}), integer(1)}, {}, "segment id 1 is not in [0, 1)"},
                      {{square, ints({0}), integer(1)}, {}, "must start with that of segment_ids"}},
      },
      {
          .op = "StringNGrams",
          .samples =
              {
                  {sentences,
                   ngram_attrs({2}, 0, false),
                   {strings({"a|b", "b|c"}), ints({0, 2, 2, 2})}},
                  {sentences,
                   ngram_attrs({3}, 0, true),
                   {strings({"a|b|c", "d"}), ints({0, 1, 1, 2})}},
                  {sentences,
                   ngram_attrs({5}, 1, true),
                   {strings({"<|a|b|c|>", "<|d|>"}), ints({0, 1, 1, 2})}},
                  {sentences,
                   ngram_attrs({1, 2}, -1, false),
                   {strings({"a", "b", "c", "<|a", "a|b", "b|c", "c|>", "<|>", "d", "<|d", "d|>"}),
                    ints({0, 7, 8, 11})}},
              },
          .rejects = {{{strings({"a"}), ints({0, 2})},
                       ngram_attrs({1}, 0, false),
                       "must rise from 0 to 1"},
                      {{strings({"a"}), ints({0, 1})},
                       ngram_attrs({0}, 0, false),
                       "ngram_widths must be"}},
      },
  };
}

// The sparse matrix that a split gives.
Tensors tokens(const std::vector<std::vector<std::string>>& rows, std::int64_t widest) {
  Dims indices;
  std::vector<std::string> all;
  for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
    for (std::int64_t column = 0; column < std::ssize(rows[row]); ++column) {
      indices.insert(indices.end(), {row, column});
      all.push_back(rows[row][column]);
    }
  }
  return {ints(indices, {std::ssize(all), 2}), strings(all), ints({std::ssize(rows), widest})};
}

std::vector<OpCase> cut_rows() {
  const Tensor spaced = strings({"  a b\t c ", "", "a  "});
  const Tensor listed = strings({",a;b,", ""});
  const Attrs characters = {{"unit", "UTF8_CHAR"}};
  return {
      {
          .op = "StringSplit",
          .samples = {{{listed, text(",;")}, {}, tokens({{"a", "b"}, {}}, 2)},
                      {{listed, text(",;")},
                       {{"skip_empty", false}},
                       tokens({{"", "a", "b", ""}, {}}, 4)},
                      {{strings({"aé"}), text("")}, {}, tokens({{"a", "\xC3", "\xA9"}}, 3)}},
          .rejects = {{{text("a"), text(",")}, {}, "input must have rank 1"}},
      },
      {
          .op = "StringSplitV2",
          .samples =
              {
                  {{spaced, text("")}, {}, tokens({{"a", "b", "c"}, {}, {"a"}}, 3)},
                  {{spaced, text("")},
                   {{"maxsplit", 1}},
                   tokens({{"a", "b\t c "}, {}, {"a", ""}}, 2)},
                  {{spaced, text(" ")},
                   {{"maxsplit", 2}},
                   tokens({{"", "", "a b\t c "}, {""}, {"a", "", ""}}, 3)},
                  {{strings({"1<>2<><>3"}), text("<>")}, {}, tokens({{"1", "2", "", "3"}}, 4)},
                  {{strings({}), text(",")}, {}, tokens({}, 0)},
              },
          .rejects = {{{spaced, strings({","})}, {}, "sep must have rank 0"}},
      },
      {
          .op = "StringStrip",
          .samples = {{{strings({" \t a b\r\n", "", "\v\f"})}, {}, {strings({"a b", "", ""})}}},
      },
      {
          .op = "StringLength",
          .samples = {{{strings({"", "aé😀"})}, {}, {ints({0, 7})}},
                      {{strings({"", "aé😀"})}, characters, {ints({0, 3})}}},
      },
      {
          .op = "Substr",
          .samples =
              {
                  {{text("hello"), ints({5, -5, 1, -2}), ints({1, 2, -1, 9})},
                   {},
                   {strings({"", "he", "ello", "lo"})}},
                  {{strings({"abc", "xyz"}).reshaped({2, 1}), ints({0, 1}), ints({1, 2})},
                   {},
                   {strings({"a", "bc", "x", "yz"}).reshaped({2, 2})}},
                  {{strings({"héllo", "😀😀ab"}), integer(-4), integer(2)},
                   characters,
                   {strings({"él", "😀😀"})}},
              },
          .rejects = {{{text("abc"), integer(4), integer(1)}, {}, "pos 4 is out of range"},
                      {{text("é"), integer(-2), integer(1)}, characters, "pos -2 is out of range"},
                      {{text("abc"), ints({0}), integer(1)}, {}, "pos and len"}},
      },
  };
}

std::vector<OpCase> rewrite_rows() {
  const Attrs utf8 = {{"encoding", "utf-8"}};
  const Tensor texts = strings({"12", "a1b22", "", "é"});
  const Tensor matches = bools({true, false, false, true});
  const Tensor everywhere = strings({"<12>", "a<1>b<22>", "", "é"});
  const Tensor once = strings({"<12>", "a<1>b22", "", "é"});
  const Attrs::value_type digits = {"pattern", "(\\d+)"};
  const Attrs::value_type first_only = {"replace_global", false};
  return {
      {
          .op = "StringLower",
          .samples = {{{strings({"AbÀ1", ""})}, {}, {strings({"abÀ1", ""})}},
                      {{text("ÀΣ ΟΔΟΣ İ")}, utf8, {text("àς οδος i\u0307")}}},
          .rejects = {{{text("a")}, {{"encoding", "latin1"}}, "encoding must be one of"}},
      },
      {
          .op = "StringUpper",
          .samples = {{{text("aBé1")}, {}, {text("ABé1")}},
                      {{text("straße ﬁn é")}, utf8, {text("STRASSE FIN É")}}},
      },
      {
          .op = "RegexFullMatch",
          .samples = {{{texts, text("\\d+|.")}, {}, {matches}}},
          .rejects = {{{texts, text("(")}, {}, "the pattern \"(\" is not valid"},
                      {{texts, strings({"a"})}, {}, "pattern must have rank 0"}},
      },
      {
          .op = "StaticRegexFullMatch",
          .samples = {{{texts}, {{"pattern", "\\d+|."}}, {matches}}},
          .rejects = {{{texts}, {{"pattern", "["}}, "is not valid"}},
      },
      {
          .op = "RegexReplace",
          .samples = {{{texts, text("(\\d+)"), text("<\\1>")}, {}, {everywhere}},
                      {{texts, text("\\d+"), text("<\\0>")}, {first_only}, {once}}},
          .rejects = {{{texts, text("a"), text("\\1")}, {}, "the rewrite"}},
      },
      {
          .op = "StaticRegexReplace",
          .samples = {{{texts}, {digits, {"rewrite", "<\\1>"}}, {everywhere}},
                      {{texts}, {digits, {"rewrite", "<\\1>"}, first_only}, {once}}},
      },
  };
}

const OpCases joins(join_rows);
const OpCases cuts(cut_rows);
const OpCases rewrites(rewrite_rows);

}  // namespace
}  // namespace weft::testing
