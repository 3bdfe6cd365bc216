// With --sanitize, a kernel that leaves its tensor is caught wherever that tensor lies in the scratch.
#include "compiler/backend/backend.h"
#include "compiler/ir/text.h"
#include "compiler/lowering/lower.h"
#include "compiler/support/files.h"
#include "compiler/target/targets.h"
#include "tests/common/programs.h"

using namespace ingot;
using namespace ingot::test;

namespace {

// The three tensors are fixed, in a slot and growing. Each is read at its own position, unchecked.
constexpr const char* kProgram = R"(
function "main"
  input %x "x" i64[?]
  %fixed: f32[16] = compute { f32(i0) + f32(%x[0]) }
  %sized: f32[size(%x, 0) * 4] = compute { f32(i0) + f32(%x[1]) }
  %n: i64[] = compute { %x[3] }
  %growing: f32[%n] = compute { f32(i0) + f32(%x[2]) }
  %y: f32[1] = compute { %fixed[%x[0]] + %sized[%x[1]] + %growing[%x[2]] }
  output %y "y"
end
)";

}  // namespace

TEST_CASE("AddressSanitizer sees a read just outside a tensor in the scratch") {
  LibraryOptions options;
  options.backend = GENERATE(Backend::Llvm, Backend::Cpp);
  options.sanitize = true;
  const TemporaryFolder folder;
  write_library(lower(ir::parse(kProgram), resolve_target("", {}), {.fences = true}), options, folder.path());
  const std::string source = INGOT_SOURCE_DIR "/tests/lowering/read_at.c";
  require_success({"cc", "-fsanitize=address,undefined", "-I.", source, "libmodel.a", "-lm", "-o", "read_at"},
                  folder.path());
  const std::string program = folder / "read_at";
  CHECK(require_success({program, "15", "15", "15", "16"}) == "90\n");
  for (const Command& positions :
       std::vector<Command>{{"16", "0", "0"}, {"-1", "0", "0"}, {"0", "16", "0"}, {"0", "-1", "0"}, {"0", "0", "16"}}) {
    CHECK_THAT(require_status(1, concatenate(concatenate({program}, positions), {"16"})), mentions("use-after-poison"));
  }
}
