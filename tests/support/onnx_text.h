#pragma once

// Small ONNX models, written as text.

#include <google/protobuf/text_format.h>

#include "core/text.h"
#include "proto/weft/onnx.pb.h"

namespace weft::test::onnx {

using Names = std::initializer_list<std::string_view>;
inline constexpr int floats = 1, longs = 7, bools = 9;

// `rest` is attributes or other fields.
inline std::string node(std::string_view op, Names inputs, Names outputs,
                        std::string_view rest = "") {
  std::string text = cat("nodes { op: ", quote(op), ' ');
  for (const std::string_view name : inputs) text += cat("inputs: ", quote(name), ' ');
  for (const std::string_view name : outputs) text += cat("outputs: ", quote(name), ' ');
  return cat(text, rest, " }\n");
}

inline std::string attribute(std::string_view name, std::string_view value) {
  return cat("attributes { name: '", name, "' ", value, " } ");
}

inline std::string typed(std::string_view name, const Dims& dims, int type = floats) {
  std::string text =
      cat("{ name: ", quote(name), " type { tensor { element_type: ", type, " shape { ");
  for (const std::int64_t size : dims)
    text += size == dynamic ? "dims {} " : cat("dims { size: ", size, " } ");
  return text + "} } } }\n";
}

inline std::string input(std::string_view name, const Dims& dims, int type = floats) {
  return "inputs " + typed(name, dims, type);
}

inline std::string output(std::string_view name) {
  return cat("outputs { name: ", quote(name), " }\n");
}

// `elements` is such as "floats: [1, 2]".
inline std::string initializer(std::string_view name, const Dims& dims, std::string_view elements,
                               int type = floats) {
  std::string text = cat("initializers { name: ", quote(name), " element_type: ", type, ' ');
  for (const std::int64_t size : dims) text += cat("dims: ", size, ' ');
  return cat(text, elements, " }\n");
}

// The bytes of a file. `rest` is further fields of the model.
inline std::string model(std::string_view graph, std::string_view rest = "", int opset = 18) {
  proto::onnx::Model message;
  const std::string text =
      cat("ir_version: 8 opsets { version: ", opset, " } graph { ", graph, " } ", rest);
  require(google::protobuf::TextFormat::ParseFromString(text, &message), "cannot parse ", text);
  return message.SerializeAsString();
}

// y = relu(x w + b), with x of [?, 2].
inline std::string dense_layer() {
  return input("x", {dynamic, 2}) + initializer("layer.weight", {2, 2}, "floats: [1, 2, 3, 4]") +
         initializer("layer.bias", {2}, "floats: [1, -100]") +
         node("MatMul", {"x", "layer.weight"}, {"/layer/MatMul:0"}) +
         node("Add", {"/layer/MatMul:0", "layer.bias"}, {"sum"}) + node("Relu", {"sum"}, {"y"}) +
         output("y");
}

// y = x ^ (n + 1), by a loop.
inline std::string power_loop() {
  const std::string body = input("i", {}, longs) + input("on", {}, bools) +
                           input("so_far", {dynamic}) + node("Mul", {"so_far", "x"}, {"next"}) +
                           output("on") + output("next") + output("next");
  return input("x", {dynamic}) + input("n", {}, longs) +
         node("Loop", {"n", "", "x"}, {"y", "all"}, attribute("body", "graph { " + body + "}")) +
         output("y") + output("all");
}

}  // namespace weft::test::onnx
