#include "compiler/frontend/tensorflow/load/checkpoint_formats.h"

#include <fmt/core.h>

#include <cstring>
#include <set>

#include "compiler/frontend/other_formats.h"
#include "compiler/frontend/tensorflow/load/graph_proto.h"
#include "compiler/frontend/tensorflow/load/sorted_table.h"
#include "compiler/frontend/tensorflow/load/stored_slices.h"
#include "compiler/frontend/tensorflow/load/wire.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "proto/checkpoint.pb.h"

namespace ingot::tf {
namespace {

Slice to_slice(const proto::Slice& source) {
  Slice slice;
  for (const auto& extent : source.extent()) {
    slice.push_back({extent.start(), extent.has_length() ? extent.length() : Extent::kWholeAxis});
  }
  return slice;
}

template <typename Message>
Message parse_record(const SortedTable& table, const std::optional<std::string_view>& bytes) {
  Message message;
  if (!bytes) table.fail("a record is missing");
  if (!message.ParseFromArray(bytes->data(), static_cast<int>(bytes->size()))) table.fail("a record does not parse");
  return message;
}

class StoredCheckpoint : public Checkpoint {
 public:
  const std::string& path() const override { return prefix_; }
  const std::map<std::string, Entry>& entries() const override { return entries_; }

  Array read(const std::string& key, const std::optional<Box>& part) const override {
    const auto entry = entries_.find(key);
    if (entry == entries_.end()) throw UserError(fmt::format("'{}' is not in checkpoint '{}'", key, prefix_));
    try {
      const DType dtype = require_dtype(entry->second.type);
      const Ints& shape = entry->second.shape;
      const std::vector<Slice> slices = slices_of(key);
      return join_slices(dtype, shape, part.value_or(Box{Ints(shape.size()), shape}), slices,
                         [&](size_t index, const Ints& slice_shape) {
                           if (!part) return read_slice(key, index, dtype, slice_shape);
                           if (last_slice_id_ != std::pair(key, index)) {
                             last_slice_ = read_slice(key, index, dtype, slice_shape);
                             last_slice_id_ = {key, index};
                           }
                           return last_slice_;
                         });
    } catch (const UserError& error) {
      throw UserError(fmt::format("cannot read '{}' from checkpoint '{}': {}", key, prefix_, error.what()));
    }
  }

 protected:
  explicit StoredCheckpoint(std::string prefix) : prefix_(std::move(prefix)) {}
  // A tensor that is stored whole has one.
  virtual std::vector<Slice> slices_of(const std::string& key) const = 0;
  virtual Array read_slice(const std::string& key, size_t index, DType dtype, const Ints& shape) const = 0;

  std::string prefix_;
  std::map<std::string, Entry> entries_;

 private:
  // Many partitions of a variable may be cut from one stored slice, one after another.
  mutable std::optional<std::pair<std::string, size_t>> last_slice_id_;
  mutable Array last_slice_;
};

class V1Checkpoint : public StoredCheckpoint {
 public:
  V1Checkpoint(const std::string& prefix, std::vector<std::string> shards)
      : StoredCheckpoint(prefix), shards_(std::move(shards)) {
    for (size_t shard = 0; shard < shards_.size(); ++shard) {
      const SortedTable table(shards_[shard]);
      const auto record = parse_record<proto::V1Record>(table, table.find(""));
      if (!record.has_meta()) {
        throw UserError(fmt::format("'{}' is the index of a checkpoint, but is not named so", table.path()))
            .help("name it PREFIX.index, beside its PREFIX.data-* files");
      }
      for (const auto& variable : record.meta().tensor()) {
        entries_[variable.name()] = {to_data_type(variable.type()), to_sizes(variable.shape())};
        Parts& parts = parts_[variable.name()];
        for (const proto::Slice& slice : variable.slice()) {
          parts.slices.push_back(to_slice(slice));
          parts.shards.push_back(shard);
        }
      }
    }
  }

  std::vector<std::string> files() const override { return shards_; }

 private:
  struct Parts {
    std::vector<Slice> slices;
    std::vector<size_t> shards;
  };

  std::vector<Slice> slices_of(const std::string& key) const override { return parts_.at(key).slices; }

  Array read_slice(const std::string& key, size_t index, DType dtype, const Ints& shape) const override {
    const Parts& parts = parts_.at(key);
    const SortedTable table(shards_[parts.shards[index]]);
    const auto record = parse_record<proto::V1Record>(table, table.find(slice_key(key, parts.slices[index])));
    const proto::Tensor& tensor = record.data().data();
    if (tensor.tensor_content().empty() && listed_count(tensor, dtype) != element_count(shape)) {
      table.fail("a slice has the wrong number of values");
    }
    return decode_tensor(tensor, dtype, shape);
  }

