// An archive is a signature and members, each behind a 60-byte text header. The first member is the index of symbols:
// in BSD's form for macOS, and elsewhere in System V's, which Windows' linkers read too.
#include "compiler/backend/archive.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/backend/common/output_file.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot {
namespace {

constexpr std::string_view kSignature = "!<arch>\n";
constexpr int64_t kCopyBytes = 1 << 20;

class Format {
 public:
  explicit Format(System system) : is_bsd_(system == System::MacOs) {}

  // Apple's linker wants the contents aligned to 8 bytes, which a padded name after the header gives.
  std::string header(const std::string& name, int64_t bytes) const {
    constexpr size_t kBsdNameBytes = 20;
    const std::string field = is_bsd_ ? fmt::format("#1/{}", kBsdNameBytes) : name + "/";
    const int64_t size = is_bsd_ ? kBsdNameBytes + padded(bytes) : bytes;
    const std::string text = fmt::format("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", field, 0, 0, 0, 644, size);
    return is_bsd_ ? text + name + std::string(kBsdNameBytes - name.size(), '\0') : text;
  }

  int64_t padded(int64_t bytes) const { return is_bsd_ ? (bytes + 7) / 8 * 8 : (bytes + 1) / 2 * 2; }

  // With its header. `offsets` are those of the members' headers.
  std::string index(const std::vector<ArchiveMember>& members, const Ints& offsets) const {
    std::string entries;
    std::string names;
    int64_t count = 0;
    for (size_t i = 0; i < members.size(); ++i) {
      for (const std::string& symbol : members[i].symbols) {
        entries += (is_bsd_ ? word(std::ssize(names)) : "") + word(offsets[i]);
        names += (is_bsd_ ? "_" : "") + symbol + '\0';
        ++count;
      }
    }
    names.resize(padded(std::ssize(names)));
    const std::string body =
        is_bsd_ ? word(8 * count) + entries + word(std::ssize(names)) + names : word(count) + entries + names;
    return header(is_bsd_ ? "__.SYMDEF" : "", std::ssize(body)) + body;
  }

 private:
  std::string word(int64_t value) const {
    INGOT_ASSERT(value <= UINT32_MAX);
    std::string bytes;
    for (int i = 0; i < 4; ++i) bytes += static_cast<char>(value >> 8 * (is_bsd_ ? i : 3 - i));
    return bytes;
  }

  bool is_bsd_;
};

}  // namespace

void write_archive(const std::string& path, const std::vector<ArchiveMember>& members, System system) {
  const Format format(system);
  Ints offsets(members.size());
  auto offset = static_cast<int64_t>(kSignature.size() + format.index(members, offsets).size());
  for (size_t i = 0; i < members.size(); ++i) {
    offsets[i] = offset;
    offset += std::ssize(format.header(members[i].name, 0)) + format.padded(InputFile(members[i].path).size());
  }

  OutputFile archive(path);
  archive.resize(offset);
  archive.append(kSignature);
  archive.append(format.index(members, offsets));
  for (const ArchiveMember& member : members) {
    const InputFile file(member.path);
    archive.append(format.header(member.name, file.size()));
    for (int64_t done = 0; done < file.size(); done += kCopyBytes) {
      archive.append(file.read(done, std::min(kCopyBytes, file.size() - done)));
    }
    archive.append(std::string(format.padded(file.size()) - file.size(), '\n'));
  }
}

}  // namespace ingot
