#include "compiler/passes/tune/float_layers.h"

#include <algorithm>
#include <functional>

#include "compiler/ir/reductions.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/tune/int4_weights.h"

namespace ingot::passes {

using namespace ir;

namespace {

// Longer sums could overflow 32 bits.
constexpr int64_t kMostDepth = 1 << 16;
// With fewer weights, quantising the activations at run time costs more than it saves, and int4 saves little.
constexpr int64_t kLeastDynamicWeights = 4096;

Expr weights_in(const Expr& factor) {
  const Expr& read = factor.is(ExprKind::Cast) ? factor.arg(0) : factor;
  return read.is(ExprKind::Load) && read.value()->constant && is_float(read.dtype()) ? read : Expr();
}

// A loop may fill a tensor row by row, and the rows that it has not reached hold anything.
bool may_be_partly_unset(const Expr& read) {
  const Value* tensor = reshaped_from(read.value());
  const bool is_filled = is_made_by(tensor, OpKind::While) || is_made_by(tensor, OpKind::Update);
  return is_filled && std::ranges::any_of(read.args(), &Expr::has_load);
}

std::optional<FloatProduct> match_factors(const Expr& activation, const Expr& weights) {
  const bool is_padded = activation.is(ExprKind::When) && activation.arg(2) == zero(DType::F32);
  FloatProduct product{is_padded ? activation.arg(1) : activation, weights_in(weights),
                       is_padded ? activation.arg(0) : Expr(), -1};
  const Expr& read = product.activation;
  if (!product.weights || !read.is(ExprKind::Load) || read.value()->constant || may_be_partly_unset(read)) return {};
  for (int axis = 0; axis < product.weights.value()->rank(); ++axis) {
    const Expr& at = product.weights.arg(axis);
    if (at.index_mask() != 0 && at.inner_mask() == 0) product.channel_axis = axis;
  }
  if (product.channel_axis < 0) return {};
  product.is_depthwise = (read.index_mask() & product.weights.arg(product.channel_axis).index_mask()) != 0;
  return product;
}

// How the ops of a function read a tensor, or its reshapes.
struct Readers {
  bool is_activation = false;
  // By something that cannot take a formula in its place, or by a product that stays float.
  bool needs_floats = false;
  // By something other than a layer or a pool.
  bool has_others = false;
};

class ReaderCensus {
 public:
  ReaderCensus(const Program& program, FunctionRef<bool(const Op&)> is_quantized) {
    for (const Function& function : program.functions) {
      for (const Value* output : function.body.yields) of(output).needs_floats = true;
      for_each_op(function.body, [&](const Op& op) {
        if (op.kind == OpKind::Compute) return count_kernel(op, is_quantized(op));
        if (op.kind != OpKind::Reshape)
          for_each_use(op, [&](Value* used, bool reads_data) { of(used).needs_floats |= reads_data; });
      });
    }
  }

  // In the order in which they are first read.
  const std::vector<const Value*>& tensors() const { return tensors_; }
  Readers readers(const Value* tensor) const { return readers_.contains(tensor) ? readers_.at(tensor) : Readers(); }

 private:
  Readers& of(const Value* tensor) {
    const auto [entry, is_new] = readers_.try_emplace(reshaped_from(tensor));
    if (is_new) tensors_.push_back(entry->first);
    return entry->second;
  }

  void count_kernel(const Op& op, bool is_quantized) {
    visit(op.exprs, [&](const Expr& expr) {
      if (expr.is(ExprKind::Load)) of(expr.value()).has_others = true;
      if (!expr.is(ExprKind::Reduce)) return true;
      const auto product = is_quantized ? match_float_product(expr, Quantize::Static) : std::nullopt;
      for (const Expr& read : collect({expr}, ExprKind::Load)) {
        Readers& readers = of(read.value());
        const bool is_activation = product && read == product->activation;
        readers.is_activation |= is_activation;
        readers.needs_floats |= !is_activation && !pooled_read(expr);
      }
      return false;
    });
  }

