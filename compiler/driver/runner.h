// Executes a compiled library: links it with templates/runner.c, and runs that as another process, so that a library
// for another machine can run in an emulator. The two exchange files, whose format that source describes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/driver/commands.h"
#include "compiler/driver/manifest.h"
#include "compiler/support/files.h"

namespace ingot {

using Arrays = std::map<std::string, Array>;
// In the order that was given to `compile`.
using Outputs = std::vector<std::pair<std::string, Array>>;

// "x" and "x:0" name the same tensor. Null if there is neither.
const Array* find_array(const Arrays& arrays, const std::string& name);

struct Timing {
  struct Kernel {
    std::string name;
    std::vector<std::string> nodes;
    // Totals over all timed calls.
    int64_t calls = 0, nanoseconds = 0, flops = 0;
  };
  // The time of one call, from each batch of calls.
  std::vector<double> microseconds;
  int64_t calls = 0;
  // Of create and the first call.
  double first_microseconds = 0;
  // The most that the instance held, and its part that depends on data.
  int64_t memory_bytes = 0, dynamic_bytes = 0;
  std::vector<Kernel> kernels;
};

// Everything throws UserError.
class Runner {
 public:
  explicit Runner(const RunnerOptions& options);

  // Returns the call's number. With no signature, the feed's names choose the function.
  int add_call(const std::string& feed, const std::string& signature);
  // Makes the calls, in order, on one instance.
  void run(bool keep_going);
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
  Manifest manifest_;
  Target target_;
  TemporaryFolder folder_;
  std::vector<const Manifest::Function*> calls_;
  // How the program ended, if not well.
  std::string crash_;
};

}  // namespace ingot
