// How much memory compiled programs take, and where their weights lie.
#include "compiler/ir/builder.h"
#include "compiler/ir/text.h"
#include "tests/common/catch.h"
#include "tests/lowering/compiled.h"

using namespace ingot;
using namespace ingot::ir;

namespace {

// Adds one to each of 1,000 numbers in every iteration, and appends the first `kept` of them to what it returns.
Program counting_loop(const std::string& kept) {
  return parse(R"(function "main"
    input %n "n" i32[]
    input %x "x" f32[?]
    constant %zero i32[] {0}
    constant %none f32[0] {}
    %count: i32[], %last: f32[size(%x, 0)], %y: f32[?] = while (%zero, %x, %none) as (%t: i32[], %v: f32[size(%x, 0)], %log: f32[?])
    continue on less(%t, %n)
      %sum: f32[size(%x, 0)] = compute { %v[i0] + f32(1) }
      %part: f32[)" +
               kept + R"(] = compute { %sum[i0] }
      %longer: f32[size(%log, 0) + size(%part, 0)] = concat #0 (%log, %part)
      %next: i32[] = compute { %t + i32(1) }
      yield %next, %sum, %longer
    end
    output %last "last"
    output %y "y"
  end)");
}

}  // namespace

TEST_CASE("a loop's memory does not grow with its trips, but for what it appends") {
  const auto peak = [](test::Compiled& compiled, int64_t trips) {
    const std::vector<Array> outputs =
        compiled.run(0, {Array::from_ints(DType::I32, {}, {trips}), Array(DType::F32, {1000})});
    CHECK(outputs[0].double_at(999) == trips);
    return compiled.peak_bytes();
  };
  test::Compiled steady(counting_loop("0"), {});
  CHECK(peak(steady, 10) == peak(steady, 10000));
  // Copying the whole log in each of a million iterations would take hours.
  test::Compiled growing(counting_loop("2"), {});
  constexpr size_t kLogBytes = sizeof(float) * 2 * 1'000'000;
  CHECK(peak(growing, 1'000'000) < 10 * kLogBytes);
}

TEST_CASE("a scatter into a variable copies none of it, unless the old contents are still needed") {
  constexpr size_t kStateBytes = sizeof(float) * 100'000;
  const auto copies = [](const std::string& element, const std::string& result, double want) {
    Program program = parse(R"(state "ring" f32[100000] {...}
      function "main"
      input %x "x" f32[3]
      %old: f32[100000] = read_state #0
      %first: f32[100000] = update (%old) over [3] { %x[i0], i0 } on true
      write_state #0 (%first)
      %second: f32[100000] = update (%first) over [3] { )" +
                            element + R"(, i0 + 1 } on true
      write_state #0 (%second)
      %kept: f32[100000] = read_state #0
      %y: f32[4] = compute { )" +
                            result +
                            R"( }
      output %y "y"
    end)");
    test::Compiled compiled(std::move(program), {});
    CHECK(compiled.run(0, {Array::from_ints(DType::F32, {3}, {1, 2, 3})})[0].double_at(2) == want);
    return compiled.peak_bytes() / kStateBytes - 1;
  };
  CHECK(copies("%x[i0] * f32(10)", "%kept[i0]", 20) == 0);
  CHECK(copies("%first[i0]", "%kept[i0]", 2) == 1);
  CHECK(copies("%x[i0] * f32(10)", "%kept[i0] + %first[i0]", 23) > 0);
}

TEST_CASE("a chain of tensors takes the memory of two") {
  std::string text = "function \"main\"\n input %0 \"x\" f32[?, 1000]\n";
  for (int i = 1; i <= 20; ++i) {
    const std::string before = "%" + std::to_string(i - 1);
    text += "%" + std::to_string(i) + ": f32[size(%0, 0), 1000] = compute { " + before + "[i0, i1] + " + before +
            "[i0, 999 - i1] }\n";
  }
  test::Compiled compiled(parse(text + "output %20 \"y\"\nend"), {});
  compiled.run(0, {Array(DType::F32, {100, 1000})});
  // Two in the scratch, and the output.
  CHECK(compiled.peak_bytes() < 3.1 * sizeof(float) * 100 * 1000);
}

TEST_CASE("a loop that carries strings frees those it no longer holds") {
  const std::string text = R"(function "main"
    input %n "n" i32[]
    constant %zero i32[] {0}
    constant %word string[] {"ingot"}
    constant %words string[3] {"a", "bb", ""}
    constant %nothing string[] {""}
    %count: i32[], %one: string[], %many: string[3] = while (%zero, %word, %words) as (%t: i32[], %s: string[], %v: string[3])
    continue on less(%t, %n)
      %copy: string[] = call "strings_add" (%s, %nothing)
      %doubled: string[3] = call "strings_add" (%v, %v)
      %kept: string[3] = compute { select(equal(%t, i32(i0 * 1000)), %doubled[i0], %v[i0]) }
      %next: i32[] = compute { %t + i32(1) }
      yield %next, %copy, %kept
    end
    %is_same: bool[] = call "strings_equal" (%one, %word)
    constant %expected string[3] {"aa", "bbbb", ""}
    %are_same: bool[3] = call "strings_equal" (%many, %expected)
    output %is_same "is_same"
    output %are_same "are_same"
  end)";
  test::Compiled compiled(parse(text), {GENERATE(Backend::Llvm, Backend::Cpp)});
  const auto peak = [&](int64_t trips) {
    const std::vector<Array> outputs = compiled.run(0, {Array::from_ints(DType::I32, {}, {trips})});
    CHECK(outputs[0].to_ints() == Ints{1});
    CHECK(outputs[1].to_ints() == Ints{1, 1, 1});
    return compiled.peak_bytes();
  };
  CHECK(peak(3000) == peak(300000));
}

TEST_CASE("large weights begin on a huge page, and small ones pad nothing") {
  constexpr int64_t kHugePage = 2 << 20;
  const Backend backend = GENERATE(Backend::Llvm, Backend::Cpp);
  const auto check = [&](int64_t bytes, bool is_aligned) {
    Array table(DType::U8, {bytes});
    const std::string_view mark = "the table begins";
    std::copy(mark.begin(), mark.end(), table.elements<uint8_t>().begin());
    Program program;
    Builder b(program, program.functions.emplace_back());
    program.functions[0].name = "main";
    Value* position = b.input("x", DType::U8, {});
    Value* weights = b.constant(table);
    b.output("y", b.compute({1}, [&](const Exprs&) { return load(weights, {load(position)}); }));
    test::Compiled compiled(std::move(program), {backend});
    CHECK(compiled.run(0, {Array::from_ints(DType::U8, {}, {1})})[0].to_ints() == Ints{'h'});
    const size_t offset = read_file(compiled.path()).find(mark);
    CHECK((offset >= kHugePage && offset % kHugePage <= 64) == is_aligned);
  };
  check(8 * kHugePage, true);
  check(4 * kHugePage, false);
}
