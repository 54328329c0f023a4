// Records of text and of bytes: CSV, raw elements and TensorProtos.

#include "ops/io/wire.h"
#include "ops/op_case.h"

namespace weft::testing {
namespace {

using namespace std::string_literals;

// Records of an integer, which must be there, and a string.
Sample pairs(const std::vector<std::string>& records, const Dims& numbers,
             const std::vector<std::string>& words, Attrs attrs = {}) {
  return {{strings(records), ints({}), text("none")},
          std::move(attrs),
          {ints(numbers), strings(words)}};
}

Reject bad_pair(const std::string& record, const std::string& message, Attrs attrs = {}) {
  return {{strings({"1,a", record}), ints({}), text("none")}, std::move(attrs), message};
}

std::vector<OpCase> csv_rows() {
  return {{
      .op = "DecodeCSV",
      .dtypes = {f32, f64},
      .samples =
          {
              {{text("1.5,,-2e1"), real(0), values({7}), values({})},
               {},
               {real(1.5), real(7), real(-20)}},
              pairs({"1,a", " 2 , b ", "3,", "4,\"\""}, {1, 2, 3, 4}, {"a", " b ", "none", "none"}),
              pairs({R"("1","a,""b""")", "2,\"a\nb\""}, {1, 2}, {"a,\"b\"", "a\nb"}),
              pairs({"\xEF\xBB\xBF"
                     "1,a\r",
                     "2,\"b\"\r\n"},
                    {1, 2}, {"a", "b"}),
              pairs({"1\ta,b", "2\tNA"}, {1, 2}, {"a,b", "none"},
                    {{"field_delim", "\t"}, {"na_value", "NA"}}),
              pairs({"1,\"a"}, {1}, {"\"a"}, {{"use_quote_delim", false}}),
              pairs({"x,1,\"y,\",a,z"}, {1}, {"a"}, {{"select_cols", Dims{1, 3}}}),
              pairs({}, {}, {}),
          },
      .rejects =
          {
              bad_pair("2;b", "record 1 has \"2;b\" in field 0"),
              bad_pair("2", "record 1 has too few fields: 1 of 2, with the delimiter \",\""),
              bad_pair("2,b,c", "record 1 has more than 2 fields"),
              bad_pair(",b", "record 1 lacks field 0"),
              bad_pair("\r", "record 1, which is blank"),
              bad_pair("2.5,b", "record 1 has \"2.5\" in field 0, which is not a valid i32"),
              bad_pair("2,\"b", "never closed"),
              bad_pair("2,\"b\"c", "not doubled"),
              bad_pair("2,b\"c", "in the unquoted field"),
              bad_pair("2,b", "field_delim must be one byte", {{"field_delim", "::"}}),
              bad_pair("2,b", "select_cols must be rising", {{"select_cols", Dims{1, 0}}}),
              {{text("1"), ints({1, 2})}, {}, "one element or none"},
          },
  }};
}

std::vector<OpCase> byte_rows() {
  const Attrs shorts = {{"out_type", i16}};
  const Attrs big_shorts = {{"out_type", i16}, {"little_endian", false}};
  // TensorProtos, as TensorFlow writes them.
  const std::string two_ints =
      "\x08\x03\x12\x04\x12\x02\x08\x02" + wire_field(4, bytes_of(1) + bytes_of(2));
  const std::string one_string = "\x08\x07\x12\x04\x12\x02\x08\x01" + wire_field(8, "a");
  return {
      {
          .op = "DecodeRaw",
          .samples =
              {
                  {{strings({"\1\2\3\0"s, "\xFF\xFF\0\1"s})},
                   shorts,
                   {ints({513, 3, -1, 256}, {2, 2})}},
                  {{text("\1\2")}, big_shorts, {ints({258})}},
                  {{text(bytes_of(1.5F))}, {{"out_type", f32}}, {values({1.5})}},
                  {{text("\0\2"s)}, {{"out_type", boolean}}, {bools({false, true})}},
                  {{strings({"", ""})}, shorts, {ints({}, {2, 0})}},
              },
          .rejects = {{{text("abc")}, shorts, "not a multiple"},
                      {{strings({"ab", "abcd"})}, shorts, "must have one length"}},
      },
      {
          .op = "DecodePaddedRaw",
          .samples = {{{strings({"\1\2\3", "\1\1\2\2\3\3"}), integer(4)},
                       big_shorts,
                       {ints({258, 768, 257, 514}, {2, 2})}}},
          .rejects = {{{text("ab"), integer(3)}, shorts, "not a multiple"},
                      {{text("ab"), integer(-2)}, shorts, "must be positive"}},
      },
      {
          .op = "SerializeTensor",
          .samples = {{{ints({1, 2})}, {}, {text(two_ints)}},
                      {{strings({"a"})}, {}, {text(one_string)}}},
      },
      {
          .op = "ParseTensor",
          .samples = {{{text(two_ints)}, {{"out_type", i32}}, {ints({1, 2})}},
                      {{text(one_string)}, {{"out_type", DType::string}}, {strings({"a"})}}},
          .rejects = {{{text(two_ints)}, {{"out_type", f32}}, "holds i32, not f32"},
                      {{text(two_ints.substr(0, 12))}, {{"out_type", i32}}, "not a TensorProto"}},
      },
  };
}

const OpCases csv(csv_rows);
const OpCases bytes(byte_rows);

}  // namespace
}  // namespace weft::testing
