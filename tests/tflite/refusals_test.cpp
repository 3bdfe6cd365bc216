// Files that are damaged, or that hold what Ingot cannot compile.
#include <filesystem>
#include <random>

#include "compiler/ir/verifier.h"
#include "compiler/support/error.h"
#include "tests/tflite/files.h"

namespace ingot::tflite {
namespace {

// One op from tensor 0, and perhaps tensor 2, to tensor 1.
std::string one_op(const std::string& code, const std::string& third = "{}", const std::string& op = "inputs: [0]") {
  return "op_codes: [" + code +
         "], buffers: [{}, {data: [1, 2, 3, 4]}], subgraphs: [{tensors: [{shape: [2]}, {shape: [2]}, " + third +
         "], inputs: [0], outputs: [1], operators: [{outputs: [1], " + op + "}]}]";
}

TEST_CASE("a model for an accelerator or for TensorFlow's kernels is refused with the way out") {
  CHECK_THROWS_WITH(import(one_op(R"({code: 32, custom_name: "ethos-u"})")),
                    mentions("Ethos-U") && mentions("given to"));
  CHECK_THROWS_WITH(import(one_op(R"({short_code: 32, custom_name: "edgetpu-custom-op"})")), mentions("Edge TPU"));
  CHECK_THROWS_WITH(import(one_op(R"({code: 32, custom_name: "FlexErf"})")),
                    mentions("FlexErf") && mentions("SavedModel"));
  CHECK_THROWS_WITH(import(one_op("{code: 999}")), mentions("BUILTIN_999"));
  CHECK_THROWS_WITH(import(one_op("{code: 19}") + R"(, metadata: [{name: "COMPRESSION_METADATA"}])"),
                    mentions("list of compressed tensors"));
  CHECK_THROWS_WITH(open_bytes(encode(one_op("{code: 19}"), 2)), mentions("version 2"));
}

TEST_CASE("parts that do not fit together are named") {
  const auto add = [](const std::string& third) { return import(one_op("{code: 0}", third, "inputs: [0, 2]")); };
  CHECK(add("{shape: [1], buffer: 1}").functions.size() == 1);
  CHECK_THROWS_WITH(add(R"({name: "w", shape: [2], buffer: 1})"), mentions("'w' has 4 bytes, too few"));
  CHECK_THROWS_WITH(add("{shape: [2147483647, 2147483647], buffer: 1}"), mentions("too few"));
  CHECK_THROWS_WITH(add("{shape: [1], buffer: 2}"), mentions("buffer 2, and has 2"));
  CHECK_THROWS_WITH(add(R"({name: "w", shape: [2]})"), mentions("'w' is read before it has a value"));
  CHECK_THROWS_WITH(add("{type: 9, buffer: 1, quantization: {scales: [nan]}}"), mentions("scale nan"));
  CHECK_THROWS_WITH(add("{type: 9, buffer: 1, quantization: {scales: [1], zero_points: [200]}}"),
                    mentions("point 200"));
  CHECK_THROWS_WITH(add("{type: 9, buffer: 1, quantization: {scheme: 2}}"), mentions("in blocks"));
  CHECK_THROWS_WITH(add("{type: 14}"), mentions("variant"));
  CHECK_THROWS_WITH(import(one_op("{code: 0}", "{}", "inputs: [0, 3]")), mentions("tensor 3, and has 3"));
  CHECK_THROWS_WITH(import(one_op("{code: 0}")), mentions("needs input 1"));
  CHECK_THROWS_WITH(import("subgraphs: [{operators: [{}]}]"), mentions("op code 0, and has 0"));
}

TEST_CASE("a compressed tensor that does not fit its description is refused") {
  // `header` is the first 7 bytes of the description.
  const auto decode = [](const std::string& header, const std::string& table, const std::string& shape = "[4]") {
    return import(R"(op_codes: [{code: 32, custom_name: "TFLM_DECODE"}], buffers: [{}, {data: [27]}, {data: [)" +
                  header + ", 0, 0, 0, 0, 0, 0, 0, 0, 0, " + table +
                  "]}], subgraphs: [{tensors: [{type: 3, buffer: 1}, {type: 3, buffer: 2}, {type: 9, shape: " + shape +
                  "}], outputs: [2], operators: [{inputs: [0, 1], outputs: [2]}]}]");
  };
  const std::string lookup = "0, 1, 0, 0, 1, 2, 4";
  CHECK(decode(lookup, "5, 6, 255, 8").functions[0].body.yields[0]->constant->to_ints() == Ints{5, 6, -1, 8});
  CHECK_THROWS_WITH(decode(lookup, "5, 6, 7"), mentions("past the end of its table"));
  CHECK_THROWS_WITH(decode(lookup, "5, 6, 7, 8", "[5]"), mentions("too few bits"));
  CHECK_THROWS_WITH(decode(lookup, "5, 6, 7, 8", "[2000000000]"), mentions("too few bits"));
  CHECK_THROWS_WITH(decode("0, 1, 0, 0, 1, 0, 4", "5"), mentions("less than 1 bit"));
  CHECK_THROWS_WITH(decode("2, 1, 0, 0, 1, 0, 0", "5", "[8]"), mentions("past the end of its table"));
  // Each entry of this Huffman table leads back to itself.
  CHECK_THROWS_WITH(decode("1, 1, 0, 0, 1, 0, 0", "0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0"), mentions("too few bits"));
  CHECK_THROWS_WITH(decode("128, 1, 0, 0, 1, 0, 0", "0"), mentions("method 128") && mentions("compressed from"));
}

TEST_CASE("a subgraph that runs itself is refused") {
  CHECK_THROWS_WITH(
      import(one_op("{code: 206}", "{}", "inputs: [0], later_options_type: Composite, later_options: {}")),
      mentions("more than 200 deep"));
}

TEST_CASE("a file past the limit on weights is refused before it is read") {
  const TemporaryFolder folder;
  write_file(folder / "model", encode(one_op("{code: 19}")));
  std::filesystem::resize_file(folder / "model", int64_t{1} << 40);
  CHECK_THROWS_WITH(open_model({folder / "model"})->import({}), mentions("2 GiB") && mentions("--weights-file"));
}

TEST_CASE("a file that is cut short is refused as damaged") {
  const std::string bytes = encode(one_op("{code: 19}"));
  for (size_t size = 8; size + 4 < bytes.size(); ++size)
    CHECK_THROWS_WITH(open_bytes(bytes.substr(0, size)), mentions("damaged"));
}

// Most fields are small numbers, so each change is to a word that holds one.
TEST_CASE("damage to a fixture gives well-formed IR or a refusal", "[mutations]") {
  const char* given = std::getenv("INGOT_MUTATIONS");
  const int count = given ? std::stoi(given) : 10;
  const std::string folder = INGOT_SOURCE_DIR "/tests/fixtures/tflite";
  int refused = 0;
  for (const std::string& name : list_folder(folder)) {
    const std::string whole = read_file(join_path(join_path(folder, name), "model.tflite"));
    for (int seed = 0; seed < count; ++seed) {
      CAPTURE(name, seed);
      std::mt19937 random(seed);
      std::string bytes = whole;
      int32_t word = -1;
      size_t at = 0;
      while (word < 0 || word > 300) std::memcpy(&word, &bytes[at = 8 + random() % (bytes.size() / 4 - 2) * 4], 4);
      const int32_t choices[] = {word + 1,  word - 1, word + 2, 0, -1, 2 * word, static_cast<int32_t>(random() % 300),
                                 INT32_MAX, INT32_MIN};
      std::memcpy(&bytes[at], &choices[random() % std::size(choices)], 4);
      const auto import_or_refuse = [&] {
        try {
          ir::verify(open_bytes(bytes)->import({}).program);
        } catch (const UserError&) {
          ++refused;
        }
      };
      CHECK_NOTHROW(import_or_refuse());
    }
  }
  CHECK(refused > count);
}

}  // namespace
}  // namespace ingot::tflite
