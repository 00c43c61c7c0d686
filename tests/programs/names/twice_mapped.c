/*
 * Generates code as .NET does: in a memfd that is mapped once for writing and once for running,
 * where it is committed a page at a time. Its perf map is as untidy as a hand-written one.
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "countdown.h"

enum {
	METHODS = 3
};

int main(void)
{
	const size_t page = getpagesize(), size = METHODS * page;
	const int fd = memfd_create("code", 0);
	char *written = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	char *run = mmap(NULL, size, PROT_NONE, MAP_SHARED, fd, 0);
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");

	if (ftruncate(fd, size) || written == MAP_FAILED || run == MAP_FAILED || !map)
		return 1;
	for (size_t i = 0; i < METHODS; i++) {
		char *code = run + i * page;

		if (mprotect(code, page, PROT_READ | PROT_EXEC))
			return 1;
		memcpy(written + i * page, countdown, sizeof(countdown));
		__builtin___clear_cache(code, code + sizeof(countdown));
		fprintf(map, "%s%p %zx method%zu", i ? "\r\n  " : "\xef\xbb\xbf", code,
			sizeof(countdown), i);
		if (i == 0)
			fputs("\nnonsense", map);
	}
	fclose(map);
	/* The file changes after its code was mapped. */
	if (ftruncate(fd, 2 * size))
		return 1;
	for (const clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;)
		for (size_t i = 0; i < METHODS; i++)
			((void (*)(long))(run + i * page))(1000000);
	return 0;
}
