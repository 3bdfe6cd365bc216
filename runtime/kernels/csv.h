// Records of comma-separated values (RFC 4180) into fields.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

// Reads the field at `at`, and moves past its delimiter. False if a quote or a line end is out of place.
inline bool read_csv_field(Text record, int64_t& at, char delimiter, bool has_quotes, TextWriter& out) {
  const bool quoted = has_quotes && at < record.size && record.data[at] == '"';
  for (at += quoted; at < record.size; ++at) {
    const char byte = record.data[at];
    if (quoted && byte == '"') {
      if (++at == record.size || record.data[at] == delimiter) return ++at, true;
      if (record.data[at] != '"') return false;
    } else if (!quoted) {
      if (byte == delimiter) break;
      if (byte == '\n' || byte == '\r' || (has_quotes && byte == '"')) return false;
    }
    out.add(byte);
  }
  ++at;
  return !quoted;
}

// (records[n], [delimiter, whether quotes are special], the text that means "missing", rising columns or none)
//   -> fields[columns, n], bool missing[columns, n]
inline Status csv_fields(Call& call) {
  const int64_t columns = call.results[0].size(0), rows = call.results[0].size(1);
  const auto delimiter = static_cast<char>(int_operand(call, 1, 0));
  const bool selects = call.operands[3].count() > 0;
  TextWriter field(call);
  for (int64_t row = 0; row < rows; ++row) {
    const Text record = text_operand(call, 0, row);
    const bool ends_empty = record.size > 0 && record.data[record.size - 1] == delimiter;
    int64_t kept = 0;
    for (int64_t at = 0, column = 0; !(selects && kept == columns); ++column, field.clear()) {
      while (at < record.size && (record.data[at] == '\n' || record.data[at] == '\r')) ++at;
      if (at >= record.size + ends_empty) break;
      if (!read_csv_field(record, at, delimiter, int_operand(call, 1, 1) != 0, field)) {
        return call.fail("record ", row, " has a misplaced quote or line end in field ", column);
      }
      if (selects && column != int_operand(call, 3, kept)) continue;
      if (kept++ >= columns) continue;
      const int64_t place = (kept - 1) * rows + row;
      call.results[1].data<bool>()[place] = field.size() == 0 || same_text(field.text(), text_operand(call, 2));
      if (const Status status = field.finish(call.results[0].data<String>()[place])) return status;
    }
    field.clear();
    if (kept != columns) return call.fail("record ", row, " has ", kept, " fields, not ", columns);
  }
  return kOk;
}

}  // namespace
}  // namespace ingot::rt
