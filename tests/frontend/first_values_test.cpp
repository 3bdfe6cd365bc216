// Where variables and tables get their first values: never from a guess, and never from an initialiser over a saved
// one.
#include "compiler/support/files.h"
#include "tests/common/catch.h"
#include "tests/frontend/models.h"

namespace ingot::tf::test {
namespace {

using namespace std::string_literals;

Node words(const std::string& name, const std::vector<std::string>& texts) {
  return constant(name, Array::from_strings({std::ssize(texts)}, texts), kString);
}

// y = w + state, where each has an initialiser that gives 100, and `init` runs both.
Model two_variables(const std::map<std::string, Array>& saved) {
  Model model = model_of({variable("w", {1}),
                          variable("state", {1}),
                          constant("first", floats({100})),
                          {"w/Assign", "Assign", {"w", "first"}},
                          {"state/Assign", "Assign", {"state", "first"}},
                          {"init", "NoOp", {"^w/Assign", "^state/Assign"}},
                          {"y", "AddV2", {"w", "state"}}});
  model.checkpoint = std::make_shared<FakeCheckpoint>(saved);
  return model;
}

void add_saver(Model& model, const std::string& scope, const std::string& variable, const std::string& key) {
  model.graph.nodes.insert(model.graph.nodes.end(),
                           {words(scope + "/keys", {key}),
                            words(scope + "/slices", {""}),
                            {scope + "/RestoreV2", "RestoreV2", {scope + "/keys", scope + "/keys", scope + "/slices"}},
                            {scope + "/Assign", "Assign", {variable, scope + "/RestoreV2"}},
                            {scope + "/restore_all", "NoOp", {"^" + scope + "/Assign"}}});
}

double y_of(const Model& model, ImportOptions options) {
  options.outputs = {"y"};
  return call(imported(model, options), {})[0].double_at(0);
}

TEST_CASE("a variable's own initialiser never replaces its saved value") {
  Model model = two_variables({{"w", floats({1})}});
  CHECK(y_of(model, {.init_nodes = {"init"}}) == 101);
  CHECK(y_of(model, {.init_nodes = {"w/Assign", "state/Assign"}}) == 101);

  SECTION("when another initialiser reaches it") {
    model.graph.nodes.push_back({"copy", "Assign", {"state", "w/Assign"}});
    CHECK(y_of(model, {.init_nodes = {"copy"}}) == 2);
  }
  SECTION("when it is in the model's own init op, with the saver") {
    add_saver(model, "save", "w", "w");
    model.graph.nodes.push_back({"main", "NoOp", {"^init", "^save/restore_all"}});
    model.init_nodes = {"main"};
    CHECK(y_of(model, {}) == 101);
  }
  SECTION("but any other assignment does") {
    model.graph.nodes.push_back({"reset", "Assign", {"w", "first"}});
    CHECK(y_of(model, {.init_nodes = {"init", "reset"}}) == 200);
  }
}

TEST_CASE("an initialiser does not hide a checkpoint that does not fit") {
  const ImportOptions options{.outputs = {"y"}, .init_nodes = {"init"}};
  CHECK_THAT(refusal(two_variables({{"w", floats({1, 2})}}), options), mentions("float32[2] in checkpoint"));

  Model model = two_variables({{"tower/w", floats({1})}, {"state", floats({2})}});
  model.graph.nodes[2] = {"first", "RandomUniform", {"shape"}, {{"dtype", {kFloat}}}};
  model.graph.nodes.push_back(constant("shape", Array::from_ints(DType::I32, {1}, {1}), kInt));
  CHECK_THAT(refusal(model, options), mentions("'w' is not in checkpoint") && mentions("--rename '=tower/'"));
}

TEST_CASE("a key is not guessed against the saver") {
  Model model = two_variables({{"w", floats({1})}, {"average", floats({2})}, {"state", floats({10})}});
  add_saver(model, "save", "w", "average");
  CHECK(y_of(model, {}) == 12);

  SECTION("that leaves a variable out") {
    model.restore_op = "save/restore_all";
    CHECK_THAT(refusal(model, {.outputs = {"y"}}), mentions("'state' is not restored") &&
                                                       mentions("--rename 'state=state'") &&
                                                       mentions("--init 'state/Assign'"));
    CHECK(y_of(model, {.renames = {{"state", "state"}}}) == 12);
    CHECK(y_of(model, {.init_nodes = {"state/Assign"}}) == 102);
  }
  SECTION("that gives the key to another variable") {
    model = two_variables({{"state", floats({10})}});
    add_saver(model, "save", "w", "state");
    CHECK_THAT(refusal(model, {.outputs = {"y"}}), mentions("gives that key to another"));
  }
  SECTION("or between two savers") {
    add_saver(model, "save_1", "w", "w");
    add_saver(model, "warm_start", "w", "absent");
    CHECK_THAT(refusal(model, {.outputs = {"y"}}),
               mentions("--init 'save/restore_all'") && mentions("--init 'save_1/restore_all'") && !mentions("warm"));
    CHECK(y_of(model, {.init_nodes = {"save/restore_all"}}) == 12);
    CHECK(y_of(model, {.init_nodes = {"save_1/restore_all"}}) == 11);
  }
}

// Looks "a" up in a table that the nodes `filling` may fill.
Model lookup(const std::vector<Node>& filling) {
  Model model = model_of({{"table", "HashTableV2", {}, {{"key_dtype", {kString}}, {"value_dtype", {kLong}}}},
                          words("a", {"a"}),
                          constant("none", Array::from_ints(DType::I64, {}, {-1}), kLong),
                          constant("seven", Array::from_ints(DType::I64, {1}, {7}), kLong),
                          constant("eight", Array::from_ints(DType::I64, {1}, {8}), kLong),
                          {"y", "LookupTableFindV2", {"table", "a", "none"}}});
  model.graph.nodes.insert(model.graph.nodes.end(), filling.begin(), filling.end());
  return model;
}

TEST_CASE("a live table is filled unasked") {
  const Node fill{"fill", "LookupTableImportV2", {"table", "a", "seven"}};
  const Node other{"other", "InitializeTableV2", {"table", "a", "eight"}};
  CHECK(y_of(lookup({fill}), {}) == 7);
  CHECK(y_of(lookup({fill, {"dead", "MakeIterator"}, {"init_all_tables", "NoOp", {"^fill", "^dead"}}}), {}) == 7);
  CHECK(y_of(lookup({fill, other}), {.init_nodes = {"other"}}) == 8);
  CHECK(y_of(lookup({fill, other, {"scope/init_all_tables_1", "NoOp", {"^other"}}}), {}) == 8);
  CHECK_THAT(refusal(lookup({}), {.outputs = {"y"}}), mentions("nothing that fills this table"));
}

TEST_CASE("a vocabulary whose encoding would hide its words is refused") {
  const TemporaryFolder folder;
  Model model = lookup({constant("name", Array::from_strings({}, {"words.txt"}), kString),
                        {"fill",
                         "InitializeTableFromTextFileV2",
                         {"table", "name"},
                         {{"key_index", {int64_t{-2}}}, {"value_index", {int64_t{-1}}}}}});
  model.folder = folder.path();
  for (const std::string& text : {"b\na\n"s, "b\r\na\r\n"s, "b\na"s, "b\na\n\r\n\n"s, "\xe9\na\n"s, "b\0\na\n"s}) {
    write_file(folder / "words.txt", text);
    CHECK(y_of(model, {}) == 1);
  }
  const std::vector<std::pair<std::string, std::string>> faults = {{"\xef\xbb\xbf"
                                                                    "a\nb\n",
                                                                    "byte order mark"},
                                                                   {"\xff\xfe"
                                                                    "a\0\n\0b\0"s,
                                                                    "UTF-16"},
                                                                   {"\xfe\xff\0a\0\n\0b"s, "UTF-16"},
                                                                   {"a\0\r\0\n\0b\0"s, "UTF-16"},
                                                                   {"\0a\0\n\0b"s, "UTF-16"},
                                                                   {"a \nb \n", "ends in a space"},
                                                                   {"a\rb\r", "carriage return"},
                                                                   {"a\rb\n", "carriage return"}};
  for (const auto& [text, cause] : faults) {
    write_file(folder / "words.txt", text);
    CHECK_THAT(refusal(model, {.outputs = {"y"}}), mentions("words.txt") && mentions(cause));
  }
}

}  // namespace
}  // namespace ingot::tf::test
