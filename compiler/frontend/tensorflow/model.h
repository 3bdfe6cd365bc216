// A model as the loader found it, whatever its format.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/frontend/load_options.h"
#include "compiler/frontend/tensorflow/graph.h"

namespace ingot::tf {

// A block of a tensor.
struct Box {
  Ints start, shape;
};

class Checkpoint {
 public:
  struct Entry {
    DataType type = DataType::Invalid;
    Ints shape;
  };

  virtual ~Checkpoint() = default;
  virtual const std::string& path() const = 0;
  virtual const std::map<std::string, Entry>& entries() const = 0;
  // The whole tensor or a part of it, put together from its slices, with checksums verified. Throws UserError.
  virtual Array read(const std::string& key, const std::optional<Box>& part = std::nullopt) const = 0;
  // Every file that it consists of.
  virtual std::vector<std::string> files() const = 0;
};

struct SignatureTensor {
  std::string key;
  std::string tensor;
  DataType type = DataType::Invalid;
  PartialShape shape;
};

struct Signature {
  // Sorted by key.
  std::vector<SignatureTensor> inputs, outputs;
};

struct Model {
  std::string path;
  // For people: "SavedModel (binary)".
  std::string format;
  // The TensorFlow release that wrote it, if the file says.
  std::string written_by;
  // Relative file names in the graph resolve here.
  std::string folder;
  Graph graph;
  std::vector<std::string> tags;
  std::vector<std::vector<std::string>> all_tag_sets;
  // Without the init op's pseudo-signature.
  std::map<std::string, Signature> signatures;
  // The collections that list nodes or tensors.
  std::map<std::string, std::vector<std::string>> collections;
  // The SavedModel's init op, or the MetaGraph's table initialisers.
  std::vector<std::string> init_nodes;
  // From the SaverDef, or empty.
  std::string restore_op;
  // For a TensorFlow 2 SavedModel's variables and tables, by node: how their keys start, as in "model/dense/kernel".
  std::map<std::string, std::string> object_paths;
  // The tensors that stand for asset files, each with the file's path.
  std::map<std::string, std::string> assets;
  // Null if none was given or found.
  std::shared_ptr<const Checkpoint> checkpoint;
  // Every file that was read to make `graph`.
  std::vector<std::string> files;
};

// Tells the format from the content. Throws UserError.
Model load_model(const LoadOptions& options);

}  // namespace ingot::tf
