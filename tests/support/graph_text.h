#pragma once

// Small GraphDefs, written as text.

#include <initializer_list>
#include <string>
#include <string_view>

#include "core/text.h"

namespace weft::test {

inline std::string attr_text(std::string_view name, std::string_view value) {
  return cat("attr { key: '", name, "' value { ", value, " } } ");
}

// What goes between a node's braces. `rest` is attributes or other fields.
inline std::string node_fields(std::string_view name, std::string_view op,
                               std::initializer_list<std::string_view> inputs,
                               std::string_view rest) {
  std::string text = cat("name: ", quote(name), " op: '", op, "' ");
  for (const std::string_view input : inputs) text += cat("input: ", quote(input), ' ');
  return cat(text, rest);
}

inline std::string node_text(std::string_view name, std::string_view op,
                             std::initializer_list<std::string_view> inputs = {},
                             std::string_view rest = "") {
  return cat("node { ", node_fields(name, op, inputs, rest), "}\n");
}

inline std::string placeholder_text(std::string_view name, std::string_view type = "DT_FLOAT") {
  return node_text(name, "Placeholder", {}, attr_text("dtype", cat("type: ", type)));
}

// `tensor` is the fields of a TensorProto, less its dtype.
inline std::string const_text(std::string_view name, std::string_view tensor,
                              std::string_view type = "DT_FLOAT") {
  return node_text(name, "Const", {},
                   attr_text("dtype", cat("type: ", type)) +
                       attr_text("value", cat("tensor { dtype: ", type, ' ', tensor, " }")));
}

// A node of a function's body.
inline std::string body_text(std::string_view name, std::string_view op,
                             std::initializer_list<std::string_view> inputs = {},
                             std::string_view rest = "") {
  return cat("node_def { ", node_fields(name, op, inputs, rest), "}\n");
}

// A function from the float "x" to the float "y", which is `result`.
inline std::string function_text(std::string_view name, std::string_view body,
                                 std::string_view result) {
  return cat("function { signature { name: '", name, "' input_arg { name: 'x' type: DT_FLOAT } ",
             "output_arg { name: 'y' type: DT_FLOAT } }\n", body, "ret { key: 'y' value: '", result,
             "' } }\n");
}

inline std::string library_text(std::string_view functions) {
  return cat("library {\n", functions, "}\n");
}

}  // namespace weft::test
