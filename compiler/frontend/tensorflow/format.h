// GraphDefs, MetaGraphs and SavedModels, with their checkpoints.
#pragma once

#include "compiler/frontend/format.h"

namespace ingot::tf {

Format format();

}  // namespace ingot::tf
