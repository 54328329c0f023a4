#pragma once

// What several families of models have in common.

#include "weft/zoo/layers.h"
#include "zoo/loading/config.h"

namespace weft::zoo {

// By transformers' name for it.
Activation activation_of(const Config& config, const std::string& key, const std::string& fallback);

// Blocks whose heads share the width equally, with biases everywhere.
BlockOptions plain_blocks(const Config& config, const std::string& width_key,
                          const std::string& heads_key);

// The model types of each class.
inline const std::vector<std::string> decoder_types{"llama", "mistral", "qwen2", "gpt2"},
    encoder_types{"bert", "roberta", "xlm-roberta", "distilbert", "mpnet"},
    image_types{"vit", "resnet"};

// The names of a classifier's outputs.
std::vector<std::string> labels_of(const Config& config);

void require_tokens(const Value& tokens);

}  // namespace weft::zoo
