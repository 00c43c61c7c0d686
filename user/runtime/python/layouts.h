/* Where each version of CPython keeps what is read of it. */
#pragma once

#include "binary/contents.h"
#include "bpf/runtime/python.h"

/* `state` is the address of _PyRuntime. False for a version or a build that is not known. */
bool python_layout__find(struct python_layout *layout, unsigned minor_version,
			 struct binary *binary, uint64_t state);
