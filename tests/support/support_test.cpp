// Files, programs, near names, and .npz files checked against NumPy itself.
#include <random>

#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/support/near_names.h"
#include "compiler/support/npz.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

using Strings = std::vector<std::string>;

void run_numpy(const TemporaryFolder& folder, const std::string& code) {
  require_success({kPython, "-c", "import numpy as np, zipfile\n" + code}, folder.path());
}

TEST_CASE("files are written whole, and temporary folders go away") {
  std::string path;
  {
    const TemporaryFolder folder;
    path = folder.path();
    write_file(folder / "a/b/c", "old");
    replace_file(folder / "a/b/c", std::string("n\0w", 3));
    CHECK(read_file(folder / "a/b/c") == std::string("n\0w", 3));
    CHECK_THROWS_WITH(replace_file(folder / "a/b", "x"), mentions("a/b"));
    CHECK(list_files_under(path) == Strings{"a/b/c"});
    CHECK_THROWS_WITH(read_file(folder / "a"), mentions("it is a folder"));
    CHECK_THROWS_WITH(read_file(folder / "none"), mentions("No such file"));
    CHECK_THROWS_WITH(InputFile(folder / "a/b/c").read(2, INT64_MAX), mentions("truncated"));
  }
  CHECK_FALSE(is_folder(path));
}

TEST_CASE("a temporary folder does not take what its links point to") {
  const TemporaryFolder kept;
  write_file(kept / "file", "");
  {
    const TemporaryFolder folder;
    require_success({"ln", "-s", kept.path(), folder / "link"});
  }
  CHECK(is_file(kept / "file"));
}

TEST_CASE("programs get their arguments as they are") {
  const Strings awkward = {"a b", "$HOME", "'", "\"", "*", "; exit 3", "\\", ""};
  CHECK(require_success(concatenate({"printf", "%s|"}, awkward)) == "a b|$HOME|'|\"|*|; exit 3|\\||");
  CHECK(split_command(to_shell_text(awkward)) == awkward);
  CHECK(split_command(" cc  -I\"a b\"\\ c ") == Strings{"cc", "-Ia b c"});
  CHECK_THROWS_AS(split_command("cc 'open"), UserError);
  CHECK(run_process({"sh", "-c", "kill -TERM $$"}).signal == 15);
  CHECK(run_process({"sh", "-c", "echo oops >&2; exit 3"}).output == "oops\n");
  CHECK_THROWS_WITH(run_process({"ingot-no-such-program"}), mentions("cannot start 'ingot-no-such-program'"));
  CHECK(find_program("sh"));
  CHECK_FALSE(find_program("ingot-no-such-program"));
}

TEST_CASE("near names are typos, or the same name in another scope") {
  const Strings names = {"probabilities", "logits", "tower_0/dense/kernel", "other/kernel", "tower_0/dense/bias"};
  CHECK(near_names("probabilites", names) == Strings{"probabilities"});
  CHECK(near_names("Lgoits", names) == Strings{"logits"});
  CHECK(near_names("model/dense/kernel", names) == Strings{"tower_0/dense/kernel", "other/kernel"});
  CHECK(near_names("model/dense/kernel", names, 1).size() == 1);
  CHECK(near_names("images", names).empty());
  CHECK(quoted_list({"a", "b", "c"}, 2) == "'a', 'b' and 1 more");
}

TEST_CASE("NumPy's files are read in every layout") {
  const TemporaryFolder folder;
  run_numpy(folder, R"(
x = np.arange(24).reshape(2, 3, 4)
arrays = {"plain": x.astype("<f4"), "big": x.astype(">f4"), "fortran": np.asfortranarray(x.astype(">f4")),
          "a/b:1": np.int64(-5), "empty": np.zeros((0, 3), bool), "complex": np.array([1 + 2j], ">c8"),
          "bytes": np.array([b"", b"a\0b"]), "unicode": np.array(["aé€😀", "z"], ">U5")}
np.savez("stored.npz", **arrays)
np.savez_compressed("deflated.npz", **arrays))");
  Ints counting(24);
  for (int i = 0; i < 24; ++i) counting[i] = i;
  for (const char* name : {"stored.npz", "deflated.npz"}) {
    auto arrays = read_npz(folder / name);
    for (const char* key : {"plain", "big", "fortran"}) {
      CHECK(arrays.at(key) == Array::from_ints(DType::F32, {2, 3, 4}, counting));
    }
    CHECK(arrays.at("a/b:1") == Array::from_ints(DType::I64, {}, {-5}));
    CHECK(arrays.at("empty") == Array(DType::Bool, {0, 3}));
    CHECK(arrays.at("complex").elements<float>()[1] == 2);
    CHECK(arrays.at("bytes") == Array::from_strings({2}, {"", std::string("a\0b", 3)}));
    CHECK(arrays.at("unicode") == Array::from_strings({2}, {"aé€😀", "z"}));
  }
}

