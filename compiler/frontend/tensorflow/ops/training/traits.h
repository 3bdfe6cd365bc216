// The traits that only the ops of training have. They go on from those of op_table.h.
#pragma once

#include "compiler/frontend/tensorflow/op_table.h"

namespace ingot::tf {

// It also changes the variables that follow input 0, as an optimiser does its slots.
constexpr Traits kWritesSlots = 1 << 16 | kWritesVariable;
// It gives the array of gradients of the TensorArray that is its input 0.
constexpr Traits kGivesGradientArray = 1 << 17;
// It pushes input 1 onto, or pops from, the Stack that is its input 0.
constexpr Traits kPushes = 1 << 18;
constexpr Traits kPops = 1 << 19;
// It reads or writes a checkpoint's files.
constexpr Traits kUsesCheckpoint = 1 << 20;

// The family of the ops that only gradients are made of.
constexpr const char* kGradientFamily = "Gradients";

}  // namespace ingot::tf
