// Many random graphs side by side in one model, so that one compiled library checks them all.
#pragma once

#include "tests/random_graphs/graph_writer.h"

namespace ingot::test {

using Arrays = std::map<std::string, Array>;

struct Batch {
  GraphWriter graph;
  // The names of a graph's outputs start with "seed" and its seed.
  std::vector<std::string> outputs;
  // Calls, in order, on one instance.
  std::vector<Arrays> feeds;
  // Floats may be off by this much, times one more than their magnitude.
  double tolerance = 0;

  void add_output(uint64_t seed, const Tensor& tensor);
};

// The seeds that a test tries: its own count from 0, unless INGOT_RANDOM_GRAPHS says COUNT or FIRST+COUNT.
struct Seeds {
  uint64_t first = 0;
  uint64_t count = 0;
};
std::vector<Seeds> seed_batches(uint64_t default_count, uint64_t batch_size);

enum class Passes : uint8_t { None, All };
std::vector<Arrays> interpret(const Batch& batch, Passes passes = Passes::None);

// One line for each output that differs.
std::string compare(const std::vector<Arrays>& found, const std::vector<Arrays>& expected, double tolerance);

// Interprets the optimised IR, compiles with each back end or the one in INGOT_RANDOM_BACKEND, and says what went
// wrong.
std::string check_back_ends(const Batch& batch, const std::vector<Arrays>& expected);

// If INGOT_RANDOM_SAVE names a folder, writes the batch into it as a fixture.
void save_if_asked(const Batch& batch, const std::vector<Arrays>& expected, const std::string& name);

}  // namespace ingot::test
