// RNN, GRU and LSTM layers. The products with the input are made for all steps before the loop.

#include "compiler/frontend/onnx/ops/activations.h"
#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/frontend/onnx/quantized.h"
#include "compiler/tensor/product.h"
#include "compiler/tensor/recurrent.h"

namespace ingot::onnx {

using namespace ir;

namespace {

// The inputs of all three ops.
enum InputIndex : uint8_t { kX, kInputWeights, kStateWeights, kBias, kLengths, kFirstOutput, kFirstState, kPeepholes };

// One direction of a layer, as its cell sees it.
struct Direction {
  // [batch, cells]
  Shape shape;
  int number;
  std::vector<Activation> activations;
  // Multiplies [batch, cells] by the state weights of `count` gates from `first` on.
  std::function<Value*(Value* h, int first, int count)> recur;
  // The second half of the bias, which belongs to that product.
  Value* state_bias;
};

struct Cell {
  int gates, state_count;
  std::vector<std::string> activations;
  // Whether the state's bias can be added to the input's.
  bool joins_biases;
  // From the input's part of the gates, and the state, to the next state. The first state is the output.
  Values (*step)(OpContext& ctx, const Direction& direction, Value* input_part, const Values& state);
};

Value* add(Builder& b, Value* x, Value* y) {
  return b.compute(x->shape(),
                   [&](const Exprs& i) { return load(x, i) + load(y, axes_from(i, x->rank() - y->rank())); });
}

Values rnn_step(OpContext& ctx, const Direction& direction, Value* input_part, const Values& state) {
  Builder& b = ctx.builder();
  return {map_elements(b, add(b, direction.recur(state[0], 0, 1), input_part), direction.activations[0])};
}

// The gates are update, reset and candidate.
Values gru_step(OpContext& ctx, const Direction& direction, Value* input_part, const Values& state) {
  Builder& b = ctx.builder();
  const Expr& cells = direction.shape[1];
  const bool resets_product = ctx.flag("linear_before_reset");
  Value* old = state[0];
  Value* products = direction.recur(old, 0, resets_product ? 3 : 2);
  const auto column = [&](int gate, const Exprs& i) { return cells * gate + i[1]; };
  const auto recurred = [&](int gate, const Exprs& i) {
    return load(products, {i[0], column(gate, i)}) + load(direction.state_bias, {column(gate, i)});
  };
  const auto given = [&](int gate, const Exprs& i) { return load(input_part, {i[0], column(gate, i)}); };
  const auto open = [&](int gate) {
    return b.compute(direction.shape,
                     [&](const Exprs& i) { return direction.activations[0](recurred(gate, i) + given(gate, i)); });
  };
  Value* update = open(0);
  Value* reset = open(1);
  Value* seen =
      resets_product
          ? nullptr
          : direction.recur(b.compute(direction.shape, [&](const Exprs& i) { return load(old, i) * load(reset, i); }),
                            2, 1);
  Value* candidate = b.compute(direction.shape, [&](const Exprs& i) {
    const Expr memory =
        seen ? load(seen, i) + load(direction.state_bias, {column(2, i)}) : load(reset, i) * recurred(2, i);
    return direction.activations[1](memory + given(2, i));
  });
  return {b.compute(direction.shape, [&](const Exprs& i) {
    return load(update, i) * (load(old, i) - load(candidate, i)) + load(candidate, i);
  })};
}

// The gates are input, output, forget and candidate, and the peepholes input, output and forget.
Values lstm_cell_step(OpContext& ctx, const Direction& direction, Value* input_part, const Values& state) {
  Builder& b = ctx.builder();
  LstmSpec spec{.input_gate = 0,
                .forget_gate = 2,
                .candidate = 3,
                .output_gate = 1,
                .couples_gates = ctx.flag("input_forget"),
                .gate_activation = direction.activations[0],
                .candidate_activation = direction.activations[1],
                .state_activation = direction.activations[2]};
  if (ctx.has_input(kPeepholes)) {
    const Expr& cells = direction.shape[1];
    Value* all = typed_input(ctx, kPeepholes, kFloats);
    require_same_shape(ctx, all->shape(), {ctx.input(kInputWeights)->size(0), cells * 3},
                       "the peepholes and what the layer needs");
    Value* own = cast_tensor(b, state[0]->dtype(), slice_at(b, all, 0, direction.number));
    for (const int gate : {0, 2, 1}) spec.peepholes.push_back(slice_axis(b, own, 0, cells * gate, cells));
  }
  const LstmStep step =
      lstm_step(b, direction.shape, add(b, direction.recur(state[0], 0, 4), input_part), state[1], spec);
  return {step.output, step.state};
}

class Layer {
 public:
  // `is_quantized` is for DynamicQuantizeLSTM, whose weights are transposed integers, with scales from input 8 on.
  Layer(OpContext& ctx, const Cell& cell, bool is_quantized)
      : ctx_(ctx), b_(ctx.builder()), cell_(cell), is_quantized_(is_quantized), is_batch_first_(ctx.flag("layout")) {
    ctx.input_of_rank(kX, 3);
    x_ = time_first(wide(kX));
    const std::string_view direction = ctx.choice("direction", {"forward", "reverse", "bidirectional"});
    directions_ = direction == "bidirectional" ? 2 : 1;
    runs_backwards_ = direction == "reverse";
    const Expr cells = b_.resolve(ctx.input_of_rank(kStateWeights, 3)->size(is_quantized ? 1 : 2));
    shape_ = {x_->size(1), ctx.has("hidden_size") ? ctx.require_equal(cells, ctx.get<int64_t>("hidden_size"),
                                                                      "'hidden_size' and the weights")
                                                  : cells};
    for (const auto& [index, depth] : {std::pair{kInputWeights, x_->size(2)}, {kStateWeights, shape_[1]}}) {
      const Shape needed = is_quantized ? Shape{directions_, depth, width()} : Shape{directions_, width(), depth};
      require_same_shape(ctx, ctx.input_shape(index), needed, "the weights and what the layer needs");
    }
    if (ctx.has_input(kLengths)) {
      lengths_ = ctx.input(kLengths);
      require_same_shape(ctx, lengths_->shape(), {shape_[0]}, "the lengths and the batch");
      require_indices(ctx, lengths_, x_->size(0) + 1);
    }
  }

