// The builder's core, and its tensor ops.
#include "compiler/ir/builder.h"

#include <algorithm>

#include "compiler/ir/builder_scopes.h"
#include "compiler/ir/known_elements.h"
#include "compiler/ir/named_sizes.h"
#include "compiler/support/error.h"

namespace ingot::ir {
namespace {

constexpr int64_t kMaxSharedConstantBytes = 1 << 14;

void append_word(std::string& key, uint64_t word) { key.append(reinterpret_cast<const char*>(&word), sizeof word); }

bool is_repeatable(const Op& op) {
  if (op.kind == OpKind::Call) return op.effect == Effect::None || op.effect == Effect::MayFail;
  return op.regions.empty() && op.kind != OpKind::Update && op.kind != OpKind::Check && op.kind != OpKind::ReadState &&
         op.kind != OpKind::WriteState && op.kind != OpKind::Allocate;
}

std::string identity_of(const Op& op) {
  std::string key;
  append_word(key, static_cast<uint64_t>(op.kind) << 32 | op.operands.size() << 16 | op.results.size());
  append_word(key, op.number);
  for (const Value* operand : op.operands) append_word(key, operand->id);
  for (const Value* result : op.results) append_word(key, static_cast<uint64_t>(result->dtype()) << 8 | result->rank());
  for (const Expr& expr : expressions_of(op)) append_word(key, ExprHash()(expr));
  return key + op.text;
}

bool uses_only_constants(const Op& op) {
  bool all = std::none_of(op.results.begin(), op.results.end(), [](const Value* value) { return value->is_list(); });
  for_each_use(op, [&](Value* used, bool) { all &= used->constant.has_value(); });
  return all;
}

// If an update writes each element of `shape` once, and reads none: its domain's position in terms of the element's.
Exprs position_of_full_update(const Op& op, const Shape& shape) {
  Exprs position(op.domain.size(), Expr(0));
  uint32_t covered = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const Expr& at = op.exprs[axis + 1];
    if (shape[axis].is_one()) continue;
    if (!at.is(ExprKind::Index) || at.arg(0) != shape[axis] || (covered & at.index_mask())) return {};
    position[at.number()] = index(axis, shape[axis]);
    covered |= at.index_mask();
  }
  for (const Expr& axis : indices(op.domain)) {
    if (axis.index_mask() & ~covered) return {};
  }
  const bool reads_itself = mentions(op.exprs, [&](const Value* value) { return value == op.result(); });
  return op.condition.is_true() && !reads_itself ? position : Exprs();
}

}  // namespace

Builder::Builder(Program& program, Function& function, Folder folder)
    : program_(program), function_(function), folder_(folder), scopes_(std::make_unique<Scopes>()) {
  Scopes::Scope& root = scopes_->all[0];
  root.ops = &function.body.ops;
  scopes_->open.push_back(&root);
}

Builder::~Builder() = default;

Program& Builder::program() const { return program_; }
Function& Builder::function() const { return function_; }
void Builder::set_origins(std::vector<Origin> origins) { origins_ = std::move(origins); }
const std::vector<Origin>& Builder::origins() const { return origins_; }

Op* Builder::new_op(OpKind kind, Values operands) {
  Op* op = function_.new_op(kind);
  op->operands = std::move(operands);
  op->origins = origins_;
  return op;
}

Value* Builder::add_result(Op* op, Type type) {
  return op->results.emplace_back(function_.new_value(std::move(type), op, scopes_->current().id));
}

Values Builder::append(Op* op) {
  std::string key;
  if (is_repeatable(*op)) {
    key = identity_of(*op);
    for (const Scopes::Scope* scope : scopes_->open) {
      if (const auto found = scope->made.find(key); found != scope->made.end()) return found->second->results;
    }
  }
  if (folder_ && (!key.empty() || op->kind == OpKind::Update) && uses_only_constants(*op)) {
    if (std::optional<std::vector<Array>> arrays = folder_(*op)) {
      for (size_t i = 0; i < arrays->size(); ++i) op->results[i] = constant(std::move((*arrays)[i]));
      if (!key.empty()) scopes_->current().made.emplace(std::move(key), op);
      return op->results;
    }
  }
  if (op->results.size() == 1 && is_named_size(op->result())) {
    Scopes::Scope& home = names_an_input_size(*op) ? *scopes_->open[0] : scopes_->current();
    op->result()->scope = home.id;
    op->result()->range = op->exprs[0].range();
    home.made.emplace(std::move(key), op);
    home.ops->push_back(op);
    return op->results;
  }
  for (Value* result : op->results) find_known_elements(*op, result);
  if (op->results.size() == 1) {
    if (std::optional<Array> array = known_constant(op->result())) return {constant(std::move(*array))};
  }
  if (!key.empty()) scopes_->current().made.emplace(std::move(key), op);
  scopes_->current().ops->push_back(op);
  return op->results;
}

