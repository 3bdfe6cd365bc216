#include "compiler/lowering/schedule/column_constants.h"

#include <algorithm>

namespace ingot::lowering {

void join_column_constants(Kernel& kernel, int lanes, const std::vector<Expr*>& more) {
  const int64_t columns = kernel.domain.back().as_int().value_or(0);
  Exprs roots = kernel.body.exprs();
  for (const Expr* expr : more) roots.push_back(*expr);
  const Exprs reads = collect(roots, [&](const Expr& expr) {
    const Array* array = kernel.constant_behind(expr);
    return array && expr.dtype() == DType::I32 && expr.arg(0) == kernel.column() && array->size() >= columns;
  });
  if (reads.size() < 2 || columns < 2 || columns % lanes != 0) return;
  const auto count = std::ssize(reads);
  const auto place = [&](const auto& column, int64_t which) {
    return (column / lanes * count + which) * lanes + column % lanes;
  };
  Array table(DType::I32, {columns / lanes, count, lanes});
  for (int64_t which = 0; which < count; ++which) {
    const Array& source = *kernel.constant_behind(reads[which]);
    for (int64_t column = 0; column < columns; ++column) table.set_bits(place(column, which), source.bits_at(column));
  }
  Value* joined = kernel.add_table(table);
  const auto redirect = [&](const Expr& expr, auto) {
    const auto which = std::ranges::find(reads, expr) - reads.begin();
    if (which == count) return Expr();
    return load(kernel.add_view(joined, expr.range()), {place(kernel.column(), which)});
  };
  kernel.body = kernel.body.transformed(redirect);
  for (Expr* expr : more) *expr = transform(*expr, redirect);
}

}  // namespace ingot::lowering
