// Which checkpoint entry holds which variable. The saver's restore op says so; names are only the fallback.
#pragma once

#include <map>

#include "compiler/frontend/tensorflow/import.h"
#include "compiler/frontend/tensorflow/structure/flatten.h"

namespace ingot::tf {

// Nodes with the same key are one variable, or one table.
std::string resource_key(const FlatNode& node);

struct SavedTensor {
  std::string key;
  // For a part of a partitioned variable, "4 6 0,2:-": the whole shape, then the start and length on each axis.
  std::string slice;
  // Whether the restore op lets the saved shape replace the variable's.
  bool may_reshape = false;
};

struct SavedTable {
  Node table;
  // The constants that a dense table takes as inputs.
  std::vector<Node> markers;
  SavedTensor keys, values;
};

class Restorer {
 public:
  Restorer(const Model& model, const ImportOptions& options, const GraphIndex& index);

  // With --rename applied.
  SavedTensor find_variable(const std::string& resource_key, const std::string& name) const;
  const std::map<std::string, SavedTable>& tables() const { return tables_; }

  // The type and shape of what read() would give. Empty if the checkpoint lacks the key.
  std::optional<Checkpoint::Entry> describe(const SavedTensor& saved) const;
  Array read(const SavedTensor& saved) const;

 private:
  void follow_restore_op(const GraphIndex& index);
  std::optional<std::string> renamed(const std::string& name) const;

  const Model& model_;
  const ImportOptions& options_;
  std::map<std::string, SavedTensor> variables_;
  std::map<std::string, SavedTable> tables_;
  // The parts of a partitioned variable come one after another.
  mutable std::pair<std::string, Array> last_whole_;
};

}  // namespace ingot::tf
