// Executes a compiled library: links it with templates/runner.c, and runs that as another process, so that a library
// for another machine can run in an emulator. The two exchange files, whose format that source describes.
// Where no C compiler is needed, a runner that was built with Ingot loads the library instead.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/api/manifest.h"
#include "compiler/api/run.h"
#include "compiler/support/files.h"
#include "compiler/target/targets.h"

namespace ingot {

using Arrays = std::map<std::string, Array>;

// "x" and "x:0" name the same tensor. Null if there is neither.
const Array* find_array(const Arrays& arrays, const std::string& name);

// Everything throws UserError.
class Runner {
 public:
  explicit Runner(const RunnerOptions& options);

  const Manifest& manifest() const { return manifest_; }
  const RunnerLog& log() const { return log_; }

  // Whether the library runs on this machine's own processor.
  bool is_native() const { return options_.emulator.empty() && is_host(target_); }

  // Returns the call's number. With no signature, the feed's names choose the function.
  int add_call(const std::string& feed, const std::string& signature);
  // Makes the calls, in order, on one instance.
  void run(bool keep_going);
  // The instance of each later run() restores this snapshot first.
  void start_from(const std::string& snapshot);
  // Each later run() ends by taking the snapshot that last_state() gives.
  void keep_state() { keeps_state_ = true; }
  std::string last_state() const;
  // Throws if that call failed.
  Outputs outputs(int call) const;
  // Repeats the one call that was added.
  Timing bench(double seconds);

 private:
  void link(bool optimize) const;
  void execute(bool keep_going, int64_t nanoseconds);
  // The reply to a call that succeeded, past its status.
  std::string read_reply(int call) const;

  const RunnerOptions& options_;
  // Until the library is linked, no compile may change it.
  std::optional<FolderLock> lock_;
  Manifest manifest_;
  Target target_;
  TemporaryFolder folder_;
  std::vector<const Manifest::Function*> calls_;
  RunnerLog log_;
  bool keeps_state_ = false;
  // How the program ended, if not well.
  std::string crash_;
};

}  // namespace ingot
