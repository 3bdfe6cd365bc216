#include "compiler/backend/shared_library.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <gnu/lib-names.h>
#include <link.h>

#include "compiler/backend/common/embedded.h"
#include "compiler/backend/common/folder.h"
#include "compiler/support/error.h"
#include "compiler/target/targets.h"

namespace ingot {
namespace {

// The wheel and the tarball have lld beside the program. Any other installation uses the one that it was built with.
std::string linker() {
  const std::string bundled = join_path(parent_folder(real_path("/proc/self/exe")), "ingot-lld");
  return is_file(bundled) ? bundled : INGOT_LLD;
}

// Without development files there is no libm.so, so the linker is given the library that this process has loaded.
std::string loaded_library(const char* name) {
  link_map* library = nullptr;
  void* handle = ::dlopen(name, RTLD_LAZY);
  INGOT_ASSERT(handle != nullptr && ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library)) == 0);
  return library->l_name;
}

}  // namespace

bool can_link_without_compiler(const Target& target) {
  return is_host(target) && environment_words("CC").empty() && environment_words("LDFLAGS").empty();
}

void link_without_compiler(const SharedLibrary& library) {
  const TemporaryFolder folder;
  write_file(folder / "options.o", embedded_file("host/default_options.o"));
  Command command = {linker(), "-flavor", "gnu", "-shared", "--threads=1", "--eh-frame-hdr", "-Bsymbolic"};
  command.insert(command.end(), {fmt::format("--soname=lib{}.so", library.name), "-o", library.output, "options.o",
                                 fmt::format("--defsym={}_default_options=ingot_default_options", library.name),
                                 "--whole-archive", library.archive, "--no-whole-archive", "--as-needed"});
  for (const char* name : {LIBM_SO, LIBC_SO, LIBGCC_S_SO}) command.push_back(loaded_library(name));
  Folder{folder.path()}.run(command, "install lld, or set CC to link with a C compiler");
}

void link_with_compiler(const SharedLibrary& library, Command compiler, const Command& more) {
  const TemporaryFolder folder;
  write_file(folder / "options.c", embedded_file("templates/default_options.c"));
  write_file(folder / "ingot.h", embedded_file("runtime/include/ingot.h"));
  Command command = std::move(compiler);
  command.insert(command.end(), {"-shared", "-fPIC", "-O2", fmt::format("-Wl,-soname,lib{}.so", library.name), "-o",
                                 library.output, fmt::format("-DDEFAULT_OPTIONS={}_default_options", library.name),
                                 "options.c", "-Wl,--whole-archive", library.archive, "-Wl,--no-whole-archive"});
  command.insert(command.end(), more.begin(), more.end());
  command.emplace_back("-lm");
  for (std::string& flag : environment_words("LDFLAGS")) command.push_back(std::move(flag));
  Folder{folder.path()}.run(command, "this library is linked with the C compiler; set CC to choose it");
}

}  // namespace ingot
