// Reading lookup tables. The first operand is the table's bytes. Keys and values are [rows, width].
#pragma once

#include "runtime/text/table_format.h"

namespace ingot::rt {
namespace {

inline TableView table_operand(const Call& call) {
  return TableView({call.operands[0].data<char>(), call.operands[0].size(0)});
}

inline Status check_table_is_ready(Call& call, const TableView& table) {
  if (table.is_damaged) return fail_on_damaged_table(call);
  return table.header.is_initialized ? kOk
                                     : call.fail("the table is not initialised; name its initialiser with --init");
}

// (table, keys, defaults: one row, or one for each key) -> values
inline Status table_find(Call& call) {
  TableView table = table_operand(call);
  if (const Status status = check_table_is_ready(call, table)) return status;
  const TableRows keys(call, call.operands[1]), defaults(call, call.operands[2]), values(call, call.results[0]);
  const bool has_one_default = call.operands[2].size(0) == 1;
  TextWriter buffer(call);
  for (int64_t row = 0, rows = call.operands[1].size(0); row < rows; ++row) {
    const Text key = keys.encode(row, buffer);
    const TableView::Search search = table.find(key, table_hash(key));
    if (search.found) {
      if (const Status status = values.decode({search.value.data, search.value.size}, row)) return status;
    } else {
      if (table.is_reserved(key)) return fail_on_reserved_key(call);
      values.copy(row, defaults, has_one_default ? 0 : row);
    }
  }
  return buffer.failed() ? call.out_of_memory() : check_table_is_ready(call, table);
}

// (table) -> i64
inline Status table_size(Call& call) {
  const TableView table = table_operand(call);
  *call.results[0].data<int64_t>() = table.header.entry_count;
  return table.is_damaged ? fail_on_damaged_table(call) : kOk;
}

// (table) -> keys, values. A dense table also gives a row for each free bucket: its empty key, and zeros.
inline Status table_export(Call& call) {
  TableView table = table_operand(call);
  if (const Status status = check_table_is_ready(call, table)) return status;
  const Tensor &keys = call.results[0], &values = call.results[1];
  int64_t rows = 0;
  for (uint32_t index = 0; index < table.header.slot_count; ++index) rows += table.slot(index).record != 0;
  if (rows < table.header.dense_buckets) rows = table.header.dense_buckets;
  if (rows > INT32_MAX) return fail_on_damaged_table(call);
  keys.sizes()[0] = values.sizes()[0] = rows;
  if (!call.allocate<void>(0) || !call.allocate<void>(1)) return call.out_of_memory();
  __builtin_memset(values.data<void>(), 0, static_cast<size_t>(values.count() * element_size(values.type())));
  const TableRows key_rows(call, keys), value_rows(call, values);
  int64_t row = 0;
  for (uint32_t index = 0; index < table.header.slot_count; ++index) {
    if (table.slot(index).record == 0) continue;
    const TableEntry entry = table.entry(table.slot(index));
    if (const Status status = key_rows.decode(entry.key, row)) return status;
    if (const Status status = value_rows.decode(entry.value, row++)) return status;
  }
  for (; row < rows; ++row) {
    if (const Status status = key_rows.decode(table.reserved_key(0), row)) return status;
  }
  return check_table_is_ready(call, table);
}

}  // namespace
}  // namespace ingot::rt
