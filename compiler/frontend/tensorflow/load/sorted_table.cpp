#include "compiler/frontend/tensorflow/load/sorted_table.h"

#include <fmt/core.h>
#include <leveldb/env.h>
#include <leveldb/options.h>
#include <leveldb/table.h>

#include <new>

#include "compiler/frontend/other_formats.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot::tf {
namespace {

constexpr std::string_view kMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
constexpr size_t kBlockTrailerBytes = 5;

bool has_magic(const InputFile& file) {
  return file.size() >= std::ssize(kMagic) && file.read(file.size() - std::ssize(kMagic), kMagic.size()) == kMagic;
}

// LevelDB allocates a block by the size that the file claims, before it reads anything.
void guard_allocation(const SortedTable& table, FunctionRef<void()> read) {
  try {
    read();
  } catch (const std::bad_alloc&) {
    table.fail("a block is impossibly large");
  }
}

}  // namespace

struct SortedTable::Reader : leveldb::RandomAccessFile {
  explicit Reader(const std::string& path) : file(path) {}

  leveldb::Status Read(uint64_t offset, size_t count, leveldb::Slice* result, char* scratch) const override {
    // A read is smaller than a trailer only if a forged block size overflowed, which LevelDB does not notice.
    if (count < kBlockTrailerBytes) return leveldb::Status::Corruption("bad block size");
    try {
      file.read(static_cast<int64_t>(offset), static_cast<int64_t>(count), scratch);
    } catch (const UserError& error) {
      return leveldb::Status::IOError(error.what());
    }
    *result = leveldb::Slice(scratch, count);
    return leveldb::Status::OK();
  }

  std::unique_ptr<leveldb::Iterator> iterate() const {
    leveldb::ReadOptions options;
    options.verify_checksums = true;
    return std::unique_ptr<leveldb::Iterator>(table->NewIterator(options));
  }

  InputFile file;
  std::unique_ptr<leveldb::Table> table;
};

bool is_table_file(const std::string& path) { return is_file(path) && has_magic(InputFile(path)); }

SortedTable::SortedTable(const std::string& path) : reader_(std::make_unique<Reader>(path)) {
  const InputFile& file = reader_->file;
  if (!has_magic(file)) {
    refuse_other_format(path, file.read(0, std::min<int64_t>(file.size(), 4096)));
    throw UserError(fmt::format("'{}' is not a TensorFlow checkpoint, or it is truncated", path));
  }
  guard_allocation(*this, [&] {
    leveldb::Options options;
    options.paranoid_checks = true;
    leveldb::Table* table = nullptr;
    const leveldb::Status status = leveldb::Table::Open(options, reader_.get(), file.size(), &table);
    reader_->table.reset(table);
    if (!status.ok()) fail(status.ToString());
  });
}

SortedTable::SortedTable(SortedTable&&) noexcept = default;
SortedTable::~SortedTable() = default;

const std::string& SortedTable::path() const { return reader_->file.path(); }

std::optional<std::string> SortedTable::find(const std::string& key) const {
  const auto cursor = reader_->iterate();
  guard_allocation(*this, [&] { cursor->Seek(key); });
  if (!cursor->status().ok()) fail(cursor->status().ToString());
  if (!cursor->Valid() || cursor->key() != key) return std::nullopt;
  return cursor->value().ToString();
}

void SortedTable::for_each(FunctionRef<void(std::string_view key, std::string_view value)> visit) const {
  const auto cursor = reader_->iterate();
  guard_allocation(*this, [&] {
    for (cursor->SeekToFirst(); cursor->Valid(); cursor->Next()) {
      visit({cursor->key().data(), cursor->key().size()}, {cursor->value().data(), cursor->value().size()});
    }
  });
  if (!cursor->status().ok()) fail(cursor->status().ToString());
}

void SortedTable::fail(std::string_view cause) const {
  throw UserError(fmt::format("checkpoint file '{}' is damaged: {}", path(), cause)).help("copy it again");
}

}  // namespace ingot::tf
