// No attribute is ignored: it is read, known to be harmless, or refused.
#include "tests/common/catch.h"
#include "tests/frontend/models.h"

namespace ingot::tf::test {
namespace {

const ImportOptions kToY{.outputs = {"y"}};

std::string refusal_of(const Node& node) {
  return refusal(model_of({placeholder("x", Ints{2, 2}), constant("k", Array(DType::I32, {}), kInt), node}), kToY);
}

TEST_CASE("an attribute that nothing reads is refused") {
  const Attrs unknown = {{"stochastic", {true}}};
  CHECK_THAT(refusal_of({"y", "Round", {"x"}, unknown}), mentions("node 'y' (Round)") && mentions("'stochastic'"));
  CHECK_THAT(refusal_of({"y", "Identity", {"x"}, unknown}), mentions("'stochastic'"));
  // Harmless for another op.
  CHECK_THAT(refusal_of({"y", "Neg", {"x"}, {{"sorted", {false}}}}), mentions("'sorted'"));
}

TEST_CASE("an unread type must be that of an operand or a result") {
  CHECK_THAT(refusal_of({"y", "Neg", {"x"}, {{"T", {kFloat}}, {"Tout", {kLong}}}}), mentions("'Tout' as int64"));
  CHECK_THAT(refusal_of({"y", "Rank", {"x"}, {{"T", {kFloat}}, {"Tout", {kInt}}}}), mentions("not refused"));
}

TEST_CASE("hints, notes, and the attributes of nodes that are not imported are let pass") {
  CHECK_THAT(refusal_of({"y", "TopKV2", {"x", "k"}, {{"sorted", {false}}, {"_class", {true}}}}),
             mentions("not refused"));

  const Model model = model_of(
      {placeholder("x"), {"odd", "Neg", {"x"}, {{"T", {kFloat}}, {"stochastic", {true}}}}, {"y", "Abs", {"odd"}}});
  CHECK_THAT(refusal(model, kToY), mentions("'stochastic'"));
  CHECK_THAT(refusal(model, {.inputs = {parse_input_request("odd=2")}, .outputs = {"y"}}), mentions("not refused"));
  CHECK_THAT(refusal(model, {.outputs = {"y"}, .custom_ops = {"Neg=negate:in0"}}), mentions("not refused"));
}

TEST_CASE("a list that is shorter than its stated length is refused") {
  CHECK_THAT(refusal_of({"y", "AddN", {"x"}, {{"N", {int64_t{2}}}}}), mentions("a list of 2 tensors"));
}

TEST_CASE("an op that is built of others hands them its attributes") {
  const auto gather = [](const std::string& attribute) {
    return refusal(model_of({variable("v", {1}),
                             constant("first", floats({1})),
                             {"init", "Assign", {"v", "first"}},
                             constant("at", Array(DType::I32, {1}), kInt),
                             {"y", "ResourceGatherNd", {"v", "at"}, {{attribute, {std::string("IGNORE")}}}}}),
                   {.outputs = {"y"}, .init_nodes = {"init"}});
  };
  CHECK_THAT(gather("bad_indices_policy"), mentions("not refused"));
  CHECK_THAT(gather("good_indices_policy"), mentions("'good_indices_policy'"));
}

}  // namespace
}  // namespace ingot::tf::test
