// The fused LSTMs. The gates come in the order input, forget, candidate, output.
#include <cmath>

#include "compiler/frontend/tflite/int16_functions.h"
#include "compiler/frontend/tflite/ops/sequence.h"
#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/reduction.h"
#include "compiler/tensor/slices.h"

namespace ingot::tflite {

using namespace ir;

namespace {

enum Gate : uint8_t { kInput, kForget, kCandidate, kOutput };

// Where a cell's tensors are among the op's inputs.
struct CellInputs {
  int weights(Gate gate) const { return first + gate; }
  int recurrent_weights(Gate gate) const { return first + 4 + gate; }
  int peephole(Gate gate) const { return first + 8 + (gate == kOutput ? 2 : gate); }
  int bias(Gate gate) const { return first + 11 + gate; }
  int projection() const { return first + 15; }
  int projection_bias() const { return first + 16; }

  int first = 1;
  // The last output. The cell's own state follows it.
  int state = 18;
  // The four gates' layer normalisation.
  int norms = 20;
};

struct CellOptions {
  Activation activation;
  float cell_clip, projection_clip;
};

template <typename Options>
CellOptions cell_options(const Options& options) {
  return {options.activation(), options.cell_clip(), options.projection_clip()};
}

Expr clip(const Expr& x, double limit) { return limit > 0 ? clamp(x, -limit, limit) : x; }

class Cell {
 public:
  Cell(OpContext& ctx, CellInputs inputs, CellOptions options)
      : ctx_(ctx), b_(ctx.builder()), inputs_(inputs), options_(options), none_(ctx.input_count()) {}

  Value* run(Value* sequence, SequenceOrder order) {
    const Expr batch = b_.resolve(sequence->size(order.is_time_major ? 1 : 0));
    const Shape recurrent = ctx_.input_of_rank(inputs_.recurrent_weights(kOutput), 2)->shape();
    Values state = {state_input(ctx_, inputs_.state, batch, recurrent[1]),
                    state_input(ctx_, inputs_.state + 1, batch, recurrent[0])};
    const bool is_integer = ctx_.is_quantized(0);
    if (is_integer) require_plain_integer_cell();
    if (!is_integer) typed_inputs(ctx_, inputs_.state, 2, kF32);
    Value* outputs = run_sequence(ctx_, sequence, order, state, [&](Value* x, const Values& before) {
      const Values after = is_integer ? integer_step(x, before[0], before[1]) : real_step(x, before[0], before[1]);
      for (int n = 0; n < 2; ++n)
        require_same_shape(ctx_, after[n]->shape(), before[n]->shape(), "the old and the new state");
      return Values{b_.reshape(after[0], before[0]->shape()), b_.reshape(after[1], before[1]->shape())};
    });
    for (int n = 0; n < 2; ++n)
      ctx_.write_input(inputs_.state + n, b_.reshape(state[n], ctx_.input_shape(inputs_.state + n)));
    return outputs;
  }

 private:
  Value* combine(const Values& operands, FunctionRef<Expr(const Exprs&)> formula) {
    return map_broadcast(ctx_, operands, formula);
  }

  Value* vector_input(int index) {
    ctx_.input_of_rank(index, 1);
    return real_input(ctx_, index);
  }

  Value* real_dense(Value* rows, int weights, int bias) {
    const Layer layer(ctx_, {.input = 0, .weights = weights, .bias = bias, .channel_axis = 0});
    return layer.real_results(dense_sums(ctx_, layer, rows));
  }

  // To mean 0 and variance 1 along each row.
  Value* standardise(Value* x) {
    const auto row_means = [&](Value* terms) { return Reduction(ctx_, terms, {1}, true).mean(); };
    Value* offsets = combine({x, row_means(x)}, [](const Exprs& e) { return e[0] - e[1]; });
    Value* variances = row_means(map_elements(b_, offsets, [](const Expr& e) { return e * e; }));
    return combine({offsets, variances}, [](const Exprs& e) { return e[0] / unary(ExprKind::Sqrt, e[1] + 1e-8); });
  }

