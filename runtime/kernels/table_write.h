// Changing lookup tables. The table is the call's state. It is valid after any failure but a lack of memory, which
// the undo log repairs. Keys and values are [rows, width].
#pragma once

#include "runtime/text/table_format.h"

namespace ingot::rt {
namespace {

class TableEditor : public TableView {
 public:
  explicit TableEditor(Call& call)
      : TableView({reinterpret_cast<const char*>(call.state->data), call.state->size}),
        call_(call),
        key_buffer_(call),
        value_buffer_(call) {
    log(0, sizeof header);
  }

  // Calls `Status change(TableEntry)` for each row of the operands, until one fails. Without values, only keys are set.
  template <typename Change>
  Status for_each_row(Change change) {
    const bool has_values = call_.operand_count > 1;
    const TableRows keys(call_, call_.operands[0]), values(call_, call_.operands[has_values ? 1 : 0]);
    for (int64_t row = 0; row < call_.operands[0].size(0) && !is_damaged && !is_log_full_; ++row) {
      TableEntry entry{keys.encode(row, key_buffer_), {}};
      if (has_values) entry.value = values.encode(row, value_buffer_);
      if (key_buffer_.failed() || value_buffer_.failed()) return call_.out_of_memory();
      const Status status = change(entry);
      if (!is_damaged) save_header();
      if (status != kOk && !is_log_full_) return status;
    }
    if (is_log_full_) return call_.out_of_memory();
    return is_damaged ? fail_on_damaged_table(call_) : kOk;
  }

  void save_header() {
    if (!is_log_full_) write_unaligned(call_.state->data, header);
  }

  Status put(TableEntry entry) {
    const uint32_t hash = table_hash(entry.key);
    Search search = find(entry.key, hash);
    if (search.found && search.value.size == entry.value.size) {
      const int64_t at = search.value.data - bytes_.data;
      if (log(at, entry.value.size)) copy_bytes(call_.state->data + at, entry.value.data, entry.value.size);
      return kOk;
    }
    if (search.found) release(search.index);
    if (is_log_full_) return call_.out_of_memory();
    const bool is_full = 2 * (header.entry_count + int64_t{1}) > header.slot_count;
    const bool is_wasteful = int64_t{2} * header.dead_bytes > bytes_.size;
    if (is_full || is_wasteful) {
      if (const Status status = rebuild(is_full)) return status;
    }
    if (is_full || is_wasteful || search.found) search = find(entry.key, hash);
    if (is_damaged) return fail_on_damaged_table(call_);
    if (!reserve_bytes(bytes_.size + kTableRecordBytes + entry.key.size + entry.value.size))
      return call_.out_of_memory();
    append(entry, hash, search.index);
    return kOk;
  }

  void remove(Text key) {
    const Search search = find(key, table_hash(key));
    if (search.found) release(search.index);
  }

  void clear() {
    if (!log(0, bytes_.size)) return;
    header.slot_count = header.entry_count = header.dead_bytes = 0;
    set_size(slots_at());
    save_header();
  }

 private:
  // Whether those bytes may be overwritten. Once that is false, it stays so.
  bool log(int64_t offset, int64_t bytes) {
    is_log_full_ = is_log_full_ || !log_before_writing(call_.context, *call_.state, offset, bytes);
    return !is_log_full_;
  }

  void set_size(int64_t size) { call_.state->size = bytes_.size = size; }
  void set_slot(uint32_t index, TableSlot slot) {
    const int64_t at = slots_at() + index * kTableSlotBytes;
    if (log(at, kTableSlotBytes)) write_unaligned(call_.state->data + at, slot);
  }

  bool reserve_bytes(int64_t size) {
    State& state = *call_.state;
    if (size > INT32_MAX) return false;
    // Doubling keeps growth amortised; where memory is short, the exact size may still fit.
    const auto grow = [&](int64_t bytes) { return call_.context.reserve_state(&call_.context, &state, bytes); };
    if (size > state.capacity && !grow(size > 2 * state.capacity ? size : 2 * state.capacity) && !grow(size))
      return false;
    bytes_.data = reinterpret_cast<const char*>(state.data);
    return true;
  }

  void append(TableEntry entry, uint32_t hash, uint32_t index) {
    uint8_t* record = call_.state->data + bytes_.size;
    write_unaligned(record, static_cast<uint32_t>(entry.key.size));
    write_unaligned(record + 4, static_cast<uint32_t>(entry.value.size));
    copy_bytes(record + kTableRecordBytes, entry.key.data, entry.key.size);
    copy_bytes(record + kTableRecordBytes + entry.key.size, entry.value.data, entry.value.size);
    set_slot(index, {hash, static_cast<uint32_t>(bytes_.size - records_at() + 1)});
    set_size(bytes_.size + kTableRecordBytes + entry.key.size + entry.value.size);
    ++header.entry_count;
  }

