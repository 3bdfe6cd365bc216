// Unpacked, a node takes some twenty times its bytes in a protobuf file. So a file's nodes are counted first.
#pragma once

#include <string>
#include <string_view>

namespace google::protobuf {
class Descriptor;
}  // namespace google::protobuf

namespace ingot {

// `bytes` is a message of type `file`, which holds messages of type `node` at any depth. Throws UserError if those are
// too many. Damage is left for the parser to find.
void require_few_nodes(const std::string& path, std::string_view bytes, const google::protobuf::Descriptor& file,
                       const google::protobuf::Descriptor& node);

}  // namespace ingot
