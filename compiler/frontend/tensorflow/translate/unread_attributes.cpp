// The attributes that may go unread, because they cannot change a result.
#include "compiler/frontend/tensorflow/translate/unread_attributes.h"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::tf {
namespace {

struct Harmless {
  // How the op's name starts.
  std::string_view op;
  std::string_view attribute;
};

// clang-format off
constexpr Harmless kHarmless[] = {
    // Where and how fast TensorFlow runs the op.
    {"", "use_cudnn_on_gpu"}, {"", "use_locking"}, {"", "swap_memory"}, {"", "parallel_iterations"},
    {"", "config"}, {"", "config_proto"}, {"", "executor_type"}, {"VarHandleOp", "allowed_devices"},
    {"SparseMatMul", "a_is_sparse"}, {"SparseMatMul", "b_is_sparse"}, {"SparseCross", "internal_type"},
    {"QuantizedMatMul", "Tactivation"},
    // The type of the result decides.
    {"SparseCross", "hashed_output"}, {"RaggedCross", "hashed_output"},
    // Gradients.
    {"", "grad_a"}, {"", "grad_b"}, {"", "grad_x"}, {"", "grad_y"}, {"", "sparse_gradient"},
    {"PreventGradient", "message"},
    // Names and printouts.
    {"", "frame_name"}, {"", "tensor_array_name"}, {"", "stack_name"}, {"", "var_name"}, {"", "debug_name"},
    {"Assert", "summarize"}, {"Print", "summarize"}, {"Print", "message"}, {"Print", "first_n"},
    {"Print", "output_stream"}, {"Print", "end"},
    // The lengths of lists that the inputs or other attributes give too.
    {"", "N"}, {"_Fused", "num_args"}, {"_Fused", "num_host_args"}, {"Ragged", "num_row_partition_tensors"},
    {"Ragged", "RAGGED_RANK"}, {"Ragged", "PARAMS_RAGGED_RANK"}, {"", "Nsparse"}, {"Parse", "Ndense"},
    {"Parse", "num_sparse"}, {"Parse", "Ncontext_sparse"}, {"Parse", "Ncontext_dense"},
    {"Parse", "Nfeature_list_sparse"}, {"Parse", "Nfeature_list_dense"},
    // Hints for TensorFlow's shape inference.
    {"", "output_shapes"}, {"PlaceholderWithDefault", "shape"}, {"AccumulateNV2", "shape"}, {"ParallelConcat", "shape"},
    {"TensorArray", "identical_element_shapes"},
    // Permissions to skip work. Ingot always checks indices, sorts, and clears memory.
    {"Gather", "validate_indices"}, {"ResourceGather", "validate_indices"}, {"TopK", "sorted"}, {"Empty", "init"},
};
// clang-format on

bool is_listed(const Node& node, std::string_view name) {
  return std::any_of(std::begin(kHarmless), std::end(kHarmless),
                     [&](const Harmless& entry) { return entry.attribute == name && node.op.starts_with(entry.op); });
}

// Most type attributes only repeat the type of an operand or a result. Around handles and lists they cannot be checked.
bool repeats_a_type(DataType type, const std::vector<Item>& inputs, const std::vector<Item>& outputs) {
  const auto may_have_it = [&](const Item& item) {
    return !item.is(Item::Kind::Tensor) || item.value->dtype() == to_dtype(type) ||
           (item.ragged && type == DataType::Variant);
  };
  return outputs.empty() || std::any_of(inputs.begin(), inputs.end(), may_have_it) ||
         std::any_of(outputs.begin(), outputs.end(), may_have_it);
}

bool is_list_of_types_or_empty(const Attr& attr) {
  const auto* list = std::get_if<std::vector<Attr>>(&attr.value);
  if (!list) return std::holds_alternative<std::monostate>(attr.value);
  return list->empty() || std::holds_alternative<DataType>(list->front().value);
}

}  // namespace

void refuse_unread_attributes(const FlatNode& node, const std::vector<Item>& inputs, const std::vector<Item>& outputs) {
  for (const auto& [name, attr] : node.def->attrs) {
    // Those with an underscore are the notes of TensorFlow's own tools.
    if (attr.was_read || name.starts_with('_') || is_list_of_types_or_empty(attr)) continue;
    const auto* type = std::get_if<DataType>(&attr.value);
    if ((type && repeats_a_type(*type, inputs, outputs)) || is_listed(*node.def, name)) continue;
    throw error_at(
        node, fmt::format("Ingot does not implement its attribute '{}'{}", name, type ? " as " + to_string(*type) : ""))
        .help("if the attribute has its default value, export the model with strip_default_attrs=True")
        .help("or bind the op to a C function of yours, with --custom-op");
  }
}

}  // namespace ingot::tf
