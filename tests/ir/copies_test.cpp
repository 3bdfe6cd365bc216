// The passes that do away with copies and lookups.
#include <fmt/core.h>

#include "compiler/ir/text.h"
#include "compiler/passes/simplify/fuse_gathers.h"
#include "compiler/passes/simplify/write_in_place.h"
#include "compiler/passes/tune/fold_lookups.h"
#include "tests/common/catch.h"
#include "tests/ir/pass_harness.h"

using namespace ingot;
using namespace ingot::ir;
using namespace ingot::passes;
using namespace ingot::test;

namespace {

std::string embedding(int vocabulary, int columns, const std::string& formula) {
  return fmt::format(R"(function "main"
    input %ids "ids" i64[?]
    constant %table f32[{0}, 16] {{...}}
    constant %w f32[20, {1}] {{...}}
    %rows: f32[size(%ids, 0), 16] = compute {{ %table[%ids[i0], i1] }}
    %y: f32[size(%ids, 0), {1}] = compute {{ {2} }}
    output %y "y"
  end)",
                     vocabulary, columns, formula);
}

const std::string kProjection = "sum[k0: 16](%rows[i0, k0] * %w[k0 + 4, i1])";

void fuse_and_fold(Program& program) {
  fuse_gathers(program);
  fold_lookups(program);
}

std::string in_place(const std::string& ops) {
  return outline(optimized(R"(function "main"
    input %x "x" f32[?, 20]
    %a: f32[size(%x, 0), 20] = compute { tanh(%x[i0, i1]) }
    )" + ops + R"(
    output %y "y"
  end)",
                           write_in_place));
}

}  // namespace

TEST_CASE("a product reads gathered rows where they are, unless it reads across them") {
  CHECK(outline(optimized(embedding(9, 5, kProjection), fuse_gathers)) == "compute*");
  CHECK(outline(optimized(embedding(9, 5, "sum[k0: size(%ids, 0), k1: 16](%rows[k0, k1] * %w[k1, i1])"),
                          fuse_gathers)) == "compute compute*");
}

TEST_CASE("an embedding table takes in the weights after it, unless it would grow too much") {
  const Program folded = optimized(embedding(9, 24, kProjection), fuse_and_fold);
  CHECK(outline(folded) == "compute");
  CHECK_THAT(print(folded), mentions("f32[9,24]") && !mentions("f32[9,16]"));
  CHECK(outline(optimized(embedding(900, 100, kProjection), fuse_and_fold)) == "compute*");
  CHECK(outline(optimized(embedding(9, 24, "sum[k0: 15](%rows[i0, k0] * %w[k0, i1])"), fuse_and_fold)) == "compute*");
}

TEST_CASE("a lookup folds when its columns come first, before an axis of one") {
  CHECK(outline(optimized(R"(function "main"
    input %id "id" i64[]
    constant %table f32[9, 16] {...}
    constant %w f32[24, 16] {...}
    %y: f32[24, 1] = compute { sum[k0: 16](%w[i0, k0] * %table[%id, k0]) }
    output %y "y"
  end)",
                          fold_lookups)) == "compute");
}

TEST_CASE("the pieces of a concat are written in place, and one with other uses is copied") {
  const std::string b = "%b: f32[size(%x, 0), 17] = compute { exp(%x[i0, i1]) }\n";
  CHECK(in_place(b + "%y: f32[size(%x, 0), 57] = concat #1 (%b, %x, %a)") == "allocate update update update");
  CHECK(in_place(b + "%y: f32[size(%x, 0), 57] = concat #1 (%a, %b, %a)") == "compute allocate update update update");
  CHECK(in_place("%y: f32[size(%x, 0), 40] = concat #1 (%a, %a)") == "compute concat");
}

TEST_CASE("a piece is not written in place before the check that it fits") {
  CHECK(outline(optimized(R"(function "main"
    input %x "x" f32[?, 20]
    input %z "z" f32[?, 20]
    %a: f32[size(%x, 0), 20] = compute { tanh(%x[i0, i1]) }
    %b: f32[size(%z, 0), 20] = compute { tanh(%z[i0, i1]) }
    check "sizes differ" on equal(size(%x, 0), size(%z, 0))
    %y: f32[size(%x, 0), 40] = concat #1 (%a, %b)
    output %y "y"
  end)",
                          write_in_place)) == "allocate update compute check update");
}

TEST_CASE("a tensor is written inside its padding, where its other readers find it") {
  const auto padded = [](const std::string& first) {
    return "%p: f32[size(%x, 0) + 3, 22] = compute { when(and(and(less_equal(" + first +
           ", i0 - 1), less(i0 - 1, size(%x, 0))), less(i1, 20)), %a[i0 - 1, i1], f32(7)) }\n"
           "%y: f32[size(%x, 0), 20] = compute { sum[k0: 4, k1: 3](%p[i0 + k0, i1 + k1]) + %a[i0, i1] }";
  };
  CHECK(in_place(padded("0")) == "allocate update update update compute*");
  CHECK(in_place(padded("1")) == "compute compute compute*");
}
