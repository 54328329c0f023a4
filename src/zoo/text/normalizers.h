#pragma once

// The steps that rewrite a text before it is cut into words. They keep it valid UTF-8.

#include <vector>

#include "zoo/text/pattern.h"

namespace weft::zoo::text {

using Normalizer = std::function<std::string(std::string_view text)>;

std::string normalized(const std::vector<Normalizer>& steps, std::string_view text);

namespace normalizers {

Normalizer form(NormalForm form);
Normalizer drop(CharacterTest test);
Normalizer strip(bool start, bool end);
Normalizer replace(Pattern pattern, std::string with);
// An empty text stays so.
Normalizer prepend(std::string prefix);
// SentencePiece's table of replacements.
Normalizer precompiled(std::string_view table);

// These drop controls and make all spaces plain, as BERT and as SentencePiece's "nmt" rules do.
std::string clean_as_bert(std::string_view text);
std::string clean_as_nmt(std::string_view text);
std::string put_spaces_around_ideographs(std::string_view text);

}  // namespace normalizers
}  // namespace weft::zoo::text
