// Looks for each input's type in the cheapest place that has it.
#include "compiler/frontend/tensorflow/pipeline/input_types.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/op_table.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"
#include "compiler/frontend/tensorflow/translate/translator.h"
#include "compiler/interpreter/fold.h"

namespace ingot::tf {

using namespace ir;

namespace {

using Sizes = std::vector<InputSize>;

// From this graph version on, a placeholder's `shape {}` is a scalar. Before, it was an unknown shape.
constexpr int kFirstProducerWithScalarPlaceholders = 22;

std::optional<Sizes> to_sizes(const PartialShape& shape) {
  if (!shape) return std::nullopt;
  Sizes sizes;
  for (const int64_t size : *shape) sizes.push_back(size < 0 ? InputSize() : InputSize{size});
  return sizes;
}

// Attribute `name`, or its item for the port if it is a list.
template <typename T>
std::optional<T> attr_for_port(const Node& node, std::string_view name, int port) {
  const auto found = node.attrs.find(name);
  if (found == node.attrs.end()) return std::nullopt;
  const Attr* attr = &found->second;
  if (const auto* list = std::get_if<std::vector<Attr>>(&attr->value)) {
    if (port >= std::ssize(*list)) return std::nullopt;
    attr = &(*list)[port];
  }
  const T* value = std::get_if<T>(&attr->value);
  return value ? std::optional(*value) : std::nullopt;
}

DataType first_type(const Node& node, std::initializer_list<std::string_view> names, int port) {
  for (const std::string_view name : names) {
    if (const auto type = attr_for_port<DataType>(node, name, port)) return *type;
  }
  return DataType::Invalid;
}

// What the node itself says of an output. Placeholders, variables, queues and iterators say something.
InputType stated_type(const Node& node, int port, int producer) {
  const bool holds_one = is_placeholder(node.op) || node.op.starts_with("Variable");
  if (holds_one && port != 0) throw UserError(fmt::format("{} has no output {}", describe(node), port));
  if (!holds_one && !node.op.starts_with("Iterator") && !node.op.starts_with("QueueDequeue")) return {};
  InputType type{first_type(node, {"dtype", "output_types", "component_types"}, port)};
  PartialShape shape =
      attr_for_port<PartialShape>(node, holds_one ? "shape" : "output_shapes", port).value_or(std::nullopt);
  if (node.op == "Placeholder" && shape == Ints() && producer < kFirstProducerWithScalarPlaceholders) shape.reset();
  type.sizes = to_sizes(shape);
  return type;
}

// For these ops, the attribute T is the type of another input than the first.
bool takes_its_type_first(std::string_view op) {
  return !op.starts_with("Select") && op != "Split" && op != "Fill" && op != "OneHot" && op != "Concat" &&
         op != "ScatterNd" && op != "SparseToDense" && !op.starts_with("Random") && !op.starts_with("Stateless");
}

class Inference {
 public:
  Inference(const EntryPoint& entry, const GraphIndex& index, Resources& resources, const std::vector<InputType>& known)
      : entry_(entry), index_(index), resources_(resources), known_(known) {}

  void complete(const TensorName& tensor, InputType& type) {
    const bool has_imported = import_up_to(tensor, [&](Builder& b, Value* value) {
      if (!type.dtype()) type.inferred_dtype = value->dtype();
      if (!type.sizes) type.sizes = sizes_of(b.resolve(value->shape()));
    });
    if (has_imported) return;

    // The import failed, as it does when the cut is there to avoid an unsupported op. Look for hints in the graph.
    const Node* node = index_.find(tensor);
    if (!type.dtype()) type.type = first_type(*node, {"DstT", "out_type", "output_type", "Tout", "dtype"}, tensor.port);
    if (!type.dtype()) type.type = type_taken_by_consumer(tensor);
    if (!type.dtype()) type.type = first_type(*node, {"Tparams", "T"}, tensor.port);
    if (!tensor.calls.empty()) {
      if (!type.sizes) type.sizes = recorded_sizes(*node, tensor.port);
      return;
    }
    for (int hop = 0; hop < kMaxNesting && node && node->op == "Identity" && !node->inputs.empty(); ++hop) {
      node = index_.main().find(TensorName::parse(node->inputs[0]).node);
    }
    if (type.sizes || !node || node->op != "Reshape" || node->inputs.size() < 2) return;
    import_up_to(TensorName::parse(node->inputs[1]), [&](Builder&, Value* shape) {
      const bool is_shape = shape->constant && shape->rank() == 1 && is_integer(shape->dtype());
      if (is_shape) type.sizes = to_sizes(shape->constant->to_ints());
    });
  }

 private:
  static Sizes sizes_of(const Shape& shape) {
    Sizes sizes;
    for (const Expr& size : shape) sizes.push_back({size.as_int()});
    return sizes;
  }

  // What TensorFlow inferred when it traced a function. In the main graph, tools may have left that stale.
  static std::optional<Sizes> recorded_sizes(const Node& node, int port) {
    const auto shapes = node.get<std::vector<PartialShape>>("_output_shapes", {});
    // The port of a named output is not known, which matters only if the shapes differ.
    const bool is_certain =
        std::ranges::adjacent_find(shapes, std::not_equal_to()) == shapes.end() || op_table().find(node.op);
    return is_certain && port < std::ssize(shapes) ? to_sizes(shapes[port]) : std::nullopt;
  }

