#pragma once

#include "binary/exports.h"
#include "bpf/runtime/v8.h"

/* Leaves out what only .symtab may tell. False for a version or a build that is not known. */
bool v8_layout__find(struct v8_layout *layout, const struct exports *exports, unsigned major,
		     unsigned minor);
/* One of the file's exported ints; -1 if it has no such symbol. */
int32_t v8_constant(const struct exports *exports, const char *name);
