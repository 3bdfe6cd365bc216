#include "compiler/frontend/node_count.h"

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>

#include <vector>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/protobuf_outline.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

using google::protobuf::Descriptor;

// Live or not.
constexpr int kMaxFileNodes = 2 * kMaxLiveNodes;
// No parser goes deeper.
constexpr size_t kMaxMessageDepth = 1000;

}  // namespace

void require_few_nodes(const std::string& path, std::string_view bytes, const Descriptor& file,
                       const Descriptor& node) {
  int count = 0;
  std::vector<std::pair<const Descriptor*, std::string_view>> open = {{&file, bytes}};
  while (!open.empty() && open.size() < kMaxMessageDepth) {
    const std::optional<WireField> field = take_field(open.back().second);
    if (!field) {
      open.pop_back();
      continue;
    }
    const auto* declared = open.back().first->FindFieldByNumber(static_cast<int>(field->number));
    if (!field->is_delimited || !declared || !declared->message_type()) continue;
    open.emplace_back(declared->message_type(), field->payload);
    if (declared->message_type() == &node && ++count > kMaxFileNodes) {
      throw UserError(fmt::format("'{}' has more than {} nodes", path, kMaxFileNodes))
          .help("export only what the outputs need, and write repeated steps as a loop");
    }
  }
}

}  // namespace ingot
