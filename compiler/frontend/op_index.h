// What the op tables of all formats share: entries by name, each under the heading of a family.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/error.h"

namespace ingot {

// A line of `ingot ops`.
struct SupportedOp {
  std::string name;
  // The heading that it is listed under.
  std::string family;
  // What the framework accepts and Ingot refuses. May be empty.
  std::string limits;
};

// An `Entry` has the strings `family` and `limits`.
template <typename Entry>
class OpIndex {
 public:
  // Later ops are listed under this heading.
  void begin_family(std::string family) { family_ = std::move(family); }

  const Entry* find(std::string_view name) const {
    const auto found = entries_.find(name);
    return found == entries_.end() ? nullptr : &found->second;
  }
  const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }

  std::vector<SupportedOp> supported_ops() const {
    std::vector<SupportedOp> ops;
    ops.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) ops.push_back({name, entry.family, entry.limits});
    return ops;
  }

 protected:
  void insert(std::string_view name, Entry entry) {
    entry.family = family_;
    if (!entries_.emplace(name, std::move(entry)).second)
      throw InternalError("op '" + std::string(name) + "' is in the op table twice");
  }

 private:
  std::string family_;
  std::map<std::string, Entry, std::less<>> entries_;
};

// `files` is kOpFiles, from the op_files.inc that the build writes for each format.
template <typename Table>
Table gather_ops(std::span<void (*const)(Table&)> files) {
  Table table;
  for (const auto add : files) add(table);
  return table;
}

}  // namespace ingot
