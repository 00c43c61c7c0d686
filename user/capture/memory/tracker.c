#include "capture/memory/tracker.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/kernel/hooks.h"
#include "capture/kernel/memory_programs.h"
#include "capture/memory/allocator_probes.h"
#include "capture/memory/ledger.h"

/* The interval follows the bytes of about this long, which gives a thousand samples a second. */
#define FADING_TIME (30 * SECOND)
/* In `sites`, for a stack that has come but does not count. */
#define NO_SITE UINT64_MAX

enum {
	MANY_HELD_BLOCKS = 1 << 17
};

struct ended_program {
	uint32_t global_tgid, exec_count;
	uint64_t time;
};

struct memory_tracker {
	const struct output_file *file;
	struct bpf_side *side;
	struct memory_controls *controls;
	struct ring ring;
	struct hooks hooks;
	struct allocator_probes *probes;
	struct ledger *ledger;
	struct definitions *definitions; /* The present file's, or between files the last one's. */
	struct table sites; /* Of stacks that await their changes, by time and address. */
	VECTOR(struct ended_program) ended;
	uint64_t horizon;
};

static int start(struct memory_tracker *tracker, const struct recorder_options *options,
		 struct feed *feed)
{
	const struct memory_programs programs = bpf_side__memory_programs(tracker->side);
	const uint32_t allocated = event_list__first_of(&options->events, SOURCE_MEMORY);
	void *controls = mmap(NULL, sizeof(*tracker->controls), PROT_READ | PROT_WRITE, MAP_SHARED,
			      programs.controls_fd, 0);

	if (controls == MAP_FAILED)
		return log_error(-errno, "cannot set up --memory: %m. Check `ulimit -v`.");
	tracker->controls = controls;
	tracker->ledger = ledger__new(&(struct ledger_options){
		tracker->file, controls, allocated, allocated + 1, options->memory == MEMORY_ALL });
	const int error =
		feed__open_ring(feed, &tracker->ring, programs.ring_fd, programs.ring_bytes,
				sizeof(struct memory_change))
			?: allocator_probes__new(programs.on_allocator, controls, tracker->file, &tracker->probes)
			?: hooks__attach_mapping_calls(&tracker->hooks, programs.on_mapping_call);

	if (!error && options->target.kind == TARGET_COMMAND)
		allocator_probes__expect_command(tracker->probes, options->command);
	return error;
}

int memory_tracker__new(const struct recorder_options *options, struct feed *feed,
			const struct output_file *file, struct memory_tracker **result)
{
	if (!options->memory)
		return 0;
	struct memory_tracker *tracker = NEW(struct memory_tracker);

	*tracker = (struct memory_tracker){ .file = file, .side = feed__bpf_side(feed) };
	const int error = start(tracker, options, feed);

	if (error)
		memory_tracker__free(tracker);
	else
		*result = tracker;
	return error;
}

void memory_tracker__free(struct memory_tracker *tracker)
{
	if (!tracker)
		return;
	allocator_probes__free(tracker->probes);
	hooks__detach(&tracker->hooks);
	ledger__free(tracker->ledger);
	definitions__free(tracker->definitions);
	ring__close(&tracker->ring);
	if (tracker->controls)
		munmap(tracker->controls, sizeof(*tracker->controls));
	table__free(&tracker->sites);
	vector_free(&tracker->ended);
	free(tracker);
}

void memory_tracker__meet_file(struct memory_tracker *tracker, struct mapped_file *file)
{
	if (tracker)
		allocator_probes__meet_file(tracker->probes, file);
}

void memory_tracker__meet_task(struct memory_tracker *tracker, const struct task_event *event,
			       const struct thread *thread)
{
	if (tracker)
		allocator_probes__meet_task(tracker->probes, event, thread);
}

void memory_tracker__note_change(struct memory_tracker *tracker, const struct entity *entity)
{
	const struct program *program = (const struct program *)entity;

	if (tracker && entity->kind == ENTITY_PROGRAM && program->end)
		vector_push(&tracker->ended,
			    (struct ended_program){ program->process->global_tgid,
						    program->exec_count, program->end });
}

void memory_tracker__release(struct memory_tracker *tracker, const struct entity *entity)
{
	if (tracker && entity->kind == ENTITY_PROCESS)
		allocator_probes__release_process(tracker->probes, (const struct process *)entity);
}

void memory_tracker__place_probes(struct memory_tracker *tracker, struct model *model)
{
	if (tracker)
		allocator_probes__update(tracker->probes, model);
}