  void set_outputs() {
    const std::vector<Activation> activations = read_activations();
    std::vector<Values> results(1 + cell_.state_count);
    for (int number = 0; number < directions_; ++number) {
      const auto first = activations.begin() + number * std::ssize(cell_.activations);
      const Values own = run(number, {first, first + std::ssize(cell_.activations)});
      for (size_t n = 0; n < own.size(); ++n) results[n].push_back(cast_tensor(b_, ctx_.input(kX)->dtype(), own[n]));
    }
    Value* outputs = stack(ctx_, results[0], 1);
    ctx_.set_output(0, is_batch_first_ ? move_axis(b_, outputs, 2, 0) : outputs);
    for (int n = 1; n <= cell_.state_count; ++n) ctx_.set_output(n, time_first(stack(ctx_, results[n], 0)));
  }

 private:
  Expr width() const { return shape_[1] * cell_.gates; }
  // Also the way back.
  Value* time_first(Value* tensor) const { return is_batch_first_ ? move_axis(b_, tensor, 1, 0) : tensor; }

  Value* wide(int index) const {
    const DType dtype = typed_input(ctx_, kX, kFloats)->dtype();
    return cast_tensor(b_, widened(dtype), typed_input(ctx_, index, type_set(dtype)));
  }

  // Each that has parameters takes the next of the lists of alphas and betas.
  std::vector<Activation> read_activations() const {
    std::vector<std::string> names = ctx_.get<std::vector<std::string>>("activations", {});
    for (int number = 0; number < directions_ && names.size() < directions_ * cell_.activations.size(); ++number) {
      const std::vector<std::string> more = names.empty() ? cell_.activations : names;
      names.insert(names.end(), more.begin(), more.end());
    }
    if (names.size() < directions_ * cell_.activations.size()) ctx_.fail("there are too few activations");
    const auto alphas = ctx_.get<std::vector<double>>("activation_alpha", {}),
               betas = ctx_.get<std::vector<double>>("activation_beta", {});
    const double clip = ctx_.get<double>("clip", 0);
    size_t next_alpha = 0, next_beta = 0;
    std::vector<Activation> activations;
    for (const std::string& name : names) {
      const ActivationKind* kind = find_activation(name);
      if (!kind) ctx_.fail(fmt::format("'{}' is not an activation", name));
      const double alpha = !kind->alpha_name.empty() && next_alpha < alphas.size() ? alphas[next_alpha++] : kind->alpha;
      const double beta = !kind->beta_name.empty() && next_beta < betas.size() ? betas[next_beta++] : kind->beta;
      // An LSTM's third activation takes the state, which is not clipped.
      const bool is_clipped = clip > 0 && activations.size() % cell_.activations.size() != 2;
      activations.emplace_back(
          [=](const Expr& x) { return kind->formula(is_clipped ? clamp(x, -clip, clip) : x, alpha, beta); });
    }
    return activations;
  }

