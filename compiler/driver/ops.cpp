// `ingot ops`: the importer's table of ops, which is also the source of docs/ops.md.
#include <fmt/core.h>

#include <map>

#include "compiler/driver/commands.h"
#include "compiler/driver/console.h"
#include "compiler/driver/json.h"
#include "compiler/frontend/tensorflow/op_table.h"
#include "compiler/support/join.h"

namespace ingot {
namespace {

constexpr std::string_view kMarkdownIntroduction = R"(# Supported ops

Ingot compiles these {} TensorFlow ops. Only the ops that the outputs need count, and `ingot inspect MODEL` lists
those. For any other op, `--custom-op` binds a C function of yours.

`ingot ops --markdown > docs/ops.md` writes this page.
)";

struct Family {
  std::vector<std::string> ops;
  // Each text, with the ops that it applies to.
  std::map<std::string, std::vector<std::string>> limits;
};

std::map<std::string, Family> families() {
  std::map<std::string, Family> result;
  for (const auto& [name, entry] : tf::op_table().entries()) {
    result[entry.family].ops.push_back(name);
    if (!entry.limits.empty()) result[entry.family].limits[entry.limits].push_back(name);
  }
  return result;
}

std::string as_text() {
  std::string text;
  for (const auto& [title, family] : families()) {
    text += fmt::format("{}\n{}", title, wrap_list(family.ops));
    for (const auto& [limits, ops] : family.limits) text += fmt::format("  * {}: {}\n", join(ops), limits);
    text += '\n';
  }
  return text + fmt::format("{} ops\n", tf::op_table().entries().size());
}

std::vector<std::string> as_code(std::vector<std::string> names) {
  for (std::string& name : names) name = fmt::format("`{}`", name);
  return names;
}

std::string as_markdown() {
  std::string text = fmt::format(kMarkdownIntroduction, tf::op_table().entries().size());
  for (const auto& [title, family] : families()) {
    text += fmt::format("\n## {}\n\n{}", title, wrap_list(as_code(family.ops), ""));
    if (!family.limits.empty()) text += "\n| ops | limits |\n|---|---|\n";
    for (const auto& [limits, ops] : family.limits) text += fmt::format("| {} | {} |\n", join(as_code(ops)), limits);
  }
  return text;
}

std::string as_json() {
  Json ops = Json::array();
  for (const auto& [name, entry] : tf::op_table().entries()) {
    ops.push_back({{"op", name}, {"family", entry.family}, {"limits", entry.limits}});
  }
  return to_text({{"ops", ops}});
}

}  // namespace

ExitStatus ops_command(OpsFormat format) {
  print_result(format == OpsFormat::Text ? as_text() : format == OpsFormat::Json ? as_json() : as_markdown());
  return kSuccess;
}

}  // namespace ingot
