#include "compiler/passes/simplify/freeze_state.h"

#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

class FreezeReads : public Rewriter {
 public:
  FreezeReads(Program& program, const std::vector<bool>& is_written) : Rewriter(program), is_written_(is_written) {}

 private:
  void rewrite(const Op& op) override {
    if (op.kind != OpKind::ReadState || is_written_[op.number]) return copy(op);
    bind(op.result(), builder().constant(builder().program().states[op.number].initial));
  }

  const std::vector<bool>& is_written_;
};

void renumber(Region& region, const std::vector<int>& numbers) {
  for (Op* op : region.ops) {
    if (writes_state(*op) || op->kind == OpKind::ReadState) op->number = numbers[op->number];
    for (Region& nested : op->regions) renumber(nested, numbers);
  }
}

}  // namespace

void freeze_state(Program& program) {
  std::vector<bool> is_written(program.states.size());
  for (const Function& function : program.functions) {
    for_each_op(function.body, [&](const Op& op) {
      if (writes_state(op)) is_written[op.number] = true;
    });
  }
  std::vector<State> kept;
  std::vector<int> numbers;
  for (size_t i = 0; i < is_written.size(); ++i) {
    numbers.push_back(static_cast<int>(kept.size()));
    if (is_written[i]) kept.push_back(program.states[i]);
  }
  if (kept.size() == program.states.size()) return;
  FreezeReads(program, is_written).run();
  for (Function& function : program.functions) renumber(function.body, numbers);
  program.states = kept;
}

}  // namespace ingot::passes
