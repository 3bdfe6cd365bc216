#include "compiler/support/npz.h"

#include <fmt/core.h>
#include <zip.h>

#include <array>
#include <ctime>
#include <memory>
#include <optional>
#include <vector>

#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/support/npy.h"

namespace ingot {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr std::string_view kLengthsSuffix = ":lengths";

struct ZipCloser {
  void operator()(zip_t* archive) const { zip_discard(archive); }
  void operator()(zip_file_t* member) const { zip_fclose(member); }
  void operator()(zip_source_t* source) const { zip_source_free(source); }
};
template <typename T>
using Zip = std::unique_ptr<T, ZipCloser>;

Zip<zip_t> open_for_reading(const std::string& path) {
  const InputFile file(path);
  Zip<zip_t> archive(file.size() > 0 ? zip_open(path.c_str(), ZIP_RDONLY, nullptr) : nullptr);
  if (archive) return archive;
  const std::string start = file.read(0, std::min<int64_t>(file.size(), 6));
  if (start.starts_with("PK")) throw UserError(fmt::format("'{}' is a damaged or truncated .npz file", path));
  throw UserError(fmt::format("'{}' is {}not an .npz file", path, start.ends_with("NUMPY") ? "a single array, " : ""))
      .help("write it with numpy.savez(path, **{name: array, ...})");
}

std::string read_member(zip_t* archive, const zip_stat_t& member) {
  const Zip<zip_file_t> file(zip_fopen_index(archive, member.index, 0));
  if (!file) throw UserError(zip_strerror(archive));
  // Memory follows the bytes that arrive, not the size that is claimed. Reading on to the end verifies the checksum.
  std::string bytes;
  std::array<char, 1 << 16> piece;
  zip_int64_t got = 0;
  while (bytes.size() <= member.size && (got = zip_fread(file.get(), piece.data(), piece.size())) > 0) {
    bytes.append(piece.data(), got);
  }
  if (got < 0 || bytes.size() != member.size) throw UserError("it is damaged or truncated");
  return bytes;
}

// A fixed date makes equal arrays give equal files. Zip files keep local time.
std::time_t fixed_date() {
  std::tm date{};
  date.tm_year = 80;
  date.tm_mday = 2;
  return std::mktime(&date);
}

std::string encode_npz(const std::map<std::string, Array>& arrays) {
  // libzip writes nothing for an archive with no members, which is its end record alone.
  if (arrays.empty()) return std::string("PK\5\6").append(18, '\0');
  const Zip<zip_source_t> memory(zip_source_buffer_create(nullptr, 0, 0, nullptr));
  zip_source_keep(memory.get());
  Zip<zip_t> archive(zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr));
  INGOT_ASSERT(archive);
  std::vector<std::string> members;
  members.reserve(arrays.size());
  for (const auto& [name, array] : arrays) {
    const std::string& bytes = members.emplace_back(encode_npy(array));
    zip_source_t* source = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
    const zip_int64_t index = zip_file_add(archive.get(), (name + std::string(kSuffix)).c_str(), source, 0);
    if (index < 0) {
      zip_source_free(source);
      throw UserError(fmt::format("cannot save the array '{}': {}", name, zip_strerror(archive.get())));
    }
    zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0);
    zip_file_set_mtime(archive.get(), index, fixed_date(), 0);
  }
  if (zip_close(archive.get()) != 0) throw UserError(zip_strerror(archive.get()));
  static_cast<void>(archive.release());

  zip_stat_t status;
  INGOT_ASSERT(zip_source_stat(memory.get(), &status) == 0 && zip_source_open(memory.get()) == 0);
  std::string bytes(status.size, '\0');
  INGOT_ASSERT(zip_source_read(memory.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  return bytes;
}

// Empty unless a string ends in a zero byte, which NumPy takes for padding.
std::optional<Array> lengths_if_needed(const Array& array) {
  if (array.dtype() != DType::String) return std::nullopt;
  Ints lengths;
  bool is_needed = false;
  for (int64_t i = 0; i < array.size(); ++i) {
    lengths.push_back(std::ssize(array.string_at(i)));
    is_needed |= array.string_at(i).ends_with('\0');
  }
  return is_needed ? std::optional(Array::from_ints(DType::I64, array.shape(), lengths)) : std::nullopt;
}

// False if the lengths are not those of these strings. `room` is the most zero bytes that may be added.
bool restore_final_zeros(Array& strings, const Array& lengths, int64_t room) {
  if (!is_integer(lengths.dtype()) || lengths.shape() != strings.shape()) return false;
  for (int64_t i = 0; i < strings.size(); ++i) {
    const int64_t length = lengths.int_at(i), known = std::ssize(strings.string_at(i));
    if (length < known || length - known > room) return false;
    room -= length - known;
    strings.set_string(i, std::string(strings.string_at(i)).append(length - known, '\0'));
  }
  return true;
}

}  // namespace

std::map<std::string, Array> read_npz(const std::string& path) {
  const Zip<zip_t> archive = open_for_reading(path);
  std::vector<zip_stat_t> members(zip_get_num_entries(archive.get(), 0));
  uint64_t room = kMaxNpzBytes;
  for (size_t i = 0; i < members.size(); ++i) {
    if (zip_stat_index(archive.get(), i, ZIP_FL_ENC_RAW, &members[i]) != 0) {
      throw UserError(fmt::format("cannot read '{}': {}", path, zip_strerror(archive.get())));
    }
    if (members[i].size > room) {
      throw UserError(fmt::format("'{}' unpacks to more than the limit of {} GiB", path, kMaxNpzBytes >> 30));
    }
    room -= members[i].size;
  }

  std::map<std::string, Array> arrays;
  for (const zip_stat_t& member : members) {
    std::string name = member.name;
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    try {
      if (!arrays.emplace(name, decode_npy(read_member(archive.get(), member))).second) {
        throw UserError("the file has two of that name");
      }
    } catch (const UserError& error) {
      throw UserError(fmt::format("cannot read the array '{}' of '{}': {}", name, path, error.what()));
    }
  }
  for (auto& [name, array] : arrays) {
    const auto lengths = arrays.find(name + std::string(kLengthsSuffix));
    if (array.dtype() != DType::String || lengths == arrays.end()) continue;
    if (!restore_final_zeros(array, lengths->second, kMaxNpzBytes - static_cast<int64_t>(room))) {
      throw UserError(
          fmt::format("in '{}', '{}' does not hold the lengths of the strings '{}'", path, lengths->first, name));
    }
    arrays.erase(lengths);
  }
  return arrays;
}

void write_npz(const std::string& path, const std::map<std::string, Array>& arrays) {
  std::map<std::string, Array> members = arrays;
  for (const auto& [name, array] : arrays) {
    const std::string lengths_name = name + std::string(kLengthsSuffix);
    if (array.dtype() == DType::String && arrays.contains(lengths_name)) {
      throw UserError(fmt::format("cannot save '{}': that name is kept for the lengths of '{}'", lengths_name, name));
    }
    if (const auto lengths = lengths_if_needed(array)) members.emplace(lengths_name, *lengths);
  }
  replace_file(path, encode_npz(members));
}

}  // namespace ingot
