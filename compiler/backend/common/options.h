// What the user chooses about the library, beyond the model and the target.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ingot {

enum class Backend : uint8_t { Cpp, Llvm };

// What a program that links a sanitized library gives to -fsanitize.
constexpr const char* kSanitizers = "address,undefined";

struct LibraryOptions {
  // The prefix of every file and symbol: a C identifier.
  std::string name = "model";
  Backend backend = Backend::Cpp;
  // An input's or output's name, and the field that it gets.
  std::vector<std::pair<std::string, std::string>> aliases;
  // Of the C++ wrapper, such as "acme::speech". Empty for `name`.
  std::string cpp_namespace;
  // Also links libNAME.so.
  bool shared = false;
  // False stops at the sources, or at NAME.ll.
  bool build = true;
  // For the C++ back end: the weights as an array in source text, for toolchains without .incbin.
  bool weights_as_array = false;
  // The most memory whose size depends on data. That much is set aside for each of: a call's scratch, its outputs,
  // and every state that grows.
  std::optional<int64_t> max_dynamic_bytes;
  bool optimize_size = false;
  // Builds the code with AddressSanitizer and, on the C++ back end, UndefinedBehaviorSanitizer.
  bool sanitize = false;
  // Also writes NAME.rs.
  bool rust = false;
  // Not 0 if the weights have been detached: what their file must be marked with. compile() sets it.
  uint64_t code_id = 0;
};

}  // namespace ingot