  std::vector<const Value*> tensors_;
  std::unordered_map<const Value*, Readers> readers_;
};

bool is_from_layer(const Value* tensor, FunctionRef<bool(const Op&)> is_quantized) {
  return is_made_by(tensor, OpKind::Compute) && tensor->dtype() == DType::F32 && is_quantized(*tensor->op);
}

void add_states(const Op& loop, const ReaderCensus& census, std::vector<LoopState>& states) {
  const Values& yields = loop.regions[1].yields;
  const auto is_computed = [&](size_t n) { return yields[n] && is_made_by(reshaped_from(yields[n]), OpKind::Compute); };
  std::vector<const Op*> hidden_kernels;
  for (size_t n = 0; n < yields.size(); ++n) {
    if (is_computed(n) && census.readers(loop.arguments[n]).is_activation)
      hidden_kernels.push_back(reshaped_from(yields[n])->op);
  }
  for (size_t n = 0; n < yields.size(); ++n) {
    const Value* argument = loop.arguments[n];
    const Readers readers = census.readers(argument);
    if (!is_computed(n) || argument->dtype() != DType::F32 || argument->rank() == 0 || readers.needs_floats) continue;
    const Value* next = reshaped_from(yields[n]);
    const auto is_next = [&](const Value* value) { return value == next; };
    const auto is_made_from_it = [&](const Op* kernel) {
      return kernel == next->op || mentions(kernel->exprs, is_next);
    };
    if (std::ranges::any_of(hidden_kernels, is_made_from_it))
      states.push_back({argument, yields[n], readers.has_others});
  }
}

std::vector<LoopState> loop_states(const Program& program, const ReaderCensus& census) {
  std::vector<LoopState> states;
  for (const Function& function : program.functions) {
    for_each_op(function.body, [&](const Op& op) {
      if (op.kind == OpKind::While) add_states(op, census, states);
    });
  }
  return states;
}

bool is_static_layer(const Op& op) { return !float_products(op, Quantize::Static).empty(); }

}  // namespace

Expr pooled_read(const Expr& reduction) {
  Expr term = reduction.arg(0);
  // A pool may pass over NaN in this way.
  if (term.is(ExprKind::Select) && term.arg(2).is_constant() && term.arg(0) == less(term.arg(2), term.arg(1)))
    term = Expr(term.arg(1));
  const bool is_padded = term.is(ExprKind::When) && term.arg(2).is_constant();
  const bool is_pool = (is_padded ? term.arg(1) : term).is(ExprKind::Load) && reducer_of(reduction) != Reducer::Product;
  return is_pool ? term : Expr();
}

const Value* reshaped_from(const Value* tensor) {
  while (is_made_by(tensor, OpKind::Reshape)) tensor = tensor->op->operands[0];
  return tensor;
}

std::optional<FloatProduct> match_float_product(const Expr& sum, Quantize kind) {
  if (!is_product(sum) || sum.dtype() != DType::F32) return {};
  const std::optional<Ints> extents = static_shape(reduced_extents(sum));
  if (!extents || element_count(*extents) > kMostDepth) return {};
  const Expr& term = sum.arg(0);
  std::optional<FloatProduct> product = match_factors(term.arg(0), term.arg(1));
  if (!product) product = match_factors(term.arg(1), term.arg(0));
  const bool suits_dynamic =
      product && !product->is_depthwise && product->weights.value()->constant->size() >= kLeastDynamicWeights;
  if (kind == Quantize::Int4Weights && suits_dynamic && !grouped_axis(sum, *product)) return {};
  return kind == Quantize::Static || suits_dynamic ? product : std::nullopt;
}

std::vector<FloatProduct> float_products(const Op& op, Quantize kind) {
  std::vector<FloatProduct> products;
  for (const Expr& sum : op.kind == OpKind::Compute ? collect(op.exprs, ExprKind::Reduce) : Exprs()) {
    if (const auto product = match_float_product(sum, kind)) products.push_back(*product);
  }
  return products;
}

std::vector<const Op*> float_layers(const Program& program, Quantize kind) {
  std::vector<const Op*> layers;
  for (const Function& function : program.functions) {
    for_each_op(function.body, [&](const Op& op) {
      if (!float_products(op, kind).empty()) layers.push_back(&op);
    });
  }
  return layers;
}

std::vector<const Value*> tensors_to_calibrate(const Program& program) {
  const auto is_layer = [](const Op& op) { return is_static_layer(op); };
  const ReaderCensus census(program, is_layer);
  std::vector<const Value*> tensors = census.tensors();
  std::erase_if(tensors, [&](const Value* tensor) {
    const Readers readers = census.readers(tensor);
    return !readers.is_activation && (readers.needs_floats || readers.has_others || !is_from_layer(tensor, is_layer));
  });
  for (const LoopState& state : loop_states(program, census)) {
    if (!census.readers(state.argument).is_activation) tensors.push_back(state.argument);
  }
  return tensors;
}

std::unordered_set<const Value*> tensors_to_narrow(const Program& program,
                                                   const std::unordered_set<const Op*>& layers) {
  const auto is_layer = [&](const Op& op) { return layers.contains(&op); };
  const ReaderCensus census(program, is_layer);
  std::unordered_set<const Value*> tensors;
  for (const Value* tensor : tensors_to_calibrate(program)) {
    const Readers readers = census.readers(tensor);
    if (readers.needs_floats || !is_made_by(tensor, OpKind::Compute)) continue;
    if (is_from_layer(tensor, is_layer) || (readers.is_activation && !readers.has_others)) tensors.insert(tensor);
  }
  return tensors;
}

std::vector<LoopState> states_to_narrow(const Program& program, const std::unordered_set<const Op*>& layers) {
  const auto is_layer = [&](const Op& op) { return layers.contains(&op); };
  return loop_states(program, ReaderCensus(program, is_layer));
}

std::vector<const Value*> float_ports(const Program& program) {
  std::vector<const Value*> ports;
  for (const Function& function : program.functions) {
    for (const Input& input : function.inputs) ports.push_back(input.value);
    for (const Value* output : function.body.yields) ports.push_back(reshaped_from(output));
  }
  std::erase_if(ports, std::not_fn(is_float_port));
  return ports;
}

}  // namespace ingot::passes
