#pragma once

// Tokens that are found in a text before it is cut into words, such as "<|im_end|>".

#include <absl/functional/function_ref.h>

#include "zoo/text/normalizers.h"
#include "zoo/text/trie.h"

namespace weft::zoo::text {

struct AddedToken {
  std::string content;
  bool is_special = false;
  // Whether it is sought after the normalisers have run, and not before.
  bool is_normalized = false;
  // Whether it counts only with no word character beside it.
  bool is_single_word = false;
  // Whether it takes in the spaces on that side.
  bool strips_left = false, strips_right = false;
};

class AddedTokens {
 public:
  // Those that the vocabulary lacks get the ids after its own. It reserves the special ones there.
  AddedTokens(const std::vector<AddedToken>& tokens, const std::vector<Normalizer>& normalizers,
              Vocabulary& vocabulary);

  // One more than the largest id, the vocabulary's included.
  Token end() const { return end_; }
  Token find(std::string_view content) const;
  // Null for any other token.
  const AddedToken* at(Token token) const;

  struct Search {
    bool is_normalized;
    bool finds_special;
  };
  // Appends the tokens that it finds, and in turn gives `encode` the parts of `text` around them.
  void split(std::string_view text, Search search, Tokens& tokens,
             absl::FunctionRef<void(std::string_view part)> encode) const;

 private:
  Token end_;
  absl::flat_hash_map<Token, AddedToken> by_id_;
  absl::flat_hash_map<std::string, Token> ids_;
  Trie raw_, normalized_;
};

}  // namespace weft::zoo::text
