// The ranges that a model learned in quantisation-aware training. Ops such as FakeQuant round a float tensor to a few
// levels, and those levels are its quantisation, with no need to calibrate.
#pragma once

#include <optional>
#include <unordered_map>

#include "compiler/ir/program.h"

namespace ingot::passes {

// A formula that rounds `clamped` to some of the levels of an int8 quantisation.
struct FakeQuantization {
  ir::Expr clamped;
  ir::Quantization levels;
};

std::optional<FakeQuantization> match_fake_quantization(const ir::Expr& formula);

// For the tensors that are so rounded, those that only pick from their elements, and the inputs that they are made of.
std::unordered_map<const ir::Value*, ir::Quantization> trained_ranges(const ir::Program& program);

}  // namespace ingot::passes
