// The part of the runtime that every library starts from.
#pragma once

// A microcontroller has little flash, and none of this is hot. The bitcode is built in the same way.
#if __ARM_ARCH_PROFILE == 'M' && !defined(__clang__)
#pragma GCC push_options
#pragma GCC optimize("Os")
#endif

#include "runtime/api.h"
#include "runtime/entry_points.h"
#include "runtime/fences.h"

#if __ARM_ARCH_PROFILE == 'M' && !defined(__clang__)
#pragma GCC pop_options
#endif
