// Decodes a model's tensors, from the file itself or from its external data.
#pragma once

#include <set>

#include "compiler/frontend/onnx/model.h"

namespace ingot::onnx {

int element_type_of(const StoredTensor& tensor);
Ints shape_of(const StoredTensor& tensor);
// What it takes once decoded, without its strings' text. Saturates.
int64_t decoded_bytes(const StoredTensor& tensor);

class TensorReader {
 public:
  TensorReader(const Model& model, bool allows_outside_files)
      : model_(model), allows_outside_files_(allows_outside_files) {}

  // Four-bit integers are widened to eight bits. Throws UserError.
  Array read(const StoredTensor& tensor);
  // The files of external data that have been read.
  const std::set<std::string>& files() const { return files_; }

 private:
  Array read_dense(const proto::onnx::Tensor& tensor);
  Array read_sparse(const proto::onnx::SparseTensor& tensor);
  Array read_external(const proto::onnx::Tensor& tensor, DType dtype, const Ints& shape);
  std::string external_path(const std::string& location) const;

  const Model& model_;
  bool allows_outside_files_;
  std::set<std::string> files_;
};

}  // namespace ingot::onnx
