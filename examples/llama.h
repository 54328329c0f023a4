#pragma once

// A small decoder of bytes, built as Llama is.

#include <weft/weft.h>

namespace llama {

using namespace weft;

inline constexpr int symbols = 256, width = 192, hidden = 512, layers = 4, context = 256;

struct Block {
  Value operator()(const Value& x, const Value& position) {
    const Value h = x + attention(attention_norm(x), {.position = position});
    const Value normed = norm(h);
    return h + down(silu(gate(normed)) * up(normed));
  }

  RMSNorm attention_norm, norm;
  Attention attention{6,
                      {.causal = true,
                       .use_bias = false,
                       .key_heads = 2,
                       .rope = RopeOptions(),
                       .cache_capacity = context}};
  Dense gate{hidden, {.use_bias = false}}, up{hidden, {.use_bias = false}},
      down{width, {.use_bias = false}};
  WEFT_MEMBERS(attention_norm, attention, norm, gate, up, down)
};

struct Llama {
  // The logits of what follows each of [batch, time] tokens. With a position, the tokens go on from
  // those of earlier calls.
  Value operator()(const Value& tokens, const Value& position = {}) {
    Value x = embedding(tokens);
    for (Block& block : blocks) x = block(x, position);
    return output(norm(x));
  }

  Value loss(const Value& lines) {
    return cross_entropy((*this)(lines[{ellipsis, Slice{.stop = -1}}]),
                         lines[{ellipsis, Slice{1}}]);
  }

  Embedding embedding{symbols, width};
  std::array<Block, layers> blocks;
  RMSNorm norm;
  Dense output{symbols, {.use_bias = false}};
  WEFT_MEMBERS(embedding, blocks, norm, output)
};

}  // namespace llama
