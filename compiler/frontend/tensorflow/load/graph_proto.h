// From protobuf messages to the plain data of graph.h.
#pragma once

#include "compiler/frontend/tensorflow/graph.h"
#include "proto/graph.pb.h"

namespace ingot::tf {

DataType to_data_type(proto::DataType type);
// Throws UserError for a type that Ingot lacks.
DType require_dtype(DataType type);
Ints to_sizes(const proto::Shape& shape);
PartialShape to_partial_shape(const proto::Shape& shape);

// How many elements the tensor's list of values holds.
int64_t listed_count(const proto::Tensor& tensor, DType dtype);
// The type and shape are given apart, since a V1 checkpoint's tensors have neither. Throws UserError.
Array decode_tensor(const proto::Tensor& tensor, DType dtype, const Ints& shape);

// Moves the tensors out of `graph`, so that weights are not held twice.
Graph take_graph(proto::Graph& graph);

}  // namespace ingot::tf
