// The generated C++ as a reader meets it, and what it says of quantised ports.
#include <sstream>

#include "compiler/backend/cpp/wrap.h"
#include "compiler/target/targets.h"
#include "tests/backend/models.h"
#include "tests/backend/toolchains.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

std::string source_of(ir::Program program) {
  const TemporaryFolder folder;
  write_library(lower_for(std::move(program), resolve_target("", {})), {.build = false}, folder.path());
  return read_file(folder / "model.cpp");
}

TEST_CASE("an entry names its weights, tensors, states and types") {
  const std::string product = source_of(product_model());
  CHECK_THAT(product, mentions("INGOT_WEIGHTS(f32, main_w0, 64)  // f32[256,256], packed as") &&
                          mentions("// f32[?,256]") && !mentions("weights + 64"));
  const std::string api = source_of(api_model({}));
  CHECK_THAT(api, mentions("ingot_rt_state(context, total_s0)") && mentions(", INGOT_STRING, ") &&
                      mentions("ingot_rt_fail(context, INGOT_FAILED, "));
  std::istringstream lines(product + api);
  for (std::string line; std::getline(lines, line);) {
    if (line.size() > 120 && line.find("INGOT_TARGET") == std::string::npos) FAIL(line);
  }
}

TEST_CASE("long statements break after their outermost commas, and inside strings only if they must") {
  const auto wrapped = [](const std::string& code, const std::string& comment = "") {
    std::string text;
    append_wrapped(code, comment, 2, text);
    return text;
  };
  const std::string a(70, 'a'), b(30, 'b');
  CHECK(wrapped("f(x);", "why") == "  f(x);  // why\n");
  CHECK(wrapped("f(" + a + ", g(" + b + ", " + b + "));") == "  f(" + a + ",\n      g(" + b + ", " + b + "));\n");
  CHECK(wrapped("f(\"" + a + ", \\\"" + a + "\");") == "  f(\"" + a + ", \"\n      \"\\\"" + a + "\");\n");
  CHECK(wrapped("", std::string(114, 'c') + "\\x0a") == "  // " + std::string(114, 'c') + "\n  // \\x0a\n");
}

TEST_CASE("the header and the descriptor give scales and zero points", "[api]") {
  ir::Program program;
  ir::Function& function = program.functions.emplace_back();
  ir::Builder b(program, function);
  b.input("plain", DType::F32, {});
  b.output("y", b.input("x", DType::I8, {{2}}));
  function.input_quantization["x"] = {0.1f, -128};
  function.output_quantization["y"] = {2, 3};
  const TemporaryFolder folder;
  const Target target = resolve_target("", {});
  write_strictly(lower_for(std::move(program), target), {.backend = GENERATE(Backend::Cpp, Backend::Llvm)}, folder);
  CHECK(run_c_program("quantization.c", target, folder) == "passed\n");
}

}  // namespace
}  // namespace ingot::test
