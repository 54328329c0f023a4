#include "zoo/text/normalizers.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>

#include "zoo/text/limits.h"

namespace weft::zoo::text {
namespace {

// `write(result, character)` appends whatever stands for each character.
template <class Write>
std::string rewrite(std::string_view text, const Write& write) {
  std::string result;
  result.reserve(text.size());
  for (std::size_t at = 0; at < text.size();) write(result, next_character(text, at));
  return result;
}

bool is_in(char32_t character, std::initializer_list<std::pair<char32_t, char32_t>> ranges) {
  return std::ranges::any_of(ranges, [&](const auto& range) {
    return character >= range.first && character <= range.second;
  });
}

// A count of bytes, that many of a Darts double-array trie, and the strings that it leads to, each
// ended by a NUL.
class CharacterMap {
 public:
  explicit CharacterMap(std::string_view table) {
    std::uint32_t trie_bytes = 0;
    if (table.size() >= 4) std::memcpy(&trie_bytes, table.data(), 4);
    require(trie_bytes >= 4 && trie_bytes <= table.size() - 4, damaged);
    units_.resize(trie_bytes / 4);
    std::memcpy(units_.data(), table.data() + 4, units_.size() * 4);
    strings_ = table.substr(4 + trie_bytes);
    require_utf8(strings_, "the precompiled_charsmap");
  }

  // As the tokenizers package does, it tries a short grapheme whole, and then its characters.
  std::string operator()(std::string_view text) const {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
      const std::string_view grapheme = text.substr(0, grapheme_size(text));
      text.remove_prefix(grapheme.size());
      if (const auto whole = grapheme.size() < 6 ? find(grapheme) : std::nullopt) {
        result += *whole;
        continue;
      }
      for (std::size_t begin = 0, end = 0; begin < grapheme.size(); begin = end) {
        next_character(grapheme, end);
        const std::string_view character = grapheme.substr(begin, end - begin);
        const bool was_tried = character.size() == grapheme.size();
        result += was_tried ? character : find(character).value_or(character);
      }
    }
    return result;
  }

 private:
  static constexpr char damaged[] = "the tokenizer's precompiled_charsmap is damaged";

  static std::uint32_t offset_of(std::uint32_t unit) { return unit >> 10 << (unit & 512 ? 8 : 0); }

  std::uint32_t unit_at(std::uint32_t index) const {
    require(index < units_.size(), damaged);
    return units_[index];
  }

  // The replacement for the shortest key that the text starts with.
  std::optional<std::string_view> find(std::string_view text) const {
    std::uint32_t index = offset_of(units_[0]);
    for (const unsigned char byte : text) {
      if (byte == 0) break;
      const std::uint32_t unit = unit_at(index ^= byte);
      if ((unit & 0x800000ff) != byte) break;
      index ^= offset_of(unit);
      if (unit & 256) return string_at(unit_at(index) & 0x7fffffff);
    }
    return std::nullopt;
  }

  std::string_view string_at(std::size_t offset) const {
    require(offset <= strings_.size() && !is_continuation(strings_[offset]), damaged);
    const std::string_view found = strings_.c_str() + offset;
    require(found.size() <= max_replacement_bytes, damaged);
    return found;
  }

  std::vector<std::uint32_t> units_;
  std::string strings_;
};

}  // namespace

std::string normalized(const std::vector<Normalizer>& steps, std::string_view text) {
  std::string result(text);
  for (const Normalizer& step : steps) {
    result = step(result);
    check_growth(text.size(), result.size());
  }
  return result;
}

namespace normalizers {

Normalizer form(NormalForm form) {
  return [form](std::string_view text) { return normalize(text, form); };
}

Normalizer drop(CharacterTest test) {
  return [test](std::string_view text) {
    return rewrite(text, [&](std::string& result, char32_t character) {
      if (!test(character)) append(result, character);
    });
  };
}

Normalizer strip(bool start, bool end) {
  return [=](std::string_view text) {
    if (start) text = trim_start(text);
    return std::string(end ? trim_end(text) : text);
  };
}

Normalizer replace(Pattern pattern, std::string with) {
  return [pattern = std::move(pattern), with = std::move(with)](std::string_view text) {
    return replace_all(text, pattern, with);
  };
}

Normalizer prepend(std::string prefix) {
  return [prefix = std::move(prefix)](std::string_view text) {
    return text.empty() ? std::string() : std::string(prefix).append(text);
  };
}

Normalizer precompiled(std::string_view table) { return CharacterMap(table); }

std::string clean_as_bert(std::string_view text) {
  return rewrite(text, [](std::string& result, char32_t character) {
    if (character == '\t' || character == '\n' || character == '\r') character = ' ';
    if (character != 0xfffd && !is_control(character))
      append(result, is_space(character) ? ' ' : character);
  });
}

std::string clean_as_nmt(std::string_view text) {
  constexpr std::u32string_view dropped = U"\v\x7f\x8f\x9f";
  constexpr std::u32string_view spaces =
      U"\t\n\f\r\x1680\x200b\x200c\x200d\x200e\x200f\x2028\x2029\x2581\xfeff\xfffd";
  return rewrite(text, [&](std::string& result, char32_t character) {
    if (!is_in(character, {{1, 8}, {0xe, 0x1f}}) && dropped.find(character) == dropped.npos)
      append(result, spaces.find(character) == spaces.npos ? character : ' ');
  });
}

std::string put_spaces_around_ideographs(std::string_view text) {
  return rewrite(text, [](std::string& result, char32_t character) {
    // The package's ranges, which are not quite Unicode's.
    const bool is_ideograph = character >= 0x3400 && is_in(character, {{0x3400, 0x4dbf},
                                                                       {0x4e00, 0x9fff},
                                                                       {0xf900, 0xfaff},
                                                                       {0x20000, 0x2a6df},
                                                                       {0x2a700, 0x2b81f},
                                                                       {0x2b920, 0x2ceaf},
                                                                       {0x2f800, 0x2fa1f}});
    if (is_ideograph) result += ' ';
    append(result, character);
    if (is_ideograph) result += ' ';
  });
}

}  // namespace normalizers
}  // namespace weft::zoo::text
