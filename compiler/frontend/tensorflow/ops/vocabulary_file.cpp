// Splits the file into lines and columns, and parses the keys and values.
#include "compiler/frontend/tensorflow/ops/vocabulary_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/text/parse_number.h"

namespace ingot::tf {
namespace {

// In place of a column's number.
constexpr int64_t kWholeLine = -2, kLineNumber = -1;

std::optional<std::string_view> nth_field(std::string_view text, char delimiter, int64_t index) {
  for (; index > 0; --index) {
    const size_t end = text.find(delimiter);
    if (end == std::string_view::npos) return std::nullopt;
    text.remove_prefix(end + 1);
  }
  return text.substr(0, text.find(delimiter));
}

bool parse_element(std::string_view field, Array& column, int64_t row) {
  const rt::Text text{field.data(), std::ssize(field)};
  switch (column.dtype()) {
    case DType::String: return column.set_string(row, field), true;
    case DType::I32: return rt::parse_integer(text, column.elements<int32_t>()[row]);
    case DType::I64: return rt::parse_integer(text, column.elements<int64_t>()[row]);
    case DType::F32: return rt::parse_float(text, column.elements<float>()[row]);
    case DType::F64: return rt::parse_float(text, column.elements<double>()[row]);
    default: return false;
  }
}

// TensorFlow takes the bytes as they are, so in such a file some or all of the words would never be found.
void refuse_hidden_words(const OpContext& ctx, const std::string& file_name, std::string_view contents) {
  using namespace std::string_view_literals;
  const auto refuse = [&](std::string_view fault) {
    ctx.refuse(fmt::format("the vocabulary '{}' {}", file_name, fault),
               "save it as UTF-8 without a byte order mark, with LF or CRLF line ends");
  };
  // Without a byte order mark, UTF-16 shows in its line ends: each has a zero byte beside it.
  const size_t line_end = contents.find('\n');
  const bool is_wide = line_end != contents.npos && (contents.substr(line_end).starts_with("\n\0"sv) ||
                                                     contents.substr(0, line_end + 1).ends_with("\0\n"sv));
  const auto zeros = std::ranges::count(contents, '\0');
  if (contents.starts_with("\xff\xfe") || contents.starts_with("\xfe\xff") ||
      (is_wide && zeros > std::ranges::count(contents, '\n'))) {
    refuse("is UTF-16 or UTF-32, so no word would match");
  }
  if (contents.starts_with("\xef\xbb\xbf")) refuse("starts with a byte order mark, so its first word would not match");
  const std::string_view text = contents.substr(0, contents.find_last_not_of("\r\n") + 1);
  if (text.find('\n') == text.npos && text.find('\r') != text.npos) {
    refuse("ends its lines with a carriage return alone, so all of it would be one word");
  }
}

}  // namespace

Vocabulary read_vocabulary(OpContext& ctx, const std::string& file_name, DType key_type, DType value_type) {
  const std::string delimiter = ctx.node().get<std::string>("delimiter", "\t");
  if (delimiter.size() != 1) ctx.fail("the delimiter must be one byte");
  std::string contents = ctx.read_file(file_name);
  refuse_hidden_words(ctx, file_name, contents);
  // TensorFlow drops every carriage return, not only those that end a line.
  std::erase(contents, '\r');
  // Editors leave blank lines at the end. They hold no word, and move no other word's number.
  contents.erase(contents.find_last_not_of('\n') + 1);

  const int64_t wanted = ctx.node().get<int64_t>("vocab_size", -1);
  std::vector<std::string_view> lines;
  for (std::string_view rest = contents; !rest.empty() && std::ssize(lines) != wanted;) {
    lines.push_back(*nth_field(rest, '\n', 0));
    if (lines.back().empty()) ctx.fail(fmt::format("line {} of '{}' is empty", lines.size(), file_name));
    rest.remove_prefix(std::min(rest.size(), lines.back().size() + 1));
  }
  if (wanted == 0) ctx.fail("the vocabulary's size cannot be 0");
  if (lines.empty()) ctx.fail(fmt::format("'{}' is empty", file_name));
  if (std::ssize(lines) < wanted) {
    ctx.fail(fmt::format("'{}' has {} lines, but the vocabulary's size is {}", file_name, lines.size(), wanted));
  }

  const auto is_padded = [](std::string_view line) { return line.ends_with(' ') || line.ends_with('\t'); };
  if (ctx.node().get<int64_t>("key_index") == kWholeLine && lines.size() > 1 && std::ranges::all_of(lines, is_padded)) {
    ctx.refuse(
        fmt::format("every line of the vocabulary '{}' ends in a space, which would be part of its word", file_name),
        "remove the spaces at the ends of the lines");
  }

  const auto read_column = [&](const char* attribute, DType dtype) {
    const auto index = ctx.node().get<int64_t>(attribute);
    if (index < kWholeLine || (index == kLineNumber && dtype != DType::I64)) {
      ctx.fail(fmt::format("attribute '{}' cannot be {} for {}", attribute, index, to_string(dtype)));
    }
    const auto offset = static_cast<Bits>(ctx.node().get<int64_t>("offset", 0));
    Array column(dtype, {std::ssize(lines)});
    for (int64_t row = 0; row < column.size(); ++row) {
      if (index == kLineNumber) {
        column.set_bits(row, offset + row);
        continue;
      }
      const auto field = index == kWholeLine ? lines[row] : nth_field(lines[row], delimiter[0], index);
      if (!field) ctx.fail(fmt::format("line {} of '{}' has no column {}", row + 1, file_name, index));
      if (!parse_element(*field, column, row)) {
        ctx.fail(fmt::format("line {} of '{}': '{}' is not a valid {}", row + 1, file_name, *field, to_string(dtype)));
      }
      // TensorFlow adds the offset to a parsed int32 too, though not to an int64.
      if (dtype == DType::I32) column.set_bits(row, wrap_bits(dtype, column.bits_at(row) + offset));
    }
    return column;
  };
  return {read_column("key_index", key_type), read_column("value_index", value_type)};
}

}  // namespace ingot::tf
