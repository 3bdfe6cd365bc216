// Every file that list.inc names. A generated library includes only those that it calls.
#pragma once

#include "runtime/call.h"
