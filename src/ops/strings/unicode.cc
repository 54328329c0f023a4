// Between UTF-8 strings and ragged rows of code points.

#include <algorithm>

#include "ops/op_kit.h"
#include "ops/strings/elements.h"
#include "ops/strings/utf8.h"

namespace weft {
namespace {

constexpr bool is_character(int64_t code) {
  return code >= 0 && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

// What stands in for something that is no character, unless that is to be left out.
std::optional<char32_t> replacement(const OpContext& op) {
  if (op.attr<std::string>("errors") == "ignore") return std::nullopt;
  return static_cast<char32_t>(op.attr<int64_t>("replacement_char"));
}

bool is_strict(const OpContext& op) { return op.attr<std::string>("errors") == "strict"; }

void check_replacement(const OpContext& op) {
  const auto code = op.attr<int64_t>("replacement_char");
  require(is_character(code), "replacement_char must be a Unicode character, got ", code);
}

Shapes code_points_shape(Inference& op) {
  check_replacement(op);
  Shapes shapes(op.output_count(), {dynamic});
  shapes[0] = {add_sizes(op.shape(0).count(), 1)};
  return shapes;
}

Tensors decode(HostCall& op) {
  const bool replaces_controls = op.attr<bool>("replace_control_characters");
  Dims splits = {0};
  std::vector<std::int32_t> codes;
  Dims starts;
  for (const std::string& text : strings_of(op.in(0))) {
    for (std::string_view rest = text; !rest.empty();) {
      const int64_t start = rest.data() - text.data();
      std::optional<char32_t> code = take_character(rest);
      if (!code && is_strict(op))
        fail(Code::invalid_argument, excerpt(text), " is not UTF-8 at byte ", start);
      if (!code || (replaces_controls && *code < ' ')) code = replacement(op);
      if (!code) continue;
      codes.push_back(static_cast<std::int32_t>(*code));
      starts.push_back(start);
    }
    splits.push_back(std::ssize(codes));
  }
  Tensors outputs = {Tensor::of(splits).cast(op.out_dtype(0)), Tensor::of(codes)};
  if (op.output_count() > 2) outputs.push_back(Tensor::of(starts));
  return outputs;
}

Shapes strings_shape(Inference& op) {
  check_replacement(op);
  op.require_rank(0, 1);
  op.require_rank(1, 1);
  const int64_t splits = op.shape(1).count();
  require(splits != 0, "input_splits must not be empty");
  return {{splits == dynamic ? dynamic : splits - 1}};
}

Tensors encode(HostCall& op) {
  const auto codes = op.in(0).data<std::int32_t>();
  const Dims splits = op.ints(1);
  require_row_splits(op.name(1), splits, std::ssize(codes));
  std::vector<std::string> texts;
  for (std::size_t row = 1; row < splits.size(); ++row) {
    std::u32string characters;
    for (const std::int32_t code : codes.subspan(splits[row - 1], splits[row] - splits[row - 1])) {
      if (is_character(code)) {
        characters += static_cast<char32_t>(code);
        continue;
      }
      require(!is_strict(op), code, " is not a Unicode character");
      if (const auto substitute = replacement(op)) characters += *substitute;
    }
    texts.push_back(encode_utf8(characters));
  }
  return {Tensor::of(texts)};
}

constexpr OpDef decoder(std::string_view schema) {
  return {.schema = schema,
          .shape = code_points_shape,
          .partial_shape = code_points_shape,
          .host = decode};
}

#define WEFT_ERRORS                                                                    \
  "; errors: 'strict'|'replace'|'ignore' = 'replace'; replacement_char: int = 65533; " \
  "Tsplits: index = i64"
#define WEFT_DECODING                                 \
  "; input_encoding: 'UTF-8'|'utf-8'|'UTF8'|'utf8'; " \
  "replace_control_characters: bool = false" WEFT_ERRORS

constexpr OpDef table[] = {
    decoder(
        "UnicodeDecode(input: string) -> (row_splits: Tsplits, char_values: i32)" WEFT_DECODING),
    decoder("UnicodeDecodeWithOffsets(input: string) -> "
            "(row_splits: Tsplits, char_values: i32, char_to_byte_starts: i64)" WEFT_DECODING),
    {
        .schema = "UnicodeEncode(input_values: i32, input_splits: Tsplits) -> (output: string); "
                  "output_encoding: 'UTF-8'" WEFT_ERRORS,
        .shape = strings_shape,
        .partial_shape = strings_shape,
        .host = encode,
    },
};

}  // namespace

OpFamily unicode_ops() { return table; }

}  // namespace weft
