// The part of the runtime that every library starts from.
#pragma once

#include "runtime/api.h"
#include "runtime/entry_points.h"
