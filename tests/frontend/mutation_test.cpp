// Damaged copies of the fixtures must import or be refused: never crash, and never make ill-formed IR.
#include <cstdlib>
#include <random>

#include "tests/cases/case.h"
#include "tests/common/catch.h"
#include "tests/frontend/models.h"

namespace ingot::tf::test {
namespace {

class Mutator {
 public:
  explicit Mutator(uint64_t seed) : engine_(seed) {}

  // Says what it did.
  std::string mutate(Graph& graph) {
    std::vector<std::vector<Node>*> bodies = {&graph.nodes};
    for (auto& entry : graph.functions) {
      if (!entry.second.nodes.empty()) bodies.push_back(&entry.second.nodes);
    }
    std::vector<Node>& nodes = *pick(bodies);
    Node& node = pick(nodes);
    Node& other = pick(nodes);
    const std::string what = node.name + " (" + node.op + "): ";
    if (below(2) == 0 && !node.inputs.empty() && !other.inputs.empty()) {
      std::string& input = pick(node.inputs);
      if (below(8) > 0) return what + "takes " + (input = pick(other.inputs));
      node.inputs.pop_back();
      return what + "loses an input";
    }
    if (node.attrs.empty() || below(8) == 0) return what + "becomes " + (node.op = other.op);
    const auto attr = std::next(node.attrs.begin(), static_cast<ptrdiff_t>(below(node.attrs.size())));
    const std::string name = attr->first;
    if (below(8) == 0) {
      node.attrs.erase(attr);
      return what + "loses " + name;
    }
    return what + name + " " + change(attr->second);
  }

 private:
  size_t below(size_t count) { return engine_() % count; }
  template <typename T>
  T& pick(std::vector<T>& items) {
    return items[below(items.size())];
  }
  int64_t odd_number() {
    Ints numbers = {-5, -2, -1, 0, 0, 1, 2, 3, 5, 40, INT32_MAX, INT32_MIN};
    return pick(numbers);
  }

  std::string change(Attr& attr) {
    if (auto* list = std::get_if<std::vector<Attr>>(&attr.value); list && !list->empty()) {
      if (below(3) > 0) return change(pick(*list));
      list->pop_back();
      return "loses an item";
    }
    if (auto* number = std::get_if<int64_t>(&attr.value)) return std::to_string(*number = odd_number());
    if (auto* truth = std::get_if<bool>(&attr.value)) return std::to_string(*truth = !*truth);
    if (auto* type = std::get_if<DataType>(&attr.value)) return to_string(*type = static_cast<DataType>(below(24)));
    if (auto* shape = std::get_if<PartialShape>(&attr.value)) {
      *shape = Ints(below(5));
      for (int64_t& size : **shape) size = static_cast<int64_t>(below(5)) - 1;
      return ingot::to_string(**shape);
    }
    auto* tensor = std::get_if<TensorAttr>(&attr.value);
    if (!tensor) {
      attr.value = std::string("odd");
      return "odd";
    }
    Array array = tensor->decode().clone();
    if (array.size() > 0 && is_integer(array.dtype()) && below(3) > 0) {
      array.set_bits(static_cast<int64_t>(below(array.size())), bits_from_int(array.dtype(), odd_number()));
    } else {
      array = Array(array.dtype(), Ints(below(3), static_cast<int64_t>(below(3))));
    }
    *tensor = {tensor->type, array.shape(), [=] { return array; }};
    return "gets other contents, of shape " + ingot::to_string(array.shape());
  }

  std::mt19937_64 engine_;
};

TEST_CASE("damaged graphs are imported or refused", "[mutations]") {
  const char* asked = std::getenv("INGOT_MUTATIONS");
  const int count = asked ? std::atoi(asked) : 10;
  for (const cases::Case& fixture : cases::find_cases(INGOT_SOURCE_DIR "/tests/fixtures")) {
    if (!fixture.refusal_words.empty() || fixture.model.ends_with(".tflite")) continue;
    const Model original = load_model({fixture.model, fixture.checkpoint, fixture.tags});
    ImportOptions options{.outputs = fixture.outputs, .init_nodes = fixture.init};
    options.signatures = fixture.signatures;
    for (const std::string& input : fixture.inputs) options.inputs.push_back(parse_input_request(input));
    for (int seed = 0; seed < count; ++seed) {
      Model model = original;
      INFO(fixture.name << ", seed " << seed << ": " << Mutator(seed).mutate(model.graph));
      const auto import_or_refuse = [&] {
        try {
          imported(model, options);
        } catch (const UserError&) {
          // A refusal is a good end.
        }
      };
      CHECK_NOTHROW(import_or_refuse());
    }
  }
}

TEST_CASE("row splits and shapes that are not integers are refused") {
  const Model ragged = model_of({placeholder("splits"),
                                 placeholder("values"),
                                 constant("fill", floats({0}).reshaped({})),
                                 constant("shape", Array::from_ints(DType::I64, {}, {-1}), kLong),
                                 {"y",
                                  "RaggedTensorToTensor",
                                  {"shape", "values", "fill", "splits"},
                                  {{"row_partition_types", {std::vector<Attr>{{std::string("ROW_SPLITS")}}}}}}});
  CHECK_THAT(refusal(ragged, {.outputs = {"y"}}), mentions("row splits must be integers"));
  const Model offsets = model_of({constant("axis", Array(DType::I32, {}), kInt),
                                  placeholder("a", Ints{2}, kInt),
                                  placeholder("b", Ints{2}, kString),
                                  {"y", "ConcatOffset", {"axis", "a", "b"}}});
  CHECK_THAT(refusal(offsets, {.outputs = {"y"}}), mentions("integer"));
}

}  // namespace
}  // namespace ingot::tf::test
