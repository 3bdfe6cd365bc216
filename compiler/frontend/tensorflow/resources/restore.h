// Which checkpoint entry holds which variable or table. The saver says so, or else the object graph. A variable's name
// is its key only where the graph says nothing against that.
#pragma once

#include <set>

#include "compiler/frontend/tensorflow/import.h"
#include "compiler/frontend/tensorflow/resources/saver.h"

namespace ingot::tf {

struct SavedVariable : SavedTensor {
  // Why `key` may not be used, or empty: "is not restored by the graph's saver".
  std::string objection;
  // If savers disagree about the key, their restore ops.
  std::vector<std::string> savers;
  // See Restoration::is_computed.
  bool is_computed = false;
};

// The part that `saved.slice` names, of a tensor of this shape. Throws UserError.
Box parse_box(const SavedTensor& saved, const Ints& whole);

class Restorer {
 public:
  Restorer(const Model& model, const ImportOptions& options, const GraphIndex& index);

  // These have --rename applied.
  SavedVariable find_variable(const std::string& resource_key, const std::string& name) const;
  // How the checkpoint's tensors get into a table, or into a variable that ops compute from them. Empty for others.
  std::optional<Restoration> find_steps(const FlatNode& resource) const;
  // The main graph's nodes that load from a checkpoint.
  const std::vector<std::string>& restoring_nodes() const { return restoring_nodes_; }

  // Whether some saver reads the key.
  bool is_claimed(const std::string& key) const { return claimed_keys_.contains(key); }

  // The type and shape of what read() would give. Empty if the checkpoint lacks the key.
  std::optional<Checkpoint::Entry> describe(const SavedTensor& saved) const;
  std::optional<Checkpoint::Entry> describe(const SavedVariable& saved) const;
  Array read(const SavedTensor& saved) const;

 private:
  std::vector<Restoration> candidates(const std::string& resource_key, const std::string& name) const;
  bool is_in_checkpoint(const Restoration& restoration) const;
  std::optional<std::string> renamed(const std::string& name) const;

  const Model& model_;
  const ImportOptions& options_;
  const GraphIndex& index_;
  std::vector<std::string> restoring_nodes_;
  // By resource_key(): what a saver named by --init loads, what the model's own savers load, and the objects' paths.
  std::multimap<std::string, Restoration> chosen_, restorations_;
  std::map<std::string, std::string> object_paths_;
  // The keys that some saver reads.
  std::set<std::string> claimed_keys_;
  bool has_saver_def_ = false;
};

}  // namespace ingot::tf
