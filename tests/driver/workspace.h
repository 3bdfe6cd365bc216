// A folder in which a test uses the ingot program as a user would.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "compiler/support/files.h"
#include "compiler/support/npz.h"
#include "tests/common/programs.h"

namespace ingot::test {

constexpr const char* kIngot = INGOT_BINARY_DIR "/ingot";

// sum = x + h, of shape [n, 2].
constexpr const char* kAdder = R"(
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: -1 } dim { size: 2 } } } } }
node { name: "h" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: 1 } dim { size: 2 } } } } }
node { name: "sum" op: "AddV2" input: "x" input: "h" attr { key: "T" value { type: DT_FLOAT } } }
versions { producer: 1000 }
)";

inline Array row(double first, double second) { return Array::from_doubles(DType::F32, {1, 2}, {first, second}); }

class Workspace {
 public:
  Workspace() { write_file(path("adder.pbtxt"), kAdder); }

  std::string path(const std::string& name = ".") const { return folder_ / name; }
  std::string ingot(int status, const Command& arguments) const {
    return require_status(status, concatenate({kIngot}, arguments), path());
  }
  // Into "out", with the quicker back end.
  std::string compile(const Command& flags = {}, const std::string& model = "adder.pbtxt") const {
    return ingot(0, concatenate({"compile", model, "-o", "out", "--backend", "llvm"}, flags));
  }
  nlohmann::json json(const Command& arguments) const { return nlohmann::json::parse(ingot(0, arguments)); }
  void save(const std::string& name, const std::map<std::string, Array>& arrays) const {
    write_npz(path(name), arrays);
  }
  Array load(const std::string& name, const std::string& key) const { return read_npz(path(name)).at(key); }

  std::map<std::string, std::string> contents(const std::string& folder) const {
    std::map<std::string, std::string> files;
    for (const std::string& name : list_files_under(path(folder))) files[name] = read_file(path(folder + "/" + name));
    return files;
  }

 private:
  TemporaryFolder folder_;
};

}  // namespace ingot::test
