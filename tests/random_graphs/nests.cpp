// A program has three integers, a vector, a growing TensorArray, a TensorList and a variable. Each kind of statement
// is two functions: one changes those values, and the other changes the tensors that stand for them.
#include "tests/random_graphs/nests.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace ingot::test {
namespace {

constexpr int kNumbers = 3;
constexpr int64_t kModulus = 1009;

int64_t modulo(int64_t a, int64_t b) { return (a % b + b) % b; }

struct Values {
  Ints numbers, vector, array, list;
  int64_t variable = 0;
};

// The numbers come first. kLastRead is the variable's value, and orders its updates.
enum Slot : uint8_t { kVector = kNumbers, kFlow, kArrayLength, kList, kLastRead };

struct Symbols {
  GraphWriter& g;
  Tensor array, variable;
  Tensors slots;

  Tensor mod(const Tensor& x, int64_t by) const { return g.op("FloorMod", {x, g.integer(by)}); }
  Tensor plus(const Tensor& x, int64_t more) const { return g.op("AddV2", {x, g.integer(more)}); }
  Tensor less(const Tensor& a, const Tensor& b) const { return g.op("Less", {a, b}, "", kBool); }
  Tensor length() const { return g.op("Size", {slots[kVector]}); }
  Tensor new_array(const Tensor& size, const std::string& attrs = "") const {
    return g.node("TensorArrayV3", kResource, {size},
                  type_attr("dtype", kInt) + shape_attr("element_shape", {}) + attrs);
  }
  Tensor write(const Tensor& handle, const Tensor& position, const Tensor& value, const Tensor& flow) const {
    return g.node("TensorArrayWriteV3", kFloat, {handle, position, value, flow}, type_attr("T", kInt));
  }
  Tensor read(const Tensor& handle, const Tensor& position, const Tensor& flow) const {
    return g.node("TensorArrayReadV3", kInt, {handle, position, flow}, type_attr("dtype", kInt));
  }
  Tensor range(const Tensor& count) const { return g.node("Range", kInt, {g.integer(0), count, g.integer(1)}); }
  Tensor stack(const Tensor& handle, const Tensor& count, const Tensor& flow) const {
    return g.node("TensorArrayGatherV3", kInt, {handle, range(count), flow},
                  type_attr("dtype", kInt) + shape_attr("element_shape", {}));
  }
  Tensor list_op(const std::string& op, const std::string& type, const Tensors& inputs) const {
    return g.node(op, type, inputs, type_attr("element_dtype", kInt));
  }
  Tensor list_length() const { return g.node("TensorListLength", kInt, {slots[kList]}); }
};

struct Statement {
  std::function<void(Values&)> run;
  std::function<void(Symbols&)> write;
};

Statement sequence(const std::vector<Statement>& statements) {
  return {[=](Values& v) {
            for (const Statement& statement : statements) statement.run(v);
          },
          [=](Symbols& s) {
            for (const Statement& statement : statements) statement.write(s);
          }};
}

Tensors after(const Statement& statement, Symbols s, const Tensors& slots) {
  s.slots = slots;
  statement.write(s);
  return s.slots;
}

Statement arithmetic(int a, int b, int k) {
  return {[=](Values& v) { v.numbers[a] = modulo(v.numbers[a] * k + v.numbers[b] + 1, kModulus); },
          [=](Symbols& s) {
            const Tensor scaled = s.g.op("Mul", {s.slots[a], s.g.integer(k)});
            s.slots[a] = s.mod(s.plus(s.g.op("AddV2", {scaled, s.slots[b]}), 1), kModulus);
          }};
}

Statement exchange(int a, int b) {
  return {[=](Values& v) { std::swap(v.numbers[a], v.numbers[b]); },
          [=](Symbols& s) { std::swap(s.slots[a], s.slots[b]); }};
}

Statement set_constant(int a, int k) {
  return {[=](Values& v) { v.numbers[a] = k; }, [=](Symbols& s) { s.slots[a] = s.g.integer(k); }};
}

Statement grow_vector(int a) {
  return {[=](Values& v) { v.vector.push_back(v.numbers[a]); },
          [=](Symbols& s) {
            const Tensor last = s.g.op("Pack", {s.slots[a]}, int_attr("N", 1));
            s.slots[kVector] = s.g.op("ConcatV2", {s.slots[kVector], last, s.g.integer(0)}, int_attr("N", 2));
          }};
}

Statement shrink_vector() {
  return {[=](Values& v) { v.vector.erase(v.vector.begin(), v.vector.begin() + !v.vector.empty()); },
          [=](Symbols& s) {
            const Tensor one = s.g.integers({1});
            s.slots[kVector] = s.g.op("StridedSlice", {s.slots[kVector], one, one, one},
                                      type_attr("Index", kInt) + int_attr("end_mask", 1));
          }};
}

Statement sum_vector(int a) {
  return {[=](Values& v) {
            v.numbers[a] = modulo(std::accumulate(v.vector.begin(), v.vector.end(), int64_t{0}), kModulus);
          },
          [=](Symbols& s) { s.slots[a] = s.mod(s.g.op("Sum", {s.slots[kVector], s.g.integer(0)}), kModulus); }};
}

Statement append_to_array(int a) {
  return {[=](Values& v) { v.array.push_back(v.numbers[a]); },
          [=](Symbols& s) {
            s.slots[kFlow] = s.write(s.array, s.slots[kArrayLength], s.slots[a], s.slots[kFlow]);
            s.slots[kArrayLength] = s.plus(s.slots[kArrayLength], 1);
          }};
}

Statement read_array(int a, int b) {
  return {[=](Values& v) { v.numbers[a] = v.array[modulo(v.numbers[b], std::ssize(v.array))]; },
          [=](Symbols& s) {
            s.slots[a] = s.read(s.array, s.g.op("FloorMod", {s.slots[b], s.slots[kArrayLength]}), s.slots[kFlow]);
          }};
}

Statement push(int a) {
  return {
      [=](Values& v) { v.list.push_back(v.numbers[a]); },
      [=](Symbols& s) { s.slots[kList] = s.list_op("TensorListPushBack", kVariant, {s.slots[kList], s.slots[a]}); }};
}

// The list is never left empty.
Statement pop(int a) {
  return {[=](Values& v) {
            if (v.list.size() < 2) return;
            v.numbers[a] = v.list.back();
            v.list.pop_back();
          },
          [=](Symbols& s) {
            const Tensors results = s.g.cond(s.less(s.g.integer(1), s.list_length()), [&](bool pops) -> Tensors {
              if (!pops) return {s.slots[kList], s.slots[a]};
              const Tensor rest = s.list_op("TensorListPopBack", kVariant, {s.slots[kList], s.g.integers({})});
              return {rest, rest.port(1, kInt)};
            });
            s.slots[kList] = results[0];
            s.slots[a] = results[1];
          }};
}

// The old element is read from the old list after the new list is made.
Statement exchange_with_list(int a, int b) {
  return {[=](Values& v) { std::swap(v.numbers[a], v.list[modulo(v.numbers[b], std::ssize(v.list))]); },
          [=](Symbols& s) {
            const Tensor position = s.g.op("FloorMod", {s.slots[b], s.list_length()});
            const Tensor old = s.slots[kList];
            s.slots[kList] = s.list_op("TensorListSetItem", kVariant, {old, position, s.slots[a]});
            s.slots[a] = s.g.node("TensorListGetItem", kInt, {old, position, s.g.integers({})},
                                  type_attr("element_dtype", kInt), {s.slots[kList]});
          }};
}

Statement add_to_variable(int a, int b) {
  return {[=](Values& v) { v.numbers[b] = modulo(v.variable += v.numbers[a], kModulus); },
          [=](Symbols& s) {
            const std::string dtype = type_attr("dtype", kInt);
            const Tensor add =
                s.g.node("AssignAddVariableOp", "", {s.variable, s.slots[a]}, dtype, {s.slots[kLastRead]});
            s.slots[kLastRead] =
                s.g.node("ReadVariableOp", kInt, {s.variable}, fmt::format(" input: '^{}'{}", add.name, dtype));
            s.slots[b] = s.mod(s.slots[kLastRead], kModulus);
          }};
}

Statement branch(int a, int k, const Statement& if_true, const Statement& if_false) {
  return {[=](Values& v) { (modulo(v.numbers[a], 4) < k ? if_true : if_false).run(v); },
          [=](Symbols& s) {
            s.slots = s.g.cond(s.less(s.mod(s.slots[a], 4), s.g.integer(k)),
                               [&](bool side) { return after(side ? if_true : if_false, s, s.slots); });
          }};
}

// Up to three trips. With `stop` set, the loop also ends once that number is a multiple of 5.
Statement repeat(int a, int stop, const Statement& body) {
  return {[=](Values& v) {
            for (int64_t trips = modulo(v.numbers[a], 4); trips > 0 && (stop < 0 || v.numbers[stop] % 5 != 0); --trips)
              body.run(v);
          },
          [=](Symbols& s) {
            const Tensor trips = s.mod(s.slots[a], 4);
            s.slots.push_back(s.g.integer(0));
            const auto condition = [&](const Tensors& slots) {
              const Tensor counts = s.less(slots.back(), trips);
              return stop < 0 ? counts
                              : s.g.node("LogicalAnd", kBool, {counts, s.less(s.g.integer(0), s.mod(slots[stop], 5))});
            };
            s.slots = s.g.loop(s.slots, condition, [&](const Tensors& slots) {
              Tensors next = after(body, s, {slots.begin(), slots.end() - 1});
              next.push_back(s.plus(slots.back(), 1));
              return next;
            });
            s.slots.pop_back();
          }};
}

// Each of the vector's first elements goes through number `a` and the body, and the results replace the vector.
Statement scan(int a, const Statement& body) {
  constexpr int64_t kLongest = 4;
  return {[=](Values& v) {
            Ints elements = v.vector;
            elements.resize(std::min(std::ssize(elements), kLongest));
            for (int64_t& element : elements) {
              v.numbers[a] = element;
              body.run(v);
              element = v.numbers[a];
            }
            v.vector = elements;
          },
          [=](Symbols& s) {
            const Tensor count = s.g.op("Minimum", {s.length(), s.g.integer(kLongest)});
            const Tensor from = s.new_array(s.length());
            const Tensor to = s.new_array(count);
            const Tensor filled =
                s.g.node("TensorArrayScatterV3", kFloat,
                         {from, s.range(s.length()), s.slots[kVector], from.port(1, kFloat)}, type_attr("T", kInt));
            s.slots.insert(s.slots.end(), {to.port(1, kFloat), s.g.integer(0)});
            const auto step = [&](const Tensors& slots) {
              Tensors next(slots.begin(), slots.end() - 2);
              next[a] = s.read(from, slots.back(), filled);
              next = after(body, s, next);
              next.insert(next.end(), {s.write(to, slots.back(), next[a], slots.end()[-2]), s.plus(slots.back(), 1)});
              return next;
            };
            s.slots = s.g.loop(s.slots, [&](const Tensors& slots) { return s.less(slots.back(), count); }, step);
            s.slots[kVector] = s.stack(to, count, s.slots.end()[-2]);
            s.slots.resize(s.slots.size() - 2);
          }};
}

Statement random_block(Dice& dice, int depth);

Statement random_statement(Dice& dice, int depth) {
  const int a = dice.below(kNumbers);
  const int b = dice.below(kNumbers);
  const int k = dice.between(1, 3);
  if (depth > 0 && dice.one_in(2)) {
    const Statement inner = random_block(dice, depth - 1);
    if (dice.one_in(2)) return branch(a, k, inner, random_block(dice, depth - 1));
    return dice.one_in(3) ? scan(a, inner) : repeat(a, k == 1 ? b : -1, inner);
  }
  return dice.pick<Statement>({arithmetic(a, b, k), arithmetic(b, a, -k), exchange(a, b), set_constant(a, k),
                               grow_vector(a), shrink_vector(), sum_vector(a), append_to_array(a), read_array(a, b),
                               push(a), pop(a), exchange_with_list(a, b), add_to_variable(a, b)});
}

Statement random_block(Dice& dice, int depth) {
  std::vector<Statement> statements;
  for (int count = dice.below(3) + depth / 2; count > 0; --count) statements.push_back(random_statement(dice, depth));
  return sequence(statements);
}

Array vector_of(const Ints& numbers) { return Array::from_ints(DType::I32, {std::ssize(numbers)}, numbers); }

}  // namespace

