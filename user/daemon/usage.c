#include "daemon/usage.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/memory.h"

static uint64_t read_resident_bytes(const char *statm)
{
	AUTO_CLOSE int fd = open(statm, O_RDONLY | O_CLOEXEC);
	char text[128] = { 0 };
	char *second_number;

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0 || !strtoull(text, &second_number, 10))
		return 0;
	return strtoull(second_number, NULL, 10) * sysconf(_SC_PAGESIZE);
}

struct usage usage__measure(void)
{
	return (struct usage){ clock_now(), clock_read(CLOCK_PROCESS_CPUTIME_ID),
			       read_resident_bytes("/proc/self/statm") };
}

uint64_t resident_bytes_of(int pid)
{
	AUTO_FREE char *statm = string_format("/proc/%d/statm", pid);

	return read_resident_bytes(statm);
}
