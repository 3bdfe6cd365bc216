// For tests that start programs.
#pragma once

#include <string>

#include "compiler/support/process.h"
#include "tests/common/catch.h"

namespace ingot::test {

// Debian's, which has python3-numpy.
constexpr const char* kPython = "/usr/bin/python3";

inline std::string fixture(const std::string& path) { return INGOT_SOURCE_DIR "/tests/fixtures/" + path; }

// Fails the test unless the command ends with that status. Returns what it printed.
inline std::string require_status(int status, const Command& command, const std::string& folder = {}) {
  const ProcessResult result = run_process(command, folder);
  INFO(to_shell_text(command) << "\n" << result.output);
  REQUIRE(result.status == status);
  return result.output;
}

inline std::string require_success(const Command& command, const std::string& folder = {}) {
  return require_status(0, command, folder);
}

inline Command concatenate(Command first, const Command& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace ingot::test