  Value* real_gate(Gate gate, Value* x, Value* h, Value* c) {
    const bool is_normalised = ctx_.has_input(inputs_.norms + gate);
    Value* from_x = real_dense(x, inputs_.weights(gate), is_normalised ? none_ : inputs_.bias(gate));
    Value* sum = combine({from_x, real_dense(h, inputs_.recurrent_weights(gate), none_)},
                         [](const Exprs& e) { return e[0] + e[1]; });
    const auto add_product = [](const Exprs& e) { return e[0] + e[1] * e[2]; };
    if (gate != kCandidate && ctx_.has_input(inputs_.peephole(gate)))
      sum = combine({sum, c, vector_input(inputs_.peephole(gate))}, add_product);
    if (is_normalised)
      sum = combine({vector_input(inputs_.bias(gate)), standardise(sum), vector_input(inputs_.norms + gate)},
                    add_product);
    return map_elements(b_, sum, [&](const Expr& e) {
      return gate == kCandidate ? apply_activation(ctx_, options_.activation, e) : unary(ExprKind::Sigmoid, e);
    });
  }

  Values real_step(Value* x, Value* h, Value* c) {
    Value* forget = real_gate(kForget, x, h, c);
    // Without weights of its own, the input gate is coupled to the forget gate.
    Value* input = ctx_.has_input(inputs_.weights(kInput))
                       ? real_gate(kInput, x, h, c)
                       : map_elements(b_, forget, [](const Expr& e) { return 1 - e; });
    Value* new_c = combine({forget, c, input, real_gate(kCandidate, x, h, c)},
                           [&](const Exprs& e) { return clip(e[0] * e[1] + e[2] * e[3], options_.cell_clip); });
    Value* new_h = combine({real_gate(kOutput, x, h, new_c), new_c},
                           [&](const Exprs& e) { return e[0] * apply_activation(ctx_, options_.activation, e[1]); });
    if (!ctx_.has_input(inputs_.projection())) return {new_h, new_c};
    Value* projected = real_dense(new_h, inputs_.projection(), inputs_.projection_bias());
    return {map_elements(b_, projected, [&](const Expr& e) { return clip(e, options_.projection_clip); }), new_c};
  }

  void require_plain_integer_cell() {
    if (!ctx_.has_input(inputs_.weights(kInput)) || ctx_.has_input(inputs_.peephole(kOutput)) ||
        ctx_.has_input(inputs_.projection()) || ctx_.has_input(inputs_.norms + kOutput)) {
      ctx_.refuse_form("integers and coupled gates, peepholes, a projection or layer normalisation");
    }
    if (options_.activation != Activation::Tanh) ctx_.refuse_form("integers and an activation other than tanh");
    typed_input(ctx_, inputs_.state, type_set(ctx_.input(0)->dtype()));
    typed_input(ctx_, inputs_.state + 1, type_set(DType::I16));
  }

  // A gate's sum counts in steps of 2^-12, and the gate itself in steps of 2^-15.
  Value* integer_gate(Gate gate, Value* x, Value* h) {
    const auto dense = [&](Value* rows, int like, int weights, int bias) {
      const Layer layer(ctx_, {.input = like, .weights = weights, .bias = bias, .channel_axis = 0});
      return layer.integer_results(dense_sums(ctx_, layer, rows), 0x1p-12f,
                                   [](const Expr& steps) { return saturate(DType::I16, steps); });
    };
    return combine({dense(x, 0, inputs_.weights(gate), inputs_.bias(gate)),
                    dense(h, inputs_.state, inputs_.recurrent_weights(gate), none_)},
                   [&](const Exprs& e) {
                     return cast(DType::I16,
                                 (gate == kCandidate ? tanh16 : logistic16)(b_, 3 * saturate(DType::I16, e[0] + e[1])));
                   });
  }