  std::vector<std::string> shards_;
  std::map<std::string, Parts> parts_;
};

std::string_view bytes_of(const uint32_t& number) { return {reinterpret_cast<const char*>(&number), sizeof number}; }

// The lengths as varints, their checksum, then the bytes. The checksum counts a length as 32 bits.
std::optional<uint32_t> decode_strings(std::string_view bytes, Array& array) {
  const auto lengths = take_varints(bytes, array.size());
  if (!lengths || bytes.size() < sizeof(uint32_t) || !fill_strings(array, *lengths, bytes.substr(sizeof(uint32_t)))) {
    return std::nullopt;
  }
  uint32_t crc = 0;
  for (const uint64_t length : *lengths) crc = crc32c(bytes_of(static_cast<uint32_t>(length)), crc);
  return crc32c(bytes, crc);
}

class V2Checkpoint : public StoredCheckpoint {
 public:
  explicit V2Checkpoint(const std::string& prefix) : StoredCheckpoint(prefix), index_(prefix + ".index") {
    const auto header = parse_record<proto::V2Header>(index_, index_.find(""));
    if (header.endianness() != 0) {
      throw UserError(fmt::format("checkpoint '{}' was written on a big-endian machine", prefix))
          .help("load it in TensorFlow on a little-endian machine, and save it again");
    }
    shard_count_ = header.num_shards();
    index_.for_each([&](std::string_view key, std::string_view value) {
      if (key.empty()) return;
      const auto entry = parse_record<proto::V2Entry>(index_, value);
      used_shards_.insert(entry.shard_id());
      const bool is_slice = key[0] == '\0';
      if (!is_slice) entries_[std::string(key)] = {to_data_type(entry.dtype()), to_sizes(entry.shape())};
    });
  }

  std::vector<std::string> files() const override {
    std::vector<std::string> paths = {index_.path()};
    for (const int shard : used_shards_) {
      if (is_file(shard_path(shard))) paths.push_back(shard_path(shard));
    }
    return paths;
  }

 private:
  std::string shard_path(int shard) const {
    return fmt::format("{}.data-{:05}-of-{:05}", prefix_, shard, shard_count_);
  }

  proto::V2Entry entry_at(const std::string& key) const {
    return parse_record<proto::V2Entry>(index_, index_.find(key));
  }

  std::vector<Slice> slices_of(const std::string& key) const override {
    const proto::V2Entry entry = entry_at(key);
    if (entry.slices().empty()) return {Slice(entry.shape().dim_size())};
    std::vector<Slice> slices;
    for (const proto::Slice& slice : entry.slices()) slices.push_back(to_slice(slice));
    return slices;
  }

  Array read_slice(const std::string& key, size_t index, DType dtype, const Ints& shape) const override {
    const proto::V2Entry entry = entry_at(key);
    if (entry.slices().empty()) return read_stored(entry, dtype, shape);
    return read_stored(entry_at(slice_key(key, to_slice(entry.slices(static_cast<int>(index))))), dtype, shape);
  }

  Array read_stored(const proto::V2Entry& entry, DType dtype, const Ints& shape) const {
    const InputFile shard(shard_path(entry.shard_id()));
    refuse_lfs_pointer(shard.path(), shard.read(0, std::min<int64_t>(shard.size(), 64)));
    Array array(dtype, shape);
    std::optional<uint32_t> crc;
    if (dtype == DType::String) {
      crc = decode_strings(shard.read(entry.offset(), entry.size()), array);
    } else {
      if (entry.size() != array.byte_count()) index_.fail("the tensor's size does not match its shape");
      shard.read(entry.offset(), entry.size(), array.data());
      crc = crc32c({reinterpret_cast<const char*>(array.data()), static_cast<size_t>(entry.size())});
      normalise_bools(array);
    }
    if (crc && mask_crc(*crc) == entry.crc32c()) return array;
    throw UserError("its checksum does not match")
        .note(fmt::format("'{}' is damaged, or belongs to another checkpoint than the index", shard.path()))
        .help("copy all of the checkpoint's files again");
  }

  SortedTable index_;
  int shard_count_ = 0;
  std::set<int> used_shards_;
};

}  // namespace

std::shared_ptr<const Checkpoint> open_v1_checkpoint(const std::string& prefix,
                                                     const std::vector<std::string>& shards) {
  return std::make_shared<V1Checkpoint>(prefix, shards);
}

std::shared_ptr<const Checkpoint> open_v2_checkpoint(const std::string& prefix) {
  return std::make_shared<V2Checkpoint>(prefix);
}

}  // namespace ingot::tf
