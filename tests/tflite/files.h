// Writes .tflite files from JSON in the terms of proto/tflite.fbs.
#pragma once

#include <flatbuffers/idl.h>

#include "compiler/frontend/formats.h"
#include "compiler/support/files.h"
#include "tests/common/catch.h"

namespace ingot::tflite {

// `fields` are those of the model, but for its version.
inline std::string encode(const std::string& fields, int version = 3) {
  flatbuffers::Parser parser;
  const std::string json = "{version: " + std::to_string(version) + ", " + fields + "}";
  const bool is_parsed =
      parser.Parse(read_file(INGOT_SOURCE_DIR "/proto/tflite.fbs").c_str()) && parser.Parse(json.c_str());
  INFO(parser.error_);
  REQUIRE(is_parsed);
  return {reinterpret_cast<const char*>(parser.builder_.GetBufferPointer()), parser.builder_.GetSize()};
}

// The file's name does not say its format.
inline std::unique_ptr<LoadedModel> open_bytes(const std::string& bytes) {
  static const TemporaryFolder folder;
  write_file(folder / "model.bin", bytes);
  return open_model({folder / "model.bin"});
}

inline ir::Program import(const std::string& fields, const ImportOptions& options = {}) {
  return open_bytes(encode(fields))->import(options).program;
}

}  // namespace ingot::tflite