  Values integer_step(Value* x, Value* h, Value* c) {
    const Quantization output = ctx_.input_quantization(inputs_.state);
    const double cell_scale = ctx_.input_quantization(inputs_.state + 1).scale;
    // The cell's scale is a power of two. This many bits bring it to a gate's sum.
    const double shift = std::round(std::log2(cell_scale)) + 12;
    if (!(std::abs(shift) <= 14)) ctx_.fail("the scale of its cell state is out of range");
    const auto times = [](const Expr& a, const Expr& b, double scale) {
      return rescale(centred(a, 0) * centred(b, 0), to_multiplier(scale));
    };

    Value* new_c = combine({integer_gate(kForget, x, h), c, integer_gate(kInput, x, h), integer_gate(kCandidate, x, h)},
                           [&](const Exprs& e) {
                             const Expr kept = saturate(DType::I16, times(e[0], e[1], 0x1p-15)),
                                        added = saturate(DType::I16, times(e[2], e[3], 0x1p-30 / cell_scale));
                             const double limit = std::min<double>(options_.cell_clip / cell_scale, INT16_MAX);
                             return cast(DType::I16, clip(saturate(DType::I16, kept + added), limit));
                           });
    Value* new_h = combine({integer_gate(kOutput, x, h), new_c}, [&](const Exprs& e) {
      const Expr tripled = 3 * centred(e[1], 0);
      const Expr steps = shift >= 0 ? tripled << shift : (tripled + std::exp2(-shift - 1)) >> -shift;
      return cast(h->dtype(),
                  saturate(h->dtype(), times(e[0], tanh16(b_, steps), 0x1p-30 / output.scale) + output.zero_point));
    });
    return {new_h, new_c};
  }

  OpContext& ctx_;
  Builder& b_;
  CellInputs inputs_;
  CellOptions options_;
  // The index of an input that is absent.
  int none_;
};

void import_sequence_lstm(OpContext& ctx) {
  const auto& options = ctx.options<schema::SequenceLstm>();
  if (options.has_diagonal_recurrence()) ctx.refuse_form("diagonal recurrent weights");
  ctx.set_output(0, Cell(ctx, {}, cell_options(options)).run(ctx.input_of_rank(0, 3), {options.is_time_major()}));
}

void import_lstm(OpContext& ctx) {
  Builder& b = ctx.builder();
  const auto& options = ctx.options<schema::Lstm>();
  if (options.is_basic()) ctx.refuse_form("the basic kernel");
  Value* x = ctx.input_of_rank(0, 2);
  Value* y =
      Cell(ctx, {}, cell_options(options)).run(b.reshape(x, insert_axis(x->shape(), 0, 1)), {.is_time_major = true});
  ctx.set_output(0, b.reshape(y, remove_axis(y->shape(), 0)));
}

void import_bidirectional_lstm(OpContext& ctx) {
  constexpr int kAuxiliaryInput = 39;
  const auto& options = ctx.options<schema::BidirectionalLstm>();
  if (ctx.has_input(kAuxiliaryInput)) ctx.refuse_form("an auxiliary input");
  Value* x = ctx.input_of_rank(0, 3);
  const Values outputs = {
      Cell(ctx, {1, 35, ctx.input_count()}, cell_options(options)).run(x, {options.is_time_major(), false}),
      Cell(ctx, {18, 37, ctx.input_count()}, cell_options(options)).run(x, {options.is_time_major(), true})};
  ctx.set_outputs(options.merges_outputs() ? Values{concatenate(ctx, outputs, 2)} : outputs);
}

}  // namespace

void add_lstm_ops(OpTable& table) {
  constexpr const char* kPlainIntegers =
      "With integers: no coupled gates, peepholes, projection or layer normalisation.";
  table.begin_family("Recurrent layers");
  table.add("UNIDIRECTIONAL_SEQUENCE_LSTM", import_sequence_lstm, kPlainIntegers);
  table.add("LSTM", import_lstm, std::string("The full kernel. ") + kPlainIntegers);
  table.add("BIDIRECTIONAL_SEQUENCE_LSTM", import_bidirectional_lstm, "No auxiliary input.");
}

}  // namespace ingot::tflite
