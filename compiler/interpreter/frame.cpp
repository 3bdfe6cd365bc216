#include "compiler/interpreter/frame.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "compiler/interpreter/interpreter.h"
#include "compiler/interpreter/kernels.h"

namespace ingot {

using ir::Effect;
using ir::Op;
using ir::OpKind;
using ir::Value;

namespace {

// So that a runaway loop over large tensors is stopped as soon as one over scalars.
constexpr int64_t kElementsPerIteration = 20;

void for_each_position(const Ints& shape, FunctionRef<void(const Ints& position, int64_t flat)> action) {
  if (std::any_of(shape.begin(), shape.end(), [](int64_t size) { return size <= 0; })) return;
  Ints position(shape.size());
  const int64_t count = element_count(shape);
  for (int64_t flat = 0; flat < count; ++flat) {
    action(position, flat);
    for (size_t axis = shape.size(); axis-- > 0 && ++position[axis] == shape[axis];) position[axis] = 0;
  }
}

[[noreturn]] void fail(const Op& op, std::string_view message) {
  throw CallFailure(fmt::format("{}: {}", ir::describe_origin(op), message));
}

Array row_of(const Array& rows, int64_t position) {
  Array row(rows.dtype(), Ints(rows.shape().begin() + 1, rows.shape().end()));
  std::memcpy(row.data(), rows.data() + position * row.byte_count(), row.byte_count());
  return row;
}

}  // namespace

const Array& Frame::tensor(const Value* value) const {
  return value->constant ? *value->constant : values_.at(value).tensor;
}

int64_t Frame::size(const Value* value, int axis) const {
  return value->is_list() ? std::ssize(values_.at(value).list) : tensor(value).shape()[axis];
}

int64_t Frame::evaluate(const ir::Expr& expr) const {
  if (expr.is_constant()) return static_cast<int64_t>(expr.bits());
  Evaluator evaluator(*this);
  return static_cast<int64_t>(evaluator.evaluate(evaluator.add(expr)));
}

Ints Frame::stated_shape(const Value* value) const {
  Ints shape;
  for (int axis = 0; axis < value->rank(); ++axis) {
    shape.push_back(!value->size(axis) || value->owns_size(axis) ? -1
                                                                 : std::max<int64_t>(0, evaluate(value->size(axis))));
  }
  return shape;
}

void Frame::assign(const ir::Values& to, const ir::Values& from) {
  std::vector<Datum> data;
  for (size_t i = 0; i < from.size(); ++i) {
    if (from[i]) {
      data.push_back(from[i]->constant ? Datum{*from[i]->constant, {}} : values_.at(from[i]));
      continue;
    }
    Ints shape = stated_shape(to[i]);
    std::replace(shape.begin(), shape.end(), -1, 0);
    data.push_back(to[i]->is_list() ? Datum{Array(), List(shape[0])} : Datum{Array(to[i]->dtype(), shape), {}});
  }
  for (size_t i = 0; i < to.size(); ++i) values_[to[i]] = std::move(data[i]);
}

void Frame::compute(const Op& op) {
  const Ints shape = stated_shape(op.result());
  Evaluator evaluator(*this);
  std::vector<int> formulas;
  std::vector<Array> results;
  for (const ir::Expr& formula : op.exprs) {
    formulas.push_back(evaluator.add(formula));
    results.emplace_back(formula.dtype(), shape);
  }
  for_each_position(shape, [&](const Ints& position, int64_t flat) {
    evaluator.move_to(position);
    for (size_t i = 0; i < results.size(); ++i) results[i].set_bits(flat, evaluator.evaluate(formulas[i]));
  });
  for (size_t i = 0; i < results.size(); ++i) bind(op.results[i], std::move(results[i]));
}

void Frame::update(const Op& op) {
  bind(op.result(), tensor(op.operands[0]).clone());
  Array& result = values_.at(op.result()).tensor;
  Evaluator evaluator(*this);
  const int condition = evaluator.add(op.condition);
  std::vector<int> handles;
  for (const ir::Expr& expr : op.exprs) handles.push_back(evaluator.add(expr));
  Ints domain;
  for (const ir::Expr& extent : op.domain) domain.push_back(evaluate(extent));
  for_each_position(domain, [&](const Ints& position, int64_t) {
    evaluator.move_to(position);
    if (!evaluator.evaluate(condition)) return;
    int64_t flat = 0;
    for (int axis = 0; axis < result.rank(); ++axis) {
      const auto at = static_cast<int64_t>(evaluator.evaluate(handles[axis + 1]));
      if (at < 0 || at >= result.shape()[axis]) throw InternalError("an update writes out of range");
      flat = flat * result.shape()[axis] + at;
    }
    result.set_bits(flat, evaluator.evaluate(handles[0]));
  });
}

void Frame::concat(const Op& op) {
  Array result(op.result()->dtype(), stated_shape(op.result()));
  const int64_t rows = element_count(Ints(result.shape().begin(), result.shape().begin() + op.number));
  int64_t total = 0;
  for (const Value* piece : op.operands) total += tensor(piece).byte_count();
  if (total != result.byte_count()) throw InternalError("the pieces of a concat do not fit");
  std::byte* to = result.data();
  for (int64_t row = 0; row < rows && total > 0; ++row) {
    for (const Value* piece : op.operands) {
      const int64_t bytes = tensor(piece).byte_count() / rows;
      to = std::copy_n(tensor(piece).data() + row * bytes, bytes, to);
    }
  }
  bind(op.result(), std::move(result));
}

void Frame::call(const Op& op) {
  if (op.effect == Effect::Foreign) fail(op, "a custom op cannot run at compile time");
  std::vector<Array> operands;
  for (const Value* operand : op.operands) operands.push_back(tensor(operand));
  std::vector<KernelResult> types;
  for (const Value* result : op.results) types.push_back({result->dtype(), stated_shape(result)});
  Array* state = op.number < 0 ? nullptr : &states_[op.number];
  std::vector<Array> results = run_kernel(op.text, operands, types, state, ir::describe_origin(op));
  for (size_t i = 0; i < results.size(); ++i) bind(op.results[i], std::move(results[i]));
}

void Frame::check(const Op& op) const {
  if (evaluate(op.condition)) return;
  std::string message;
  size_t shown = 0;
  for (size_t i = 0; i < op.text.size(); ++i) {
    const bool is_detail = op.text.compare(i, 2, "{}") == 0 && shown < op.exprs.size();
    message += is_detail ? std::to_string(evaluate(op.exprs[shown++])) : op.text.substr(i, 1);
    if (is_detail || op.text.compare(i, 2, "{{") == 0) ++i;
  }
  fail(op, message);
}

void Frame::list_op(const Op& op) {
  const Value* result = op.result();
  const bool reads_list = !op.operands.empty() && op.operands[0]->is_list();
  List list = reads_list ? values_.at(op.operands[0]).list : List();
  Ints shape = stated_shape(result);
  const int64_t position = op.exprs.empty() ? 0 : evaluate(op.exprs[0]);
  if (!op.exprs.empty() && (position < 0 || position >= std::ssize(list)))
    throw InternalError("an unchecked list index");
  switch (op.kind) {
    case OpKind::ListFrom:
      for (int64_t i = 0; i < shape[0]; ++i) list.emplace_back(row_of(tensor(op.operands[0]), i));
      break;
    case OpKind::ListSet: list[position] = tensor(op.operands[1]); break;
    case OpKind::ListGet:
      for (size_t axis = 0; axis < shape.size() && !list[position]; ++axis) {
        shape[axis] = evaluate(op.exprs[axis + 1]);
        if (shape[axis] < 0) fail(op, fmt::format("element {} was never written", position));
      }
      return bind(result, list[position] ? *list[position] : Array(result->dtype(), shape));
    case OpKind::ListStack: {
      const auto first =
          std::find_if(list.begin(), list.end(), [](const auto& element) { return element.has_value(); });
      for (size_t axis = 1; axis < shape.size(); ++axis) {
        if (shape[axis] < 0) shape[axis] = first == list.end() ? 0 : (*first)->shape()[axis - 1];
      }
      Array rows(result->dtype(), shape);
      for (int64_t i = 0; i < shape[0]; ++i) {
        if (!list[i]) continue;
        if (list[i]->shape() != Ints(shape.begin() + 1, shape.end())) fail(op, "the elements differ in shape");
        std::memcpy(rows.data() + i * list[i]->byte_count(), list[i]->data(), list[i]->byte_count());
      }
      return bind(result, rows);
    }
    default: list.resize(shape[0]); break;
  }
  values_[result] = {Array(), std::move(list)};
}

void Frame::execute(const Op& op) {
  switch (op.kind) {
    case OpKind::Compute: return compute(op);
    case OpKind::Update: return update(op);
    case OpKind::Reshape: return bind(op.result(), tensor(op.operands[0]).reshaped(stated_shape(op.result())));
    case OpKind::Concat: return concat(op);
    case OpKind::Resize: {
      const Array& before = tensor(op.operands[0]);
      Array after(before.dtype(), stated_shape(op.result()));
      std::memcpy(after.data(), before.data(), std::min(before.byte_count(), after.byte_count()));
      return bind(op.result(), after);
    }
    case OpKind::Allocate: {
      // NaN, so that a test sees an element that was left out.
      Array unset(op.result()->dtype(), stated_shape(op.result()));
      std::fill_n(unset.data(), unset.byte_count(), std::byte{0xff});
      return bind(op.result(), unset);
    }
    case OpKind::Call: return call(op);
    case OpKind::Check: return check(op);
    case OpKind::ReadState: return bind(op.result(), states_[op.number]);
    case OpKind::WriteState: states_[op.number] = tensor(op.operands[0]).reshaped(states_[op.number].shape()); return;
    case OpKind::If: {
      const ir::Region& taken = op.regions[evaluate(op.condition) ? 0 : 1];
      execute(taken);
      return assign(op.results, taken.yields);
    }
    case OpKind::While:
      assign(op.arguments, op.operands);
      for (execute(op.regions[0]); evaluate(op.condition); execute(op.regions[0])) {
        if (++iterations_ > max_iterations_) {
          fail(op, fmt::format(
                       "the loop passed the limit of {} iterations, counting one more for each {} elements computed",
                       max_iterations_, kElementsPerIteration));
        }
        execute(op.regions[1]);
        for (const Op* step : op.regions[1].ops) {
          const bool computes =
              step->kind == OpKind::Compute || step->kind == OpKind::Update || step->kind == OpKind::Concat;
          if (computes) iterations_ += tensor(step->result()).size() / kElementsPerIteration;
        }
        assign(op.arguments, op.regions[1].yields);
      }
      return assign(op.results, op.arguments);
    default: return list_op(op);
  }
}

void Frame::execute(const ir::Region& region) {
  for (const Op* op : region.ops) execute(*op);
}

}  // namespace ingot
