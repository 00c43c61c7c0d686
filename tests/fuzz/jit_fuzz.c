/* Perf maps and jitdump files. Reading one in two parts must give what reading it whole does. */
#include <stdlib.h>

#include "fuzz.h"
#include "naming/jit_formats.h"

static struct jit_code *parse(const uint8_t *data, size_t size, size_t cut)
{
	struct jit_code *code = jit_code__new();
	struct perf_map map = { 0 };
	struct jitdump dump = { 0 };
	size_t used = perf_map__parse(&map, cursor__over(data, cut), 0, 0, code);

	perf_map__parse(&map, cursor__over(data + used, size - used), 0, 0, code);
	used = jitdump__parse(&dump, cursor__over(data, cut), 0, code);
	jitdump__parse(&dump, cursor__over(data + used, size - used), 0, code);
	jitdump__reset(&dump);
	return code;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_code *whole = parse(data, size, size), *parts = parse(data, size, size / 2);

	for (uint64_t address = 0x1000; address < 0x2000; address += 0x38) {
		struct jit_symbol one, other;
		const bool found = jit_code__find(whole, address, 1000, true, &one) == JIT_FOUND;

		if (found != (jit_code__find(parts, address, 1000, true, &other) == JIT_FOUND))
			abort();
		if (found &&
		    (one.start > address || !*one.name || one.line != other.line ||
		     strcmp(one.name, other.name) != 0 || strcmp(one.file, other.file) != 0))
			abort();
	}
	jit_code__free(whole);
	jit_code__free(parts);
	return 0;
}
