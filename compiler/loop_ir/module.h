// What lowering hands to a back end: the code, the weights, and all that the API around them must know.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/loop_ir/loop_ir.h"
#include "compiler/support/array.h"
#include "compiler/target/target.h"

namespace ingot::loop {

struct PortSize {
  // -1 if free.
  int64_t fixed = -1;
  // Free input sizes with one name must be equal. An output's size has a name if it equals such an input size.
  std::string name;
  // -1 if unbounded.
  int64_t bound = -1;
};

struct Port {
  std::string name;
  DType dtype = DType::F32;
  std::vector<PortSize> sizes;
  // An integer `q` stands for `scale * (q - zero_point)`. The scale is 0 if the port is not quantised.
  float scale = 0;
  int32_t zero_point = 0;
};

// One buffer of the memory plan.
struct PlannedBuffer {
  std::string node;
  // -1 if it depends on free sizes.
  int64_t offset = -1;
  int64_t bytes = -1;
  // Its lifetime, as indices into Entry::steps.
  int first_step = 0;
  int last_step = 0;
  // The steps whose results lie in it.
  std::vector<int> writers;
};

// One line of the program's outline, in order.
struct Step {
  enum class Kind : uint8_t { Kernel, RuntimeCall, Loop, Branch, Otherwise };
  Kind kind = Kind::Kernel;
  int depth = 0;
  std::string name;
  std::vector<std::string> nodes;
  // For one execution, with free sizes at their bound, or 1 if they have none.
  int64_t flops = 0;
  int64_t bytes = 0;
};

struct Entry {
  std::string name;
  std::vector<Port> inputs, outputs;
  // `i64 plan(void* context, i64* output_bytes)` reads only the inputs' sizes. It returns the scratch bytes that
  // `run` needs, and stores each output's bytes, or -1 where they depend on data. It runs on the first CPU.
  std::string plan_function;
  // `i32 run(void* context, u8* scratch)` for each CPU. It returns a status.
  std::vector<std::string> run_functions;
  // What `plan` returns, if that is a constant: so when all sizes are fixed or bounded.
  std::optional<int64_t> scratch_bytes;
  // Whether it also takes memory as it runs (Context::take): for data-dependent sizes, strings or runtime kernels.
  bool takes_more_scratch = false;
  // For each state that has records in the undo log: the most scratch that they take, or -1 if that depends on data.
  std::map<int, int64_t> undo_bytes;
  std::vector<PlannedBuffer> buffers;
  std::vector<Step> steps;
};

struct State {
  std::string name;
  DType dtype = DType::F32;
  Ints shape;
  // The initial contents, in the weights. An offset of -1 is all zeros.
  int64_t initial_offset = -1;
  int64_t initial_bytes = 0;
  // See ir::State.
  bool grows = false;
  bool is_random = false;
  // Whether it has a second copy, for writes that may have to be undone.
  bool has_spare = false;
  // For a variable, what users read and write it by.
  std::string key;
};

// The read-only data, in pieces so that a large model is not held twice. Gaps are zeros.
struct Weights {
  struct Piece {
    int64_t offset = 0;
    Array data;
  };
  // What the code calls the array at an offset, when it reads it as one type.
  struct Symbol {
    std::string name;
    // Its type and shape, as a comment. May hold any bytes.
    std::string description;
  };
  std::vector<Piece> pieces;
  std::map<std::pair<int64_t, Scalar>, Symbol> symbols;
  int64_t bytes = 0;
};

struct Module {
  Target target;
  // Of the weights and of the scratch.
  int alignment = 64;
  std::vector<Function> functions;
  std::vector<Entry> entries;
  std::vector<State> states;
  Weights weights;
  // The names, from runtime/kernels/list.inc, of the kernels that the code calls.
  std::vector<std::string> runtime_kernels;
  // The user's functions that it calls.
  std::vector<std::string> foreign_functions;
  // With LowerOptions::profile, what each timer measures.
  std::vector<Step> timers;
};

}  // namespace ingot::loop
