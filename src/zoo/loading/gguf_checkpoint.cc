// A decoder's GGUF file, seen as the folder that it was made from.

#include <cmath>
#include <cstring>
#include <iomanip>
#include <map>
#include <numeric>

#include "zoo/errors.h"
#include "zoo/gguf/gguf_file.h"
#include "zoo/loading/checkpoint.h"

namespace weft::zoo {
namespace {

// The file's names, and Hugging Face's. "#" stands for a block's number.
using Names = std::map<std::string, std::string>;

const Names llama_tensors{
    {"token_embd", "model.embed_tokens"},
    {"output_norm", "model.norm"},
    {"output", "lm_head"},
    {"blk.#.attn_norm", "model.layers.#.input_layernorm"},
    {"blk.#.attn_q", "model.layers.#.self_attn.q_proj"},
    {"blk.#.attn_k", "model.layers.#.self_attn.k_proj"},
    {"blk.#.attn_v", "model.layers.#.self_attn.v_proj"},
    {"blk.#.attn_output", "model.layers.#.self_attn.o_proj"},
    {"blk.#.ffn_norm", "model.layers.#.post_attention_layernorm"},
    {"blk.#.ffn_gate", "model.layers.#.mlp.gate_proj"},
    {"blk.#.ffn_up", "model.layers.#.mlp.up_proj"},
    {"blk.#.ffn_down", "model.layers.#.mlp.down_proj"},
};

const Names gpt2_tensors{
    {"token_embd", "transformer.wte"},
    {"position_embd", "transformer.wpe"},
    {"output_norm", "transformer.ln_f"},
    {"output", "lm_head"},
    {"blk.#.attn_norm", "transformer.h.#.ln_1"},
    {"blk.#.attn_qkv", "transformer.h.#.attn.c_attn"},
    {"blk.#.attn_output", "transformer.h.#.attn.c_proj"},
    {"blk.#.ffn_norm", "transformer.h.#.ln_2"},
    {"blk.#.ffn_up", "transformer.h.#.mlp.c_fc"},
    {"blk.#.ffn_down", "transformer.h.#.mlp.c_proj"},
};

const Names llama_settings{
    {"context_length", "max_position_embeddings"},
    {"embedding_length", "hidden_size"},
    {"feed_forward_length", "intermediate_size"},
    {"block_count", "num_hidden_layers"},
    {"attention.head_count", "num_attention_heads"},
    {"attention.head_count_kv", "num_key_value_heads"},
    {"attention.key_length", "head_dim"},
    {"attention.layer_norm_rms_epsilon", "rms_norm_eps"},
    {"attention.sliding_window", "sliding_window"},
    {"rope.freq_base", "rope_theta"},
};

const Names gpt2_settings{
    {"context_length", "n_positions"},  {"embedding_length", "n_embd"},
    {"feed_forward_length", "n_inner"}, {"block_count", "n_layer"},
    {"attention.head_count", "n_head"}, {"attention.layer_norm_epsilon", "layer_norm_epsilon"},
};

constexpr char rope_divisors[] = "rope_freqs.weight";

// Nothing if no known layer has that tensor.
std::optional<std::string> renamed(const std::string& name, const Names& names) {
  const std::size_t dot = name.rfind('.');
  if (dot == std::string::npos) return {};
  std::string layer = name.substr(0, dot), number;
  if (layer.starts_with("blk.")) {
    number = layer.substr(4, layer.find('.', 4) - 4);
    layer.replace(4, number.size(), "#");
  }
  const auto found = names.find(layer);
  if (found == names.end()) return {};
  layer = found->second;
  if (const std::size_t mark = layer.find('#'); mark != std::string::npos)
    layer.replace(mark, 1, number);
  return layer + name.substr(dot);
}

class Gguf : public Checkpoint {
 public:
  explicit Gguf(const std::filesystem::path& path)
      : file_(path), family_(file_.text("general.architecture").value_or("")) {
    if (family_ != "llama" && family_ != "qwen2" && family_ != "gpt2") {
      fail(Code::unimplemented, path, " has the architecture ", quote(family_),
           ", and weft opens llama, qwen2 and gpt2. Another model runs as ONNX, which "
           "\"optimum-cli export onnx\" writes from its Hugging Face folder");
    }
    for (const GgufTensor& tensor : file_.tensors()) {
      if (tensor.name == rope_divisors) continue;
      const auto name = renamed(tensor.name, family_ == "gpt2" ? gpt2_tensors : llama_tensors);
      if (!name)
        fail(Code::unimplemented, path, " has the tensor ", quote(tensor.name),
             ", which is not supported");
      tensors_[*name] = &tensor;
    }
    config_ = Config(cat(path), settings());
    if (family_ == "gpt2") return;
    const std::int64_t heads = config_.size("num_attention_heads");
    const std::int64_t width = config_.size("head_dim", config_.size("hidden_size") / heads);
    for (const char* key : {".rope.dimension_count", ".attention.value_length"})
      support(family_ + key, file_.integer(family_ + key).value_or(width) == width);
  }

