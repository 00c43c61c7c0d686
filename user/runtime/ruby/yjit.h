/* Takes a walk through the code of YJIT. The methods that it runs come from Ruby's own frames. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime_stepping yjit_stepping;