void memory_tracker__take_stack(struct memory_tracker *tracker, const struct stack_record *record,
				const struct profile_sample *sample, const uint32_t *locations,
				size_t count)
{
	uint64_t site = site_of(sample->context, sample->stack);

	/* BPF knows what is mapped within malloc, but not within free or an allocator's own thread.
	 * The innermost function may be the C library's mmap. */
	for (size_t i = 0; record->allocation.is_mapping && i < MIN(count, 2); i++) {
		uint64_t address;
		const char *path =
			definitions__place_of(tracker->definitions, locations[i], &address);

		if (allocator_probes__maps_for_itself(tracker->probes, path, address))
			site = NO_SITE;
	}
	table__put(&tracker->sites, record->allocation.time, record->allocation.address, site);
}

/* Returns whether it got to the horizon. A change's stack may come only in the next round. */
static bool apply_changes(struct memory_tracker *tracker, uint64_t horizon)
{
	struct ring *ring = &tracker->ring;
	const uint64_t end = ring__end(ring);
	const struct memory_change *change;

	for (; (change = ring__peek(ring)) && change->time <= horizon; ring__advance(ring)) {
		const uint64_t site = change->has_stack ? table__get(&tracker->sites, change->time,
								     change->address)
							: NO_SITE;

		if (!site)
			break;
		if (change->has_stack)
			table__remove(&tracker->sites, change->time, change->address);
		ledger__apply(tracker->ledger, change, site == NO_SITE ? 0 : site);
	}
	const bool is_complete = change ? change->time > horizon : ring__has_passed(ring, end);

	ring__release(ring);
	return is_complete;
}

/* While many blocks are held it only grows, so that their number follows its logarithm. */
static void let_interval_fade(struct memory_tracker *tracker, uint64_t ns)
{
	uint64_t *bytes = &tracker->controls->sampled_bytes;
	const unsigned __int128 now = __atomic_load_n(bytes, __ATOMIC_RELAXED);

	if (ledger__counts(tracker->ledger).held_blocks < MANY_HELD_BLOCKS)
		__atomic_fetch_sub(bytes, (uint64_t)(now * MIN(ns, FADING_TIME) / FADING_TIME),
				   __ATOMIC_RELAXED);
}

void memory_tracker__end_round(struct memory_tracker *tracker, uint64_t horizon)
{
	if (!tracker || !tracker->file->writer || horizon < tracker->horizon)
		return;
	let_interval_fade(tracker, horizon - tracker->horizon);
	tracker->horizon = horizon;
	if (!apply_changes(tracker, horizon))
		return;
	size_t kept = 0;

	vector_for_each(program, &tracker->ended)
		if (program->time <= horizon)
			ledger__end_program(tracker->ledger, program->global_tgid,
					    program->exec_count, program->time);
		else
			tracker->ended.items[kept++] = *program;
	tracker->ended.count = kept;
	ledger__advance(tracker->ledger, horizon);
}

void memory_tracker__begin_file(struct memory_tracker *tracker, uint64_t start, struct namer *namer)
{
	if (!tracker)
		return;
	struct profile_writer *writer = tracker->file->writer;
	struct carrier *carrier =
		tracker->definitions ? carrier__new(tracker->definitions, writer) : NULL;

	tracker->definitions = definitions__new();
	tracker->horizon = start;
	profile_writer__keep_definitions(writer, tracker->definitions);
	table_for_each(waiting, &tracker->sites)
		if (waiting->value != NO_SITE)
			waiting->value = site__carry(waiting->value, carrier);
	ledger__begin_file(tracker->ledger, start, carrier);
	if (carrier)
		namer__then(namer, carrier__finish, carrier);
}

void memory_tracker__end_file(struct memory_tracker *tracker, bool is_last)
{
	if (!tracker)
		return;
	ledger__end_file(tracker->ledger, tracker->horizon, is_last);
	if (!is_last)
		profile_writer__keep_stacks(tracker->file->writer);
	if (!allocator_probes__have_met_any(tracker->probes))
		output_file__advise(
			tracker->file,
			"No malloc was found in the target, so only the memory that it maps is counted. It may have a heap of its own, as Go does, or be linked statically and stripped.");
}

uint64_t memory_tracker__samples(const struct memory_tracker *tracker)
{
	return tracker ? ledger__counts(tracker->ledger).samples : 0;
}

void memory_tracker__count(const struct memory_tracker *tracker, struct profile_counters *counters)
{
	if (!tracker)
		return;
	const struct cpu_counters counted = bpf_side__counters(tracker->side);

	counters->seen_samples += memory_tracker__samples(tracker);
	counters->lost[LOSS_ALLOCATIONS] = counted.lost_allocations;
	counters->lost[LOSS_FREES] = counted.lost_frees;
	counters->lost[LOSS_UNFINISHED_CALLS] = counted.unfinished_calls;
	counters->lost[LOSS_UNTRACKED_BLOCKS] = ledger__counts(tracker->ledger).untracked;
	counters->allocator_traps = counted.allocator_traps;
	counters->allocator_trap_ns =
		counted.allocator_traps * allocator_probes__trap_ns(tracker->probes);
}
