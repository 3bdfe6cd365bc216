// A call that runs out of memory, or of room for an output, leaves the state as it was.
#include "compiler/loop_ir/printer.h"
#include "compiler/target/targets.h"
#include "runtime/text/table_format.h"
#include "tests/backend/models.h"
#include "tests/backend/toolchains.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

using namespace ir;

enum StateIndex { kTotals, kRows, kGenerator, kTable, kText };
constexpr int64_t kRowCount = 4096;

Program program_with_states() {
  const rt::TableHeader empty;
  Program program;
  program.states = {{"totals", Array(DType::I64, {3})},
                    {"rows", Array(DType::I64, {kRowCount, 4})},
                    {"generator", Array::from_ints(DType::U64, {}, {42}), false, true},
                    {"table", Array::from_bytes({reinterpret_cast<const char*>(&empty), sizeof empty}), true},
                    {"text", Array(DType::U8, {8}), true}};
  return program;
}

// Each takes the number `n`, and writes one kind of state.

void add_to_totals(Builder& b, const Expr& n) {
  Value* totals = b.read_state(kTotals);
  b.write_state(kTotals, b.compute({3}, [&](const Exprs& i) { return load(totals, i) + n + i[0]; }));
}

// Each total needs another's old value, so this cannot happen in place.
void reverse_totals(Builder& b, const Expr& n) {
  Value* totals = b.read_state(kTotals);
  b.write_state(kTotals, b.compute({3}, [&](const Exprs& i) { return load(totals, {2 - i[0]}) + n + i[0]; }));
}

void add_to_rows(Builder& b, const Expr& n) {
  b.write_state(kRows, b.update(b.read_state(kRows), {3, 4}, [&](const Exprs& i, Value* so_far) {
    const Exprs at = {(n + i[0] / 2) % kRowCount, i[1]};
    return Write{at, load(so_far, at) + 1};
  }));
}

void draw(Builder& b, const Expr&) {
  b.output("key", b.call("random_key", {}, {{DType::U64, {1}}}, Effect::Draws, kGenerator)[0]);
}

void change_table(Builder& b, const Expr& n) {
  const auto keys = [&](int64_t count) { return b.compute({count, 1}, [&](const Exprs& i) { return n * i[0]; }); };
  Value* values = b.compute({20, 1}, [&](const Exprs&) { return n; });
  b.call("table_insert", {keys(20), values, b.scalar(zero(DType::F32))}, {}, Effect::Writes, kTable);
  b.call("table_remove", {keys(3)}, {}, Effect::Writes, kTable);
}

void store_text(Builder& b, const Expr& n) {
  b.call("store_variable", {b.compute({n}, [&](const Exprs& i) { return i[0] + n; })}, {}, Effect::Writes, kText);
}

void add_in_loop(Builder& b, const Expr& n) {
  b.loop(
      {b.scalar(zero(DType::I64))}, [&](const Values& now) { return less(load(now[0]), n); },
      [&](const Values& now) {
        add_to_totals(b, load(now[0]));
        add_to_rows(b, load(now[0]));
        return Values{b.scalar(load(now[0]) + 1)};
      });
}

// Each side first needs memory whose size depends on data.
void add_in_branch(Builder& b, const Expr& n) {
  const auto side = [&](int factor) {
    Value* terms = b.update(b.fill({n + factor}, 1), {}, [&](const Exprs&, Value*) { return Write{{n}, n}; });
    const Exprs k = inner_indices(terms->shape());
    add_to_totals(b, load(b.scalar(reduce(Reducer::Sum, k, load(terms, k)))));
    return Values{};
  };
  b.branch(less(n, 4), [&] { return side(1); }, [&] { return side(2); });
}

using Writer = void (*)(Builder&, const Expr&);
enum class Output : uint8_t { Fixed, SizedFirst, SizedLast };

// The first output has 2,000 numbers if it is fixed, and otherwise `n`.
void add_entry(Program& program, Writer write, Output kind) {
  Function& function = program.functions.emplace_back();
  function.name = "entry" + std::to_string(program.functions.size());
  Builder b(program, function);
  const Expr n = load(b.input("n", DType::I64, {}));
  b.check(less_equal(0, n) & less_equal(n, 2000), "n is out of range");
  const auto give = [&] {
    b.output("y", b.compute({kind == Output::Fixed ? 2000 : n}, [&](const Exprs& i) { return i[0] * n; }));
  };
  if (kind != Output::SizedLast) give();
  write(b, n);
  if (kind == Output::SizedLast) give();
  if (kind == Output::SizedLast && write == draw) {
    std::swap(function.output_names[0], function.output_names[1]);
    std::swap(function.body.yields[0], function.body.yields[1]);
  }
}

TEST_CASE("a call that lacks memory or room changes no state", "[state]") {
  const auto [backend, triple] = GENERATE(std::pair(Backend::Cpp, ""), std::pair(Backend::Llvm, "arm-linux-gnueabihf"));
  const Target target = resolve_target(triple, {});
  if (!is_configured(backend, target)) return;
  Program program = program_with_states();
  for (const Writer write :
       {add_to_totals, reverse_totals, add_to_rows, draw, change_table, store_text, add_in_loop, add_in_branch}) {
    for (const Output kind : {Output::Fixed, Output::SizedFirst, Output::SizedLast}) add_entry(program, write, kind);
  }
  const std::string sanitizers = is_host(target) ? "-fsanitize=address,undefined -fno-sanitize-recover=all" : "";
  const ScopedVariable cxxflags("CXXFLAGS", sanitizers + " -O0");
  const TemporaryFolder folder;
  write_strictly(lower_for(std::move(program), target), {.backend = backend}, folder);
  CHECK(run_c_program("retry.c", target, folder, split_command(sanitizers)) == "passed\n");
}

TEST_CASE("only writes that a failure can follow are prepared for it, and only their own bytes", "[state]") {
  const auto lowered = [](Writer write, Output kind) {
    Program program = program_with_states();
    add_entry(program, write, kind);
    return lower_for(std::move(program), resolve_target("", {}));
  };
  for (const Output kind : {Output::Fixed, Output::SizedFirst}) {
    CHECK_THAT(loop::print(lowered(add_in_loop, kind)), !mentions("log_state") && !mentions("spare_state"));
  }
  CHECK(lowered(add_in_branch, Output::Fixed).entries[0].undo_bytes.empty());
  // Three rows, each in a record of one cache line.
  CHECK(lowered(add_to_rows, Output::SizedLast).entries[0].undo_bytes.begin()->second == 3 * 64);
  const loop::Module replacing = lowered(reverse_totals, Output::SizedLast);
  CHECK((replacing.states[0].has_spare && replacing.entries[0].undo_bytes.empty()));
}

}  // namespace
}  // namespace ingot::test
