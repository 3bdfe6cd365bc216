// The input is a library's list of variables, a zero byte, and the body of a snapshot, which gets a good checksum.
#include "compiler/api/variables.h"
#include "compiler/support/files.h"
#include "runtime/snapshot_format.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/refusals.h"

using namespace ingot;

void fuzz(std::string_view input) {
  static const TemporaryFolder folder;
  const size_t end = input.find('\0');
  if (end == std::string_view::npos) return;
  write_file(folder / "model_variables/list.json", input.substr(0, end));
  const std::string_view body = input.substr(end + 1);
  const auto* start = reinterpret_cast<const uint8_t*>(body.data());
  const auto header = rt::core::header_for(start, start + body.size(), 0);
  const std::string snapshot = std::string(reinterpret_cast<const char*>(&header), sizeof header).append(body);
  unless_refused([&] {
    const LibraryVariables variables(folder.path(), "model");
    variables.read(variables.with_values(snapshot, variables.read(snapshot, "it")), "it");
  });
}
