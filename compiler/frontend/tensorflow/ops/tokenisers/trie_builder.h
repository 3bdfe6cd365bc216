// Builds the tries that runtime/text/trie.h reads.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace ingot::tf {

// The values must not be negative. Keys that are empty or have a zero byte are left out.
std::vector<uint32_t> build_trie(const std::map<std::string_view, int32_t>& entries);

}  // namespace ingot::tf