  // Frees a slot, and moves later ones back so that no search stops early at the gap.
  void release(uint32_t gap) {
    const TableEntry dead = entry(slot(gap));
    header.dead_bytes += static_cast<uint32_t>(kTableRecordBytes + dead.key.size + dead.value.size);
    --header.entry_count;
    for (uint32_t start = gap, index = wrap(gap + 1); index != start && slot(index).record != 0;
         index = wrap(index + 1)) {
      if (wrap(index - slot(index).hash) < wrap(index - gap)) continue;
      set_slot(gap, slot(index));
      gap = index;
    }
    set_slot(gap, {0, 0});
  }

  // Writes the table afresh, without its dead records.
  Status rebuild(bool with_more_slots) {
    const int64_t slots = !with_more_slots ? header.slot_count : header.slot_count ? int64_t{2} * header.slot_count : 4;
    int64_t record_bytes = 0, entries = 0;
    for (uint32_t index = 0; index < header.slot_count; ++index) {
      if (slot(index).record == 0) continue;
      const TableEntry live = entry(slot(index));
      record_bytes += kTableRecordBytes + live.key.size + live.value.size;
      ++entries;
    }
    is_damaged |= entries != header.entry_count || record_bytes > bytes_.size || entries > slots / 2;
    if (is_damaged) return fail_on_damaged_table(call_);
    char* copy = call_.temporary<char>(bytes_.size);
    if (!copy || !log(0, bytes_.size) || !reserve_bytes(slots_at() + slots * kTableSlotBytes + record_bytes))
      return call_.out_of_memory();
    save_header();
    copy_bytes(copy, bytes_.data, bytes_.size);
    TableView old({copy, bytes_.size});
    clear();
    header.slot_count = static_cast<uint32_t>(slots);
    __builtin_memset(call_.state->data + slots_at(), 0, static_cast<size_t>(slots * kTableSlotBytes));
    set_size(records_at());
    for (uint32_t index = 0; index < old.header.slot_count; ++index) {
      const TableSlot moved = old.slot(index);
      if (moved.record == 0) continue;
      uint32_t free = wrap(moved.hash);
      while (slot(free).record != 0) free = wrap(free + 1);
      append(old.entry(moved), moved.hash, free);
    }
    save_header();
    return kOk;
  }

  Call& call_;
  TextWriter key_buffer_, value_buffer_;
  bool is_log_full_ = false;
};

// (keys, values, f32 load factor of a dense table)
inline Status table_insert(Call& call) {
  TableEditor table(call);
  const auto wanted = static_cast<float>(table.header.entry_count + call.operands[0].size(0));
  uint32_t& buckets = table.header.dense_buckets;
  while (buckets > 0 && buckets < 1 << 30 && wanted > static_cast<float>(buckets) * *call.operands[2].data<float>()) {
    buckets *= 2;
  }
  return table.for_each_row(
      [&](TableEntry entry) { return table.is_reserved(entry.key) ? fail_on_reserved_key(call) : table.put(entry); });
}

// (keys)
inline Status table_remove(Call& call) {
  TableEditor table(call);
  return table.for_each_row([&](TableEntry entry) {
    if (table.is_reserved(entry.key)) return fail_on_reserved_key(call);
    table.remove(entry.key);
    return kOk;
  });
}

// (keys, values): all that a mutable table is to hold. A dense table's rows are its buckets, some of them free.
inline Status table_import(Call& call) {
  TableEditor table(call);
  if (table.is_damaged) return fail_on_damaged_table(call);
  const int64_t rows = call.operands[0].size(0);
  if (table.header.dense_buckets > 0 && rows > 0) table.header.dense_buckets = static_cast<uint32_t>(rows);
  table.clear();
  return table.for_each_row([&](TableEntry entry) { return table.is_reserved(entry.key) ? kOk : table.put(entry); });
}

// (keys, values, whether a second initialisation must have as many rows): fills an immutable table, once.
inline Status table_initialize(Call& call) {
  TableEditor table(call);
  if (table.is_damaged) return fail_on_damaged_table(call);
  if (table.header.is_initialized) {
    const bool differs = int_operand(call, 2) != 0 && table.header.entry_count != call.operands[0].size(0);
    return differs ? call.fail("the table is already initialised, with other data") : kOk;
  }
  table.clear();
  const Status status = table.for_each_row([&](TableEntry entry) {
    const TableView::Search search = table.find(entry.key, table_hash(entry.key));
    if (!search.found) return table.put(entry);
    if (same_text(search.value, entry.value)) return kOk;
    if (call.operands[0].type() == Type::String) return call.fail("key '", entry.key, "' has two different values");
    const int64_t key =
        entry.key.size == 4 ? read_unaligned<int32_t>(entry.key.data) : read_unaligned<int64_t>(entry.key.data);
    return call.fail("key ", key, " has two different values");
  });
  table.header.is_initialized = status == kOk;
  table.save_header();
  return status;
}

}  // namespace
}  // namespace ingot::rt
