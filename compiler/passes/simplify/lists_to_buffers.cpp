#include "compiler/passes/simplify/lists_to_buffers.h"

#include <algorithm>

#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

// The columns of a ragged list's table. Sizes are stored plus one, so that a row of zeros is an unwritten element.
constexpr int kOffset = 0;
constexpr int kCapacity = 1;
constexpr int kFirstSize = 2;

enum class Form : uint8_t { Blank, Rows, Ragged };

Form form_of(const Value* list) {
  if (list->type.kind == TypeKind::BlankList) return Form::Blank;
  return std::find(list->shape().begin(), list->shape().end(), Expr()) == list->shape().end() ? Form::Rows
                                                                                              : Form::Ragged;
}

struct Buffers {
  // The rows, or the table.
  Value* rows;
  Value* pool = nullptr;
};

class ListsToBuffers : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override {
    pools_.clear();
    return any_op(function.body, [](const Op& op) { return op.kind >= OpKind::ListNew; });
  }

  void bind_list(const Value* list, const Buffers& buffers) {
    bind(list, buffers.rows);
    pools_[list] = buffers.pool;
  }

  Buffers unwritten(const Value* like, const Expr& length) {
    Builder& b = builder();
    const DType dtype = like->dtype();
    switch (form_of(like)) {
      case Form::Blank: return {b.fill({length, 0}, zero(dtype))};
      case Form::Rows: return {b.fill(insert_axis(map(axes_from(like->shape(), 1)), 0, length), zero(dtype))};
      default: return {b.fill({length, kFirstSize + like->rank() - 1}, 0), b.fill({0}, zero(dtype))};
    }
  }

  static Expr record(const Expr& column, const Expr& offset, const Expr& capacity, const Shape& shape) {
    Expr entry = select(equal(column, kOffset), offset, capacity);
    for (size_t axis = 0; axis < shape.size(); ++axis)
      entry = select(equal(column, kFirstSize + axis), shape[axis] + 1, entry);
    return entry;
  }

  // The buffers of `list` in the form of `like`, which is at least as general.
  Buffers buffers_as(const Value* list, const Value* like) {
    Value* rows = map(list);
    if (form_of(list) == form_of(like)) return {rows, pools_[list]};
    if (form_of(list) == Form::Blank) return unwritten(like, rows->size(0));
    const Shape shape = axes_from(rows->shape(), 1);
    const Expr count = product(shape);
    Value* table = builder().compute({rows->size(0), kFirstSize + shape.size()},
                                     [&](const Exprs& i) { return record(i[1], i[0] * count, count, shape); });
    return {table, builder().reshape(rows, {rows->size(0) * count})};
  }

  std::vector<Type> part_types(const Op& op, size_t index) override {
    const Value* list = op.results[index];
    const Type type = map_type(list);
    if (!list->is_list() || form_of(list) == Form::Rows) return {{type.dtype, type.shape}};
    if (form_of(list) == Form::Blank) return {{type.dtype, {type.shape[0], 0}}};
    return {{DType::I64, {type.shape[0], kFirstSize + list->rank() - 1}}, {type.dtype, {Expr()}}};
  }

  Values parts_of(const Op& op, size_t index, const Value* source) override {
    if (!source->is_list()) return {map(source)};
    const Buffers buffers = buffers_as(source, op.results[index]);
    return buffers.pool ? Values{buffers.rows, buffers.pool} : Values{buffers.rows};
  }

  void bind_parts(const Op&, size_t, const Value* target, const Values& parts) override {
    bind_list(target, {parts[0], parts.size() > 1 ? parts[1] : nullptr});
  }

  static Expr is_written(const Buffers& list, const Expr& position) {
    return less(0, load(list.rows, {position, kFirstSize}));
  }

  static Expr element(const Buffers& list, const Expr& position, const Exprs& at, const Shape& shape) {
    const Expr place = load(list.rows, {position, kOffset}) + flatten_index(at, shape);
    return when(is_written(list, position), load(list.pool, {place}), zero(list.pool->dtype()));
  }

  Value* get(const Buffers& list, const Expr& position, const Shape& unwritten_shape, Shape shape) {
    Builder& b = builder();
    if (!list.pool) {
      return b.compute(axes_from(list.rows->shape(), 1),
                       [&](const Exprs& i) { return load(list.rows, insert_axis(i, 0, position)); });
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis]) continue;
      const Expr stored = load(list.rows, {position, kFirstSize + axis}) - 1;
      const Expr size = b.uniform(select(is_written(list, position), stored, unwritten_shape[axis]));
      b.check(less_equal(0, size), "element {} was never written", {position});
      shape[axis] = clamp(size, 0, kMaxSize);
    }
    return b.compute(shape, [&](const Exprs& i) { return element(list, position, i, shape); });
  }

  Buffers set(const Buffers& list, const Expr& position, Value* value) {
    Builder& b = builder();
    const Shape& shape = value->shape();
    if (!list.pool) {
      return {b.update(list.rows, shape,
                       [&](const Exprs& i, Value*) { return Write{insert_axis(i, 0, position), load(value, i)}; })};
    }
    // An element that outgrows its place moves to the end with twice the room, so rewriting it wastes little.
    const Expr count = product(shape);
    const Expr room = b.uniform(load(list.rows, {position, kCapacity}));
    const Expr fits = less_equal(count, room);
    const Expr capacity = select(fits, room, maximum(count, 2 * room));
    const Expr end = list.pool->size(0);
    const Expr offset = b.uniform(select(fits, load(list.rows, {position, kOffset}), end));
    const Expr new_end = select(fits, end, end + capacity);
    b.check(less_equal(new_end, kMaxSize), "the list is too large");
    Value* pool = b.update(b.resize(list.pool, new_end), shape, [&](const Exprs& i, Value*) {
      return Write{{offset + flatten_index(i, shape)}, load(value, i)};
    });
    Value* table = b.update(list.rows, {list.rows->size(1)}, [&](const Exprs& i, Value*) {
      return Write{{position, i[0]}, record(i[0], offset, capacity, shape)};
    });
    return {table, pool};
  }

  Buffers resize(const Buffers& list, const Expr& length) {
    Builder& b = builder();
    if (!list.pool) return {b.resize(list.rows, length)};
    // Popping the newest element gives its room back.
    const Expr end = list.pool->size(0);
    const Expr offset = load(list.rows, {length, kOffset});
    const Expr popped = select(equal(offset + load(list.rows, {length, kCapacity}), end), offset, end);
    Value* pool = b.resize(list.pool, when(equal(length + 1, list.rows->size(0)), popped, end));
    return {b.resize(list.rows, length), pool};
  }

  Value* stack(const Buffers& list, Shape shape) {
    if (!list.pool) return list.rows;
    Builder& b = builder();
    const Expr length = list.rows->size(0);
    const Exprs k = inner_indices({length});
    const Expr first = b.uniform(reduce(Reducer::Min, k, select(is_written(list, k[0]), k[0], length)));
    Expr fits = boolean(true);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const auto stored = [&](const Expr& position) { return load(list.rows, {position, kFirstSize + axis}) - 1; };
      if (!shape[axis]) shape[axis] = clamp(b.uniform(when(less(first, length), stored(first), 0)), 0, kMaxSize);
      fits = fits & equal(stored(k[0]), shape[axis]);
    }
    b.check(reduce(Reducer::Min, k, fits | ~is_written(list, k[0])), "the elements differ in shape");
    return b.compute(insert_axis(shape, 0, length),
                     [&](const Exprs& i) { return element(list, i[0], axes_from(i, 1), shape); });
  }

  void rewrite(const Op& op) override {
    if (op.kind < OpKind::ListNew) return copy(op);
    const Value* result = op.result();
    const Shape shape = map_type(result).shape;
    if (op.kind == OpKind::ListNew) return bind_list(result, unwritten(result, shape[0]));
    const Value* operand = op.operands[0];
    if (op.kind == OpKind::ListFrom) return bind_list(result, {map(operand)});
    const Buffers list = buffers_as(operand, result->is_list() ? result : operand);
    const Exprs exprs = map(op.exprs);
    switch (op.kind) {
      case OpKind::ListGet: return bind(result, get(list, exprs[0], axes_from(exprs, 1), shape));
      case OpKind::ListSet: return bind_list(result, set(list, exprs[0], map(op.operands[1])));
      case OpKind::ListResize: return bind_list(result, resize(list, shape[0]));
      default: return bind(result, stack(list, axes_from(shape, 1)));
    }
  }

  std::unordered_map<const Value*, Value*> pools_;
};

}  // namespace

void lists_to_buffers(Program& program) { ListsToBuffers(program).run(); }

}  // namespace ingot::passes
