#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/strings/string_view.h>

#include <optional>
#include <string_view>
#include <vector>

#include "weft/zoo/tokenizer.h"

namespace weft::zoo::text {

inline constexpr Token no_token = -1;

// Many short strings in one block, which moving the list leaves in place.
class TextList {
 public:
  // It must be no longer than a token may be.
  void add(std::string_view text);
  std::size_t size() const { return ends_.size(); }
  std::string_view operator[](std::size_t i) const {
    const std::uint32_t begin = i == 0 ? 0 : ends_[i - 1];
    return {bytes_.data() + begin, ends_[i] - begin};
  }

 private:
  std::vector<char> bytes_;
  std::vector<std::uint32_t> ends_;
};

// The spellings of a model's tokens.
class Vocabulary {
 public:
  Vocabulary() = default;
  // Without `ids`, they count from 0. A spelling that is there twice stands for the later.
  explicit Vocabulary(TextList spellings, const std::vector<Token>& ids = {});
  Vocabulary(Vocabulary&&) = default;
  Vocabulary& operator=(Vocabulary&&) = default;

  // One more than the largest id.
  Token size() const { return Token(index_of_.size()); }
  // These two give `no_token` if there is none.
  Token find(std::string_view spelling) const {
    const auto found = ids_.find(spelling);
    return found == ids_.end() ? no_token : found->second;
  }
  Token find_ordinary(std::string_view spelling) const {
    const Token token = find(spelling);
    return token == no_token || is_reserved_[token] ? no_token : token;
  }
  std::optional<std::string_view> spelling(Token token) const;

  // Keeps the token from those that a model makes of text.
  void reserve(Token token) { is_reserved_[token] = true; }
  bool is_reserved(Token token) const { return is_reserved_[token]; }

 private:
  // Seeded, as std::hash is not, so that no file can make its spellings collide.
  struct Hash {
    std::size_t operator()(std::string_view text) const {
      return absl::Hash<absl::string_view>()({text.data(), text.size()});
    }
  };

  TextList spellings_;
  // By token, or -1.
  std::vector<std::int32_t> index_of_;
  std::vector<bool> is_reserved_;
  absl::flat_hash_map<std::string_view, Token, Hash> ids_;
};

}  // namespace weft::zoo::text