Value* Builder::input(std::string name, DType dtype, std::vector<InputSize> sizes) {
  Shape shape;
  Ints bounds;
  for (const InputSize& size : sizes) {
    shape.push_back(size.fixed ? Expr(*size.fixed) : Expr());
    bounds.push_back(std::min(size.bound.value_or(kMaxSize), kMaxSize));
    for (const Input& earlier : function_.inputs) {
      for (int axis = 0; axis < earlier.value->rank(); ++axis) {
        if (!size.name.empty() && earlier.sizes[axis].name == size.name) shape.back() = earlier.value->size(axis);
      }
    }
  }
  Value* value = function_.new_value({dtype, shape}, nullptr, 0, bounds);
  for (int axis = 0; axis < value->rank(); ++axis) {
    for (int earlier = 0; earlier < axis; ++earlier) {
      if (!sizes[axis].name.empty() && sizes[axis].name == sizes[earlier].name) {
        value->type.shape[axis] = value->size(earlier);
      }
    }
  }
  function_.inputs.push_back({std::move(name), std::move(sizes), value});
  return value;
}

void Builder::output(std::string name, Value* value) {
  function_.output_names.push_back(std::move(name));
  function_.body.yields.push_back(value);
}

Value* Builder::constant(Array array) {
  if (array.byte_count() > kMaxSharedConstantBytes) return function_.new_constant(std::move(array));
  std::string key(reinterpret_cast<const char*>(array.data()), array.byte_count());
  for (const int64_t size : array.shape()) append_word(key, size);
  append_word(key, static_cast<uint64_t>(array.dtype()) << 8 | array.rank());
  Value*& shared = scopes_->small_constants[key];
  if (!shared) shared = function_.new_constant(std::move(array));
  return shared;
}

Shape Builder::uniform_shape(const Shape& shape) {
  Shape result;
  for (const Expr& size : shape) {
    result.push_back(size ? uniform(to_size(size)) : size);
    // Only code after a check that always fails has a negative size.
    if (result.back().as_int().value_or(0) < 0) result.back() = 0;
  }
  return result;
}

Value* Builder::compute(const Shape& shape, FunctionRef<Expr(const Exprs& position)> element) {
  const Shape sizes = uniform_shape(shape);
  return compute_all(sizes, {element(indices(sizes))})[0];
}

Values Builder::compute_all(const Shape& shape, const Exprs& elements) {
  const Shape sizes = uniform_shape(shape);
  const Exprs position = indices(sizes);
  Exprs formulas;
  for (const Expr& element : elements) {
    formulas.push_back(unroll_known_reductions(substitute(resolve(element), position)));
  }
  if (formulas.size() == 1) {
    const Expr& formula = formulas[0];
    if (const auto fixed = static_shape(sizes); fixed && element_count(*fixed) == 0) {
      return {constant(Array(formula.dtype(), *fixed))};
    }
    if (formula.is(ExprKind::Load) && formula.args() == position && resolve(formula.value()->shape()) == sizes) {
      return {formula.value()};
    }
  }
  Op* op = new_op(OpKind::Compute, {});
  op->domain = sizes;
  op->exprs = formulas;
  for (const Expr& formula : formulas) add_result(op, {formula.dtype(), sizes});
  return append(op);
}

Value* Builder::scalar(const Expr& element) { return fill({}, element); }

Value* Builder::fill(const Shape& shape, const Expr& element) { return compute_all(shape, {element})[0]; }

