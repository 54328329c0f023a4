#pragma once

// The JSON files of a tokenizer. As a tree, a vocabulary would take ten times the memory that it
// needs, so it and the merges go straight into lists.

#include <nlohmann/json.hpp>

#include <filesystem>

#include "zoo/text/vocabulary.h"

namespace weft::zoo::text {

using Json = nlohmann::json;

struct JsonFile {
  // An object, without the model's "vocab" and "merges".
  Json tree;
  TextList spellings;
  // One of these two is empty, and the other has an element for each spelling.
  std::vector<Token> ids;
  std::vector<double> scores;
  // The left and the right part of each, if the file has a list of them.
  std::optional<TextList> merges;
};

JsonFile read_json_file(const std::filesystem::path& path);

}  // namespace weft::zoo::text
