// Files that are damaged, absurd, or ask for what Ingot lacks.
#include <fmt/core.h>
#include <filesystem>

#include "tests/onnx/files.h"

namespace ingot::onnx {

namespace {

const std::string kPorts = input("x") + "output {name: 'y'}";

TEST_CASE("all unsupported ops are reported together, those in subgraphs too, and dead ones are not") {
  const std::string graph = kPorts + R"(
    node {op_type: 'First' input: 'x' output: 'a'} node {op_type: 'Unused' input: 'x' output: 'b'}
    node {op_type: 'If' input: 'a' output: 'y'
          attribute {name: 'then_branch' type: 5 g {node {op_type: 'Second' input: 'x' output: 'z'} output {name: 'z'}}}})";
  CHECK_THROWS_WITH(import(graph), mentions("2 unsupported ops") && mentions("First") && mentions("Second"));
}

TEST_CASE("what Ingot lacks is refused by name") {
  CHECK_THROWS_WITH(import(kPorts + "node {op_type: 'Relu' input: 'x' output: 'y' attribute {name: 'leak' type: 1}}"),
                    mentions("'leak' is not supported"));
  CHECK_THROWS_WITH(
      import(kPorts + "node {op_type: 'Cast' input: 'x' output: 'y' attribute {name: 'to' type: 2 i: 17}}"),
      mentions("float8e4m3fn"));
  CHECK_THROWS_WITH(import(kPorts + "node {op_type: 'SequenceConstruct' input: 'x' output: 'y'}"),
                    mentions("'y' is a sequence"));
  CHECK_THROWS_WITH(import_bytes(model_bytes(kPorts, "opset_import {domain: 'ai.onnx' version: 99}")),
                    mentions("opset 99"));
  CHECK_THROWS_WITH(import("input {name: 'y' type {tensor_type {elem_type: 1}}} output {name: 'y'}"),
                    mentions("--input 'y=?,3'"));
}

TEST_CASE("an optional input is refused, unless --input makes it a required one") {
  const std::string graph =
      "input {name: 'x' type {optional_type {elem_type {tensor_type {elem_type: 1 shape {}}}}}} "
      "node {op_type: 'OptionalGetElement' input: 'x' output: 'y'} output {name: 'y'}";
  CHECK_THROWS_WITH(import(graph), mentions("--input 'x'"));
  CHECK(call(import(graph, {.inputs = {{"x"}}}), {floats({}, {3})})[0] == floats({}, {3}));
}

TEST_CASE("a damaged graph is refused") {
  CHECK_THROWS_WITH(import(kPorts + "node {op_type: 'Abs' input: 'lost' output: 'y'}"),
                    mentions("nothing makes 'lost'"));
  CHECK_THROWS_WITH(import(kPorts + "node {op_type: 'Abs' input: 'y' output: 'y'}"), mentions("cycle"));
  CHECK_THROWS_WITH(
      import(kPorts + "node {op_type: 'Abs' input: 'x' output: 'y'} node {op_type: 'Neg' input: 'x' output: 'y'}"),
      mentions("made twice"));
  CHECK_THROWS_WITH(import(kPorts + "initializer {name: 'y' dims: [30000, 30000] data_type: 2 raw_data: 'ab'}"),
                    mentions("holds 2 bytes"));
  CHECK_THROWS_WITH(import(kPorts + "initializer {name: 'y' dims: -1 data_type: 1}"), mentions("its shape is"));
  const std::string whole = read_file(kCases + "/windows/model.onnx");
  for (size_t size = 2; size < whole.size(); size += 97)
    CHECK_THROWS_WITH(import_bytes(whole.substr(0, size)), mentions("cut short"));
}

TEST_CASE("absurd graphs are refused before the work is done") {
  const auto function = [](int number, int callee) {
    return fmt::format(
        "functions {{name: 'F{0}' input: 'a' output: 'c' node {{op_type: 'F{1}' input: 'a' output: 'b'}} node "
        "{{op_type: 'F{1}' input: 'b' output: 'c'}}}}",
        number, callee);
  };
  const std::string graph = kPorts + "node {op_type: 'F0' input: 'x' output: 'y'}";
  CHECK_THROWS_WITH(import_bytes(model_bytes(graph, function(0, 0))), mentions("recursive"));
  std::string doubling;
  for (int number = 0; number < 60; ++number) doubling += function(number, number + 1);
  CHECK_THROWS_WITH(import_bytes(model_bytes(graph, doubling)), mentions("more than 500000 nodes"));
  CHECK_THROWS_WITH(
      import(kPorts +
             "initializer {name: 'w' dims: [65536, 65536] data_type: 1} node {op_type: 'Abs' input: 'w' output: 'y'}"),
      mentions("2 GiB"));
}

TEST_CASE("external data comes only from the model's folder, and is listed") {
  const TemporaryFolder folder;
  const std::string model = folder / "inside/model.onnx";
  write_file(folder / "inside/data/w.bin", "..\x01\x02");
  write_file(folder / "other.bin", "..\x03\x04");
  std::filesystem::create_symlink(folder / "other.bin", folder / "inside/link.bin");
  const auto import_from = [&](const std::string& location, bool allows_outside = false, int offset = 2) {
    write_file(model, model_bytes(fmt::format(
                          "output {{name: 'w'}} initializer {{name: 'w' dims: 2 data_type: 2 data_location: 1 "
                          "external_data {{key: 'location' value: '{}'}} external_data {{key: 'offset' value: '{}'}}}}",
                          location, offset)));
    return open_model({model})->import({.allow_outside_files = allows_outside});
  };
  const Imported imported = import_from("data/w.bin");
  CHECK(call(imported.program, {})[0].to_ints() == Ints{1, 2});
  CHECK(imported.files == std::vector{model, folder / "inside/data/w.bin"});
  for (const std::string& outside : {std::string("../other.bin"), std::string("link.bin"), folder / "other.bin"}) {
    CHECK_THROWS_WITH(import_from(outside), mentions("outside its folder"));
    CHECK(call(import_from(outside, true).program, {})[0].to_ints() == Ints{3, 4});
  }
  CHECK_THROWS_WITH(import_from("gone.bin"), mentions("is missing"));
  CHECK_THROWS_WITH(import_from("data/w.bin", false, 3), mentions("ends before"));
}

}  // namespace

}  // namespace ingot::onnx
