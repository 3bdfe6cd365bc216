// Small ONNX models, written as protobuf text in the terms of proto/onnx.proto.
#pragma once

#include <google/protobuf/text_format.h>

#include "compiler/frontend/formats.h"
#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/verifier.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "proto/onnx.pb.h"
#include "tests/common/catch.h"

namespace ingot::onnx {

inline const std::string kCases = INGOT_SOURCE_DIR "/tests/onnx/cases";

// A float input. `sizes` is the text of its dimensions.
inline std::string input(const std::string& name, const std::string& sizes = "dim {dim_value: 2}") {
  return "input {name: '" + name + "' type {tensor_type {elem_type: 1 shape {" + sizes + "}}}}";
}

inline std::string model_bytes(const std::string& graph, const std::string& more = "", int opset = 21) {
  const std::string text = "ir_version: 10 opset_import {version: " + std::to_string(opset) +
                           "} opset_import {domain: 'ai.onnx.ml' version: 3} graph {" + graph + "}" + more;
  proto::onnx::Model message;
  REQUIRE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message.SerializeAsString();
}

inline Imported import_bytes(const std::string& bytes, const ImportOptions& options = {}) {
  const TemporaryFolder folder;
  write_file(folder / "model", bytes);
  Imported imported = open_model({folder / "model"})->import(options);
  ir::verify(imported.program);
  return imported;
}

inline ir::Program import(const std::string& graph, const ImportOptions& options = {}) {
  return import_bytes(model_bytes(graph), options).program;
}

inline Array floats(const Ints& shape, const std::vector<double>& values) {
  return Array::from_doubles(DType::F32, shape, values);
}

inline std::vector<Array> call(const ir::Program& program, const std::vector<Array>& inputs) {
  return Interpreter(program).run(program.functions[0], inputs);
}

}  // namespace ingot::onnx
