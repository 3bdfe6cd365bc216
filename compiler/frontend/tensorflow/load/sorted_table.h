// The sorted table that both checkpoint formats keep their records in. It is LevelDB's.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/support/function_ref.h"

namespace ingot::tf {

bool is_table_file(const std::string& path);

// Each block that is read has its checksum verified. Everything throws UserError.
class SortedTable {
 public:
  explicit SortedTable(const std::string& path);
  SortedTable(SortedTable&&) noexcept;
  ~SortedTable();

  const std::string& path() const;
  std::optional<std::string> find(const std::string& key) const;
  void for_each(FunctionRef<void(std::string_view key, std::string_view value)> visit) const;
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  struct Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace ingot::tf
