// DecodeProto and EncodeProto. The descriptors are read here, so the library needs only a few numbers a field.
#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/ops/text_common.h"
#include "runtime/text/wire.h"

namespace ingot::tf {

using namespace ir;

namespace {

namespace pb = google::protobuf;
using Descriptor = pb::FieldDescriptor;

rt::WireType wire_type(const Descriptor& field) {
  switch (field.type()) {
    case Descriptor::TYPE_DOUBLE:
    case Descriptor::TYPE_FIXED64:
    case Descriptor::TYPE_SFIXED64: return rt::WireType::Fixed64;
    case Descriptor::TYPE_FLOAT:
    case Descriptor::TYPE_FIXED32:
    case Descriptor::TYPE_SFIXED32: return rt::WireType::Fixed32;
    case Descriptor::TYPE_STRING:
    case Descriptor::TYPE_BYTES:
    case Descriptor::TYPE_MESSAGE: return rt::WireType::Bytes;
    default: return rt::WireType::Varint;
  }
}

// A scalar of the field's own type.
Array default_value(const Descriptor& field) {
  const auto whole = [](DType dtype, auto number) {
    return Array::from_ints(dtype, {}, {static_cast<int64_t>(number)});
  };
  switch (field.cpp_type()) {
    case Descriptor::CPPTYPE_INT32: return whole(DType::I32, field.default_value_int32());
    case Descriptor::CPPTYPE_INT64: return whole(DType::I64, field.default_value_int64());
    case Descriptor::CPPTYPE_UINT32: return whole(DType::U32, field.default_value_uint32());
    case Descriptor::CPPTYPE_UINT64: return whole(DType::U64, field.default_value_uint64());
    case Descriptor::CPPTYPE_BOOL: return whole(DType::Bool, field.default_value_bool());
    case Descriptor::CPPTYPE_ENUM: return whole(DType::I32, field.default_value_enum()->number());
    case Descriptor::CPPTYPE_FLOAT: return Array::from_doubles(DType::F32, {}, {field.default_value_float()});
    case Descriptor::CPPTYPE_DOUBLE: return Array::from_doubles(DType::F64, {}, {field.default_value_double()});
    case Descriptor::CPPTYPE_STRING: return Array::from_strings({}, {std::string(field.default_value_string())});
    default: return Array(DType::String, {});
  }
}

// A tensor may be wider than its field. TensorFlow 1 kept unsigned fields in signed tensors.
bool can_hold(DType tensor, DType field) {
  const bool same_kind = (is_integer(tensor) && is_integer(field)) || (is_float(tensor) && is_float(field));
  return tensor == field || (same_kind && byte_size(tensor) >= byte_size(field));
}

pb::FileDescriptorSet read_descriptors(OpContext& ctx) {
  const std::string source = ctx.node().get<std::string>("descriptor_source", "local://");
  if (source.empty() || source == "local://") {
    ctx.refuse("the message's descriptor is not in the model, but in the program that exported it",
               "export with descriptor_source=b'bytes://' + a serialized FileDescriptorSet");
  }
  constexpr std::string_view kInline = "bytes://";
  pb::FileDescriptorSet files;
  if (!files.ParseFromString(source.starts_with(kInline) ? source.substr(kInline.size()) : ctx.read_file(source))) {
    ctx.fail("the descriptor source is not a FileDescriptorSet");
  }
  return files;
}

struct Fields {
  // An operand of the kernels.
  Value* codings;
  // In the op's order.
  std::vector<Array> defaults;
  std::vector<bool> is_repeated;
};

Fields compile_fields(OpContext& ctx, const std::vector<DType>& tensor_types) {
  pb::SimpleDescriptorDatabase database;
  const pb::FileDescriptorSet files = read_descriptors(ctx);
  for (const pb::FileDescriptorProto& file : files.file()) database.Add(file);
  const pb::DescriptorPool pool(&database);
  const auto message_name = ctx.node().get<std::string>("message_type");
  const pb::Descriptor* message = pool.FindMessageTypeByName(message_name);
  if (!message) ctx.fail(fmt::format("the descriptors have no valid message '{}'", message_name));
  const auto names = ctx.node().get<std::vector<std::string>>("field_names", {});
  if (names.size() != tensor_types.size()) ctx.fail("the fields and their types differ in number");

  std::vector<rt::FieldCoding> codings;
  std::vector<Array> defaults;
  std::vector<bool> is_repeated;
  for (const std::string& name : names) {
    const Descriptor* field = message->FindFieldByName(name);
    if (!field) field = pool.FindExtensionByName(name);
    if (!field || field->containing_type() != message)
      ctx.fail(fmt::format("'{}' has no field '{}'", message_name, name));
    if (field->type() == Descriptor::TYPE_GROUP) {
      ctx.refuse(fmt::format("field '{}' is a group", name), "declare it as a message");
    }
    const DType tensor_type = tensor_types[defaults.size()];
    const bool is_zigzag = field->type() == Descriptor::TYPE_SINT32 || field->type() == Descriptor::TYPE_SINT64;
    codings.push_back({field->number(), wire_type(*field), is_zigzag, field->is_repeated(), field->is_packed(),
                       std::ssize(defaults)});
    defaults.push_back(default_value(*field));
    is_repeated.push_back(field->is_repeated());
    if (!can_hold(tensor_type, defaults.back().dtype())) {
      ctx.fail(fmt::format("field '{}' does not fit a tensor of {}", name, to_string(tensor_type)));
    }
  }
  std::sort(codings.begin(), codings.end(), [](const auto& a, const auto& b) { return a.number < b.number; });
  for (size_t i = 1; i < codings.size(); ++i) {
    if (codings[i].number != codings[i - 1].number) continue;
    ctx.refuse(fmt::format("field '{}' is listed twice", names[codings[i].position]), "list it once");
  }
  return {records_constant(ctx.builder(), codings), std::move(defaults), std::move(is_repeated)};
}

void import_decode(OpContext& ctx) {
  Builder& b = ctx.builder();
  if (ctx.choice_attr("message_format", {"binary", "text"}) != 0 || ctx.node().get<bool>("sanitize", false)) {
    ctx.refuse("text messages and sanitizing need all of protobuf at run time",
               "export with message_format='binary' and sanitize=False");
  }
  Value* messages = string_input(ctx, 0);
  const std::vector<DType> output_types = ctx.dtypes_attr("output_types");
  const Fields fields = compile_fields(ctx, output_types);
  const Expr count = product(messages->shape());
  Values operands = {flatten(b, messages), fields.codings};
  std::vector<Type> types = {{DType::I32, {count, output_types.size()}}};
  for (size_t n = 0; n < output_types.size(); ++n) {
    operands.push_back(b.constant(fields.defaults[n]));
    types.push_back({fields.defaults[n].dtype(), {count, fields.is_repeated[n] ? Expr() : Expr(1)}});
  }
  const Values results = b.call("protobuf_decode", operands, types);
  for (size_t n = 0; n < results.size(); ++n) {
    Value* typed = cast_tensor(b, n == 0 ? DType::I32 : output_types[n - 1], results[n]);
    ctx.set_output(static_cast<int>(n), b.reshape(typed, join_axes({messages->shape(), {typed->size(1)}})));
  }
}

void import_encode(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* counts = typed_input(ctx, 0, type_set(DType::I32));
  require_min_rank(ctx, counts, 1);
  const Values values = ctx.inputs(1, ctx.input_count() - 1);
  std::vector<DType> types;
  for (const Value* tensor : values) types.push_back(tensor->dtype());
  const Fields fields = compile_fields(ctx, types);
  const Shape batch = axes_between(counts->shape(), 0, counts->rank() - 1);
  ctx.require_equal(counts->size(-1), values.size(), "the numbers of sizes and of fields");
  Values operands = {b.reshape(counts, {product(batch), values.size()}), fields.codings};
  for (size_t n = 0; n < values.size(); ++n) {
    require_min_rank(ctx, values[n], 1);
    require_same_shape(ctx, axes_between(values[n]->shape(), 0, values[n]->rank() - 1), batch, "the batches");
    operands.push_back(
        b.reshape(cast_tensor(b, fields.defaults[n].dtype(), values[n]), {product(batch), values[n]->size(-1)}));
  }
  ctx.set_outputs(b.call("protobuf_encode", operands, {{DType::String, batch}}));
}

}  // namespace

void add_protobuf_ops(OpTable& table) {
  const std::string limits = "The descriptors come from `bytes://` or a file. No groups.";
  table.begin_family("Protobufs");
  table.add({"DecodeProtoV2"}, import_decode,
            {limits + " Only binary messages, not sanitized.", {"sizes", "values*output_types"}});
  table.add({"EncodeProto"}, import_encode, {limits});
}

}  // namespace ingot::tf
