#include "tests/ir/pass_harness.h"

#include <cmath>
#include <random>

#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/text.h"
#include "compiler/ir/verifier.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/optimize.h"
#include "compiler/passes/simplify/dead_code.h"
#include "tests/common/catch.h"

namespace ingot::test {
namespace {

using namespace ir;

Array random_array(DType dtype, const Ints& shape, std::mt19937& random) {
  Array array(dtype, shape);
  for (int64_t i = 0; i < array.size(); ++i) {
    const double number = static_cast<double>(random() % 2001) / 1000 - 1;
    array.set_bits(i, bits_from_double(dtype, is_float(dtype) ? number : std::abs(number) * 3));
  }
  return array;
}

Program parse_with_weights(const std::string& text) {
  Program program = parse(text);
  verify(program);
  std::mt19937 random(1);
  for_each_op(program.functions[0].body, [&](const Op& op) {
    for_each_use(op, [&](Value* used, bool) {
      if (used->constant && used->constant->size() > 16)
        used->constant = random_array(used->dtype(), used->constant->shape(), random);
    });
  });
  return program;
}

std::string outline_of(const Region& region) {
  std::string text;
  for (const Op* op : region.ops) {
    if (op->kind == OpKind::Compute && op->domain.empty()) continue;
    text += (text.empty() ? "" : " ") + std::string(to_string(op->kind)) +
            std::string(collect(op->exprs, ExprKind::Reduce).size(), '*');
    for (const Region& nested : op->regions) text += "[" + outline_of(nested) + "]";
  }
  return text;
}

}  // namespace

Program optimized(const std::string& text, FunctionRef<void(Program&)> pass, double tolerance) {
  const Program before = parse_with_weights(text);
  Program after = parse_with_weights(text);
  pass(after);
  passes::remove_dead_code(after);
  verify(after);
  const std::string printed = print(after, INT64_MAX);
  const Program reread = parse(printed);
  std::mt19937 random(2);
  for (const int64_t free_size : {3, 0, 1}) {
    std::vector<Array> inputs;
    for (const Input& input : before.functions[0].inputs) {
      Ints shape;
      for (const InputSize& size : input.sizes) shape.push_back(size.fixed.value_or(free_size));
      inputs.push_back(random_array(input.value->dtype(), shape, random));
      if (input.value->dtype() == DType::Bool && shape.empty()) inputs.back().set_bits(0, free_size == 1);
    }
    const std::vector<Array> want = Interpreter(before).run(before.functions[0], inputs);
    const std::vector<Array> got = Interpreter(reread).run(reread.functions[0], inputs);
    for (size_t k = 0; k < want.size(); ++k) {
      REQUIRE(got[k].shape() == want[k].shape());
      int64_t wrong = 0;
      for (int64_t i = 0; i < want[k].size(); ++i)
        wrong += !(std::abs(got[k].double_at(i) - want[k].double_at(i)) <= tolerance);
      CHECK(wrong == 0);
    }
  }
  return after;
}

void run_all(Program& program) {
  optimize(program, {}, [](std::string_view) {});
}

std::string outline(const Program& program) { return outline_of(program.functions[0].body); }

}  // namespace ingot::test
