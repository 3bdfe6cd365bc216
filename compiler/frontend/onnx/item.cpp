// Sequences as the IR's lists.
#include "compiler/frontend/onnx/item.h"

namespace ingot::onnx {

using namespace ir;

void require_true_rank(tensor::Checker& checker, const Item& item) {
  if (!item.has_true_rank) return;
  checker.require(item.has_true_rank,
                  "a free size is 1, so a Squeeze without axes would change its input's rank; compile with that size "
                  "fixed at 1, or give Squeeze its axes");
}

Value* as_value(tensor::Checker& checker, const Item& item) {
  require_true_rank(checker, item);
  if (item.value || item.is(Item::Kind::Absent)) return item.value;
  Value* list = checker.builder().list_new(item.element_type, 0, std::nullopt);
  for (Value* element : item.elements) list = append_to_list(checker, list, element);
  return list;
}

Value* append_to_list(tensor::Checker& checker, Value* list, Value* element) {
  if (element->dtype() != list->dtype()) checker.fail("the elements of a sequence differ in type");
  if (list->type.kind == TypeKind::List && list->rank() != element->rank() + 1) {
    checker.refuse("the elements of a sequence differ in rank, and which of them is used is known only at run time",
                   "give them one rank before you export the model");
  }
  Builder& b = checker.builder();
  const Expr length = list->size(0);
  return b.list_set(b.list_resize(list, length + 1), length, element);
}

}  // namespace ingot::onnx
