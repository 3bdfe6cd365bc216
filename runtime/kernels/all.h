// Every file that list.inc names. A generated library includes only those that it calls.
#pragma once

#include "runtime/call.h"
#include "runtime/kernels/ctc.h"
#include "runtime/kernels/order.h"
#include "runtime/kernels/random.h"
#include "runtime/kernels/suppression.h"
#include "runtime/kernels/unique.h"
