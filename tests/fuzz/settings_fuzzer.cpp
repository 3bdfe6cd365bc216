// The input is a compiled folder's ingot.json, and a file for --tuning. What is read must survive a rewrite.
#include "compiler/api/manifest.h"
#include "compiler/api/tuning.h"
#include "compiler/support/files.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/refusals.h"

using namespace ingot;

void fuzz(std::string_view input) {
  static const TemporaryFolder folder;
  const std::string path = folder / "ingot.json";
  write_file(path, input);
  if (TunedFigures figures; unless_refused([&] { figures = read_figures(path); })) {
    write_file(path, to_json(figures));
    INGOT_ASSERT(read_figures(path) == figures);
  } else if (std::string text; unless_refused([&] { text = to_json(read_manifest(folder.path())); })) {
    write_file(path, text);
    INGOT_ASSERT(to_json(read_manifest(folder.path())) == text);
  }
}
