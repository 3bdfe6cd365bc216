// A recorded case: a model, calls to make, and what TensorFlow answered. docs/testing.md describes the files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/support/array.h"

namespace ingot::cases {

using Arrays = std::map<std::string, Array>;
// One line each. Empty if the case passes.
using Problems = std::vector<std::string>;

struct Run {
  std::string feed;
  // Empty if the call must fail.
  std::string expect;
  // Empty if the case has one function.
  std::string signature;
};

// Paths include the folder.
struct Case {
  std::string name;
  std::string folder, model, checkpoint;
  // What the variables must be after the last run, or empty.
  std::string variables;
  // An input is NAME or NAME=DIMS.
  std::vector<std::string> signatures, tags, inputs, outputs, init, effects;
  std::vector<Run> runs;
  // If not empty, compiling must fail with a message that has these words.
  std::vector<std::string> refusal_words;
  double rtol = 0, atol = 0;
};

// All cases in or under a folder, sorted. Throws UserError if there is none.
std::vector<Case> find_cases(const std::string& folder);

// Compares the outputs of run `number` with the recorded ones.
Problems compare_outputs(const Case& test, size_t number, const Arrays& outputs);
Problems compare_variables(const Case& test, const Arrays& variables);
// Judges the message with which compiling failed.
Problems compare_refusal(const Case& test, std::string message);

}  // namespace ingot::cases
