#include "compiler/frontend/tensorflow/ops/training/optimizers.h"

#include <algorithm>
#include <array>

#include "compiler/tensor/elementwise.h"

namespace ingot::tf {

using namespace ir;
using tensor::real_sign;

namespace {

// For naming the inputs in a structured binding.
template <size_t count>
std::array<Expr, count> first(const Exprs& inputs) {
  std::array<Expr, count> items;
  std::copy_n(inputs.begin(), count, items.begin());
  return items;
}

Expr root(const Expr& x) { return unary(ExprKind::Sqrt, x); }
Expr magnitude(const Expr& x) { return unary(ExprKind::Abs, x); }
Expr moving_average(const Expr& average, const Expr& x, const Expr& decay) {
  return average + (x - average) * (1 - decay);
}
// If `l1` is positive, moves x towards zero by scale * l1, and stops there.
Expr shrink(const Expr& x, const Expr& scale, const Expr& l1) {
  return select(greater(l1, 0), real_sign(x) * maximum(magnitude(x) - scale * l1, 0), x);
}
Expr proximal_step(const Expr& var, const Expr& grad, const Expr& rate, const Expr& l1, const Expr& l2) {
  return shrink(var - grad * rate, rate, l1) / (1 + l2 * rate);
}
bool uses_nesterov(const Node& node) { return node.get("use_nesterov", false); }

Exprs gradient_descent(const Node&, const Exprs& inputs) {
  const auto [var, rate, grad] = first<3>(inputs);
  return {var - grad * rate};
}

Exprs proximal_gradient_descent(const Node&, const Exprs& inputs) {
  const auto [var, rate, l1, l2, grad] = first<5>(inputs);
  return {proximal_step(var, grad, rate, l1, l2)};
}

Exprs momentum(const Node& node, const Exprs& inputs) {
  const auto [var, old, rate, grad, decay] = first<5>(inputs);
  const Expr velocity = old * decay + grad;
  return {var - (uses_nesterov(node) ? grad * rate + velocity * decay * rate : velocity * rate), velocity};
}

Exprs keras_momentum(const Node& node, const Exprs& inputs) {
  const auto [var, old, rate, grad, decay] = first<5>(inputs);
  const Expr velocity = old * decay - grad * rate;
  return {var + (uses_nesterov(node) ? velocity * decay - grad * rate : velocity), velocity};
}

Exprs adadelta(const Node&, const Exprs& inputs) {
  const auto [var, old_squares, old_steps, rate, rho, epsilon, grad] = first<7>(inputs);
  const Expr squares = old_squares * rho + grad * grad * (1 - rho);
  const Expr step = root(old_steps + epsilon) / root(squares + epsilon) * grad;
  return {var - step * rate, squares, old_steps * rho + step * step * (1 - rho)};
}

// The second version has an epsilon before the gradient.
Exprs adagrad(const Node& node, const Exprs& inputs) {
  const auto [var, old, rate] = first<3>(inputs);
  const Expr& grad = inputs.back();
  const Expr squares = node.get("update_slots", true) ? old + grad * grad : old;
  return {var - grad * rate / (inputs.size() == 5 ? root(squares) + inputs[3] : root(squares)), squares};
}

Exprs proximal_adagrad(const Node&, const Exprs& inputs) {
  const auto [var, old, rate, l1, l2, grad] = first<6>(inputs);
  const Expr squares = old + grad * grad;
  return {proximal_step(var, grad, rate / root(squares), l1, l2), squares};
}

Exprs adagrad_dual_averaging(const Node&, const Exprs& inputs) {
  const auto [var, old_sum, old_squares, grad, rate, l1, l2, step] = first<8>(inputs);
  const Expr sum = old_sum + grad, squares = old_squares + grad * grad;
  return {-rate * shrink(sum, step, l1) / (l2 * step * rate + root(squares)), sum, squares};
}

// The second version has a shrinkage before the power.
Exprs ftrl(const Node& node, const Exprs& inputs) {
  const auto [var, old_squares, old_linear, grad, rate, l1, l2] = first<7>(inputs);
  const Expr& power = inputs.back();
  const auto raised = [&](const Expr& x) {
    return when(equal(power, -0.5), root(x), apply(ExprKind::Pow, {x, -power}));
  };
  const Expr squares = old_squares + grad * grad;
  const Expr pull = inputs.size() == 9 ? grad + 2 * inputs[7] * var : grad;
  const Expr growth = raised(squares) - raised(old_squares);
  const bool is_scaled = node.get("multiply_linear_by_lr", false);
  const Expr linear = old_linear + (is_scaled ? pull * rate - growth * var : pull - growth / rate * var);
  const Expr threshold = is_scaled ? l1 * rate : l1;
  const Expr quadratic = is_scaled ? raised(squares) + 2 * l2 * rate : raised(squares) / rate + 2 * l2;
  const Expr solution = (threshold * real_sign(linear) - linear) / quadratic;
  // TensorFlow's sparse kernel keeps a NaN, and its dense one makes it 0.
  const Expr is_kept = node.op.find("Sparse") != std::string::npos ? ~less_equal(magnitude(linear), threshold)
                                                                   : greater(magnitude(linear), threshold);
  return {select(is_kept, solution, zero(var.dtype())), squares, linear};
}

// AMSGrad has a third slot, for the greatest second moment so far.
Exprs adam(const Node& node, const Exprs& inputs) {
  const bool is_amsgrad = inputs.size() == 11;
  const auto [beta1_power, beta2_power, rate, beta1, beta2, epsilon, grad] = first<7>({inputs.end() - 7, inputs.end()});
  const Expr mean = moving_average(inputs[1], grad, beta1), squares = moving_average(inputs[2], grad * grad, beta2);
  const Expr scale = is_amsgrad ? maximum(inputs[3], squares) : squares;
  const Expr direction = uses_nesterov(node) ? grad * (1 - beta1) + beta1 * mean : mean;
  const Expr var = inputs[0] - direction * (rate * root(1 - beta2_power) / (1 - beta1_power)) / (root(scale) + epsilon);
  return is_amsgrad ? Exprs{var, mean, squares, scale} : Exprs{var, mean, squares};
}

Exprs adamax(const Node&, const Exprs& inputs) {
  const auto [var, old_mean, old_peak, beta1_power, rate, beta1, beta2, epsilon, grad] = first<9>(inputs);
  const Expr mean = moving_average(old_mean, grad, beta1), peak = maximum(beta2 * old_peak, magnitude(grad));
  return {var - rate / (1 - beta1_power) * (mean / (peak + epsilon)), mean, peak};
}

Exprs rms_prop(const Node&, const Exprs& inputs) {
  const auto [var, old_squares, old_velocity, rate, rho, decay, epsilon, grad] = first<8>(inputs);
  const Expr squares = moving_average(old_squares, grad * grad, rho);
  const Expr velocity = old_velocity * decay + grad * rate / root(squares + epsilon);
  return {var - velocity, squares, velocity};
}

Exprs centered_rms_prop(const Node&, const Exprs& inputs) {
  const auto [var, old_mean, old_squares, old_velocity, rate, rho, decay, epsilon, grad] = first<9>(inputs);
  const Expr mean = moving_average(old_mean, grad, rho), squares = moving_average(old_squares, grad * grad, rho);
  const Expr velocity = old_velocity * decay + grad * rate / root(squares - mean * mean + epsilon);
  return {var - velocity, mean, squares, velocity};
}

Exprs add_sign(const Node&, const Exprs& inputs) {
  const auto [var, old, rate, alpha, sign_decay, beta, grad] = first<7>(inputs);
  const Expr mean = old * beta + grad * (1 - beta);
  return {var - rate * (alpha + sign_decay * real_sign(grad) * real_sign(mean)) * grad, mean};
}

Exprs power_sign(const Node&, const Exprs& inputs) {
  const auto [var, old, rate, log_base, sign_decay, beta, grad] = first<7>(inputs);
  const Expr mean = old * beta + grad * (1 - beta);
  return {var - rate * unary(ExprKind::Exp, log_base * sign_decay * real_sign(grad) * real_sign(mean)) * grad, mean};
}

// clang-format off
constexpr Optimizer kOptimizers[] = {
    // name                 variables  gradient  inputs  formula                    sparse  resource only
    {"GradientDescent",         1,        2,        3,   gradient_descent,          false},
    {"ProximalGradientDescent", 1,        4,        5,   proximal_gradient_descent},
    {"Momentum",                2,        3,        5,   momentum},
    {"KerasMomentum",           2,        3,        5,   keras_momentum,            true,   true},
    {"Adadelta",                3,        6,        7,   adadelta},
    {"Adagrad",                 2,        3,        4,   adagrad},
    {"AdagradV2",               2,        4,        5,   adagrad},
    {"ProximalAdagrad",         2,        5,        6,   proximal_adagrad},
    {"AdagradDA",               3,        3,        8,   adagrad_dual_averaging},
    {"Ftrl",                    3,        3,        8,   ftrl},
    {"FtrlV2",                  3,        3,        9,   ftrl},
    {"Adam",                    3,        9,       10,   adam,                      false},
    {"AdamWithAmsgrad",         4,       10,       11,   adam,                      false,  true},
    {"AdaMax",                  3,        8,        9,   adamax,                    false},
    {"RMSProp",                 3,        7,        8,   rms_prop},
    {"CenteredRMSProp",         4,        8,        9,   centered_rms_prop},
    {"AddSign",                 2,        6,        7,   add_sign,                  false},
    {"PowerSign",               2,        6,        7,   power_sign,                false},
};
// clang-format on

}  // namespace

std::span<const Optimizer> optimizers() { return kOptimizers; }

}  // namespace ingot::tf
