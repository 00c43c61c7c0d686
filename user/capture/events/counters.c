#include "capture/events/counters.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/macros.h"

#define SOFTWARE(config) SOURCE_SOFTWARE, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define HARDWARE(config) SOURCE_HARDWARE, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config

static const struct counter counters[] = {
	/* Only the target's tasks are sampled, so perf's two clocks are one here. */
	{ "cpu-clock", "task-clock", SOURCE_TIMER, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK,
	  "CPU time (the default)" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults, both minor and major" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults that needed no disk" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for a disk" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES),
	  "times that a thread left its CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS),
	  "moves of a thread to another CPU" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
	  "unaligned accesses that the kernel mended" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
	  "instructions that the kernel emulated" },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "processor cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "instructions completed" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES), "accesses to the last cache" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "misses of the last cache" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches completed" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "branches that were mispredicted" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus cycles" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "cycles at a constant frequency" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "cycles that waited for instructions" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "cycles stalled on data or an execution unit" },
};

/* In the order of the kernel's perf_hw_cache_id and perf_hw_cache_op_id. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
				      "iTLB",	   "branch",	"node" };
static const char *const accesses[][2] = { { "loads", "load-misses" },
					   { "stores", "store-misses" },
					   { "prefetches", "prefetch-misses" } };

void counters_visit(void (*visit)(const struct counter *counter, void *closure), void *closure)
{
	char name[32];

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		visit(&counters[i], closure);
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++)
		for (size_t kind = 0; kind < 2 * ARRAY_SIZE(accesses); kind++) {
			snprintf(name, sizeof(name), "%s-%s", caches[cache],
				 accesses[kind / 2][kind % 2]);
			visit(&(struct counter){ name, NULL, SOURCE_HARDWARE, PERF_TYPE_HW_CACHE,
						 cache | kind / 2 << 8 | kind % 2 << 16, "" },
			      closure);
		}
}

struct search {
	const char *name;
	struct event *event;
	bool found;
};

static void compare(const struct counter *counter, void *closure)
{
	struct search *search = closure;

	if (strcasecmp(counter->name, search->name) != 0 &&
	    !(counter->alias && strcasecmp(counter->alias, search->name) == 0))
		return;
	search->event->source = counter->source;
	search->event->type = counter->type;
	search->event->config = counter->config;
	search->found = true;
}

bool counters_find(struct event *event, const char *name)
{
	struct search search = { name, event, false };

	counters_visit(compare, &search);
	return search.found;
}

int counter__try(const struct counter *counter)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = counter->type,
					      .config = counter->config,
					      .sample_period = SECOND,
					      .exclude_kernel = 1,
					      .disabled = 1 };
	AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : 0;
}
