// `ingot ops`: the importers' tables of ops, which are also the source of docs/ops.md.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/api/json.h"
#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
#include "compiler/frontend/formats.h"
#include "compiler/support/join.h"

namespace ingot {
namespace {

constexpr std::string_view kMarkdownIntroduction = R"(# Supported ops

Ingot compiles {}.
Only the ops that the outputs need count, and `ingot inspect MODEL` lists those.
For any other op, `--custom-op` binds a C function of yours.

`ingot ops --markdown > docs/ops.md` writes this page.
)";

struct Family {
  std::vector<std::string> ops;
  // Each text, with the ops that it applies to.
  std::map<std::string, std::vector<std::string>> limits;
};

// By title.
std::map<std::string, Family> families(const Format& format) {
  std::vector<SupportedOp> ops = format.supported_ops();
  std::ranges::sort(ops, {}, &SupportedOp::name);
  std::map<std::string, Family> result;
  for (const SupportedOp& op : ops) {
    result[op.family].ops.push_back(op.name);
    if (!op.limits.empty()) result[op.family].limits[op.limits].push_back(op.name);
  }
  return result;
}

// "500 TensorFlow ops, 100 ONNX ops"
std::string op_counts() {
  std::vector<std::string> counts;
  for (const Format& format : formats()) {
    counts.push_back(fmt::format("{} {} ops", format.supported_ops().size(), format.name));
  }
  return join(counts);
}

std::string as_text() {
  std::string text;
  for (const Format& format : formats()) {
    for (const auto& [title, family] : families(format)) {
      text += fmt::format("{}: {}\n{}", format.name, title, wrap_list(family.ops));
      for (const auto& [limits, ops] : family.limits) text += fmt::format("  * {}: {}\n", join(ops), limits);
      text += '\n';
    }
  }
  return text + op_counts() + "\n";
}

std::vector<std::string> as_code(std::vector<std::string> names) {
  for (std::string& name : names) name = fmt::format("`{}`", name);
  return names;
}

std::string as_markdown() {
  std::string text = fmt::format(kMarkdownIntroduction, op_counts());
  for (const Format& format : formats()) {
    text += fmt::format("\n## {}\n", format.name);
    for (const auto& [title, family] : families(format)) {
      text += fmt::format("\n### {}\n\n{}", title, wrap_list(as_code(family.ops), ""));
      if (!family.limits.empty()) text += "\n| ops | limits |\n|---|---|\n";
      for (const auto& [limits, ops] : family.limits) text += fmt::format("| {} | {} |\n", join(as_code(ops)), limits);
    }
  }
  return text;
}

// "ops" is TensorFlow's list. Each other format's is under its name in "other_formats".
std::string as_json() {
  const auto list = [](const Format& format) {
    Json ops = Json::array();
    for (const SupportedOp& op : format.supported_ops()) {
      ops.push_back({{"op", op.name}, {"family", op.family}, {"limits", op.limits}});
    }
    return ops;
  };
  Json others = Json::object();
  for (const Format& format : formats().subspan(1)) others[std::string(format.name)] = list(format);
  return to_text({{"ops", list(formats().front())}, {"other_formats", others}});
}

}  // namespace

ExitStatus ops_command(OpsFormat format) {
  print_result(format == OpsFormat::Text ? as_text() : format == OpsFormat::Json ? as_json() : as_markdown());
  return kSuccess;
}

}  // namespace ingot
