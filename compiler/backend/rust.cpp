#include "compiler/backend/rust.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/backend/common/embedded.h"

namespace ingot {
namespace {

using Names = std::vector<std::string>;

// Those that are not keywords of C++ too, since no field has such a name.
constexpr std::string_view kKeywords =
    " abstract as async await become box crate dyn final fn gen impl in let loop macro match mod move mut override priv"
    " pub ref self Self super trait type typeof unsafe unsized use where yield _ ";

Names rust_names(Names names) {
  for (std::string& name : names) {
    if (kKeywords.find(" " + name + " ") == std::string_view::npos) continue;
    std::string renamed = name + "_";
    while (std::ranges::count(names, renamed) > 0) renamed += "_";
    name = renamed;
  }
  return names;
}

std::string rust_type(DType type) {
  if (type == DType::String) return "Bytes<'a>";
  if (type == DType::C64) return "[f32; 2]";
  return is_half(type) ? "u16" : std::string(to_string(type));
}

std::string fields(const std::vector<loop::Port>& ports, const Names& names) {
  std::string text;
  for (size_t i = 0; i < ports.size(); ++i) {
    const loop::Port& port = ports[i];
    text +=
        fmt::format("        /// `{}`: {}{}\n        pub {}: Tensor<'a, {}, {}>,\n", comment_text(port.name),
                    to_string(port.dtype), describe_sizes(port), names[i], rust_type(port.dtype), port.sizes.size());
  }
  return text;
}

// A line for each field, from `format` with its name and its number.
std::string lines(const Names& names, const char* format) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) text += fmt::format(fmt::runtime(format), names[i], i);
  return text;
}

std::string entry_text(const loop::Entry& entry, const EntryNames& names) {
  const Names inputs = rust_names(names.inputs), outputs = rust_names(names.outputs);
  return fill_template("entry.rs.in", {{"scope", names.key.empty() ? "" : names.key + "_"},
                                       {"suffix", names.key.empty() ? "" : "_" + names.key},
                                       {"prefix", names.prefix},
                                       {"input_lifetime", inputs.empty() ? "" : "<'a>"},
                                       {"output_lifetime", outputs.empty() ? "" : "<'a>"},
                                       {"input_fields", fields(entry.inputs, inputs)},
                                       {"output_fields", fields(entry.outputs, outputs)},
                                       {"input_count", std::to_string(inputs.size())},
                                       {"output_count", std::to_string(outputs.size())},
                                       {"inputs", lines(inputs, "                input(\"{0}\", &inputs.{0})?,\n")},
                                       {"outputs", lines(outputs, "                    {0}: output(&made[{1}]),\n")}});
}

}  // namespace

std::string rust_module(const Blueprint& blueprint) {
  std::string entries;
  for (size_t i = 0; i < blueprint.entries.size(); ++i) {
    entries += entry_text(blueprint.module.entries[i], blueprint.entries[i]);
  }
  return fill_template("model.rs.in", {{"name", blueprint.options.name},
                                       {"triple", blueprint.module.target.triple},
                                       {"alignment", std::to_string(blueprint.memory.alignment)},
                                       {"entries", entries},
                                       {"threads", fill_template("threads.rs.in", {})}});
}

}  // namespace ingot
