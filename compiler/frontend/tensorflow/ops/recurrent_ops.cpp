// The fused LSTM and GRU cells, spelled out as products and gates.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/recurrent.h"

namespace ingot::tf {

using namespace ir;

namespace {

Expr sigmoid(const Expr& x) { return unary(ExprKind::Sigmoid, x); }
Expr tanh(const Expr& x) { return unary(ExprKind::Tanh, x); }

// An input of this shape, in the type to compute in.
Value* cell_input(OpContext& ctx, int index, const Shape& shape, std::string_view what) {
  Value* tensor = typed_input(ctx, index, kFloats & type_set(ctx.dtype_attr("T")));
  require_same_shape(ctx, tensor->shape(), shape, std::string(what) + " and what the cell needs");
  return cast_tensor(ctx.builder(), widened(tensor->dtype()), tensor);
}

void set_cell_outputs(OpContext& ctx, Values outputs) {
  for (Value*& output : outputs) output = cast_tensor(ctx.builder(), ctx.dtype_attr("T"), output);
  ctx.set_outputs(outputs);
}

// concat(x, h) @ weights + bias, as two products. That of x does not depend on the step before, so a pass can move it
// out of the loop.
class GateProduct {
 public:
  GateProduct(OpContext& ctx, int weights_input, int bias_input, const Expr& inputs, const Expr& cells, int gates)
      : ctx_(ctx) {
    Value* weights = cell_input(ctx, weights_input, {inputs + cells, cells * gates}, "the weights");
    bias_ = cell_input(ctx, bias_input, {cells * gates}, "the bias");
    input_weights_ = slice_axis(ctx.builder(), weights, 0, 0, inputs);
    state_weights_ = slice_axis(ctx.builder(), weights, 0, inputs, cells);
  }

  Value* input_part(Value* x) const {
    Value* sums = matmul(ctx_, x, input_weights_);
    return ctx_.builder().compute(sums->shape(),
                                  [&](const Exprs& i) { return load(sums, i) + load(bias_, {i.back()}); });
  }

  Value* total(Value* input_part, Value* h) const {
    Value* sums = matmul(ctx_, h, state_weights_);
    return ctx_.builder().compute(sums->shape(), [&](const Exprs& i) { return load(sums, i) + load(input_part, i); });
  }

 private:
  OpContext& ctx_;
  Value *input_weights_, *state_weights_, *bias_;
};

// Reads the inputs x, cs_prev, h_prev, w, wci, wcf, wco and b, from `first` on.
class LstmCell {
 public:
  // Positions among the outputs i, cs, f, o, ci, co and h.
  static constexpr int kState = 1, kOutput = 6, kOutputCount = 7;

  LstmCell(OpContext& ctx, int first, int x_rank)
      : b_(ctx.builder()),
        shape_{ctx.input_of_rank(first, x_rank)->size(-2), b_.resolve(ctx.input_of_rank(first + 1, 2)->size(1))},
        product_(ctx, first + 3, first + 7, b_.resolve(ctx.input(first)->size(-1)), shape_[1], 4) {
    const Node& node = ctx.node();
    const bool is_v2 = node.op == "BlockLSTMV2";
    spec_.forget_gate = is_v2 ? 1 : 2;
    spec_.candidate = is_v2 ? 2 : 1;
    spec_.forget_bias = is_v2 ? 0 : node.get<double>("forget_bias", 1);
    spec_.state_clip = node.get<double>("cell_clip", is_v2 ? 0 : 3);
    x_ = cell_input(ctx, first, ctx.input_shape(first), "x");
    initial_ = {cell_input(ctx, first + 1, shape_, "cs_prev"), cell_input(ctx, first + 2, shape_, "h_prev")};
    if (node.get<bool>("use_peephole", false)) {
      for (int n = 4; n < 7; ++n) spec_.peepholes.push_back(cell_input(ctx, first + n, {shape_[1]}, "a peephole"));
    }
    shape_ = b_.resolve(shape_);
  }

  const Shape& shape() const { return shape_; }
  Value* x() const { return x_; }
  const Values& initial() const { return initial_; }
  Value* input_part(Value* x) const { return product_.input_part(x); }

  Values step(Value* input_part, Value* old_state, Value* old_output) const {
    Value* gates = product_.total(input_part, old_output);
    const LstmStep step = lstm_step(b_, shape_, gates, old_state, spec_);
    return {step.input_gate, step.state,          step.forget_gate, step.output_gate,
            step.candidate,  step.squashed_state, step.output};
  }

 private:
  Builder& b_;
  Shape shape_;
  GateProduct product_;
  Value* x_;
  Values initial_;
  LstmSpec spec_;
};

void import_lstm_cell(OpContext& ctx) {
  const LstmCell cell(ctx, 0, 2);
  set_cell_outputs(ctx, cell.step(cell.input_part(cell.x()), cell.initial()[0], cell.initial()[1]));
}

void import_block_lstm(OpContext& ctx) {
  Builder& b = ctx.builder();
  const LstmCell cell(ctx, 1, 3);
  const Expr length = b.resolve(cell.x()->size(0));
  const Expr steps = b.uniform(ctx.input_int(0));
  ctx.require(in_range(steps, length + 1), "seq_len_max is {}, but x has {} steps", {steps, length});
  Value* input_parts = cell.input_part(slice_axis(b, cell.x(), 0, 0, steps));

  const std::vector<Type> rows(LstmCell::kOutputCount, {cell.x()->dtype(), cell.shape()});
  const Values outputs = run_steps(b, steps, length, cell.initial(), rows, [&](const Expr& t, const Values& state) {
                           const Values results = cell.step(slice_at(b, input_parts, 0, t), state[0], state[1]);
                           return StepResults{{results[LstmCell::kState], results[LstmCell::kOutput]}, results};
                         }).outputs;
  set_cell_outputs(ctx, outputs);
}

void import_gru_cell(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = cell_input(ctx, 0, ctx.input_of_rank(0, 2)->shape(), "x");
  const Expr cells = b.resolve(ctx.input_of_rank(1, 2)->size(1));
  const Shape shape = {x->size(0), cells};
  Value* old = cell_input(ctx, 1, shape, "h_prev");
  const GateProduct gate_product(ctx, 2, 4, b.resolve(x->size(1)), cells, 2);
  const GateProduct candidate_product(ctx, 3, 5, b.resolve(x->size(1)), cells, 1);

  Value* gates = gate_product.total(gate_product.input_part(x), old);
  Value* reset = map_elements(b, slice_axis(b, gates, 1, 0, cells), sigmoid);
  Value* keep = map_elements(b, slice_axis(b, gates, 1, cells, cells), sigmoid);
  Value* seen = b.compute(shape, [&](const Exprs& i) { return load(old, i) * load(reset, i); });
  Value* candidate = map_elements(b, candidate_product.total(candidate_product.input_part(x), seen), tanh);
  Value* output = b.compute(
      shape, [&](const Exprs& i) { return load(keep, i) * (load(old, i) - load(candidate, i)) + load(candidate, i); });
  set_cell_outputs(ctx, {reset, keep, candidate, output});
}

}  // namespace

void add_recurrent_ops(OpTable& table) {
  table.begin_family("Recurrent cells");
  const OpNotes lstm{.outputs = {"i", "cs", "f", "o", "ci", "co", "h"}};
  table.add({"LSTMBlockCell"}, import_lstm_cell, lstm);
  table.add({"BlockLSTM", "BlockLSTMV2"}, import_block_lstm, lstm);
  table.add({"GRUBlockCell"}, import_gru_cell, {.outputs = {"r", "u", "c", "h"}});
}

}  // namespace ingot::tf
