#include "capture/memory/trap_cost.h"

#include <fcntl.h>
#include <link.h>

#include "base/clock.h"

enum {
	BATCHES = 8,
	CALLS_IN_BATCH = 16,
	TRAPS_IN_CALL = 3, /* The way in, the way out, and the free. */
};

/* Like an allocator's functions, these begin by saving a register. */
static __attribute__((noinline, no_sanitize("address", "undefined"))) void *pretend_malloc(void)
{
	return __builtin_frame_address(0);
}

static __attribute__((noinline, no_sanitize("address", "undefined"))) void *pretend_free(void)
{
	return (char *)__builtin_frame_address(0) + 1;
}

/* The program is listed first. */
static int take_bias(struct dl_phdr_info *info, UNUSED size_t size, void *bias)
{
	*(uint64_t *)bias = info->dlpi_addr;
	return 1;
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The median, since some will be interrupted. */
static uint64_t time_batch(void)
{
	void *(*volatile const calls[])(void) = { pretend_malloc, pretend_free };
	uint64_t ns[BATCHES];

	for (int batch = 0; batch < BATCHES; batch++) {
		const uint64_t start = clock_now();

		for (int i = 0; i < 2 * CALLS_IN_BATCH; i++)
			calls[i % 2]();
		ns[batch] = clock_now() - start;
	}
	qsort(ns, BATCHES, sizeof(*ns), by_value);
	return ns[BATCHES / 2];
}

uint64_t trap_cost_measure(const struct probe_registry *registry, const struct bpf_program *program,
			   struct probe_set *set)
{
	AUTO(allocator__free) struct allocator allocator = { 0 };
	AUTO_CLOSE int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	const int32_t self = gettid();
	struct binary *binary = NULL;
	uint64_t bias = 0;

	if (file < 0 || binary__open(fcntl(file, F_DUPFD_CLOEXEC, 0), &binary))
		return 0;
	dl_iterate_phdr(take_bias, &bias);
	allocator__add_function(&allocator, binary, (uintptr_t)pretend_malloc - bias, ROLE_MALLOC);
	allocator__add_function(&allocator, binary, (uintptr_t)pretend_free - bias, ROLE_FREE);
	binary__put(binary);
	const struct probe_request request = { .file = file,
					       .sites = allocator.sites.items,
					       .site_count = allocator.sites.count,
					       .program = program,
					       .tids = &self,
					       .tid_count = 1 };

	if (allocator.sites.count != TRAPS_IN_CALL || probe_set__open(set, registry, &request))
		return 0;
	return time_batch() / CALLS_IN_BATCH / TRAPS_IN_CALL;
}
