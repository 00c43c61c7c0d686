/*
 * The memory of one program, as it is now, which is later than any sample of it. It is untrusted.
 * Reads fail once the program has exited or made an exec.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct process_memory {
	int fd;
	struct present_pages *present; /* If NULL, every page is taken to be in memory. */
};

/* The caller must then make sure that the ids were still the program's. Returns a negative errno.
 */
int process_memory__open(struct process_memory *memory, int32_t pid, int32_t tid);
void process_memory__close(struct process_memory *memory);

/* False unless all of it was read. Each read is a system call, so keep what is learned. */
bool process_memory__read(const struct process_memory *memory, uint64_t address, void *bytes,
			  size_t size);
/* Returns how many of the first bytes could be read. */
size_t process_memory__read_some(const struct process_memory *memory, uint64_t address, void *bytes,
				 size_t size);
/* An unsigned number of up to 8 bytes; 0 if it cannot be read. */
uint64_t process_memory__number(const struct process_memory *memory, uint64_t address, size_t size);
/* False unless it ends, with a zero, within `size` bytes. */
bool process_memory__string(const struct process_memory *memory, uint64_t address, char *text,
			    size_t size);
