#include "compiler/passes/tune/record_ranges.h"

#include <cmath>

#include "compiler/passes/rewriter.h"
#include "compiler/passes/tune/float_layers.h"

namespace ingot::passes {
namespace {

class RecordRanges : public Rewriter {
 public:
  RecordRanges(Program& program, const std::vector<const Value*>& tensors)
      : Rewriter(program), state_(static_cast<int>(program.states.size())) {
    std::vector<double> empty;
    for (const Value* tensor : tensors) {
      rows_.emplace(tensor, rows_.size());
      empty.insert(empty.end(), {INFINITY, -INFINITY});
    }
    program.states.push_back({"calibration ranges", Array::from_doubles(DType::F32, {std::ssize(tensors), 2}, empty)});
  }

 private:
  void record(Value* tensor, int64_t row) {
    Builder& b = builder();
    Value* flat = b.reshape(tensor, {product(tensor->shape())});
    const Exprs k = inner_indices(flat->shape());
    const Expr least = load(b.scalar(reduce(Reducer::Min, k, load(flat, k)))),
               greatest = load(b.scalar(reduce(Reducer::Max, k, load(flat, k))));
    Value* old = b.read_state(state_);
    b.write_state(state_, b.update(old, {2}, [&](const Exprs& i, Value* so_far) {
      const Expr known = load(so_far, {row, i[0]});
      return Write{{row, i[0]}, select(equal(i[0], 0), minimum(known, least), maximum(known, greatest))};
    }));
  }

  // Takes the elements of `source` into the range of `tensor`, if that is wanted.
  void record_for(const Value* tensor, const Value* source) {
    if (const auto row = rows_.find(reshaped_from(tensor)); row != rows_.end()) record(map(source), row->second);
  }

  void declare_inputs(const Function& function) override {
    Rewriter::declare_inputs(function);
    function_ = &function;
  }

  void rewrite(const Op& op) override {
    for (const Expr& read : op.kind == OpKind::Compute ? collect(op.exprs, ExprKind::Load) : Exprs())
      record_for(read.value(), read.value());
    copy(op);
  }

  // No step reads a loop variable's last value.
  Values parts_of(const Op& op, size_t index, const Value* source) override {
    if (op.kind == OpKind::While) record_for(op.arguments[index], source);
    return Rewriter::parts_of(op, index, source);
  }

  void add_outputs() override {
    for (const Input& input : function_->inputs) record_for(input.value, input.value);
    for (const Value* output : function_->body.yields) record_for(output, output);
    builder().output("calibration ranges", builder().read_state(state_));
  }

  int state_;
  const Function* function_ = nullptr;
  std::unordered_map<const Value*, int64_t> rows_;
};

}  // namespace

Program record_ranges(const Program& program, const std::vector<const Value*>& tensors) {
  Program copy{program.states};
  RecordRanges(copy, tensors).run_on(program);
  return copy;
}

}  // namespace ingot::passes
