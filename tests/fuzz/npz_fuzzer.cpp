// The input is an .npz file.
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/support/npz.h"
#include "tests/fuzz/entry.h"

using namespace ingot;

void fuzz(std::string_view input) {
  static const TemporaryFolder folder;
  write_file(folder / "arrays.npz", input);
  try {
    read_npz(folder / "arrays.npz");
  } catch (const UserError&) {
    // A refusal is the right answer to most inputs.
  }
}
