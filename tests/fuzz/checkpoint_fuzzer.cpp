// The input is a message: field 1 is a V2 data shard, and each other field a record, with a key and a value.
// The records are written as a table with good checksums, which is read as a V2 index and as a V1 checkpoint.
#include <leveldb/env.h>
#include <leveldb/table_builder.h>

#include "compiler/frontend/tensorflow/load/checkpoint_formats.h"
#include "compiler/frontend/tensorflow/load/wire.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/message_mutator.h"
#include "tests/fuzz/refusals.h"

using namespace ingot;

namespace {

void write_table(const std::string& path, const google::protobuf::UnknownFieldSet& fields) {
  std::map<std::string_view, std::string> records;
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    if (field.number() == 1 || field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) continue;
    const WireOutline record = outline(field.length_delimited());
    records[record.payload[1]] = record.payload[2];
  }
  leveldb::WritableFile* opened = nullptr;
  INGOT_ASSERT(leveldb::Env::Default()->NewWritableFile(path, &opened).ok());
  const std::unique_ptr<leveldb::WritableFile> file(opened);
  leveldb::TableBuilder builder({}, file.get());
  for (const auto& [key, value] : records) builder.Add(std::string(key), value);
  INGOT_ASSERT(builder.Finish().ok() && file->Close().ok());
}

void read_all(const tf::Checkpoint& checkpoint) {
  checkpoint.files();
  for (const auto& [key, entry] : checkpoint.entries()) {
    unless_refused([&] { INGOT_ASSERT(checkpoint.read(key).shape() == entry.shape); });
  }
}

}  // namespace

void fuzz(std::string_view input) {
  static const TemporaryFolder folder;
  const std::string prefix = folder / "model", table = prefix + ".index";
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(std::string(input))) return;
  write_table(table, fields);
  for (const char* shard : {"00000-of-00001", "00001-of-00002"}) {
    write_file(prefix + ".data-" + shard, outline(input).payload[1]);
  }
  unless_refused([&] { read_all(*tf::open_v2_checkpoint(prefix)); });
  unless_refused([&] { read_all(*tf::open_v1_checkpoint(prefix, {table})); });
}
