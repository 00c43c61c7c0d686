/* Which method each function of a ReadyToRun image belongs to. */
#pragma once

#include "base/vector.h"
#include "runtime/dotnet/image.h"

struct precompiled {
	uint64_t functions;	  /* The address of their table, */
	VECTOR(uint32_t) methods; /* and what each entry begins. */
};

/* `entry_size` is that of the table of functions. Free it after a failure too. */
bool precompiled__read(struct precompiled *code, const struct image *image, size_t entry_size);
void precompiled__free(struct precompiled *code);

/* Returns the method's row in the image's metadata, or 0. `first` is set to its main function,
 * which those of its exception handlers follow. */
uint32_t precompiled__method(const struct precompiled *code, size_t function, size_t *first);
