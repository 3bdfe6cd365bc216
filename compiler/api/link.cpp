#include "compiler/api/link.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/inputs.h"
#include "compiler/api/swap.h"
#include "compiler/backend/shared_library.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/support/near_names.h"
#include "compiler/target/targets.h"

namespace ingot {

void link_shared(const RunnerOptions& options, const std::string& output) {
  const FolderLock lock(options.folder, FolderLock::Mode::Read);
  const Manifest manifest = read_linkable_folder(options);
  const Target target = resolve_target(manifest.triple, manifest.cpus);
  if (target.system != System::Linux) {
    throw UserError(fmt::format("shared libraries are for Linux, and the library is for {}", target.triple))
        .help(fmt::format("link {} with that system's tools", manifest.archive()));
  }
  InputFiles inputs;
  inputs.add(files_to_link(options, manifest));
  inputs.refuse_to_overwrite("-o", output);
  const std::string path = real_path(output), folder = real_path(options.folder);
  if (path_exists(path) && !is_file(path)) throw UserError(fmt::format("-o needs a file, and '{}' is none", output));

  make_folders(parent_folder(path));
  const TemporaryFolder staging(parent_folder(path));
  const SharedLibrary library{manifest.name, join_path(folder, manifest.archive()), staging / "new"};
  if (links_without_compiler(options, manifest)) {
    link_without_compiler(library);
  } else {
    Command more = {"-I", folder};
    for (const std::string& sanitizer : manifest.sanitizers) more.push_back("-fsanitize=" + sanitizer);
    for (const std::string& file : options.link) more.push_back(real_path(file));
    link_with_compiler(library, options.cc.empty() ? c_compiler(target) : options.cc, more);
  }
  move_file(library.output, path);
}

Manifest read_linkable_folder(const RunnerOptions& options) {
  if (is_file(join_path(options.folder, kPendingName))) {
    throw UserError(fmt::format("a compile into '{}' was killed before it had finished", options.folder))
        .help("compile again");
  }
  Manifest manifest = read_manifest(options.folder);
  if (!is_file(join_path(options.folder, manifest.archive()))) {
    throw UserError(fmt::format("'{}' has no {}", options.folder, manifest.archive()))
        .help("compile the model again, without --no-build");
  }
  if (!manifest.custom_ops.empty() && options.link.empty()) {
    throw UserError("the library calls custom ops: " + quoted_list(manifest.custom_ops))
        .help("pass the source or the library that defines them with --link");
  }
  return manifest;
}

bool links_without_compiler(const RunnerOptions& options, const Manifest& manifest) {
  const bool is_from_llvm = std::ranges::count(manifest.files, manifest.name + ".ll") > 0;
  return is_from_llvm && options.cc.empty() && options.link.empty() && manifest.sanitizers.empty() &&
         can_link_without_compiler(resolve_target(manifest.triple, manifest.cpus));
}

std::vector<std::string> files_to_link(const RunnerOptions& options, const Manifest& manifest) {
  std::vector<std::string> files = options.link;
  files.insert(files.end(), options.cc.begin(), options.cc.end());
  for (const auto& names : {manifest.files, manifest.other_files, {kManifestName}}) {
    for (const std::string& name : names) files.push_back(join_path(options.folder, name));
  }
  return files;
}

}  // namespace ingot
