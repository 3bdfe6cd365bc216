// Pieces of a GraphDef in text form. A type is spelled as in "FLOAT".
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "compiler/support/array.h"

namespace ingot::test {

inline std::string quoted_text(const std::string& text) {
  std::string quoted = "'";
  for (const unsigned char byte : text) quoted += fmt::format("\\{:03o}", byte);
  return quoted + "'";
}

inline std::string attr(const std::string& key, const std::string& value) {
  return fmt::format(" attr {{ key: '{}' value {{ {} }} }}", key, value);
}

inline std::string node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs = {},
                        const std::string& attrs = "") {
  std::string text = fmt::format("node {{ name: {} op: '{}'", quoted_text(name), op);
  for (const std::string& input : inputs) text += " input: " + quoted_text(input);
  return text + attrs + " }\n";
}

inline std::string dims(const Ints& shape) {
  std::string text;
  for (const int64_t size : shape) text += fmt::format(" dim {{ size: {} }}", size);
  return "{" + text + " }";
}

inline std::string placeholder(const std::string& name, const std::string& type, const Ints& shape) {
  return node(name, "Placeholder", {}, attr("dtype", "type: DT_" + type) + attr("shape", "shape " + dims(shape)));
}

inline std::string constant(const std::string& name, const std::string& type, const Ints& shape,
                            const std::string& values) {
  return node(name, "Const", {},
              attr("value", fmt::format("tensor {{ dtype: DT_{} tensor_shape {} {} }}", type, dims(shape), values)));
}

inline std::string string_constant(const std::string& name, const std::string& text) {
  return constant(name, "STRING", {}, "string_val: " + quoted_text(text));
}

// "last" is the node "first", negated again and again for as long as the node "go" is true.
inline std::string endless_loop() {
  const std::string frame = attr("frame_name", "s: 'loop'");
  return node("enter", "Enter", {"first"}, frame) +
         node("goes", "Enter", {"go"}, frame + attr("is_constant", "b: true")) +
         node("merge", "Merge", {"enter", "next"}) + node("condition", "LoopCond", {"goes"}) +
         node("switch", "Switch", {"merge", "condition"}) + node("body", "Neg", {"switch:1"}) +
         node("next", "NextIteration", {"body"}) + node("last", "Exit", {"switch"});
}

}  // namespace ingot::test
