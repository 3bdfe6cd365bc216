#include "compiler/backend/backend.h"

#include <fmt/core.h>

#include "compiler/backend/archive.h"
#include "compiler/backend/common/blueprint.h"
#include "compiler/backend/common/embedded.h"
#include "compiler/backend/common/folder.h"
#include "compiler/backend/common/system_names.h"
#include "compiler/backend/cpp/project.h"
#include "compiler/backend/headers.h"
#include "compiler/backend/llvm/compile.h"
#include "compiler/backend/llvm/object_size.h"
#include "compiler/backend/rust.h"
#include "compiler/backend/shared_library.h"
#include "compiler/loop_ir/verifier.h"
#include "compiler/support/error.h"
#include "compiler/target/targets.h"
#include "runtime/model_table.h"

namespace ingot {
namespace {

void check_name(const std::string& name) {
  constexpr size_t kLongestName = 100;
  if (!is_identifier(name) || name[0] == '_' || name.size() > kLongestName) {
    throw UserError(fmt::format("'{}' cannot be a library's name", name))
        .help(fmt::format("--name takes a letter and then letters, digits and underscores, {} at most", kLongestName));
  }
  const std::string help = fmt::format("choose another, such as --name {}_model", name);
  if (to_upper(name) == "INGOT" || to_upper(name).starts_with("INGOT_")) {
    throw UserError(fmt::format("the name '{}' is reserved", name)).help("choose another with --name");
  }
  if (is_core_system_header(name)) {
    throw UserError(fmt::format("{}.h would hide the C library's header of that name", name)).help(help);
  }
  for (const char* function : kModelFunctions) {
    if (!is_system_symbol(name + "_" + function)) continue;
    throw UserError(fmt::format("{}_{} would replace the C library's function of that name", name, function))
        .help(help);
  }
}

void check_namespace(const std::string& whole) {
  for (size_t start = 0; !whole.empty() && start != std::string::npos;) {
    const size_t end = whole.find("::", start);
    const std::string part = whole.substr(start, end - start);
    if (!is_identifier(part) || is_reserved(part) || whole == "ingot" || (start == 0 && is_global_name(part))) {
      throw UserError(fmt::format("'{}' cannot be a C++ namespace", whole))
          .help("--namespace takes names like acme::speech");
    }
    start = end == std::string::npos ? end : end + 2;
  }
}

void check_ports(const std::vector<loop::Port>& ports, const char* kind) {
  for (const loop::Port& port : ports) {
    if (port.sizes.size() > INGOT_MAX_RANK) {
      throw UserError(
          fmt::format("{} '{}' has {} axes, and the limit is {}", kind, port.name, port.sizes.size(), INGOT_MAX_RANK))
          .help("reshape it in the graph, or name another tensor");
    }
    for (const loop::PortSize& size : port.sizes) {
      if (size.fixed <= INT32_MAX) continue;
      throw UserError(
          fmt::format("{} '{}' has a size of {}, and the limit is {}", kind, port.name, size.fixed, INT32_MAX));
    }
  }
}

// Code reaches its data by 32-bit offsets, and the rest of the user's program must fit in that range too.
void check_weights(const loop::Weights& weights) {
  constexpr int64_t kMaxBytes = int64_t{2000} << 20;
  if (weights.bytes <= kMaxBytes) return;
  throw UserError(
      fmt::format("the packed weights take more than {} MiB, which is the most that will link", kMaxBytes >> 20))
      .help("store them narrower, with --weights f16 or --weights int8")
      .help("or, on a 64-bit target, keep them apart with --weights-file");
}

std::vector<std::string> exported_symbols(const Blueprint& blueprint) {
  std::vector<std::string> symbols = {blueprint.options.name + "_descriptor"};
  for (const char* function : kModelFunctions) symbols.push_back(blueprint.options.name + "_" + function);
  for (const EntryNames& entry : blueprint.entries) {
    for (const char* function : kEntryFunctions) symbols.push_back(entry.prefix + "_" + function);
  }
  return symbols;
}

void link_shared(const Blueprint& blueprint, Folder& folder) {
  const LibraryOptions& options = blueprint.options;
  const SharedLibrary library{options.name, join_path(folder.path, fmt::format("lib{}.a", options.name)),
                              folder.add(fmt::format("lib{}.so", options.name))};
  if (options.backend == Backend::Llvm && can_link_without_compiler(blueprint.module.target)) {
    link_without_compiler(library);
  } else {
    link_with_compiler(library, c_compiler(blueprint.module.target), {});
  }
}

}  // namespace

void check_options(const LibraryOptions& options, const Target& target) {
  check_name(options.name);
  check_namespace(options.cpp_namespace);
  for (const auto& [name, field] : options.aliases) {
    if (is_identifier(field) && !is_reserved(field)) continue;
    throw UserError(fmt::format("--alias {}={}: '{}' cannot name a field in C and C++", name, field, field));
  }
  if (options.shared && target.system != System::Linux) {
    throw UserError(fmt::format("--shared is for Linux, and the target is {}", target.triple))
        .help(fmt::format("link lib{}.a into a shared library with that system's tools", options.name));
  }
  if (options.sanitize && target.system != System::Linux) {
    throw UserError(fmt::format("--sanitize is for Linux, and the target is {}", target.triple))
        .help("check the model on a Linux target first");
  }
  if (options.shared && !options.build) throw UserError("--shared needs a build, and --no-build forbids it");
  if (options.backend == Backend::Llvm) {
    if (options.weights_as_array) throw UserError("--weights-as-array is for --backend cpp");
    check_llvm_target(target);
  }
}

Library write_library(const loop::Module& module, const LibraryOptions& options, const std::string& path) {
  check_options(options, module.target);
  check_weights(module.weights);
  loop::verify(module);
  for (const loop::Entry& entry : module.entries) {
    check_ports(entry.inputs, "input");
    check_ports(entry.outputs, "output");
  }
  const Blueprint blueprint{module, options, lay_out_memory(module, options), name_entries(module, options)};

  Folder folder{real_path(path)};
  folder.write(options.name + ".h", c_header(blueprint));
  folder.write(options.name + ".hpp", cpp_header(blueprint));
  if (options.rust) folder.write(options.name + ".rs", rust_module(blueprint));
  for (const std::string name : {"ingot.h", "ingot.hpp", "ingot_threads.h"}) {
    folder.write(name, embedded_file("runtime/include/" + name));
  }

  const TemporaryFolder temporary(folder.path);
  const Objects objects{temporary / "model.o", temporary / "weights.o"};
  std::vector<ArchiveMember> members;
  if (options.backend == Backend::Cpp) {
    write_cpp_project(blueprint, folder);
    if (options.build) build_cpp_project(blueprint, folder, objects);
  } else {
    members = compile_with_llvm(blueprint, folder, objects);
  }

  Library library{{}, std::nullopt, module.weights.bytes, blueprint.memory};
  if (options.build) {
    library.code_bytes = loaded_bytes(objects.code);
    for (const ArchiveMember& member : members)
      library.code_bytes = library.code_bytes.value_or(0) + loaded_bytes(member.path).value_or(0);
    members.insert(members.begin(), {"model.o", objects.code, exported_symbols(blueprint)});
    members.push_back({"weights.o", objects.weights, {blueprint.weights_symbol()}});
    write_archive(folder.add(fmt::format("lib{}.a", options.name)), members, module.target.system);
    if (options.shared) link_shared(blueprint, folder);
  }
  library.files = std::move(folder.files);
  return library;
}

}  // namespace ingot
