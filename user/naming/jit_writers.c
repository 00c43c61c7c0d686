#include "naming/jit_writers.h"

#include <fnmatch.h>
#include <string.h>

#include "base/macros.h"

static const struct jit_writer node = {
	.line_bias = 64, /* The ELF header that `perf inject` would put before the code. */
};
static const struct jit_writer python = { 0 };
static const struct jit_writer dotnet = { 0 };

const struct jit_writer *jit_writer_of(const char *exe)
{
	static const struct {
		const char *pattern;
		const struct jit_writer *writer;
	} programs[] = {
		{ "node", &node },
		{ "nodejs", &node },
		{ "python3.1[2-9]*", &python },
		{ "python3.[2-9][0-9]*", &python },
		{ "dotnet", &dotnet },
	};

	for (size_t i = 0; exe && i < ARRAY_SIZE(programs); i++)
		if (fnmatch(programs[i].pattern, basename(exe), 0) == 0)
			return programs[i].writer;
	return NULL;
}
