#include "compiler/api/manifest.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/json.h"
#include "compiler/backend/common/names.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/target/targets.h"

namespace ingot {
namespace {

// Goes up when an older Ingot would misread the file. New keys alone do not change it.
constexpr int kFormatVersion = 1;

DType parse_type(const std::string& name) {
  for (int number = static_cast<int>(DType::Bool); number <= static_cast<int>(DType::String); ++number) {
    if (long_type_name(static_cast<DType>(number)) == name) return static_cast<DType>(number);
  }
  throw std::invalid_argument("unknown type");
}

// JSON holds only UTF-8, and an .npz file's keys no zero byte. Other names are escaped, which keeps them apart.
std::string portable_name(const std::string& name) {
  const bool survives = Json::parse(to_text(name)) == name && name.find('\0') == std::string::npos;
  return survives ? name : comment_text(name);
}

Json write_ports(const std::vector<loop::Port>& ports) {
  Json list = Json::array();
  for (const loop::Port& port : ports) {
    Json shape = Json::array();
    for (const loop::PortSize& size : port.sizes) {
      Json free_size = Json::object();
      if (!size.name.empty()) free_size["name"] = size.name;
      if (size.bound >= 0) free_size["bound"] = size.bound;
      shape.push_back(size.fixed >= 0 ? Json(size.fixed) : free_size);
    }
    list.push_back({{"name", portable_name(port.name)}, {"type", long_type_name(port.dtype)}, {"shape", shape}});
    if (port.scale != 0) list.back().update({{"scale", port.scale}, {"zero_point", port.zero_point}});
  }
  return list;
}

std::vector<loop::Port> read_ports(const Json& list) {
  std::vector<loop::Port> ports;
  for (const Json& item : list) {
    loop::Port port{item.at("name"), parse_type(item.at("type"))};
    for (const Json& size : item.at("shape")) {
      port.sizes.push_back(size.is_object()
                               ? loop::PortSize{-1, size.value("name", ""), size.value("bound", int64_t{-1})}
                               : loop::PortSize{size.get<int64_t>()});
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

void write_outline(const Manifest::Function& function, Json& json) {
  for (const loop::Step& step : function.steps) json["steps"].push_back({step.kind, step.depth, step.name, step.nodes});
  for (const loop::PlannedBuffer& buffer : function.buffers)
    json["buffers"].push_back({buffer.node, buffer.bytes, buffer.first_step, buffer.last_step, buffer.writers});
}

void read_outline(const Json& json, Manifest::Function& function) {
  for (const Json& step : json.value("steps", Json::array()))
    function.steps.push_back({step.at(0), step.at(1), step.at(2), step.at(3)});
  for (const Json& buffer : json.value("buffers", Json::array()))
    function.buffers.push_back({buffer.at(0), -1, buffer.at(1), buffer.at(2), buffer.at(3), buffer.at(4)});
}

// The next compile deletes these, so none may lead out of the folder.
std::vector<std::string> read_paths(const Json& list) {
  auto paths = list.get<std::vector<std::string>>();
  for (const std::string& path : paths) {
    if (path.starts_with('/') || ("/" + path + "/").find("/../") != std::string::npos) {
      throw std::invalid_argument("a path leads out of the folder");
    }
  }
  return paths;
}

Manifest from_json(const Json& json) {
  Manifest manifest{.name = json.at("name"),
                    .triple = json.at("target"),
                    .cpus = json.at("cpus"),
                    .sanitizers = json.at("sanitizers"),
                    .custom_ops = json.at("custom_ops"),
                    .files = read_paths(json.at("files")),
                    .other_files = read_paths(json.at("other_files")),
                    .digests = json.value("digests", Json::object()),
                    .code_id = std::stoull(json.value("code_id", "0"), nullptr, 16)};
  for (const Json& function : json.at("functions")) {
    manifest.functions.push_back(
        {function.at("name"), read_ports(function.at("inputs")), read_ports(function.at("outputs"))});
    read_outline(function, manifest.functions.back());
  }
  if (manifest.functions.empty()) throw std::invalid_argument("it lists no function");
  return manifest;
}

}  // namespace

bool Manifest::is_profiled() const {
  return std::ranges::any_of(functions, [](const Function& function) { return !function.steps.empty(); });
}

Manifest make_manifest(const std::string& name, const loop::Module& module, const std::vector<std::string>& files) {
  Manifest manifest{.name = name,
                    .triple = module.target.triple,
                    .cpus = cpu_names(module.target),
                    .custom_ops = module.foreign_functions,
                    .files = files};
  for (const loop::Entry& entry : module.entries) {
    manifest.functions.push_back({entry.name, entry.inputs, entry.outputs});
    if (module.timers.empty()) continue;
    manifest.functions.back().steps = entry.steps;
    manifest.functions.back().buffers = entry.buffers;
  }
  return manifest;
}

std::string to_json(const Manifest& manifest) {
  Json functions = Json::array();
  for (const Manifest::Function& function : manifest.functions) {
    functions.push_back({{"name", function.name},
                         {"inputs", write_ports(function.inputs)},
                         {"outputs", write_ports(function.outputs)}});
    write_outline(function, functions.back());
  }
  return to_text({{"format_version", kFormatVersion},
                  {"ingot_version", INGOT_VERSION},
                  {"name", manifest.name},
                  {"target", manifest.triple},
                  {"cpus", manifest.cpus},
                  {"sanitizers", manifest.sanitizers},
                  {"functions", functions},
                  {"custom_ops", manifest.custom_ops},
                  {"files", manifest.files},
                  {"other_files", manifest.other_files},
                  {"digests", manifest.digests},
                  {"code_id", fmt::format("{:x}", manifest.code_id)}});
}

Manifest read_manifest(const std::string& folder, const std::string& name) {
  const std::string path = join_path(folder, name);
  if (!is_file(path)) {
    throw UserError(fmt::format("'{}' is not a folder that `ingot compile` wrote: there is no '{}'", folder, path))
        .help("compile the model with `ingot compile MODEL -o DIR`, and pass that DIR");
  }
  const std::string text = read_file(path);
  try {
    const Json json = Json::parse(text);
    if (json.at("format_version") == kFormatVersion) return from_json(json);
  } catch (const std::exception& error) {
    throw UserError(fmt::format("'{}' is damaged, or is not Ingot's: {}", path, error.what()))
        .help("compile the model into a new folder");
  }
  throw UserError(fmt::format("'{}' was written by a newer version of Ingot", path))
      .help("use that version, or compile the model into a new folder");
}

std::string describe(const loop::Port& port) { return long_type_name(port.dtype) + describe_sizes(port); }

}  // namespace ingot
