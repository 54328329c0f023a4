#pragma once

// The small seeded models of cases/, whose answers write_cases.py took from transformers.

#include <catch2/catch.hpp>

#include <cmath>

#include "support/elements.h"
#include "support/scratch_folder.h"
#include "weft/weft.h"
#include "weft/zoo/language_model.h"

namespace weft::test {

using Catch::Contains;

inline const zoo::LoadOptions in_f32{.weights = WeightFormat::f32};

inline std::filesystem::path case_named(const std::string& name) {
  return std::filesystem::path(WEFT_ZOO_CASES) / name;
}

inline NamedTensors answers_in(const std::filesystem::path& folder) {
  return read_weights(folder / "answers.safetensors");
}

inline zoo::Tokens tokens_in(const Tensor& tensor) {
  return {tensor.data<int>().begin(), tensor.data<int>().end()};
}

// The largest difference, as a share of the largest expected number.
inline double error_of(const Tensor& actual, const Tensor& expected) {
  REQUIRE(actual.shape() == expected.shape());
  const std::span<const float> ours = actual.data<float>(), theirs = expected.data<float>();
  double error = 0, largest = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (std::isnan(ours[i])) return INFINITY;
    error = std::max<double>(error, std::abs(ours[i] - theirs[i]));
    largest = std::max<double>(largest, std::abs(theirs[i]));
  }
  return error / largest;
}

inline Tensor decoder_logits(const std::filesystem::path& path, const Tensor& tokens,
                             const zoo::LoadOptions& options) {
  Graph graph;
  const Value input = graph.input("tokens", i32, {dynamic, dynamic});
  const Value logits = zoo::Decoder(graph, path, options)(input);
  return Session(graph).run({.feeds = {{input, tokens}}, .fetches = {logits}})[0];
}

// A copy of a case, to be changed.
struct EditedCase : ScratchFolder {
  explicit EditedCase(const std::string& name) {
    copy(case_named(name), path(), std::filesystem::copy_options::recursive);
  }

  // Such as `"head_dim": 3`. Of keys that occur twice, the last counts.
  void set(const std::string& settings, const std::string& file = "config.json") const {
    const std::string text = read_file(path() / file);
    write(file, text.substr(0, text.rfind('}')) + ", " + settings + '}');
  }
};

}  // namespace weft::test
