// The input is an .npz file, or one .npy member, which no checksum then shields. What is read must survive a rewrite.
#include "compiler/support/files.h"
#include "compiler/support/npy.h"
#include "compiler/support/npz.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/refusals.h"

using namespace ingot;

void fuzz(std::string_view input) {
  static const TemporaryFolder folder;
  if (input.starts_with("PK")) {
    write_file(folder / "arrays.npz", input);
    unless_refused([] { read_npz(folder / "arrays.npz"); });
  } else if (Array array; unless_refused([&] { array = decode_npy(input); })) {
    INGOT_ASSERT(decode_npy(encode_npy(array)) == array);
  }
}
