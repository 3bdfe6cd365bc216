// For the fuzzers of the compiler, where a refusal is the right answer to most inputs.
#pragma once

#include <new>

#include "compiler/support/error.h"
#include "compiler/support/function_ref.h"

// An Array of gigabytes is within Ingot's limits but too slow to fuzz, so here it runs out of memory. ASan still
// reports a large `new`. The compiler allocates so often that recording where would take most of the time.
extern "C" const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=32:malloc_context_size=0";
}

namespace ingot {

// Whether the work was done.
inline bool unless_refused(FunctionRef<void()> work) {
  try {
    work();
    return true;
  } catch (const UserError&) {
    return false;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace ingot
