// The shape of one of cuDNN's recurrent networks, and where its parameters are.
//
// All parameters are one vector. For each layer, and in it each direction, it has the input's weights [gates * units,
// inputs], the state's [gates * units, outputs], and any projection [outputs, units]. After all those come the biases,
// in the same order: the input's [gates * units], then the state's. An LSTM's gates are input, forget, candidate and
// output; a GRU's are reset, update and candidate.
#pragma once

#include <array>

#include "compiler/frontend/tensorflow/translate/node_context.h"

namespace ingot::tf {

struct CudnnNetwork {
  // In the order of the attribute's choices.
  enum class Cell { Lstm, Gru, Tanh, Relu };

  Cell cell;
  int gates, directions, layers = 0;
  // `outputs` is the size of h: `units`, unless there is a projection.
  ir::Expr inputs = {}, units = {}, outputs = {};
  bool projects = false;
  // Where each gate is stored.
  std::array<int, 4> places = {0, 1, 2, 3};

  ir::Expr inputs_of(int layer) const { return layer == 0 ? inputs : directions * outputs; }
  // The parts of the parameter vector, gate by gate.
  std::vector<ir::Shape> parts() const;
  ir::Expr parameter_count() const;
};

// Without its sizes.
CudnnNetwork network_attrs(OpContext& ctx);
void set_sizes(OpContext& ctx, CudnnNetwork& network, const ir::Expr& layers, const ir::Expr& units,
               const ir::Expr& inputs);

// The libraries of AMD's and Apple's GPUs run the same op with the gates in other orders, and no attribute says so.
// Keras reorders its gates to suit the library, so if Keras packed the parameters, this reads the order from the graph.
void find_gate_places(NodeContext& ctx, CudnnNetwork& network);

// These read input 3. The first gives the network's parts().
ir::Values read_parts(OpContext& ctx, const CudnnNetwork& network);

// One direction of one layer, in the type to compute in.
struct CellWeights {
  ir::Value *input, *state, *projection, *input_bias, *state_bias;
};
std::vector<CellWeights> read_weights(OpContext& ctx, const CudnnNetwork& network);

}  // namespace ingot::tf
