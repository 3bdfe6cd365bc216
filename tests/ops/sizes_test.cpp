// Fast code needs plain sizes. The fixtures check the values of these models; this checks their shapes in the IR.
#include "compiler/frontend/tensorflow/import.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/optimize.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

using namespace ir;

Program import_fixture(const std::string& name, const std::vector<std::string>& outputs) {
  return tf::import_model(tf::load_model({fixture(name + "/model.pb")}), {.outputs = outputs}).program;
}

TEST_CASE("shape arithmetic gives back the input's own sizes") {
  const Program program = import_fixture("indexing/plain_sizes", {"heads", "square"});
  const Function& function = program.functions[0];
  const Expr &batch = function.inputs[0].value->size(0), &time = function.inputs[0].value->size(1);
  CHECK((function.body.yields[0]->shape() == Shape{batch, time, 2, 3}));
  CHECK((function.body.yields[1]->shape() == Shape{batch, time * time, 4}));
}

TEST_CASE("one row at a loop's counter has a fixed shape, and needs no check") {
  Program program = import_fixture("indexing/decoder_steps", {"result_1"});
  optimize(program, {}, [](std::string_view) {});
  int loops = 0;
  for_each_op(program.functions[0].body, [&](const Op& loop) {
    if (loop.kind != OpKind::While) return;
    ++loops;
    for_each_op(loop.regions[1], [](const Op& op) {
      INFO(describe_origin(op));
      CHECK(op.kind != OpKind::Check);
      for (const Value* result : op.results) CHECK(static_shape(result->shape()).has_value());
    });
  });
  CHECK(loops == 1);
}

}  // namespace
}  // namespace ingot::test