  const Config& config() const override { return config_; }

  std::optional<Shape> shape(const std::string& name) const override {
    const auto found = tensors_.find(name);
    return found == tensors_.end() ? std::nullopt : std::optional(found->second->shape);
  }

  DType dtype(const std::string& name) const override {
    const std::string& format = tensors_.at(name)->format;
    return format == "F16" ? f16 : format == "BF16" ? bf16 : f32;
  }

  void read(const std::string& name, std::int64_t first, const Tensor& into) const override {
    const Dims order = rows_of(name).order;
    Dims rows(into.shape()[0]);
    std::iota(rows.begin(), rows.end(), first);
    for (std::int64_t& row : rows) row = order.empty() ? row : order[row];
    const bool is_whole = order.empty() && into.shape() == tensors_.at(name)->shape;
    const Tensor read = file_.read(tensors_.at(name)->name, is_whole ? Dims() : rows);
    std::memcpy(into.bytes().data(), read.bytes().data(), into.bytes().size());
  }

  bool is_quantized(const std::string& name) const override {
    return tensors_.at(name)->is_quantized;
  }

  std::vector<HostMatrix> ready(const MatrixRequest& request, Arena&) const override {
    std::vector<GgufRows> parts;
    for (const MatrixRequest::Part& part : request.parts) {
      if (!is_quantized(part.name)) return {};
      parts.push_back(rows_of(part.name));
    }
    std::vector<HostMatrix> matrices;
    if (file_.can_join(parts)) {
      matrices.emplace_back(file_.read_quantized(parts));
    } else {
      for (const GgufRows& part : parts) matrices.emplace_back(file_.read_quantized({part}));
    }
    return matrices;
  }

 private:
  void support(const std::string& key, bool is_supported) const {
    if (!is_supported)
      fail(Code::unimplemented, file_.path(), ": the value of ", quote(key), " is not supported");
  }

  GgufRows rows_of(const std::string& name) const {
    const GgufTensor& tensor = *tensors_.at(name);
    const bool is_query = name.find(".q_proj.") != std::string::npos;
    if (family_ != "llama" || !(is_query || name.find(".k_proj.") != std::string::npos))
      return {tensor.name};
    const std::int64_t heads = config_.size("num_attention_heads");
    return {tensor.name,
            halves_order(tensor.shape[0],
                         is_query ? heads : config_.size("num_key_value_heads", heads))};
  }

  std::string number_text(const std::string& key, double value) const {
    require(std::isfinite(value), file_.path(), ": ", quote(key), " is ", value);
    return cat(std::setprecision(17), value);
  }

  std::string rope_scaling() const {
    const std::string key = family_ + ".rope.scaling.",
                      type = file_.text(key + "type").value_or("linear");
    support(key + "type", type == "linear" || type == "none");
    const double factor = type == "none" ? 1 : file_.number(key + "factor").value_or(1);
    if (!file_.find(rope_divisors))
      return cat(R"({"type": "linear", "factor": )", number_text(key + "factor", factor), '}');
    std::string list;
    const Tensor divisors = file_.read(rope_divisors).cast(f32);
    for (const float divisor : divisors.data<float>())
      list += (list.empty() ? "" : ",") + number_text(rope_divisors, divisor * factor);
    return cat(R"({"type": "gguf", "divisors": [)", list, "]}");
  }

  // As config.json would have them.
  std::string settings() const {
    const GgufTensor* table = file_.find("token_embd.weight");
    require(table && table->shape.rank() == 2, file_.path(),
            " has no matrix \"token_embd.weight\"");
    const bool is_mistral = family_ == "llama" && file_.number("llama.attention.sliding_window");
    std::ostringstream json;
    json << std::boolalpha << R"({"gguf": true, "model_type": ")"
         << (is_mistral ? "mistral" : family_) << R"(", "vocab_size": )" << table->shape[0]
         << R"(, "tie_word_embeddings": )" << !file_.find("output.weight")
         << R"(, "attention_bias": )" << bool(file_.find("blk.0.attn_q.bias"))
         << R"(, "mlp_bias": )" << bool(file_.find("blk.0.ffn_up.bias")) << R"(, "rope_scaling": )"
         << rope_scaling();
    for (const auto& [key, known_as] : family_ == "gpt2" ? gpt2_settings : llama_settings) {
      if (const std::optional<double> value = file_.number(family_ + '.' + key))
        json << ", \"" << known_as << "\": " << number_text(key, *value);
    }
    return json.str() + '}';
  }

  GgufFile file_;
  std::string family_;
  std::map<std::string, const GgufTensor*> tensors_;
  Config config_;
};

}  // namespace

std::unique_ptr<Checkpoint> open_gguf(const std::filesystem::path& path) {
  return std::make_unique<Gguf>(path);
}

}  // namespace weft::zoo
