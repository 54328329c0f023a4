#include "zoo/text/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>

#include "zoo/errors.h"

namespace weft::zoo::text {
namespace {

std::string message_of(int error) {
  PCRE2_UCHAR message[200];
  pcre2_get_error_message(error, message, sizeof message);
  return reinterpret_cast<const char*>(message);
}

PCRE2_SPTR bytes_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

// Spells out what the two dialects read differently, or refuses it.
std::string in_pcre_syntax(std::string_view expression) {
  const std::string word = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc})";
  const auto refuse = [&](std::string_view part) {
    fail(Code::unimplemented, "the regular expression ", quote(expression), " has ", quote(part),
         ", which is not supported");
  };
  std::string result;
  int class_depth = 0;
  for (std::string_view rest = expression; !rest.empty();) {
    std::size_t size = 1;
    if (rest.starts_with("\\p{") || rest.starts_with("\\P{") || rest.starts_with("\\x{")) {
      size = std::min(rest.find('}'), rest.size() - 1) + 1;
    } else if (rest[0] == '\\') {
      size = rest.starts_with("\\u") ? 6 : 2;
    }
    const std::string_view part = rest.substr(0, size);
    const bool is_in_class = class_depth > 0;
    for (const std::string_view other : {"&&", "[^", "[:", "\\W"}) {
      if (is_in_class && rest.starts_with(other)) refuse(other);
    }
    if (part == "\\h" || part == "\\H") refuse(part);
    if (!is_in_class && rest.starts_with("}+")) refuse("}+");
    rest.remove_prefix(part.size());

    if (part == "\\s" || part == "\\S") {
      result += part == "\\s" ? "\\p{White_Space}" : "\\P{White_Space}";
    } else if (part == "\\w" || part == "\\W") {
      result += is_in_class ? word : cat(part == "\\w" ? "[" : "[^", word, "]");
    } else if (part.starts_with("\\u")) {
      result += cat("\\x{", part.substr(2), "}");
    } else if (part == "[") {
      // A class within a class is their union.
      if (class_depth++ == 0) result += part;
    } else if (part == "]" && is_in_class) {
      if (--class_depth == 0) result += part;
    } else {
      result += part;
    }
  }
  return result;
}

class Regex {
 public:
  explicit Regex(std::string_view expression) : expression_(expression) {
    const std::string translated = "(*LF)" + in_pcre_syntax(expression);
    int error = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(bytes_of(translated), translated.size(),
                              PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C,
                              &error, &offset, nullptr),
                pcre2_code_free);
    if (!code_)
      fail(Code::invalid_argument, "the regular expression ", quote(expression),
           " is not valid: ", message_of(error));
    has_machine_code_ = pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE) == 0;
  }

  void operator()(std::string_view text, MatchSink sink) const {
    // A sink may match too, so its offsets are copied out first.
    thread_local const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    if (!match) throw std::bad_alloc();
    const PCRE2_SIZE* const offsets = pcre2_get_ovector_pointer(match.get());
    std::size_t previous_end = std::string_view::npos;
    for (std::size_t at = 0; at < text.size() && find(text, at, match.get());) {
      const std::size_t begin = offsets[0], end = offsets[1];
      if (begin < end || begin != previous_end) sink(begin, end);
      at = previous_end = end;
      if (begin == end && at < text.size()) next_character(text, at);
    }
  }

 private:
  bool find(std::string_view text, std::size_t from, pcre2_match_data* match) const {
    int result = PCRE2_ERROR_JIT_STACKLIMIT;
    if (has_machine_code_)
      result = pcre2_jit_match(code_.get(), bytes_of(text), text.size(), from, 0, match, nullptr);
    // The interpreter keeps its stack on the heap.
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
      result = pcre2_match(code_.get(), bytes_of(text), text.size(), from,
                           PCRE2_NO_JIT | PCRE2_NO_UTF_CHECK, match, nullptr);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
      fail(Code::resource_exhausted, "the tokenizer's regular expression ", quote(expression_),
           " gave up on this text: ", message_of(result));
    return result >= 0;
  }

  std::string expression_;
  std::shared_ptr<pcre2_code> code_;
  bool has_machine_code_ = false;
};

}  // namespace

Pattern literal(std::string wanted) {
  require(!wanted.empty(), "a pattern is empty");
  return [wanted = std::move(wanted)](std::string_view text, MatchSink sink) {
    for (std::size_t at = 0; (at = text.find(wanted, at)) != text.npos; at += wanted.size())
      sink(at, at + wanted.size());
  };
}

Pattern each_character(CharacterTest test) {
  return [test](std::string_view text, MatchSink sink) {
    for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end) {
      if (test(next_character(text, end))) sink(begin, end);
    }
  };
}

Pattern regex(std::string_view expression) { return Regex(expression); }

std::string replace_all(std::string_view text, const Pattern& pattern, std::string_view with) {
  std::string result;
  std::size_t done = 0;
  pattern(text, [&](std::size_t begin, std::size_t end) {
    result.append(text, done, begin - done).append(with);
    done = end;
  });
  result.append(text, done);
  return result;
}

}  // namespace weft::zoo::text
