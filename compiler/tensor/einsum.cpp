// Labels that only one operand has are summed first, and the rest is one sum of products.
#include "compiler/tensor/einsum.h"

#include <fmt/core.h>
#include <algorithm>
#include <map>

#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/elementwise.h"

namespace ingot::tensor {

using namespace ir;

namespace {

// An axis's name in an equation: a letter, or for the axes of an ellipsis -1, -2 and so on from its end.
using Labels = std::vector<int>;

bool contains(const Labels& labels, int label) { return std::count(labels.begin(), labels.end(), label) > 0; }

Labels parse_labels(Checker& checker, std::string_view text, int ellipsis_rank) {
  Labels labels;
  const size_t ellipsis = text.find("...");
  for (size_t at = 0; at < text.size(); ++at) {
    if (at == ellipsis) {
      for (int label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
      at += 2;
    } else if ((text[at] >= 'a' && text[at] <= 'z') || (text[at] >= 'A' && text[at] <= 'Z')) {
      labels.push_back(text[at]);
    } else {
      checker.fail(fmt::format("'{}' is not a valid subscript", text));
    }
  }
  return labels;
}

class Einsum {
 public:
  Einsum(Checker& checker, const std::string& equation, const Values& tensors)
      : checker_(checker), b_(checker.builder()), dtype_(tensors[0]->dtype()) {
    const size_t arrow = equation.find("->");
    const std::string left = equation.substr(0, arrow);
    const size_t comma = left.find(',');
    if (arrow == std::string::npos || tensors.size() != (comma == std::string::npos ? 1 : 2)) {
      checker.fail(fmt::format("'{}' is not an equation for {} operands", equation, tensors.size()));
    }
    add_factor(tensors[0], left.substr(0, comma));
    if (tensors.size() == 2) add_factor(tensors[1], left.substr(comma + 1));
    const int ellipsis_rank = sizes_.empty() ? 0 : std::max(-sizes_.begin()->first, 0);
    output_ = parse_labels(checker, equation.substr(arrow + 2), ellipsis_rank);
    if (ellipsis_rank > 0 && !contains(output_, -1)) checker.fail("the result needs an ellipsis too");
    for (int label : output_) {
      if (!sizes_.contains(label)) checker.fail(fmt::format("no operand has the result's label '{:c}'", label));
    }
  }

  Value* build() {
    if (factors_.size() == 2) {
      sum_own_axes(factors_[0], factors_[1]);
      sum_own_axes(factors_[1], factors_[0]);
    }
    Labels distinct;
    for (int label : output_) {
      if (!contains(distinct, label)) distinct.push_back(label);
    }
    Value* sums = cast_tensor(b_, dtype_, contract(factors_, distinct));
    return distinct == output_ ? sums : place_on_diagonal({sums, distinct});
  }

 private:
  struct Factor {
    Value* tensor;
    Labels labels;
  };
  using Positions = std::map<int, Expr>;

  void add_factor(Value* tensor, std::string_view text) {
    const int named = static_cast<int>(parse_labels(checker_, text, 0).size());
    const Labels labels = parse_labels(checker_, text, tensor->rank() - named);
    if (std::ssize(labels) != tensor->rank()) {
      checker_.fail(fmt::format("subscript '{}' does not suit shape {}", text, describe_shape(tensor->shape())));
    }
    for (int axis = 0; axis < tensor->rank(); ++axis) {
      const Expr& own = tensor->size(axis);
      Expr& size = sizes_.try_emplace(labels[axis], own).first->second;
      size = labels[axis] < 0
                 ? broadcast_shapes(checker_, {size}, {own})[0]
                 : checker_.require_equal(size, own, fmt::format("the sizes of label '{:c}'", labels[axis]));
    }
    factors_.push_back({tensor, labels});
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (int label : labels) shape.push_back(b_.resolve(sizes_.at(label)));
    return shape;
  }

  Expr element(const Factor& factor, const Positions& positions) const {
    Exprs position;
    for (int label : factor.labels) position.push_back(positions.at(label));
    return load(factor.tensor, broadcast_position(b_, factor.tensor->shape(), shape_of(factor.labels), position));
  }

  // The product of the factors, summed over every label but `kept`.
  Value* contract(const std::vector<Factor>& factors, const Labels& kept) const {
    Labels summed;
    for (const Factor& factor : factors) {
      for (int label : factor.labels) {
        if (!contains(kept, label) && !contains(summed, label)) summed.push_back(label);
      }
    }
    return b_.compute(shape_of(kept), [&](const Exprs& i) {
      const Exprs k = inner_indices(shape_of(summed));
      Positions positions;
      for (size_t n = 0; n < i.size(); ++n) positions[kept[n]] = i[n];
      for (size_t n = 0; n < k.size(); ++n) positions[summed[n]] = k[n];
      Expr term = widen(element(factors[0], positions));
      if (factors.size() == 2) term = term * widen(element(factors[1], positions));
      return k.empty() ? term : reduce(Reducer::Sum, k, term);
    });
  }

  void sum_own_axes(Factor& factor, const Factor& other) const {
    Labels kept;
    for (int label : factor.labels) {
      if (!contains(kept, label) && (contains(other.labels, label) || contains(output_, label))) kept.push_back(label);
    }
    if (kept != factor.labels) factor = {contract({factor}, kept), kept};
  }

  // For a result that repeats a label.
  Value* place_on_diagonal(const Factor& diagonal) const {
    return b_.compute(shape_of(output_), [&](const Exprs& i) {
      Positions positions;
      Expr is_diagonal = boolean(true);
      for (size_t n = 0; n < i.size(); ++n)
        is_diagonal = is_diagonal & equal(positions.try_emplace(output_[n], i[n]).first->second, i[n]);
      return select(is_diagonal, element(diagonal, positions), zero(diagonal.tensor->dtype()));
    });
  }

  Checker& checker_;
  Builder& b_;
  DType dtype_;
  std::vector<Factor> factors_;
  Labels output_;
  std::map<int, Expr> sizes_;
};

}  // namespace

Value* einsum(Checker& checker, const std::string& equation, const Values& operands) {
  return Einsum(checker, equation, operands).build();
}

}  // namespace ingot::tensor
