// Saving and restoring an instance's state.
#pragma once

#include "runtime/instance.h"
#include "runtime/snapshot_format.h"

namespace ingot::rt::core {
namespace {

// Moves past the size.
inline uint64_t read_size(const uint8_t*& at) {
  uint64_t size = 0;
  __builtin_memcpy(&size, at, sizeof size);
  at += sizeof size;
  return size;
}

// 0 if it is no snapshot.
inline uint32_t version_of(const uint8_t* start, size_t bytes) {
  SnapshotHeader header{};
  if (start != nullptr && bytes >= sizeof header) __builtin_memcpy(&header, start, sizeof header);
  return header.magic == kSnapshotMagic ? header.version : 0;
}

inline bool is_valid_snapshot(const uint8_t* start, size_t bytes) {
  if (version_of(start, bytes) != kSnapshotVersion) return false;
  const uint8_t* at = start + sizeof(SnapshotHeader);
  const auto left = [&] { return bytes - static_cast<size_t>(at - start); };
  for (int32_t index = 0; index < model().state_count; ++index) {
    if (left() < sizeof(uint64_t)) return false;
    const uint64_t size = read_size(at);
    const StateInfo& info = model().states[index];
    if (size > left() || (!info.grows && size != info.initial_bytes)) return false;
    at += size;
  }
  const SnapshotHeader header = header_for(start + sizeof(SnapshotHeader), at, model().state_fingerprint);
  return __builtin_memcmp(&header, start, sizeof header) == 0;
}

INGOT_API size_t ingot_api_snapshot_bytes(const ingot_instance* instance) {
  if (instance == nullptr) return 0;
  size_t bytes = sizeof(SnapshotHeader);
  for (int32_t index = 0; index < model().state_count; ++index) {
    bytes += sizeof(uint64_t) + static_cast<size_t>(states_of(instance_of(instance))[index].size);
  }
  return bytes;
}

INGOT_API ingot_status ingot_api_save(ingot_instance* instance, void* snapshot, size_t bytes) {
  if (instance == nullptr) return INGOT_INVALID_ARGUMENT;
  Instance& self = instance_of(instance);
  const size_t needed = ingot_api_snapshot_bytes(instance);
  if (snapshot == nullptr || bytes < needed) {
    return fail_with(self, INGOT_BUFFER_TOO_SMALL, "the snapshot needs {} bytes", needed);
  }
  uint8_t* body = static_cast<uint8_t*>(snapshot) + sizeof(SnapshotHeader);
  uint8_t* at = body;
  for (int32_t index = 0; index < model().state_count; ++index) {
    const State& state = states_of(self)[index];
    __builtin_memcpy(at, &state.size, sizeof state.size);
    at += sizeof state.size;
    copy_bytes(at, state.data, state.size);
    at += state.size;
  }
  const SnapshotHeader header = header_for(body, at, model().state_fingerprint);
  __builtin_memcpy(snapshot, &header, sizeof header);
  clear_message(self);
  return INGOT_OK;
}

INGOT_API ingot_status ingot_api_restore(ingot_instance* instance, const void* snapshot, size_t bytes) {
  if (instance == nullptr) return INGOT_INVALID_ARGUMENT;
  Instance& self = instance_of(instance);
  const auto* start = static_cast<const uint8_t*>(snapshot);
  if (const uint32_t version = version_of(start, bytes); version > kSnapshotVersion) {
    return fail_with(self, INGOT_INVALID_SNAPSHOT, "the snapshot has version {}, and this library reads version {}",
                     version, kSnapshotVersion);
  }
  if (!is_valid_snapshot(start, bytes)) {
    return fail_with(self, INGOT_INVALID_SNAPSHOT, "the snapshot is damaged, or not of this model");
  }
  // All the room first, so that a failure changes nothing.
  for (int pass = model().has_growing_state ? 0 : 1; pass < 2; ++pass) {
    const uint8_t* at = start + sizeof(SnapshotHeader);
    for (int32_t index = 0; index < model().state_count; ++index) {
      State& state = states_of(self)[index];
      const auto size = static_cast<int64_t>(read_size(at));
      if (pass == 1) {
        copy_bytes(state.data, at, size);
        state.size = size;
      } else if (model().has_growing_state && !reserve_state(&self.context, &state, size)) {
        return fail_with(self, INGOT_OUT_OF_MEMORY, "out of memory: a state needs {} bytes", size);
      }
      at += size;
    }
  }
  clear_message(self);
  return INGOT_OK;
}

}  // namespace
}  // namespace ingot::rt::core
