// Lets Python try weft's tokenizers and its reader of GGUF files. Each line of input is a request
// in JSON, and each line of output the answer, with the seconds that weft's own part took.

#include <nlohmann/json.hpp>

#include <chrono>
#include <iostream>

#include "weft/session.h"
#include "weft/tensor_io.h"
#include "weft/zoo/tokenizer.h"
#include "zoo/gguf/gguf_file.h"

namespace {

using namespace weft;
using namespace weft::zoo;
using Json = nlohmann::json;

template <class Work>
Json timed(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  const auto result = work();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  return {{"result", result}, {"seconds", took.count()}};
}

Json encode(const Tokenizer& tokenizer, const Json& request) {
  EncodeOptions options{request.value("add", true), request.value("parse", true)};
  if (request.contains("max")) options.max_tokens = request["max"].get<std::int64_t>();
  const std::vector<std::string> texts = request["encode"];
  if (request.contains("second")) {
    const EncodedPair pair =
        tokenizer.encode_pair(texts[0], request["second"].get<std::string>(), options);
    return {{"result", {pair.ids, pair.type_ids}}};
  }
  return timed([&] {
    std::vector<Tokens> all;
    for (const std::string& text : texts) all.push_back(tokenizer.encode(text, options));
    return all;
  });
}

// The text all at once, and as a stream.
Json decode(const Tokenizer& tokenizer, const Tokens& tokens, const DecodeOptions& options) {
  StreamDecoder stream(tokenizer, {}, options);
  std::string streamed;
  for (const Token token : tokens) streamed += stream.push(token);
  return {{"result", {tokenizer.decode(tokens, options), streamed + stream.finish()}}};
}

Tensor rows_in(const QuantizedMatrix& matrix) {
  Graph graph;
  std::vector<std::int64_t> all(matrix.outputs);
  std::iota(all.begin(), all.end(), 0);
  const Value rows = rows_of(constant(graph, matrix), graph.constant(Tensor::of(all)));
  return Session(graph).prepare({.fetches = {rows}})({})[0];
}

// With a folder, it leaves each tensor there as floats, and again by way of its quantised matrix.
std::size_t read_gguf(const std::string& path, const std::filesystem::path& folder) {
  const GgufFile file(path);
  std::vector<QuantizedMatrix> matrices;
  Tensors floats;
  for (const GgufTensor& tensor : file.tensors()) {
    if (tensor.is_quantized) matrices.push_back(file.read_quantized({{tensor.name}}));
    if (!tensor.is_quantized || !folder.empty()) floats.push_back(file.read(tensor.name));
    if (folder.empty()) continue;
    write_npy(floats.back().cast(f32), folder / (tensor.name + ".npy"));
    if (tensor.is_quantized)
      write_npy(rows_in(matrices.back()), folder / (tensor.name + ".rows.npy"));
  }
  return file.tensors().size();
}

Json answer(const Json& request, std::optional<Tokenizer>& tokenizer) {
  if (request.contains("gguf"))
    return timed([&] { return read_gguf(request["gguf"], request.value("folder", "")); });
  if (request.contains("open")) {
    tokenizer.reset();
    return timed([&] { return tokenizer.emplace(request["open"].get<std::string>()).size(); });
  }
  if (request.contains("encode")) return encode(tokenizer.value(), request);
  if (request.contains("decode"))
    return decode(tokenizer.value(), request["decode"], {request.value("keep", false)});
  std::vector<Message> messages;
  for (const Json& message : request.at("chat"))
    messages.push_back({message.at("role"), message.at("content")});
  return {{"result", tokenizer.value().encode_chat(messages, {request.value("prompt", true)})}};
}

}  // namespace

int main() {
  std::optional<Tokenizer> tokenizer;
  for (std::string line; std::getline(std::cin, line);) {
    Json reply;
    try {
      reply = answer(Json::parse(line), tokenizer);
    } catch (const Error& error) {
      reply = {{"error", error.what()}};
    }
    std::cout << reply.dump(-1, ' ', false, Json::error_handler_t::replace) << std::endl;
  }
}
