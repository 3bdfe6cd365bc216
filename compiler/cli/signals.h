// However `ingot` ends, it stops the programs that it started and removes its temporary folders.
#pragma once

#include <string_view>

namespace ingot {

constexpr std::string_view kBugNote =
    "  note: this is a bug in Ingot; please report it, with the command and the model\n";

// An interrupt then ends the process with its own signal, and a crash with kInternalError.
void handle_signals();

}  // namespace ingot