Value* Builder::pack(DType dtype, const Exprs& elements) {
  Exprs scalars;
  for (const Expr& element : elements) scalars.push_back(uniform(cast(dtype, element)));
  return compute({scalars.size()}, [&](const Exprs& i) {
    Expr chosen = scalars.empty() ? zero(dtype) : scalars.back();
    for (auto k = std::ssize(scalars) - 2; k >= 0; --k) chosen = select(equal(i[0], k), scalars[k], chosen);
    return chosen;
  });
}

Value* Builder::update(Value* base, const Shape& domain,
                       FunctionRef<Write(const Exprs& position, Value* so_far)> step) {
  Op* op = new_op(OpKind::Update, {base});
  op->domain = uniform_shape(domain);
  const Write write = step(indices(op->domain), add_result(op, base->type));
  INGOT_ASSERT(write.position.size() == base->rank() && write.element.dtype() == base->dtype());
  op->condition = write.condition ? resolve(write.condition) : boolean(true);
  if (op->condition.is_false() || product(op->domain).is_zero()) return base;
  op->exprs = {resolve(write.element)};
  for (const Expr& position : write.position) op->exprs.push_back(resolve(to_size(position)));
  if (const Exprs position = position_of_full_update(*op, resolve(base->shape())); !position.empty()) {
    return compute_all(base->shape(), {substitute(op->exprs[0], position)})[0];
  }
  return append(op)[0];
}

Value* Builder::reshape(Value* tensor, const Shape& shape) {
  const Shape sizes = uniform_shape(shape);
  if (resolve(tensor->shape()) == sizes) return tensor;
  if (is_made_by(tensor, OpKind::Reshape)) return reshape(tensor->op->operands[0], sizes);
  if (const auto fixed = static_shape(sizes); fixed && tensor->constant) {
    if (element_count(*fixed) == tensor->constant->size()) return constant(tensor->constant->reshaped(*fixed));
  }
  Op* op = new_op(OpKind::Reshape, {tensor});
  add_result(op, {tensor->dtype(), sizes});
  return append(op)[0];
}

Value* Builder::concat(const Values& pieces, int axis) {
  Shape shape = resolve(pieces[0]->shape());
  shape[axis] = 0;
  Op* op = new_op(OpKind::Concat, {});
  op->number = axis;
  for (Value* piece : pieces) {
    INGOT_ASSERT(piece->dtype() == pieces[0]->dtype() && piece->rank() == shape.size());
    const Expr size = resolve(piece->size(axis));
    shape[axis] = shape[axis] + size;
    if (!size.is_zero()) op->operands.push_back(piece);
  }
  if (op->operands.size() < 2) return reshape(op->operands.empty() ? pieces[0] : op->operands[0], shape);
  add_result(op, {pieces[0]->dtype(), shape});
  return append(op)[0];
}

Value* Builder::resize(Value* tensor, const Expr& rows) {
  Shape shape = tensor->shape();
  shape[0] = rows;
  shape = uniform_shape(shape);
  if (shape[0] == resolve(tensor->size(0))) return tensor;
  Op* op = new_op(OpKind::Resize, {tensor});
  add_result(op, {tensor->dtype(), shape});
  return append(op)[0];
}

Value* Builder::allocate(DType dtype, const Shape& shape) {
  // A string that is not set would be a wild handle.
  if (dtype == DType::String) return fill(shape, zero(dtype));
  Op* op = new_op(OpKind::Allocate, {});
  add_result(op, {dtype, uniform_shape(shape)});
  return append(op)[0];
}

Values Builder::call(std::string kernel, const Values& operands, const std::vector<Type>& results, Effect effect,
                     int state) {
  Op* op = new_op(OpKind::Call, operands);
  op->text = std::move(kernel);
  op->effect = effect;
  op->number = state;
  for (const Type& type : results) add_result(op, {type.dtype, uniform_shape(type.shape)});
  return append(op);
}

Value* Builder::read_state(int state) {
  const State& kept = program_.states[state];
  Op* op = new_op(OpKind::ReadState, {});
  op->number = state;
  add_result(op, {kept.initial.dtype(), kept.grows ? Shape{Expr()} : to_shape(kept.initial.shape())});
  return append(op)[0];
}

void Builder::write_state(int state, Value* tensor) {
  INGOT_ASSERT(!program_.states[state].grows);
  Op* op = new_op(OpKind::WriteState, {tensor});
  op->number = state;
  append(op);
}

}  // namespace ingot::ir
