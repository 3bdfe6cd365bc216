#include "compiler/backend/common/embedded.h"

#include <algorithm>

#include "compiler/support/error.h"

// See cmake/Embed.cmake.
struct EmbeddedFile {
  const char* name;
  const char* begin;
  const char* end;
};
extern "C" const EmbeddedFile ingot_embedded_files[];

namespace ingot {

std::optional<std::string_view> find_embedded_file(std::string_view name) {
  for (const EmbeddedFile* file = ingot_embedded_files; file->name != nullptr; ++file) {
    if (file->name == name) return std::string_view(file->begin, file->end);
  }
  return std::nullopt;
}

std::string_view embedded_file(std::string_view name) {
  const auto file = find_embedded_file(name);
  if (!file) INGOT_UNREACHABLE("no embedded file " + std::string(name));
  return *file;
}

std::string fill_template(std::string_view name, const Substitutions& values) {
  std::string_view rest = embedded_file("templates/" + std::string(name));
  std::string text;
  for (size_t at = rest.find('@'); at != std::string_view::npos; at = rest.find('@')) {
    text += rest.substr(0, at);
    rest.remove_prefix(at + 1);
    const std::string_view key = rest.substr(0, rest.find('@'));
    const auto found = std::find_if(values.begin(), values.end(), [&](const auto& pair) { return pair.first == key; });
    if (found == values.end()) {
      text += '@';
    } else {
      text += found->second;
      rest.remove_prefix(key.size() + 1);
    }
  }
  return text += rest;
}

std::vector<std::string> files_of_kernels(const std::vector<std::string>& kernels) {
  static const std::vector<std::pair<std::string_view, std::string_view>> kFileAndKernel = {
#define INGOT_KERNEL(file, name) {#file, #name},
#include "runtime/kernels/list.inc"
#undef INGOT_KERNEL
  };
  std::vector<std::string> files;
  for (const auto& [file, kernel] : kFileAndKernel) {
    if (std::find(kernels.begin(), kernels.end(), kernel) != kernels.end()) files.emplace_back(file);
  }
  std::sort(files.begin(), files.end());
  files.erase(std::unique(files.begin(), files.end()), files.end());
  return files;
}

}  // namespace ingot