TEST_CASE("NumPy reads what is written, and so does Ingot") {
  const TemporaryFolder folder;
  std::map<std::string, Array> arrays = {{"wörds:0", Array::from_strings({1, 2}, {"abc", ""})}};
  for (int type = 1; type < static_cast<int>(DType::String); ++type) {
    arrays[std::string(to_string(static_cast<DType>(type)))] = Array::from_ints(static_cast<DType>(type), {2}, {0, 1});
  }
  write_npz(folder / "all.npz", arrays);
  write_npz(folder / "none.npz", {});
  CHECK(read_npz(folder / "all.npz") == arrays);
  CHECK(read_npz(folder / "none.npz").empty());
  run_numpy(folder, R"(
arrays = dict(np.load("all.npz"))
assert arrays.pop("wörds:0").tolist() == [[b"abc", b""]] and arrays.pop("bf16").tobytes() == b"\0\0\x80\x3f"
assert all(x.tolist() == [0, 1] for x in arrays.values()) and len({x.dtype for x in arrays.values()}) == 13
assert np.load("none.npz").files == [])");
}

TEST_CASE("an .npz file that cannot be used is explained") {
  const TemporaryFolder folder;
  run_numpy(folder, R"(
np.savez("objects.npz", x=np.array([b"a"], object))
np.savez("wide.npz", x=np.array([1j]))
np.save("single.npy", np.zeros(3))
with zipfile.ZipFile("lying.npz", "w") as archive, archive.open("x.npy", "w") as member:
    np.lib.format.write_array_header_1_0(member, {"descr": "<f4", "fortran_order": False, "shape": (1 << 62, 4)})
with zipfile.ZipFile("hollow.npz", "w") as archive, archive.open("x.npy", "w") as member:
    np.lib.format.write_array_header_1_0(member, {"descr": "|S0", "fortran_order": True, "shape": (1 << 14, 1 << 14)}))");
  CHECK_THROWS_WITH(read_npz(folder / "hollow.npz"), mentions("malformed"));
  CHECK_THROWS_WITH(read_npz(folder / "objects.npz"), mentions("astype('S')"));
  CHECK_THROWS_WITH(read_npz(folder / "wide.npz"), mentions("'<c16'"));
  CHECK_THROWS_WITH(read_npz(folder / "single.npy"), mentions("a single array"));
  CHECK_THROWS_WITH(read_npz(folder / "lying.npz"), mentions("do not match its shape"));

  write_npz(folder / "huge.npz", {{"x", Array()}});
  std::string bytes = read_file(folder / "huge.npz");
  constexpr int kUnpackedSizeOffset = 24;
  bytes.replace(bytes.find("PK\1\2") + kUnpackedSizeOffset, 4, "\xf0\xff\xff\xff");
  write_file(folder / "huge.npz", bytes);
  CHECK_THROWS_WITH(read_npz(folder / "huge.npz"), mentions("limit of 2 GiB"));
}

TEST_CASE("a damaged .npz file never gives other values") {
  const TemporaryFolder folder;
  const Array array = Array::from_ints(DType::I32, {2, 2}, {1, 2, 3, 4});
  write_npz(folder / "good.npz", {{"x", array}});
  const std::string good = read_file(folder / "good.npz");
  std::mt19937 random(1);
  int refused = 0;
  for (size_t at = 0; at < good.size(); ++at) {
    std::string bytes = good;
    bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
    write_file(folder / "bad.npz", bytes);
    try {
      for (const auto& entry : read_npz(folder / "bad.npz")) REQUIRE(entry.second == array);
    } catch (const UserError&) {
      ++refused;
    }
  }
  CHECK(refused > 128);
}

}  // namespace
}  // namespace ingot::test
