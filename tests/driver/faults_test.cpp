// Training steps and decoders without memory, and checkpoints whose writing is cut short.
#include <fmt/core.h>

#include <set>

#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

const std::string kPrograms = INGOT_SOURCE_DIR "/tests/driver/training/";

class Faults : public Workspace {
 public:
  void compile_step(const std::string& name, const std::string& backend, const Command& flags) const {
    const Command command = {"compile", fixture("training/" + name + "/model.ckpt.meta"), "-o", "out", "--name",
                             "model"};
    ingot(0, concatenate(concatenate(command, {"--effect", "train", "--output", "loss", "--backend", backend}), flags));
  }

  std::string run_program(const std::string& source) const {
    require_success({"cc", "-O1", "-I", "out", kPrograms + source, "out/libmodel.a", "-lm"}, path());
    return require_success({path("a.out")});
  }
};

TEST_CASE_METHOD(Faults, "with bounded sizes, a million training steps allocate nothing") {
  const auto [name, backend] =
      GENERATE(std::pair("dataflow_recurrence", "cpp"), std::pair("functional_recurrence", "llvm"));
  compile_step(name, backend, {"--input", "tokens=batch<=3,time<=4", "--input", "labels=batch<=3"});
  CHECK(run_program("many_steps.c") == "passed\n");
}

TEST_CASE_METHOD(Faults, "a training step that lacks memory changes nothing, and then gives the same bits") {
  const auto [name, flags] =
      GENERATE(std::pair("dataflow_recurrence", Command{}), std::pair("functional_recurrence", Command{}),
               std::pair("functional_recurrence", Command{"--optimize", "size"}));
  compile_step(name, "llvm", flags);
  CHECK(std::stoi(run_program("failed_allocations.c")) >= 4);
}

TEST_CASE_METHOD(Faults, "a quantised decoder that lacks memory keeps its cache, and then gives the same bits") {
  const std::string model = fixture("language_models/decoder_step/model.pb");
  const Command flags = {"--output", "grown", "--output", "chosen", "--state", "grown=cache", "--quantize", "dynamic"};
  CHECK_THAT(compile(flags, model), mentions("quantised 1 of 1 layers"));
  CHECK(std::stoi(run_program("failed_allocations.c")) >= 8);
}

TEST_CASE_METHOD(Faults, "a checkpoint's writing can be cut short at any step, and leaves the old or the new one") {
  const std::string how = GENERATE("kill", "full");
  compile_step("dataflow_recurrence", "llvm", {});
  require_success({"cc", "-shared", "-fPIC", "-o", "interrupt.so", kPrograms + "interrupt.c"}, path());
  const Command step = {"run", "out", "--feed", fixture("training/dataflow_recurrence/0.in.npz")};
  ingot(0, concatenate(step, {"--save-checkpoint", "old/ckpt", "--save-variables", "old.npz"}));
  ingot(0,
        concatenate(step, {"--load-checkpoint", "old/ckpt", "--save-snapshot", "new", "--save-variables", "new.npz"}));
  const Command save = {"run", "out", "--load-snapshot", "new", "--save-checkpoint", "run/ckpt"};

  std::set<std::map<std::string, std::string>> seen;
  int old_ones = 0, new_ones = 0;
  for (int call = 1;; ++call) {
    INFO("call " << call);
    require_success({"rm", "-rf", "run"}, path());
    require_success({"cp", "-r", "old", "run"}, path());
    const Command interrupted = {"env", "LD_PRELOAD=" + path("interrupt.so"), "INTERRUPT_BY=" + how,
                                 fmt::format("INTERRUPT_AT={}", call), kIngot};
    const ProcessResult result = run_process(concatenate(interrupted, save), path());
    if (result.output.find("interrupted") == std::string::npos) break;

    auto files = contents("run");
    std::erase_if(files, [](const auto& file) { return file.first.starts_with('.'); });
    if (seen.insert(files).second || result.status == 0) {
      ingot(0, {"run", "out", "--load-checkpoint", "run/ckpt", "--save-variables", "found.npz"});
      const bool is_new = read_npz(path("found.npz")) == read_npz(path("new.npz"));
      CHECK((is_new || (result.status != 0 && read_npz(path("found.npz")) == read_npz(path("old.npz")))));
      ++(is_new ? new_ones : old_ones);
    }
    // The next one clears away what was left.
    ingot(0, save);
    CHECK(list_folder(path("run")) == Command{"ckpt.data-00000-of-00001", "ckpt.index"});
  }
  CHECK(old_ones >= 2);
  CHECK(new_ones >= 3);
}

}  // namespace
}  // namespace ingot::test