Batch make_nests(Seeds seeds, std::vector<Arrays>& expected) {
  Batch batch;
  GraphWriter& g = batch.graph;
  const Tensor numbers = g.placeholder("numbers", kInt, {kNumbers});
  const Tensor vector = g.placeholder("vector", kInt, {-1});
  for (const auto& [first, second] : {std::pair<Ints, Ints>{{3, 6, 1}, {5, 2, 7}},
                                      {{0, 4, 8}, {}},
                                      {{2, 7, 11}, {3}},
                                      {{9, 3, 2}, {1, 1, 8, 2, 6}}}) {
    batch.feeds.push_back({{"numbers", vector_of(first)}, {"vector", vector_of(second)}});
  }
  expected.assign(batch.feeds.size(), {});

  for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    Dice dice(seed);
    const Statement program = sequence({append_to_array(0), push(1), random_block(dice, 3), random_block(dice, 2)});
    g.set_prefix(fmt::format("seed{}/", seed));
    Symbols s{g};
    s.array = s.new_array(g.integer(0), bool_attr("dynamic_size", true) + bool_attr("clear_after_read", false));
    s.variable = g.variable(Array(DType::I32, {}));
    const Tensor parts = g.op("Unpack", {numbers}, int_attr("num", kNumbers));
    const Tensor list = g.node("EmptyTensorList", kVariant, {g.integers({}), g.integer(-1)},
                               type_attr("element_dtype", kInt) + type_attr("shape_type", kInt));
    s.slots = {parts,
               parts.port(1, kInt),
               parts.port(2, kInt),
               vector,
               s.array.port(1, kFloat),
               g.integer(0),
               list,
               g.node("ReadVariableOp", kInt, {s.variable}, type_attr("dtype", kInt))};
    program.write(s);
    const size_t first_output = batch.outputs.size();
    batch.add_output(seed, g.op("Pack", {s.slots[0], s.slots[1], s.slots[2], s.slots[kLastRead]}, int_attr("N", 4)));
    batch.add_output(seed, s.slots[kVector]);
    batch.add_output(seed, s.stack(s.array, s.slots[kArrayLength], s.slots[kFlow]));
    batch.add_output(seed, s.list_op("TensorListStack", kInt, {s.slots[kList], g.integers({})}));

    Values v;
    for (size_t run = 0; run < batch.feeds.size(); ++run) {
      v = {batch.feeds[run]["numbers"].to_ints(), batch.feeds[run]["vector"].to_ints(), {}, {}, v.variable};
      program.run(v);
      v.numbers.push_back(v.variable);
      size_t output = first_output;
      for (const Ints& result : {v.numbers, v.vector, v.array, v.list})
        expected[run][batch.outputs[output++]] = vector_of(result);
    }
  }
  return batch;
}

}  // namespace ingot::test
