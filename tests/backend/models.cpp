#include "tests/backend/models.h"

#include "compiler/lowering/lower.h"
#include "compiler/passes/optimize.h"

namespace ingot::test {
namespace {

using namespace ir;

enum StateIndex { kTotal, kWords, kGenerator };

void add_scale(Builder& b, std::optional<int64_t> bound) {
  const InputSize rows{std::nullopt, "rows", bound};
  Value* x = b.input("x", DType::F32, {rows, {3}});
  Value* w = b.input("w", DType::F32, {rows});
  const Exprs k = inner_indices(w->shape());
  Value* sum = b.scalar(reduce(Reducer::Sum, k, load(w, k)));
  b.check(greater_equal(load(sum), 0), "the {{sum} of {} weights is negative", {w->size(0)});
  Value* total = b.scalar(load(b.read_state(kTotal)) + load(sum));
  b.write_state(kTotal, total);
  b.output("y", b.compute(x->shape(), [&](const Exprs& i) { return load(x, i) * load(w, {i[0]}); }));
  b.output("total", total);
}

void add_count(Builder& b) {
  Value* limit = b.input("limit", DType::I64, {});
  const Values results = b.loop(
      {b.scalar(zero(DType::I64)), b.constant(Array(DType::I64, {0}))},
      [&](const Values& now) { return less(load(now[0]), load(limit)); },
      [&](const Values& now) {
        return Values{b.scalar(load(now[0]) + 1), b.concat({now[1], b.pack(DType::I64, {load(now[0])})}, 0)};
      });
  b.output("numbers", results[1]);
}

void add_swap(Builder& b, std::optional<int64_t> bound) {
  Value* words = b.input("words", DType::String, {{std::nullopt, "", bound}});
  Value* any_size = b.constant(Array::from_ints(DType::I64, {1}, {-1}));
  b.output("before", b.call("load_variable", {b.read_state(kWords), any_size}, {{DType::String, {Expr()}}})[0]);
  b.call("store_variable", {words}, {}, Effect::Writes, kWords);
}

void add_cut(Builder& b, std::optional<int64_t> bound) {
  Value* words = b.input("words", DType::String, {{std::nullopt, "", bound}});
  b.output("cut", b.call("cut_words", {words, b.input("length", DType::I32, {})}, {words->type}, Effect::Foreign)[0]);
}

void add_draw(Builder& b) {
  Value* word = b.read_state(kGenerator);
  b.output("word", word);
  b.write_state(kGenerator, b.scalar(load(word) + 1));
}

void add_function(Program& program, const char* name, FunctionRef<void(Builder&)> build) {
  Function& function = program.functions.emplace_back();
  function.name = name;
  Builder builder(program, function);
  builder.set_origins({{name, "Test"}});
  build(builder);
}

}  // namespace

loop::Module lower_for(Program program, const Target& target) {
  optimize(program, {}, [](std::string_view) {});
  return lower(program, target, {});
}

Program api_model(std::optional<int64_t> bound) {
  Program program;
  program.states = {{"total", Array::from_doubles(DType::F32, {}, {10})},
                    {"words", Array(DType::U8, {8}), true},
                    {"generator", Array::from_ints(DType::U64, {}, {42}), false, true}};
  add_function(program, "scale", [&](Builder& b) { add_scale(b, bound); });
  add_function(program, "count", [](Builder& b) { add_count(b); });
  add_function(program, "swap", [&](Builder& b) { add_swap(b, bound); });
  add_function(program, "cut", [&](Builder& b) { add_cut(b, bound); });
  add_function(program, "draw", [](Builder& b) { add_draw(b); });
  return program;
}

Program product_model() {
  constexpr int64_t kWidth = 256;
  Array weights(DType::F32, {kWidth, kWidth});
  for (int i = 0; i < weights.size(); ++i) weights.elements<float>()[i] = static_cast<float>(i % 101) / 3;
  Program program;
  add_function(program, "main", [&](Builder& b) {
    Value* x = b.input("x", DType::F32, {{}, {kWidth}});
    Value* w = b.constant(weights);
    b.output("y", b.compute(x->shape(), [&](const Exprs& i) {
      const Exprs k = inner_indices({kWidth});
      return reduce(Reducer::Sum, k, load(x, {i[0], k[0]}) * load(w, {k[0], i[1]}));
    }));
  });
  return program;
}

}  // namespace ingot::test