  // Multiplies by the weights of `count` gates from `first` on.
  std::function<Value*(Value*, int, int)> projection(int index, int number) const {
    if (!is_quantized_) {
      return [this, weights = slice_at(b_, wide(index), 0, number)](Value* x, int first, int count) {
        return matmul(ctx_, x, slice_axis(b_, weights, 0, shape_[1] * first, shape_[1] * count), false, true);
      };
    }
    const auto own = [&](int input) {
      require_min_rank(ctx_, ctx_.input(input), 1);
      ctx_.require_equal(ctx_.input(input)->size(0), directions_, "the scales and the directions");
      return slice_at(b_, ctx_.input(input), 0, number);
    };
    const Levels weights = make_levels(ctx_, own(index), own(6 + 2 * index), own(7 + 2 * index), 1);
    return [this, weights](Value* x, int, int) {
      const Factors factors = integer_factors(ctx_, quantize_dynamically(ctx_, x), weights);
      return factors.rescale(b_, sum_products(ctx_, factors.first, factors.second, false, false));
    };
  }

  // Within each row's own length.
  Value* reversed(Value* steps) const {
    if (lengths_) return reverse_sequences(ctx_, steps, lengths_, 1, 0);
    return reverse_axes(b_, steps, {boolean(true), boolean(false), boolean(false)});
  }

  Value* initial_state(int index, int number) const {
    if (!ctx_.has_input(index)) return b_.fill(shape_, zero(x_->dtype()));
    ctx_.input_of_rank(index, 3);
    Value* all = time_first(wide(index));
    require_same_shape(ctx_, all->shape(), insert_axis(shape_, 0, directions_),
                       "the initial state and what the layer needs");
    // As in ONNX Runtime, a row of no steps ends with zeros.
    return within_length(0, slice_at(b_, all, 0, number), nullptr);
  }

  // Gives the outputs of all steps, then the last state.
  Values run(int number, std::vector<Activation> activations) const {
    Value* biases = ctx_.has_input(kBias) ? wide(kBias) : b_.fill({directions_, width() * 2}, zero(x_->dtype()));
    require_same_shape(ctx_, biases->shape(), {directions_, width() * 2}, "the bias and what the layer needs");
    const Values halves = split(b_, slice_at(b_, biases, 0, number), 0, {width(), width()});
    const Direction direction{b_.resolve(shape_), number, std::move(activations), projection(kStateWeights, number),
                              halves[1]};
    const bool is_backwards = runs_backwards_ || number == 1;
    Value* products = projection(kInputWeights, number)(is_backwards ? reversed(x_) : x_, 0, cell_.gates);
    Value* input_parts = add(b_, products, cell_.joins_biases ? add(b_, halves[0], halves[1]) : halves[0]);

    Values initial;
    for (int n = 0; n < cell_.state_count; ++n) initial.push_back(initial_state(kFirstOutput + n, number));
    const Expr steps = b_.resolve(x_->size(0));
    const StepResults last =
        run_steps(b_, steps, steps, initial, {{x_->dtype(), direction.shape}}, [&](const Expr& t, const Values& old) {
          StepResults next{cell_.step(ctx_, direction, slice_at(b_, input_parts, 0, t), old), {}};
          next.outputs = {within_length(t, next.state[0], nullptr)};
          for (size_t n = 0; n < old.size(); ++n) next.state[n] = within_length(t, next.state[n], old[n]);
          return next;
        });
    Values results = {is_backwards ? reversed(last.outputs[0]) : last.outputs[0]};
    results.insert(results.end(), last.state.begin(), last.state.end());
    return results;
  }

  // `fresh` in the rows that have a step t, and in the others `otherwise`, or zeros.
  Value* within_length(const Expr& t, Value* fresh, Value* otherwise) const {
    if (!lengths_) return fresh;
    return b_.compute(fresh->shape(), [&](const Exprs& i) {
      return select(less(t, to_size(load(lengths_, {i[0]}))), load(fresh, i),
                    otherwise ? load(otherwise, i) : zero(fresh->dtype()));
    });
  }

  OpContext& ctx_;
  Builder& b_;
  const Cell& cell_;
  bool is_quantized_, is_batch_first_, runs_backwards_ = false;
  int directions_ = 1;
  Value *x_ = nullptr, *lengths_ = nullptr;
  Shape shape_;
};

ImportOp layer_op(const Cell& cell, bool is_quantized = false) {
  return [=](OpContext& ctx) { Layer(ctx, cell, is_quantized).set_outputs(); };
}

}  // namespace

void add_recurrent_ops(OpTable& table) {
  table.begin_family("Recurrent layers");
  const Cell lstm{4, 2, {"Sigmoid", "Tanh", "Tanh"}, true, lstm_cell_step};
  table.add({"RNN"}, layer_op({1, 1, {"Tanh"}, true, rnn_step}));
  table.add({"GRU"}, layer_op({3, 1, {"Sigmoid", "Tanh"}, false, gru_step}));
  table.add({"LSTM"}, layer_op(lstm));
  table.add({"com.microsoft.DynamicQuantizeLSTM"}, layer_op(lstm, true));
}

}  // namespace ingot::onnx
