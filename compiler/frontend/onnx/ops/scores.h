// What ai.onnx.ml's models share: rows of features in, and scores and labels out.
#pragma once

#include "compiler/frontend/onnx/op_context.h"

namespace ingot::onnx {

// The first of these attributes that the node has, as a constant vector. Fails if it has none, or of another type.
ir::Value* list_attribute(OpContext& ctx, std::initializer_list<std::string_view> names, TypeSet allowed);
// 0, 1, ..., count - 1
Ints first_numbers(int64_t count);
// A numeric input as [rows, features]. A vector is one row.
ir::Value* feature_rows(OpContext& ctx, int index, DType dtype);

// In the order of ONNX's numbers.
enum class PostTransform : uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };
// The attribute 'post_transform'.
PostTransform read_post_transform(OpContext& ctx);
ir::Value* transform_scores(ir::Builder& b, ir::Value* scores, PostTransform transform);

// The vector of a classifier's labels: strings or i64.
ir::Value* class_labels(OpContext& ctx);
// The label of each row's highest score.
ir::Value* best_labels(ir::Builder& b, ir::Value* labels, ir::Value* scores);
// From [rows, 1] scores of the second class to [rows, 2]. The two add up to `total`.
ir::Value* add_first_class(ir::Builder& b, ir::Value* scores, double total);

}  // namespace ingot::onnx
