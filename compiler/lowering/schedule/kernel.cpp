#include "compiler/lowering/schedule/kernel.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"

namespace ingot::lowering {
namespace {

// What `inner` is, if it and the axis before it are numbered as one. The axes can be joined if putting this for `inner`
// leaves no `outer`.
Expr inner_of_joined(const Expr& outer, const Expr& inner, const Expr& joined) { return joined - outer * inner.arg(0); }

bool occurs_in(const Exprs& exprs, const Expr& axis) {
  return !collect(exprs, [&](const Expr& expr) { return expr == axis; }).empty();
}

// The least and the greatest element of a short list of integers, such as a bias or the shifts of a requantisation.
Range range_of(const Array& array) {
  if (!is_integer(array.dtype()) || byte_size(array.dtype()) > 4 || array.rank() > 1 || array.size() == 0) return {};
  const auto [least, greatest] = std::ranges::minmax(array.to_ints());
  return {least, greatest};
}

Expr count_operations(const Exprs& exprs) {
  Expr count = 0;
  visit(exprs, [&](const Expr& expr) {
    if (expr.is(ExprKind::Reduce)) {
      Expr terms = 1;
      for (const Expr& extent : reduced_extents(expr)) terms = terms * (extent.is_uniform() ? extent : Expr(1));
      count = count + terms * (count_operations({expr.arg(0)}) + 1);
      return false;
    }
    if (expr.is(ExprKind::Load) || expr.is_uniform() || expr.dtype() == DType::I64) return false;
    if (expr.dtype() != DType::Bool && !expr.is(ExprKind::When))
      count = count + (is_math_function(expr.kind()) ? 20 : 1);
    return true;
  });
  return count;
}

// Whether an Update writes one block of its result, each element once, and reads none of it.
bool has_independent_steps(const Op& op) {
  const Exprs position = axes_from(op.exprs, 1);
  const auto is_along_the_block = [&](const Expr& axis) {
    return axis.is_constant() ||
           std::any_of(position.begin(), position.end(), [&](const Expr& at) { return (at - axis).is_uniform(); });
  };
  const Exprs axes = indices(op.domain);
  return op.condition.is_true() && std::all_of(axes.begin(), axes.end(), is_along_the_block) &&
         !mentions(op.exprs, [&](const Value* value) { return value == op.result(); });
}

}  // namespace

Expr join_reduced_axes(const Expr& reduction) {
  Exprs axes = reduced_axes(reduction);
  Expr term = reduction.arg(0);
  if (!std::all_of(axes.begin(), axes.end(), [](const Expr& k) { return k.arg(0).is_uniform(); })) return reduction;
  for (size_t i = axes.size() - 1; i > 0; --i) {
    if (axes[i].arg(0).range().low < 0) continue;
    const Expr joined = rebuild(axes[i], {axes[i - 1].arg(0) * axes[i].arg(0)});
    const Expr result = replace(term, axes[i], inner_of_joined(axes[i - 1], axes[i], joined));
    if (occurs_in({result}, axes[i - 1])) continue;
    term = result;
    axes[i - 1] = joined;
    axes.erase(axes.begin() + static_cast<ptrdiff_t>(i));
  }
  return reduce(reducer_of(reduction), axes, term);
}

Exprs KernelBody::exprs() const {
  Exprs all = {condition};
  for (const Store& store : stores) all.insert(all.end(), {store.offset, store.element});
  return all;
}

Exprs KernelBody::elements() const {
  Exprs all;
  for (const Store& store : stores) all.push_back(store.element);
  return all;
}

KernelBody KernelBody::transformed(Replace replace) const {
  const Exprs results = transform(exprs(), replace);
  auto next = results.begin();
  KernelBody body{*next++, stores};
  for (Store& store : body.stores) {
    store.offset = *next++;
    store.element = *next++;
  }
  return body;
}

KernelBody KernelBody::replaced(const Expr& from, const Expr& to) const {
  return transformed([&](const Expr& expr, auto) { return expr == from ? to : Expr(); });
}

KernelBody KernelBody::at(const Exprs& position) const {
  return transformed([&](const Expr& expr, auto) {
    return expr.index_mask() == 0 ? expr : expr.is(ExprKind::Index) ? position[expr.number()] : Expr();
  });
}

const Array* Kernel::constant_behind(const Expr& read) const {
  const auto operand = read.is(ExprKind::Load) ? operands.find(read.value()) : operands.end();
  if (operand == operands.end()) return nullptr;
  if (operand->second.table) return &*operand->second.table;
  const Value* tensor = operand->second.value;
  return tensor && tensor->constant ? &*tensor->constant : nullptr;
}

Value* Kernel::add_operand(DType dtype, const Operand& operand) {
  Value* tensor = flat_tensors_.new_value({dtype, {kMaxSize}}, nullptr, 0);
  operands[tensor] = operand;
  return tensor;
}

Value* Kernel::add_table(const Array& table) {
  Value* tensor = add_operand(table.dtype(), {.table = table});
  tensor->range = range_of(table);
  return tensor;
}

Value* Kernel::add_view(const Value* tensor, Range range) {
  Value* view = add_operand(tensor->dtype(), {.viewed = tensor});
  view->range = range;
  return view;
}

Value* Kernel::flat(const Value* tensor) {
  Value*& flat_tensor = flats_[tensor];
  if (flat_tensor) return flat_tensor;
  flat_tensor = add_operand(tensor->dtype(), {tensor});
  if (tensor->constant) flat_tensor->range = range_of(*tensor->constant);
  return flat_tensor;
}

void Kernel::write(Value* tensor, const Exprs& position, const Expr& element) {
  Value* target = flat(tensor);
  operands[target].is_written = true;
  body.stores.push_back({target, flatten_index(position, tensor->shape()), element});
}

void Kernel::reindex(const Shape& new_domain, const Exprs& positions) {
  body = body.at(positions);
  domain = new_domain;
}

void Kernel::normalize() {
  body = body.transformed([&](const Expr& expr, auto recurse) -> Expr {
    if (!expr.is(ExprKind::Load) || (expr.is_uniform() && !flats_.contains(expr.value()))) return {};
    Exprs position;
    for (const Expr& arg : expr.args()) position.push_back(recurse(arg));
    return load(flat(expr.value()), {flatten_index(position, expr.value()->shape())});
  });
  body = body.at(indices(domain));
  body = body.transformed(
      [](const Expr& expr, auto) { return expr.is(ExprKind::Reduce) ? join_reduced_axes(expr) : Expr(); });

  // From the last axis to the first, each is joined to the next or kept.
  const Exprs old_axes = indices(domain);
  Exprs axes;
  for (auto axis = old_axes.rbegin(); axis != old_axes.rend(); ++axis) {
    if (axis->is_constant()) continue;
    const Expr joined = axes.empty() ? Expr() : rebuild(axes[0], {axis->arg(0) * axes[0].arg(0)});
    KernelBody result = joined ? body.replaced(axes[0], inner_of_joined(*axis, axes[0], joined)) : KernelBody();
    if (!joined || occurs_in(result.exprs(), *axis)) {
      axes.insert(axes.begin(), *axis);
    } else {
      body = std::move(result);
      axes[0] = joined;
    }
  }
  Shape extents;
  Exprs positions(domain.size());
  for (const Expr& axis : axes) {
    positions[axis.number()] = index(static_cast<int>(extents.size()), axis.arg(0));
    extents.push_back(axis.arg(0));
  }
  reindex(extents, positions);
}

Kernel Kernel::for_compute(const Op& op, const std::vector<const Value*>& overwritten) {
  Kernel kernel;
  kernel.domain = op.domain;
  for (size_t n = 0; n < overwritten.size(); ++n) {
    if (!overwritten[n]) continue;
    Value* shared = kernel.flat(op.results[n]);
    kernel.flats_[overwritten[n]] = shared;
    kernel.is_in_place = true;
  }
  for (Value* result : op.results) kernel.write(result, indices(op.domain), formula_of(result));
  kernel.normalize();
  return kernel;
}

Kernel Kernel::for_update(const Op& op) {
  Kernel kernel;
  kernel.domain = op.domain;
  kernel.body.condition = op.condition;
  kernel.write(op.result(), axes_from(op.exprs, 1), op.exprs[0]);
  kernel.is_ordered = !has_independent_steps(op);
  kernel.normalize();
  return kernel;
}

Kernel Kernel::for_concat_piece(const Op& op, Value* piece, const Expr& start) {
  Kernel kernel;
  kernel.domain = op.result()->shape();
  kernel.domain[op.number] = piece->size(op.number);
  const Exprs from = indices(kernel.domain);
  Exprs to = from;
  to[op.number] = to[op.number] + start;
  kernel.write(op.result(), to, load(piece, from));
  kernel.normalize();
  return kernel;
}

Expr Kernel::work() const { return product(domain) * count_operations(body.exprs()); }

}  // namespace ingot::lowering
