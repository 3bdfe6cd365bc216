// Protobuf's text format, as people and their editors leave it.
#pragma once

#include <string>
#include <string_view>

namespace google::protobuf {
class Message;
}

namespace ingot::tf {

// If `bytes` is text, makes it UTF-8 with no byte order mark and returns true.
bool decode_if_text(std::string& bytes);

// The name of the first field, past any comments.
std::string first_field_name(std::string_view text);

// Skips the fields that Ingot's schemas leave out, but not those that look mistyped. Throws UserError with the line.
void parse_text(const std::string& path, std::string_view text, google::protobuf::Message& message);
void read_text_file(const std::string& path, google::protobuf::Message& message);

}  // namespace ingot::tf
