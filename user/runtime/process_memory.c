#include "runtime/process_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file_client.h"
#include "base/memory.h"

#define IS_PRESENT (UINT64_C(1) << 63)

enum {
	REMEMBERED_PAGES = 4096
};

struct present_pages {
	int pagemap;
	uint64_t page_size;
	uint64_t numbers[REMEMBERED_PAGES]; /* Of some that were in memory. */
};

static int open_part(int32_t pid, int32_t tid, const char *name)
{
	AUTO_FREE char *path = string_format("/proc/%d/task/%d/%s", pid, tid, name);
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* The descriptor stays with the address space, whatever becomes of the ids. */
int process_memory__open(struct process_memory *memory, int32_t pid, int32_t tid)
{
	*memory = (struct process_memory){ .fd = open_part(pid, tid, "mem") };
	if (memory->fd < 0)
		return memory->fd;
	const int pagemap = open_part(pid, tid, "pagemap");

	if (pagemap >= 0) {
		memory->present = NEW(struct present_pages);
		memory->present->pagemap = pagemap;
		memory->present->page_size = sysconf(_SC_PAGESIZE);
	}
	return 0;
}

void process_memory__close(struct process_memory *memory)
{
	if (memory->fd >= 0)
		close(take_fd(&memory->fd));
	if (memory->present)
		close(memory->present->pagemap);
	free(TAKE(memory->present));
}

/* The page may be of a file whose filesystem never answers, so the file server waits for it. */
static bool bring_in(const struct process_memory *memory, uint64_t address)
{
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", memory->fd);
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
	const struct file_call call = { .operation = FILE_READ, .size = 1, .offset = address };
	struct stat status;
	uint8_t byte;

	return handle >= 0 && fstat(handle, &status) == 0 &&
	       file_client__call(status.st_dev, &call, handle, &byte) == 1;
}

static bool has_page(const struct process_memory *memory, uint64_t number)
{
	struct present_pages *present = memory->present;
	uint64_t *remembered = &present->numbers[number % REMEMBERED_PAGES], entry;

	if (*remembered == number)
		return true;
	if (pread(present->pagemap, &entry, sizeof(entry), (off_t)(number * sizeof(entry))) !=
		    sizeof(entry) ||
	    (!(entry & IS_PRESENT) && !bring_in(memory, number * present->page_size)))
		return false;
	*remembered = number;
	return true;
}

static size_t present_size(const struct process_memory *memory, uint64_t address, size_t size)
{
	const uint64_t page_size = memory->present->page_size;
	size_t done = 0;

	while (done < size && has_page(memory, (address + done) / page_size))
		done += page_size - (address + done) % page_size;
	return MIN(done, size);
}

size_t process_memory__read_some(const struct process_memory *memory, uint64_t address, void *bytes,
				 size_t size)
{
	const ssize_t count =
		pread(memory->fd, bytes,
		      memory->present ? present_size(memory, address, size) : size, (off_t)address);

	return MAX(count, 0);
}

bool process_memory__read(const struct process_memory *memory, uint64_t address, void *bytes,
			  size_t size)
{
	return !size || process_memory__read_some(memory, address, bytes, size) == size;
}

uint64_t process_memory__number(const struct process_memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return process_memory__read(memory, address, &number, size) ? number : 0;
}

bool process_memory__string(const struct process_memory *memory, uint64_t address, char *text,
			    size_t size)
{
	return memchr(text, 0, process_memory__read_some(memory, address, text, size));
}
