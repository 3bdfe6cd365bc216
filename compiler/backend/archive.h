// Writing a static library, with no outside tool. The same members give the same bytes.
#pragma once

#include <string>
#include <vector>

#include "compiler/target/targets.h"

namespace ingot {

struct ArchiveMember {
  // At most 15 characters.
  std::string name;
  std::string path;
  // What it defines, as C names them.
  std::vector<std::string> symbols;
};

void write_archive(const std::string& path, const std::vector<ArchiveMember>& members, System system);

}  // namespace ingot
