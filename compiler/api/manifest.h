// ingot.json: what `compile` records in its folder, for `run`, `bench` and the next `compile`.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/frontend/inspect.h"
#include "compiler/loop_ir/module.h"

namespace ingot {

constexpr const char* kManifestName = "ingot.json";

struct Manifest {
  struct Function {
    std::string name;
    std::vector<loop::Port> inputs, outputs;
    // Only with --profile. The library has a timer for each step.
    std::vector<loop::Step> steps;
    std::vector<loop::PlannedBuffer> buffers;
  };

  std::string name;
  std::string triple;
  std::vector<std::string> cpus;
  // The values of the -fsanitize flags that built the archive.
  std::vector<std::string> sanitizers;
  std::vector<Function> functions;
  // The C functions that a program must define.
  std::vector<std::string> custom_ops;
  // Relative to the folder: this library's, and those that libraries of other names have left there.
  std::vector<std::string> files, other_files;
  // What each of those held when it was written. Ingot 0.1.0 recorded none.
  std::map<std::string, std::string> digests;
  // Not 0 if the weights are in a file; see weights_file.h.
  uint64_t code_id = 0;

  bool is_profiled() const;
  std::string weights_file() const { return name + ".weights"; }
  std::string archive() const { return "lib" + name + ".a"; }
};

Manifest make_manifest(const std::string& name, const loop::Module& module, const std::vector<std::string>& files);

std::string to_json(const Manifest& manifest);
// Throws UserError.
Manifest read_manifest(const std::string& folder, const std::string& name = kManifestName);

// "float32[batch,time<=128,74]"
std::string describe(const loop::Port& port);

}  // namespace ingot
