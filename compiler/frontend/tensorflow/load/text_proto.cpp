#include "compiler/frontend/tensorflow/load/text_proto.h"

#include <fmt/core.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "compiler/support/encoding.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/support/near_names.h"
#include "proto/model.pb.h"

namespace ingot::tf {
namespace {

namespace pb = google::protobuf;

constexpr int kMaxNesting = 100;

// Unknown fields are skipped, but skipping a mistyped one would change the model in silence. The schemas of attributes
// and tensors are complete, so there any unknown field is a mistake. Nodes and graphs have fields that Ingot leaves
// out, so there only a name close to a known one is.
bool is_mistyped(const pb::Descriptor& message, const std::string& field, std::vector<std::string>& near) {
  std::vector<std::string> known;
  for (int i = 0; i < message.field_count(); ++i) known.emplace_back(message.field(i)->name());
  near = near_names(field, known, 1);
  const auto is_one_of = [&](std::initializer_list<const pb::Descriptor*> types) {
    return std::find(types.begin(), types.end(), &message) != types.end();
  };
  return is_one_of({proto::AttrEntry::descriptor(), proto::Attr::descriptor(), proto::AttrList::descriptor(),
                    proto::Tensor::descriptor(), proto::Shape::descriptor(), proto::Shape::Dim::descriptor(),
                    proto::TfcompileConfig::TensorId::descriptor()}) ||
         (!near.empty() &&
          is_one_of({proto::Node::descriptor(), proto::Graph::descriptor(), proto::TfcompileConfig::descriptor()}));
}

// Keeps the first error.
class Diagnostics : public pb::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view text) override { fail(line, column, std::string(text)); }
  void RecordWarning(int line, int column, absl::string_view text) override { warn(line, column, std::string(text)); }
#else
  void AddError(int line, int column, const std::string& text) override { fail(line, column, text); }
  void AddWarning(int line, int column, const std::string& text) override { warn(line, column, text); }
#endif

  // "line:column: what"
  const std::string& error() const { return error_; }

 private:
  void fail(int line, int column, const std::string& text) {
    if (error_.empty()) error_ = fmt::format("{}:{}: {}", line + 1, column + 1, text.substr(0, 200));
  }

  // The parser tells of a skipped field only in words: Message type "T" has no field named "f".
  void warn(int line, int column, const std::string& text) {
    if (!seen_.insert(text).second) return;
    std::vector<std::string> quoted;
    for (size_t open = text.find('"'); open != std::string::npos;) {
      const size_t close = text.find('"', open + 1);
      if (close == std::string::npos) break;
      quoted.push_back(text.substr(open + 1, close - open - 1));
      open = text.find('"', close + 1);
    }
    if (quoted.size() != 2) return;
    const pb::Descriptor* message = pb::DescriptorPool::generated_pool()->FindMessageTypeByName(quoted[0]);
    std::vector<std::string> near;
    if (message == nullptr || !is_mistyped(*message, quoted[1], near)) return;
    fail(line, column,
         fmt::format("unknown field '{}'{}", quoted[1], near.empty() ? "" : "; did you mean '" + near[0] + "'?"));
  }

  std::string error_;
  std::set<std::string> seen_;
};

// Text spells out the message inside an Any, under TensorFlow's name for it.
class AnyTypes : public pb::TextFormat::Finder {
 public:
  const pb::Descriptor* FindAnyType(const pb::Message&, const std::string&, const std::string& name) const override {
    return name == "tensorflow.AssetFileDef" ? proto::AssetFile::descriptor() : proto::Ignored::descriptor();
  }
};

}  // namespace

bool decode_if_text(std::string& bytes) {
  bytes = decode_text(std::move(bytes));
  // In a binary file, the tag of the first node's op is a control character.
  const std::string_view start = std::string_view(bytes).substr(0, 1 << 16);
  const auto is_control = [](unsigned char byte) { return byte < ' ' && std::isspace(byte) == 0; };
  if (std::ranges::any_of(start, is_control)) return false;
  // To the parser, a comment would run on past a carriage return and hide the rest of the file.
  if (bytes.find('\n') == std::string::npos) std::ranges::replace(bytes, '\r', '\n');
  return true;
}

std::string first_field_name(std::string_view text) {
  pb::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  Diagnostics ignored;
  pb::io::Tokenizer tokenizer(&stream, &ignored);
  tokenizer.set_comment_style(pb::io::Tokenizer::SH_COMMENT_STYLE);
  return tokenizer.Next() ? tokenizer.current().text : "";
}

void parse_text(const std::string& path, std::string_view text, pb::Message& message) {
  Diagnostics diagnostics;
  const AnyTypes any_types;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&diagnostics);
  parser.SetFinder(&any_types);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxNesting);
  pb::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  if (parser.Parse(&stream, &message) && diagnostics.error().empty()) return;
  UserError error(fmt::format("{}:{}", path, diagnostics.error()));
  const size_t last_line = std::count(text.begin(), text.end(), '\n') + 1;
  if (diagnostics.error().starts_with(fmt::format("{}:", last_line))) {
    error.note("that is the last line, so the file may be truncated or lack a closing brace");
  }
  throw UserError(error);
}

void read_text_file(const std::string& path, pb::Message& message) {
  std::string text = read_file(path);
  if (text.size() > INT32_MAX || !decode_if_text(text)) throw UserError(fmt::format("'{}' is not a text file", path));
  parse_text(path, text, message);
}

}  // namespace ingot::tf
