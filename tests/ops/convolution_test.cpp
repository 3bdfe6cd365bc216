// A convolution is fast only if its sum reaches lowering in a form that tiles well. The fixtures check the values.
#include "compiler/frontend/tensorflow/import.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/optimize.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

using namespace ir;

// Calls `check` on the one sum that an output of the fixture needs.
void check_sum(const std::string& output, FunctionRef<void(const Op& kernel, const Expr& sum)> check) {
  const tf::Model model = tf::load_model({fixture("vision/convolutions/model.pb")});
  Program program = tf::import_model(model, {.outputs = {output}}).program;
  optimize(program, {}, [](std::string_view) {});
  int sums = 0;
  for_each_op(program.functions[0].body, [&](const Op& op) {
    for (const Expr& sum : collect(op.exprs, ExprKind::Reduce)) {
      ++sums;
      check(op, sum);
    }
  });
  CHECK(sums == 1);
}

TEST_CASE("a padded convolution of a slice tests no bounds inside its sum") {
  check_sum("sliced", [](const Op&, const Expr& sum) { CHECK(collect({sum.arg(0)}, ExprKind::When).empty()); });
}

TEST_CASE("DepthToSpace does not cut the rows of the convolution before it") {
  check_sum("shuffled", [](const Op& kernel, const Expr&) { CHECK(kernel.domain.back().as_int() == 9); });
}

}  // namespace
}  // namespace ingot::test
