// Turning the user's text into identifiers, comments and literals of C and C++.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/backend/common/options.h"
#include "compiler/loop_ir/module.h"

namespace ingot {

bool is_identifier(std::string_view name);
// A keyword of C or C++, or a name that the compiler or a standard header may define.
bool is_reserved(std::string_view name);

// Safe in both kinds of comment: what is not becomes \xNN.
std::string comment_text(std::string_view text);
// With its quotes.
std::string string_literal(std::string_view text);
std::string to_upper(std::string_view text);
// "[batch,time<=128,74]"
std::string describe_sizes(const loop::Port& port);

// The names in the API of one entry. docs/api.md gives the rule, which must not change.
struct EntryNames {
  // Empty if the model has one entry.
  std::string key;
  // "NAME", or "NAME_KEY".
  std::string prefix;
  std::vector<std::string> inputs, outputs;
};

// Throws UserError for an alias that names nothing, or that gives two fields one name.
std::vector<EntryNames> name_entries(const loop::Module& module, const LibraryOptions& options);

}  // namespace ingot
