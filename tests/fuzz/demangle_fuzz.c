/* Symbols, through libiberty and the shortening of what it gives. */
#include "base/memory.h"
#include "binary/demangle.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *symbol = string_copy_n((const char *)data, size);

	free(demangle(symbol, NAME_SHORT));
	free(demangle(symbol, NAME_FULL));
	return 0;
}
