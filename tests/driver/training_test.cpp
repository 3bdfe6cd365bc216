// Training as a user does it, on the classifier fixture: its call 1 has a label out of range.
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

const std::string kFixture = INGOT_SOURCE_DIR "/tests/fixtures/training/classifier/";
const std::string kModel = kFixture + "model.ckpt.meta";

class Training : public Workspace {
 public:
  Training() { compile({"--function", "train=loss,train", "--function", "predict=logits"}, kModel); }

  std::string steps(int status, const Ints& calls, Command flags) const {
    for (const int64_t call : calls) flags.insert(flags.end(), {"--feed", kFixture + std::to_string(call) + ".in.npz"});
    return ingot(status, concatenate({"run", "out"}, flags));
  }
  std::map<std::string, Array> arrays(const std::string& name) const { return read_npz(path(name)); }
};

TEST_CASE_METHOD(Training, "training goes on from a saved checkpoint as if it had not stopped") {
  steps(0, {0, 2, 0}, {"--save-variables", "straight.npz"});
  steps(0, {0}, {"--save-checkpoint", "run/ckpt"});
  steps(0, {2}, {"--load-checkpoint", "run/ckpt", "--save-checkpoint", "run/ckpt"});
  CHECK(list_folder(path("run")) == Command{"ckpt.data-00000-of-00001", "ckpt.index"});
  steps(0, {0}, {"--load-checkpoint", "run/ckpt", "--save-variables", "resumed.npz"});
  CHECK(arrays("resumed.npz") == arrays("straight.npz"));

  // The predicting function sees the trained variables, and so does a library compiled from their checkpoint.
  save("images.npz", {{"images", read_npz(kFixture + "0.in.npz").at("images")}});
  steps(0, {}, {"--load-checkpoint", "run/ckpt", "--feed", "images.npz", "--save", "trained.npz"});
  steps(1, {}, {"--feed", "images.npz", "--expect", "trained.npz"});
  compile({"--checkpoint", "run/ckpt", "--output", "logits"}, kModel);
  steps(0, {}, {"--feed", "images.npz", "--expect", "trained.npz"});
}

TEST_CASE_METHOD(Training, "a step that fails changes no variable, and saves nothing unless it may go on") {
  steps(0, {}, {"--save-variables", "before.npz"});
  steps(1, {1}, {"--keep-going", "--save-variables", "after.npz"});
  CHECK(arrays("after.npz") == arrays("before.npz"));
  CHECK_THAT(steps(1, {0, 1}, {"--save-checkpoint", "ckpt"}), mentions("not saved"));
  CHECK_FALSE(is_file(path("ckpt.index")));
}

TEST_CASE_METHOD(Training, "a checkpoint or a snapshot that does not fit is refused") {
  const std::string other = INGOT_SOURCE_DIR "/tests/fixtures/saved_forms/checkpoint/model.ckpt";
  CHECK_THAT(steps(1, {0}, {"--load-checkpoint", other}), mentions("variable 'scale' is not in checkpoint"));
  CHECK_THAT(steps(1, {0}, {"--load-checkpoint", kFixture + "model.ckpt", "--rename", "average=kernel"}),
             mentions("is float32[4] in the graph, but float32[3,3,2,4]"));
  CHECK_THAT(steps(1, {0}, {"--load-checkpoint", kFixture + "model.ckpt", "--rename", "frozen=scale"}),
             mentions("a constant in this library"));
  CHECK_THAT(steps(1, {}, {"--load-snapshot", kModel, "--save-checkpoint", "ckpt"}), mentions("not a snapshot"));
  CHECK_THAT(steps(1, {0}, {"--load-snapshot", kModel}), mentions("cannot load the snapshot"));
  CHECK_THAT(steps(1, {0}, {"--save-checkpoint", "out/model_variables/unchanged"}), mentions("would overwrite"));
  CHECK_THAT(ingot(1, {"compile", kModel, "-o", "out", "--output", "loss", "--effect", "save/control_dependency"}),
             mentions("--save-checkpoint"));
}

TEST_CASE_METHOD(Workspace, "a program changes a variable by its key, and its snapshot becomes a checkpoint") {
  ingot(0, {"compile", kModel, "-o", "out", "--effect", "train", "--backend", GENERATE("cpp", "llvm")});
  require_success(
      {"cc", "-I", "out", std::string(INGOT_SOURCE_DIR) + "/tests/driver/training/main.c", "out/libmodel.a", "-lm"},
      path());
  CHECK_THAT(require_success({path("a.out"), path("snapshot")}),
             mentions("kernel 3 3 2 4;") && mentions("head/part_1 2 3;") && mentions("beta1_power;") &&
                 mentions("variable 'scale' has 16 bytes, not 4") && mentions("no variable 'frozen'"));
  ingot(0, {"run", "out", "--load-snapshot", "snapshot", "--save-checkpoint", "ckpt", "--cc", "false"});
  ingot(0, {"run", "out", "--load-checkpoint", "ckpt", "--save-variables", "found.npz"});
  CHECK(load("found.npz", "scale") == Array::from_doubles(DType::F32, {4}, {1, 2, 3, 4}));
}

TEST_CASE_METHOD(Workspace, "inspect finds the train op and the loss, and says what it left out") {
  const nlohmann::json found = json({"inspect", kModel, "--json", "--output", "logits"});
  CHECK(found.at("left_out") == nlohmann::json{"loss", "train"});
  const nlohmann::json training = json({"inspect", kModel, "--json"}).at("training").at(0);
  CHECK(training.at("command") ==
        nlohmann::json{"ingot", "compile", kModel, "--effect", "train", "--output", "loss", "-o", "out"});
  CHECK(training.at("problem").is_null());
}

}  // namespace
}  // namespace ingot::test
