// The shape of the IR that control flow becomes, damaged graphs, and the limits.
#include <algorithm>

#include "compiler/frontend/limits.h"
#include "tests/common/catch.h"
#include "tests/frontend/models.h"

namespace ingot::tf::test {
namespace {

using ir::OpKind;
using std::to_string;

const ImportOptions kToY{.outputs = {"y"}};

// y is x, doubled for as long as `go` holds.
std::vector<Node> doubling_loop() {
  return {placeholder("x"),
          placeholder("go", Ints{}, kBool),
          {"enter", "Enter", {"x"}},
          {"enter_go", "Enter", {"go"}, {{"is_constant", {true}}}},
          {"merge", "Merge", {"enter", "next"}},
          {"test", "LoopCond", {"enter_go"}},
          {"switch", "Switch", {"merge", "test"}},
          {"twice", "AddV2", {"switch:1", "switch:1"}},
          {"next", "NextIteration", {"twice"}},
          {"y", "Exit", {"switch"}}};
}

Model loop_with(const Node& replacement) {
  std::vector<Node> nodes = doubling_loop();
  std::erase_if(nodes, [&](const Node& node) { return node.name == replacement.name; });
  nodes.push_back(replacement);
  return model_of(nodes);
}

ir::Program imported_fixture(const std::string& name, const std::string& output) {
  return imported(load_model({INGOT_SOURCE_DIR "/tests/fixtures/control/" + name + "/model.pb"}),
                  {.outputs = {output}});
}

TEST_CASE("both forms of control flow become the same regions") {
  for (const std::string form : {"_v1", "_v2"}) {
    const ir::Program nests = imported_fixture("nests" + form, "y_1");
    CHECK(count(nests.functions[0].body, OpKind::While) == 3);
    CHECK(count(nests.functions[0].body, OpKind::If) == 1);

    // A scan needs no flags, and carries no list that it only reads.
    const ir::Program scan = imported_fixture("arrays" + form, "mapped");
    const ir::Region& body = scan.functions[0].body;
    CHECK(count(body, OpKind::While) == 2);
    CHECK(count(body, OpKind::Update) == 0);
    for (const ir::Op* op : body.ops) {
      const auto is_list = [](const ir::Value* value) { return value->is_list(); };
      if (op->kind == OpKind::While) CHECK(std::count_if(op->operands.begin(), op->operands.end(), is_list) == 1);
    }
  }
}

TEST_CASE("a constant condition prunes its dead side, whose variables are then constants") {
  const Model model = model_of({placeholder("x"),
                                variable("mean", {1}),
                                constant("first", floats({5})),
                                {"init", "Assign", {"mean", "first"}},
                                constant("training", Array(DType::Bool, {}), kBool),
                                {"fork", "Switch", {"x", "training"}},
                                {"noise", "PyFunc", {"fork:1"}},
                                {"update", "Assign", {"mean", "noise"}},
                                {"centred", "Sub", {"fork", "mean"}},
                                {"y", "Merge", {"centred", "update"}}});
  const ir::Program program = imported(model, {.outputs = {"y"}, .init_nodes = {"init"}});
  CHECK(program.states.empty());
  CHECK(count(program.functions[0].body, OpKind::If) == 0);
  CHECK(call(program, {floats({7})})[0] == floats({2}));
  CHECK_THAT(refusal(model, {.inputs = {{"training"}}, .outputs = {"y"}, .init_nodes = {"init"}}), mentions("PyFunc"));
}

TEST_CASE("loops are told apart by their edges, not by their frames' names") {
  std::vector<Node> nodes = doubling_loop();
  for (Node node : doubling_loop()) {
    node.name += "2";
    for (std::string& input : node.inputs)
      input = input == "x" ? "y" : input.insert(std::min(input.find(':'), input.size()), "2");
    nodes.push_back(node);
  }
  for (Node& node : nodes) node.attrs["frame_name"] = {std::string("while")};
  CHECK(count(imported(model_of(nodes), {.outputs = {"y2"}}).functions[0].body, OpKind::While) == 2);
}

TEST_CASE("damaged graphs are refused, naming the node") {
  CHECK_THAT(refusal(loop_with({"twice", "AddV2", {"switch:1", "x"}}), kToY),
             mentions("'twice'") && mentions("different loops"));
  CHECK_THAT(refusal(loop_with({"twice", "AddV2", {"switch:1", "switch"}}), kToY), mentions("only an Exit"));
  CHECK_THAT(refusal(loop_with({"twice", "AddV2", {"switch:1", "enter"}}), kToY), mentions("'enter'"));
  CHECK_THAT(refusal(loop_with({"twice", "AddV2", {"switch:1", "next"}}), kToY), mentions("only a Merge"));
  CHECK_THAT(refusal(loop_with({"twice", "AddV2", {"switch:1", "twice"}}), kToY), mentions("cycle"));
  CHECK_THAT(refusal(loop_with({"twice", "AddV2", {"switch:1", "swich"}}), kToY),
             mentions("needed by: twice") && mentions("'switch'"));
  CHECK_THAT(refusal(loop_with({"twice", "AddV2", {"switch:1", "switch:2"}}), kToY), mentions("no output 2"));
  CHECK_THAT(refusal(loop_with({"twice", "AddV2", {"switch:1"}}), kToY), mentions("at least 2 inputs"));
  CHECK_THAT(refusal(loop_with({"test", "Identity", {"enter_go"}}), kToY), mentions("no LoopCond"));
  CHECK_THAT(refusal(loop_with({"enter", "Identity", {"x"}}), kToY), mentions("no Enter"));
  CHECK_THAT(refusal(loop_with({"switch", "Switch", {"merge"}}), kToY), mentions("too few inputs"));
  CHECK_THAT(refusal(loop_with({"y", "Exit", {"twice"}}), kToY), mentions("an Exit must follow"));
  CHECK_THAT(refusal(loop_with(placeholder("go")), kToY), mentions("must be a bool scalar"));
  CHECK_THAT(refusal(model_of(doubling_loop()), {.outputs = {"twice"}}), mentions("inside a loop"));
  CHECK_THAT(refusal(model_of({placeholder("y"), placeholder("y")}), kToY), mentions("two nodes are named 'y'"));
}

TEST_CASE("all unsupported ops are reported at once, with counts") {
  const Model model =
      model_of({placeholder("x"), {"a", "Foo", {"x"}}, {"b", "Foo", {"a"}}, {"y", "Bar", {"b"}}, {"dead", "Baz"}});
  CHECK_THAT(refusal(model, kToY), mentions("Foo: 2 nodes") && mentions("Bar: 1 node, 'y'") && !mentions("Baz"));
}

TEST_CASE("a function takes its caller's attributes") {
  Model model = model_of({placeholder("x"), {"y", "leak", {"x"}, {{"slope", {0.5}}}}});
  add_function(model, "leak", {{"relu", "LeakyRelu", {"x"}, {{"alpha", {AttrPlaceholder{"slope"}}}}}},
               "relu:activations:0");
  CHECK(call(imported(model, kToY), {floats({-4, 4})})[0] == floats({-2, 4}));
}

TEST_CASE("functions are limited in recursion, depth and inlined size") {
  const auto tower = [](int height, int calls) {
    Model model = model_of({placeholder("x"), {"y", "f" + to_string(height), {"x"}}});
    add_function(model, "f0", {{"last", "Neg", {"x"}}}, "last:y:0");
    for (int level = 1; level <= height; ++level) {
      const std::string below = "f" + to_string(level - 1);
      add_function(model, "f" + to_string(level),
                   {{"first", below, {"x"}}, {"last", below, {calls == 2 ? "first:y:0" : "x"}}}, "last:y:0");
    }
    return model;
  };
  CHECK(call(imported(tower(kMaxCallDepth - 1, 1), kToY), {floats({1})})[0] == floats({-1}));
  CHECK_THAT(refusal(tower(kMaxCallDepth, 1), kToY), mentions("200 deep"));
  CHECK_THAT(refusal(tower(60, 2), kToY), mentions("more than 500000 live nodes"));

  Model model = tower(2, 1);
  add_function(model, "f0", {{"last", "f2", {"x"}}}, "last:y:0");
  CHECK_THAT(refusal(model, kToY), mentions("'f2' calls itself"));
}

TEST_CASE("branches are limited in depth") {
  const auto nest = [](int depth) {
    std::vector<Node> nodes = {placeholder("s0")};
    for (int level = 1; level <= depth; ++level) {
      nodes.push_back(placeholder("p" + to_string(level), Ints{}, kBool));
      nodes.push_back({"s" + to_string(level), "Switch", {"s" + to_string(level - 1), "p" + to_string(level)}});
    }
    nodes.push_back({"y", "Neg", {nodes.back().name}});
    return model_of(nodes);
  };
  std::vector<Array> inputs(kMaxNesting + 1, Array(DType::Bool, {}));
  inputs[0] = floats({1});
  CHECK(call(imported(nest(kMaxNesting), kToY), inputs)[0] == floats({-1}));
  CHECK_THAT(refusal(nest(kMaxNesting + 1), kToY), mentions("more than 200 branches"));
}

TEST_CASE("weights past the limit are refused before any is decoded") {
  const auto huge = [](const std::string& name, int64_t count) -> Node {
    return {name,
            "Const",
            {},
            {{"value", {TensorAttr{kFloat, {count}, []() -> Array { throw InternalError("decoded"); }}}}}};
  };
  CHECK_THAT(refusal(model_of({huge("y", int64_t{1} << 38)}), kToY), mentions("limit of 2 GiB"));
  CHECK_THAT(refusal(model_of({huge("a", 300'000'000), huge("b", 300'000'000), {"y", "AddV2", {"a", "b"}}}), kToY),
             mentions("limit of 2 GiB"));
}

TEST_CASE("a chain of 100,000 nodes imports") {
  constexpr int kLength = 100'000;
  std::vector<Node> nodes = {placeholder("n0")};
  for (int n = 1; n <= kLength; ++n)
    nodes.push_back({"n" + to_string(n), n % 2 ? "Neg" : "Identity", {"n" + to_string(n - 1)}});
  const ir::Program program = imported(model_of(std::move(nodes)));
  CHECK(call(program, {floats({3})})[0] == floats({3}));
}

}  // namespace
}  // namespace ingot::tf::test
