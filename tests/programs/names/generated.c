/*
 * generated NAME...
 *
 * Runs generated code under the first name, which it appends to its perf map, and then execs itself
 * with the rest. The code is at the same address each time.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "countdown.h"

int main(int count, char **arguments)
{
	char *code = mmap((void *)0x70000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");

	if (count < 2 || code == MAP_FAILED || !map)
		return 1;
	memcpy(code, countdown, sizeof(countdown));
	__builtin___clear_cache(code, code + sizeof(countdown));
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(countdown), arguments[1]);
	fclose(map);
	for (const clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;)
		((void (*)(long))code)(1000000);
	if (count == 2)
		return 0;
	arguments[1] = arguments[0];
	execv(arguments[0], arguments + 1);
	return 1;
}
