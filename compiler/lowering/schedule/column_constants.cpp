#include "compiler/lowering/schedule/column_constants.h"

#include <algorithm>

namespace ingot::lowering {

void join_column_constants(Kernel& kernel, const std::vector<Expr*>& more) {
  const int64_t columns = kernel.domain.back().as_int().value_or(0);
  Exprs roots = kernel.body.exprs();
  for (const Expr* expr : more) roots.push_back(*expr);
  const Exprs reads = collect(roots, [&](const Expr& expr) {
    const Array* array = kernel.constant_behind(expr);
    return array && expr.dtype() == DType::I32 && expr.arg(0) == kernel.column() && array->size() >= columns;
  });
  if (reads.size() < 2 || columns < 2) return;
  const auto count = std::ssize(reads);
  Array table(DType::I32, {columns, count});
  for (int64_t i = 0; i < table.size(); ++i)
    table.set_bits(i, kernel.constant_behind(reads[i % count])->bits_at(i / count));
  Value* joined = kernel.add_table(table);
  const auto redirect = [&](const Expr& expr, auto) {
    const auto which = std::ranges::find(reads, expr) - reads.begin();
    if (which == count) return Expr();
    return load(kernel.add_view(joined, expr.range()), {kernel.column() * count + which});
  };
  kernel.body = kernel.body.transformed(redirect);
  for (Expr* expr : more) *expr = transform(*expr, redirect);
}

}  // namespace ingot::lowering
