#pragma once

// GPT-2's byte-pair encoding, from its merges.txt alone. It takes every character outside ASCII for
// a letter, so it may cut text with other scripts' digits or punctuation unlike the original.

#include <map>
#include <regex>

#include "example.h"

class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& merges) {
    // The file spells each byte as a printable character. Those that are one already come first.
    std::map<std::string, int> spelled;
    for (int stand_in = 256; const bool wants_printable : {true, false}) {
      for (int byte = 0; byte < 256; ++byte) {
        if (((byte > 32 && byte < 127) || (byte > 160 && byte != 173)) != wants_printable) continue;
        const int point = wants_printable ? byte : stand_in++;
        const std::string utf8{char(0xC0 | point >> 6), char(0x80 | (point & 63))};
        of_byte_[byte] = spelled[point < 128 ? std::string(1, char(point)) : utf8] =
            int(texts_.size());
        texts_.emplace_back(1, char(byte));
      }
    }
    std::istringstream lines(read_text(merges));
    std::string left, right;
    if (lines.peek() == '#') std::getline(lines, left);
    while (lines >> left >> right) {
      if (!spelled.contains(left) || !spelled.contains(right))
        throw weft::Error(weft::Code::invalid_argument,
                          merges.string() + " merges a token that it never made");
      merged_[{spelled[left], spelled[right]}] = spelled[left + right] = int(texts_.size());
      texts_.push_back(texts_[spelled[left]] + texts_[spelled[right]]);
    }
  }

  std::vector<int> encode(const std::string& text) const {
    const std::regex words(
        R"('s|'t|'re|'ve|'m|'ll|'d| ?[^\s!-@\[-`{-~]+| ?\d+| ?[!-/:-@\[-`{-~]+|\s+(?!\S)|\s+)");
    std::vector<int> all;
    for (std::sregex_iterator word(text.begin(), text.end(), words), end; word != end; ++word) {
      std::vector<int> tokens;
      for (const unsigned char byte : word->str()) tokens.push_back(of_byte_[byte]);
      while (merge_earliest(tokens)) continue;
      all.insert(all.end(), tokens.begin(), tokens.end());
    }
    return all;
  }

  std::string decode(std::size_t token) const {
    return token < texts_.size() ? texts_[token] : "<|endoftext|>";
  }

 private:
  bool merge_earliest(std::vector<int>& tokens) const {
    std::pair<int, std::size_t> best{INT32_MAX, 0};
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      const auto found = merged_.find({tokens[i - 1], tokens[i]});
      if (found != merged_.end()) best = std::min(best, {found->second, i});
    }
    if (best.second == 0) return false;
    tokens[best.second - 1] = best.first;
    tokens.erase(tokens.begin() + long(best.second));
    return true;
  }

  int of_byte_[256] = {};
  std::vector<std::string> texts_;
  std::map<std::pair<int, int>, int> merged_;
};
