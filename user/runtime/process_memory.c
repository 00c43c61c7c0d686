#include "runtime/process_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/memory.h"

/* The descriptor stays with the address space, whatever becomes of the ids. */
int process_memory__open(struct process_memory *memory, int32_t pid, int32_t tid)
{
	AUTO_FREE char *path = string_format("/proc/%d/task/%d/mem", pid, tid);

	memory->fd = open(path, O_RDONLY | O_CLOEXEC);
	return memory->fd < 0 ? -errno : 0;
}

void process_memory__close(struct process_memory *memory)
{
	if (memory->fd >= 0)
		close(take_fd(&memory->fd));
}

static size_t read_some(const struct process_memory *memory, uint64_t address, void *bytes,
			size_t size)
{
	const ssize_t count = pread(memory->fd, bytes, size, (off_t)address);

	return MAX(count, 0);
}

bool process_memory__read(const struct process_memory *memory, uint64_t address, void *bytes,
			  size_t size)
{
	return !size || read_some(memory, address, bytes, size) == size;
}

uint64_t process_memory__number(const struct process_memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return process_memory__read(memory, address, &number, size) ? number : 0;
}

bool process_memory__string(const struct process_memory *memory, uint64_t address, char *text,
			    size_t size)
{
	return memchr(text, 0, read_some(memory, address, text, size));
}
