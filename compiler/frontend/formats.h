// The formats that Ingot reads, and the one way in to all of them.
#pragma once

#include <span>

#include "compiler/frontend/format.h"

namespace ingot {

std::span<const Format> formats();

// Tells the format from the content. Throws UserError.
std::unique_ptr<LoadedModel> open_model(const LoadOptions& options);

}  // namespace ingot
