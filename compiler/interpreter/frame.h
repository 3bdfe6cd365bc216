// The values of one call, and the meaning of each op.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "compiler/interpreter/evaluator.h"

namespace ingot {

class Frame : public Bindings {
 public:
  explicit Frame(std::vector<Array>& states, int64_t max_iterations = INT64_MAX)
      : states_(states), max_iterations_(max_iterations) {}

  void bind(const ir::Value* value, Array array) { values_[value] = {std::move(array), {}}; }
  void execute(const ir::Op& op);
  void execute(const ir::Region& region);

  const Array& tensor(const ir::Value* value) const override;
  int64_t size(const ir::Value* value, int axis) const override;

 private:
  using List = std::vector<std::optional<Array>>;
  struct Datum {
    Array tensor;
    List list;
  };

  int64_t evaluate(const ir::Expr& expr) const;
  // -1 for the sizes that the value owns.
  Ints stated_shape(const ir::Value* value) const;
  void assign(const ir::Values& to, const ir::Values& from);

  void compute(const ir::Op& op);
  void update(const ir::Op& op);
  void concat(const ir::Op& op);
  void call(const ir::Op& op);
  void check(const ir::Op& op) const;
  void list_op(const ir::Op& op);

  std::vector<Array>& states_;
  int64_t max_iterations_;
  int64_t iterations_ = 0;
  std::unordered_map<const ir::Value*, Datum> values_;
};

}  // namespace ingot
