#include "compiler/frontend/tensorflow/ops/cudnn_network.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/ops/common.h"

namespace ingot::tf {

using namespace ir;
using Cell = CudnnNetwork::Cell;

namespace {

// Reads the parameter vector from its start.
class ParameterReader {
 public:
  ParameterReader(OpContext& ctx, const CudnnNetwork& network)
      : b_(ctx.builder()), vector_(tensor::flatten(b_, typed_input(ctx, 3, kFloats))) {
    ctx.require(greater_equal(vector_->size(0), network.parameter_count()),
                "there are {} parameters, and the network needs {}", {vector_->size(0), network.parameter_count()});
  }

  Value* next(const Shape& shape) {
    Value* part = b_.reshape(slice_axis(b_, vector_, 0, at_, product(shape)), shape);
    at_ = at_ + product(shape);
    return part;
  }

 private:
  Builder& b_;
  Value* vector_;
  Expr at_ = 0;
};

}  // namespace

std::vector<Shape> CudnnNetwork::parts() const {
  std::vector<Shape> shapes;
  for (int n = 0; n < layers * directions; ++n) {
    shapes.insert(shapes.end(), gates, {units, inputs_of(n / directions)});
    shapes.insert(shapes.end(), gates, {units, outputs});
    if (projects) shapes.push_back({outputs, units});
  }
  shapes.insert(shapes.end(), size_t{2} * gates * layers * directions, {units});
  return shapes;
}

Expr CudnnNetwork::parameter_count() const {
  Expr count = 0;
  for (const Shape& shape : parts()) count = count + product(shape);
  return count;
}

CudnnNetwork network_attrs(OpContext& ctx) {
  const auto cell = static_cast<Cell>(ctx.choice_attr("rnn_mode", {"lstm", "gru", "rnn_tanh", "rnn_relu"}));
  // They matter only to dropout.
  ctx.node().get<int64_t>("seed", 0);
  ctx.node().get<int64_t>("seed2", 0);
  ctx.node().get<double>("dropout", 0);
  return {cell,
          cell == Cell::Lstm  ? 4
          : cell == Cell::Gru ? 3
                              : 1,
          1 + ctx.choice_attr("direction", {"unidirectional", "bidirectional"})};
}

void set_sizes(OpContext& ctx, CudnnNetwork& network, const Expr& layers, const Expr& units, const Expr& inputs) {
  constexpr int64_t kMaxLayers = 1000;
  Builder& b = ctx.builder();
  const auto count = b.resolve(layers).as_int();
  if (!count || *count < 1 || *count > kMaxLayers) {
    ctx.refuse(fmt::format("the number of layers must be a constant from 1 to {}", kMaxLayers),
               "give the initial state a fixed number of layers");
  }
  const auto projected = ctx.node().get<int64_t>("num_proj", 0);
  network.layers = static_cast<int>(*count);
  network.units = b.resolve(require_size(ctx, units, "the number of units"));
  network.inputs = b.resolve(require_size(ctx, inputs, "the input's size"));
  network.projects = projected != 0;
  network.outputs = network.projects ? require_size(ctx, projected, "num_proj") : network.units;
  if (network.projects && network.cell != Cell::Lstm) ctx.fail("only an LSTM can have a projection");
  const int mode = ctx.choice_attr("input_mode", {"linear_input", "skip_input", "auto_select"});
  if (mode == 1 || (mode == 2 && !not_equal(network.inputs, network.units).is_true())) {
    ctx.refuse("a first layer without input weights is not supported", "export with input_mode='linear_input'");
  }
}

void find_gate_places(NodeContext& ctx, CudnnNetwork& network) {
  const Plan& plan = ctx.translator().plan();
  // The source of an input, if it is an output of such an op.
  const auto made_by = [&](const std::optional<Edge>& user, size_t input, std::string_view op) -> std::optional<Edge> {
    if (!user || input >= plan.graph[user->node].inputs.size()) return std::nullopt;
    const Edge source = plan.sources.of(plan.graph[user->node].inputs[input]);
    const FlatNode& node = plan.graph[source.node];
    return node.role == Role::Op && node.def->op == op ? std::optional(source) : std::nullopt;
  };
  // Keras splits its kernel into gates, transposes and flattens each, and joins them with the other weights and the
  // biases.
  const auto joined = made_by(Edge{ctx.id()}, 3, "ConcatV2");
  if (!joined || std::ssize(plan.graph[joined->node].inputs) != 4 * network.gates + 1) return;
  std::array<int, 4> places = {-1, -1, -1, -1};
  for (int place = 0; place < network.gates; ++place) {
    const auto gate = made_by(made_by(made_by(joined, place, "Reshape"), 0, "Transpose"), 0, "Split");
    if (!gate || gate->port >= network.gates) return;
    // Keras has a GRU's update gate before its reset gate.
    places[network.cell == Cell::Gru && gate->port < 2 ? 1 - gate->port : gate->port] = place;
  }
  if (std::count(places.begin(), places.begin() + network.gates, -1) == 0) network.places = places;
}

Values read_parts(OpContext& ctx, const CudnnNetwork& network) {
  ParameterReader reader(ctx, network);
  Values parts;
  for (const Shape& shape : network.parts()) parts.push_back(reader.next(shape));
  return parts;
}

std::vector<CellWeights> read_weights(OpContext& ctx, const CudnnNetwork& network) {
  ParameterReader reader(ctx, network);
  const auto next = [&](const Shape& shape) {
    Value* part = reader.next(shape);
    return cast_tensor(ctx.builder(), widened(part->dtype()), part);
  };
  const Expr rows = network.gates * network.units;
  std::vector<CellWeights> cells(static_cast<size_t>(network.layers) * network.directions);
  for (int n = 0; n < std::ssize(cells); ++n) {
    cells[n].input = next({rows, network.inputs_of(n / network.directions)});
    cells[n].state = next({rows, network.outputs});
    if (network.projects) cells[n].projection = next({network.outputs, network.units});
  }
  for (CellWeights& cell : cells) {
    cell.input_bias = next({rows});
    cell.state_bias = next({rows});
  }
  return cells;
}

}  // namespace ingot::tf
