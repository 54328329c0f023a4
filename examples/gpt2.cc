// GPT-2 continues a text, in a loop of the graph that keeps each layer's keys and values.
// FOLDER has the model.safetensors, config.json and merges.txt of a model such as
// distilbert/distilgpt2. LOGITS gets those of the prompt, as .npy.

#include "example.h"
#include "gpt2_tokenizer.h"

using namespace weft;

class Gpt2 {
 public:
  Gpt2(Graph g, const std::filesystem::path& folder) {
    const std::string config = read_text(folder / "config.json");
    const auto setting = [&](const std::string& key) {
      std::smatch found;
      if (std::regex_search(config, found, std::regex('"' + key + R"("\s*:\s*([1-9]\d{0,5}))")))
        return std::stoi(found[1]);
      throw Error(Code::invalid_argument, "config.json has no " + key);
    };
    layers_ = setting("n_layer");
    heads_ = setting("n_head");
    width_ = setting("n_embd");
    for (const auto& [name, tensor] : read_weights(folder / "model.safetensors"))
      weights_[name.substr(name.starts_with("transformer.") ? 12 : 0)] =
          g.constant(tensor.cast(f32));
  }

  // Keys and values for each layer, of no tokens yet.
  Values empty_cache(Graph g) const {
    return Values(2 * layers_, g.constant(Tensor(f32, {1, 0, heads_, width_ / heads_})));
  }

  // The last layer's output for the tokens that follow those in the cache, which gains them.
  Value read(const Value& tokens, Values& cache) const {
    const Value seen = size_of(cache[0], 1);
    Value x = gather(weight("wte.weight"), tokens) +
              gather(weight("wpe.weight"), range(seen, seen + size_of(tokens, 0)));
    for (int layer = 0; layer < layers_; ++layer) {
      const std::string block = "h." + std::to_string(layer) + '.';
      Values qkv = split(affine(norm(x, block + "ln_1"), block + "attn.c_attn"), 3, 1);
      for (Value& part : qkv) part = reshape(part, {1, -1, heads_, width_ / heads_});
      for (const int i : {0, 1})
        cache[2 * layer + i] = concat({cache[2 * layer + i], qkv[1 + i]}, 1);
      const Value mixed =
          scaled_dot_product_attention(qkv[0], cache[2 * layer], cache[2 * layer + 1], true);
      x = x + affine(reshape(mixed, {-1, width_}), block + "attn.c_proj");
      const Value h = affine(norm(x, block + "ln_2"), block + "mlp.c_fc");
      x = x + affine(h * (1 + tanh(0.7978845608 * (h + 0.044715 * h * h * h))) / 2,
                     block + "mlp.c_proj");
    }
    return norm(x, "ln_f");
  }

  Value logits(const Value& x) const {
    return matmul(x, weight("wte.weight"), {.transpose_b = true});
  }
  std::int64_t context() const { return weight("wpe.weight").shape()[0]; }

 private:
  const Value& weight(const std::string& name) const {
    if (!weights_.contains(name)) throw Error(Code::not_found, "the model has no " + name);
    return weights_.at(name);
  }
  Value affine(const Value& x, const std::string& name) const {
    return matmul(x, weight(name + ".weight")) + weight(name + ".bias");
  }
  Value norm(const Value& x, const std::string& name) const {
    const Value centered = x - mean(x, 1, true);
    return centered * rsqrt(mean(square(centered), 1, true) + 1e-5) * weight(name + ".weight") +
           weight(name + ".bias");
  }

  int layers_, heads_, width_;
  std::map<std::string, Value> weights_;
};

// The likeliest token each time. The loop holds the text so far, its unread end, and the cache.
Value generate(const Gpt2& model, const Value& prompt, int count) {
  Values start{prompt, prompt};
  LoopOptions options{{{dynamic}, {dynamic}}};
  for (const Value& part : model.empty_cache(prompt.graph())) {
    start.push_back(part);
    options.shapes.push_back({1, dynamic, part.shape()[2], part.shape()[3]});
  }
  const Value length = size_of(prompt, 0) + count;
  return while_loop(
      start, [&](const Values& now) { return size_of(now[0], 0) < length; },
      [&](const Values& now) {
        Values cache(now.begin() + 2, now.end());
        const Value outputs = model.read(now[1], cache);
        const Value next =
            argmax(model.logits(gather(outputs, slice(shape_of(outputs), {0}, {1}) - 1)));
        cache.insert(cache.begin(), {concat({now[0], next}, 0), next});
        return cache;
      },
      options)[0];
}

void example(const Arguments& arguments) {
  const std::filesystem::path folder = arguments.text(0, "distilgpt2");
  const Tokenizer tokenizer(folder / "merges.txt");
  const Tensor tokens =
      Tensor::of(tokenizer.encode(arguments.text(1, "The weft is the thread that")));
  const int count = arguments.count(2, 30);
  Graph g;
  const Gpt2 model(g, folder);
  if (tokens.count() == 0 || tokens.count() + count > model.context())
    throw Error(Code::invalid_argument, "the prompt is empty, or the text would have over " +
                                            std::to_string(model.context()) + " tokens");

  const Value prompt = g.input("prompt", i32, {dynamic});
  Values fetches{generate(model, prompt, count)}, cache = model.empty_cache(g);
  if (arguments.words.size() > 3) fetches.push_back(model.logits(model.read(prompt, cache)));
  const Tensors results = Session(g).run({.feeds = {{prompt, tokens}}, .fetches = fetches});
  for (const int token : results[0].data<int>()) std::cout << tokenizer.decode(token);
  std::cout << '\n';
  if (results.size() > 1) write_npy(results[1], arguments.words[3]);
}

int main(int argc, char** argv) {
  return run_example(argc, argv, "FOLDER [PROMPT [TOKENS [LOGITS]]]", example);
}