  bool names(const std::string& input, const TensorName& tensor) const {
    const TensorName name = TensorName::parse(input);
    if (tensor.calls.empty()) return name == tensor;
    if (!name.node.starts_with(tensor.node + ":")) return false;
    const std::string output = name.node.substr(tensor.node.size() + 1);
    if (!tensor.output.empty()) return output == tensor.output && name.port == tensor.port;
    return index_.output_ports(*index_.find(tensor), output).first + name.port == tensor.port;
  }

  DataType type_taken_by_consumer(const TensorName& tensor) const {
    for (const Node& node : index_.nodes_around(tensor).nodes()) {
      if (node.inputs.empty() || !takes_its_type_first(node.op)) continue;
      const bool is_binary = node.inputs.size() > 1 && (is_elementwise(node.op) || node.op == "MatMul");
      if (!names(node.inputs[0], tensor) && !(is_binary && names(node.inputs[1], tensor))) continue;
      if (const DataType type = first_type(node, {"SrcT", "Tparams", "T"}, 0); type != DataType::Invalid) return type;
    }
    return DataType::Invalid;
  }

  // Imports the graph up to the tensor, into a program that is then thrown away. False if that fails.
  bool import_up_to(const TensorName& tensor, FunctionRef<void(Builder&, Value*)> use) {
    Program program;
    Function function;
    Builder b(program, function, fold_op);
    const Model& model = resources_.model();
    Endpoints endpoints{asset_feeds(model, index_), {tensor}};
    Values feeds = asset_values(model, index_, b);
    const auto feed = [&](const TensorName& fed, const InputType& type) {
      if (!type.dtype() || !type.sizes || fed == tensor) return;
      endpoints.feeds.push_back(fed);
      feeds.push_back(add_input(b, fed.node, type));
    };
    try {
      for (size_t k = 0; k < known_.size(); ++k) feed(entry_.inputs[k].tensor, known_[k]);
      for (const Node& node : index_.main().nodes()) {
        if (is_placeholder(node.op) && node.inputs.empty())
          feed({node.name}, stated_type(node, 0, model.graph.producer));
      }
      const Plan plan = make_plan(index_, endpoints);
      resources_.begin_program();
      use(b, Translator(plan, index_.custom_ops(), resources_, b, Translator::Purpose::Initialiser).run(feeds)[0]);
      return true;
    } catch (const UserError&) {
      return false;
    }
  }

  const EntryPoint& entry_;
  const GraphIndex& index_;
  Resources& resources_;
  const std::vector<InputType>& known_;
};

// A bound on one use of a named size holds for all of them.
void share_bounds(std::vector<InputType>& types) {
  std::map<std::string, int64_t> bounds;
  const auto for_each_named = [&](FunctionRef<void(InputSize&)> visit) {
    for (InputType& type : types) {
      for (size_t axis = 0; type.sizes && axis < type.sizes->size(); ++axis) {
        if (!(*type.sizes)[axis].name.empty()) visit((*type.sizes)[axis]);
      }
    }
  };
  for_each_named([&](InputSize& size) {
    if (!size.bound) return;
    int64_t& least = bounds.try_emplace(size.name, *size.bound).first->second;
    least = std::min(least, *size.bound);
  });
  for_each_named([&](InputSize& size) {
    if (bounds.contains(size.name)) size.bound = bounds[size.name];
  });
}

}  // namespace

std::vector<InputType> find_input_types(const EntryPoint& entry, const GraphIndex& index, Resources& resources) {
  std::vector<InputType> types;
  for (const EntryInput& input : entry.inputs) {
    const Node& node = *index.find(input.tensor);
    InputType& type = types.emplace_back(stated_type(node, input.tensor.port, index.graph().producer));
    if (const SignatureTensor* keyed = input.in_signature) {
      if (type.type == DataType::Invalid) type.type = keyed->type;
      if (keyed->shape) type.sizes = to_sizes(keyed->shape);
    }
    if (input.sizes) type.sizes = input.sizes;
  }
  for (size_t k = 0; k < types.size(); ++k) {
    const TensorName& tensor = entry.inputs[k].tensor;
    // A default's shape says nothing of what may be fed in its place.
    if ((types[k].dtype() && types[k].sizes) || is_placeholder(index.find(tensor)->op)) continue;
    Inference(entry, index, resources, types).complete(tensor, types[k]);
  }
  share_bounds(types);
  return types;
}

Value* add_input(Builder& b, const std::string& name, const InputType& type) {
  if (!type.dtype()) {
    throw UserError(type.type == DataType::Invalid
                        ? fmt::format("the element type of input '{}' is unknown", name)
                        : fmt::format("input '{}' has type {}, which cannot be an input", name, to_string(type.type)))
        .help("cut the graph at another tensor, with --input");
  }
  if (!type.sizes) {
    throw UserError(fmt::format("the rank of input '{}' is unknown", name))
        .help(fmt::format("give its sizes, as in --input '{0}=?,128', or --input '{0}=' for a scalar", name));
  }
  if (type.sizes->size() > kMaxRank) throw UserError(fmt::format("input '{}' has more than {} axes", name, kMaxRank));
  for (const InputSize& size : *type.sizes) {
    if (size.fixed > kMaxSize) throw UserError(fmt::format("input '{}' has a size above {}", name, kMaxSize));
  }
  return b.input(name, *type.dtype(), *type.sizes);
}

}  // namespace ingot::tf
