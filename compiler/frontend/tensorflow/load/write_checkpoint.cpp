#include "compiler/frontend/tensorflow/load/write_checkpoint.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <leveldb/env.h>
#include <leveldb/options.h>
#include <leveldb/table_builder.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "compiler/frontend/tensorflow/load/wire.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "proto/checkpoint.pb.h"

namespace ingot::tf {
namespace {

using Entries = std::map<std::string, proto::V2Entry>;

std::string shard_path(const std::string& prefix, int shard_count) {
  return fmt::format("{}.data-00000-of-{:05}", prefix, shard_count);
}

std::string_view bytes_of(const uint32_t& number) { return {reinterpret_cast<const char*>(&number), sizeof number}; }

// These append to the shard, and return the checksum.
uint32_t append_numbers(const Array& array, std::string& shard) {
  const std::string_view bytes(reinterpret_cast<const char*>(array.data()), array.byte_count());
  shard += bytes;
  return crc32c(bytes);
}

// The lengths as varints, their checksum, then the bytes. The checksum counts a length as 32 bits.
uint32_t append_strings(const Array& array, std::string& shard) {
  uint32_t crc = 0;
  for (int64_t n = 0; n < array.size(); ++n) {
    auto length = static_cast<uint32_t>(array.string_at(n).size());
    crc = crc32c(bytes_of(length), crc);
    for (; length >= 0x80; length >>= 7) shard += static_cast<char>(length | 0x80);
    shard += static_cast<char>(length);
  }
  const size_t start = shard.size();
  shard += bytes_of(mask_crc(crc));
  for (int64_t n = 0; n < array.size(); ++n) shard += array.string_at(n);
  return crc32c(std::string_view(shard).substr(start), crc);
}

struct StringFile : leveldb::WritableFile {
  leveldb::Status Append(const leveldb::Slice& more) override {
    bytes.append(more.data(), more.size());
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }

  std::string bytes;
};

std::string make_index(const Entries& entries, int shard_count) {
  leveldb::Options options;
  options.compression = leveldb::kNoCompression;
  StringFile file;
  leveldb::TableBuilder table(options, &file);
  proto::V2Header header;
  header.set_num_shards(shard_count);
  header.mutable_version()->set_producer(1);
  table.Add("", header.SerializeAsString());
  for (const auto& [key, entry] : entries) table.Add(key, entry.SerializeAsString());
  const bool is_whole = table.Finish().ok();
  INGOT_ASSERT(is_whole);
  return std::move(file.bytes);
}

// After a loss of power, a file that was renamed before it reached the disk may be empty.
void write_to_disk(const std::string& path, std::string_view bytes) {
  write_file(path, bytes);
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  const int code = descriptor < 0 || ::fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) ::close(descriptor);
  if (code != 0) throw UserError(fmt::format("cannot write '{}': {}", path, std::strerror(code)));
}

// Those that earlier, interrupted writes have left too. A real first shard of several has a second.
void remove_spare_shards(const std::string& prefix) {
  for (int count = 2; is_file(shard_path(prefix, count)); ++count) {
    if (!is_file(fmt::format("{}.data-00001-of-{:05}", prefix, count))) std::remove(shard_path(prefix, count).c_str());
  }
}

}  // namespace

std::vector<std::string> checkpoint_files(const std::string& prefix) {
  return {prefix + ".index", shard_path(prefix, 1)};
}

void write_checkpoint(const std::string& prefix, const TensorsToSave& tensors) {
  std::string shard;
  Entries entries;
  for (const auto& [key, tensor] : tensors) {
    if (key.empty()) continue;
    proto::V2Entry& entry = entries[key];
    entry.set_dtype(static_cast<proto::DataType>(tensor.type));
    proto::Shape& shape = *entry.mutable_shape();
    for (const int64_t size : tensor.value.shape()) shape.add_dim()->set_size(size);
    entry.set_offset(std::ssize(shard));
    entry.set_crc32c(
        mask_crc((tensor.value.dtype() == DType::String ? append_strings : append_numbers)(tensor.value, shard)));
    entry.set_size(std::ssize(shard) - entry.offset());
  }

  // Everything is written before anything is replaced.
  const std::string index = prefix + ".index";
  make_folders(parent_folder(index));
  const TemporaryFolder staging(parent_folder(index));
  write_to_disk(staging / "shard", shard);
  write_to_disk(staging / "index", make_index(entries, 1));

  // Two files cannot be replaced at once. So the old index first gives way to one that finds the new data under the
  // name of another number of shards.
  if (is_file(index) && is_file(shard_path(prefix, 1))) {
    int count = 2;
    while (is_file(shard_path(prefix, count))) ++count;
    write_to_disk(staging / "spare_shard", shard);
    write_to_disk(staging / "spare_index", make_index(entries, count));
    move_file(staging / "spare_shard", shard_path(prefix, count));
    move_file(staging / "spare_index", index);
  }
  move_file(staging / "shard", shard_path(prefix, 1));
  move_file(staging / "index", index);
  remove_spare_shards(prefix);
}

}  // namespace ingot::tf
