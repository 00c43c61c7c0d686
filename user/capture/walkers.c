#include "capture/walkers.h"

#include <sched.h>
#include <stdatomic.h>

#include "capture/files/file_cache.h"
#include "capture/native.h"
#include "capture/thread_pool.h"

enum {
	/* About half of what a thread takes of the deepest stacks that we know, clang's. */
	SAMPLES_PER_THREAD_SECOND = 64000,
	/* Beyond this many, the thread that adds to the profile is the limit. */
	MOST_USEFUL_THREADS = 8,
	/* Ring space is given back by the batch, so one is only as large as waking threads needs.
	 */
	LONE_BATCH = 16,
	BATCH_PER_THREAD = 256,
	SMALLEST_SHARED_BATCH = 32,
	/* Neighbours in a ring are mostly one thread's stacks, which a walker prefetches by. */
	WALKS_PER_TURN = 8,
};

_Static_assert((int)RECORD_REGISTERS == SNAPSHOT_REGISTERS &&
		       (int)RECORD_SEGMENTS == SNAPSHOT_SEGMENTS &&
		       (int)COPY_BLOCK == SNAPSHOT_BLOCK,
	       "the unwinder reads records in place");

struct walker {
	struct unwinder *unwinder;
	VECTOR(uint32_t) locations;
	VECTOR(struct new_frame) new_frames;
	VECTOR(struct unwound_frame) frames;
	VECTOR(struct large_frame) large_frames;
	char apart[128]; /* From the next one's cache lines. */
};

struct walkers {
	const struct locations *locations;
	VECTOR(struct walker) all;
	struct thread_pool *pool;

	struct stack_walk *walks;
	size_t count;
	atomic_size_t taken;
};

struct walkers *walkers__new(size_t threads, const struct locations *locations)
{
	struct walkers *walkers = NEW(struct walkers);

	walkers->locations = locations;
	vector_resize(&walkers->all, threads);
	return walkers;
}

void walkers__free(struct walkers *walkers)
{
	if (!walkers)
		return;
	thread_pool__free(walkers->pool);
	vector_for_each(walker, &walkers->all) {
		unwinder__free(walker->unwinder);
		vector_free(&walker->locations);
		vector_free(&walker->new_frames);
		vector_free(&walker->frames);
		vector_free(&walker->large_frames);
	}
	vector_free(&walkers->all);
	free(walkers);
}

size_t walkers__batch_size(const struct walkers *walkers)
{
	return walkers->all.count > 1 ? walkers->all.count * BATCH_PER_THREAD : LONE_BATCH;
}

struct mapped_file *stack_walk__file_of(const struct stack_walk *walk,
					const struct runtime_section *section)
{
	const struct mapping *mapping =
		map_group__find(walk->group, section->code, walk->record->time);
	struct mapped_file *mapped = mapping ? mapping->original.file ?: mapping->file : NULL;
	const struct runtime_file *file = mapped ? cached_file_of(mapped)->runtime : NULL;

	return file && file->use.digest == section->digest ? mapped : NULL;
}

static uint64_t host_pc_of(const struct stack_walk *walk)
{
	const struct stack_record *record = walk->record;
	const union trailer_entry *entries =
		(const union trailer_entry *)((const uint8_t *)record + record->trailer_offset);

	for (size_t i = 0; i < record->trailer_count; i += 1 + entries[i].section.frame_count) {
		const struct runtime_section *section = &entries[i].section;
		struct mapped_file *mapped = stack_walk__file_of(walk, section);
		const struct runtime_file *file = mapped ? cached_file_of(mapped)->runtime : NULL;

		if (file && file->host && section->frame_count)
			return section->code - file->use.code + file->host;
	}
	return 0;
}

static struct stack_snapshot snapshot_of(const struct stack_walk *walk)
{
	const struct stack_record *record = walk->record;
	struct stack_snapshot snapshot = {
		.architecture =
			record->flags & IS_32_BIT ? ARCHITECTURE_OTHER : NATIVE_ARCHITECTURE,
		.pc = record->pc,
		.registers = record->registers,
		.code = record->code,
		.in_system_call = record->flags & IN_SYSTEM_CALL,
		.is_top_known = !(record->flags & AWAY_FROM_HOME),
		.watched = record->flags & HAS_WATCHED_COUNTS ? record->watched : NULL,
		.host_pc = host_pc_of(walk),
		.stepper = walk->stepped ? &walk->stepped->stepper : NULL,
		.go = { record->go.low, record->go.high, record->go.sp, record->go.pc,
			record->go.link, record->go.system_sp },
	};

	for (int i = 0; i < RECORD_SEGMENTS; i++) {
		const struct copied_segment *copied = &record->segments[i];

		snapshot.segments[i] =
			(struct stack_segment){ copied->address, copied->size,
						(const uint8_t *)record + copied->offset,
						copied->present };
	}
	return snapshot;
}

static bool meets_runtime(const struct unwound_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++)
		if (stack->frames[i].file && cached_file_of(stack->frames[i].file)->runtime)
			return true;
	return false;
}

static struct unwound_stack unwind(struct walker *walker, const struct stack_walk *walk)
{
	const struct stack_snapshot snapshot = snapshot_of(walk);

	if (walk->stepped)
		stepped_program__begin_walk(walk->stepped);
	const struct unwound_stack stack =
		unwinder__walk(walker->unwinder, &snapshot, walk->group, walk->record->time);

	if (walk->stepped)
		stepped_program__end_walk(walk->stepped);
	return stack;
}

static void walk_one(struct walker *walker, const struct locations *locations,
		     struct stack_walk *walk)
{
	const struct unwound_stack stack = unwind(walker, walk);

	walk->end = stack.end;
	walk->outermost_sp = stack.outermost_sp;
	walk->crossing = stack.crossing;
	walk->depth = stack.count;
	walk->first_location = walker->locations.count;
	walk->first_new_frame = walker->new_frames.count;
	for (size_t i = 0; i < stack.count; i++) {
		const uint32_t location = locations__find(locations, &stack.frames[i]);

		vector_push(&walker->locations, location);
		if (!location && !stack.frames[i].code.kind)
			vector_push(&walker->new_frames, (struct new_frame){ stack.frames[i], i });
	}
	walk->new_frame_count = walker->new_frames.count - walk->first_new_frame;
	if (walk->record->trailer_count || walk->stepped || meets_runtime(&stack)) {
		vector_reserve(&walker->frames, walker->frames.count + stack.count);
		memcpy(walker->frames.items + walker->frames.count, stack.frames,
		       stack.count * sizeof(*stack.frames));
		walk->frames_end = walker->frames.count += stack.count;
	}
	if (stack.large_frame) {
		vector_push(&walker->large_frames, *stack.large_frame);
		walk->large_frame_number = walker->large_frames.count;
	}
}

static void walk_until_done(void *closure, size_t member)
{
	struct walkers *walkers = closure;
	struct walker *walker = &walkers->all.items[member];

	walker->unwinder = walker->unwinder ?: unwinder__new();
	walker->locations.count = walker->new_frames.count = walker->large_frames.count = 0;
	walker->frames.count = 0;
	for (size_t first;
	     (first = atomic_fetch_add(&walkers->taken, WALKS_PER_TURN)) < walkers->count;) {
		for (size_t i = first; i < MIN(first + WALKS_PER_TURN, walkers->count); i++) {
			walkers->walks[i].walker = member;
			if (walkers->walks[i].group)
				walk_one(walker, walkers->locations, &walkers->walks[i]);
		}
	}
}

void walkers__walk(struct walkers *walkers, struct stack_walk *walks, size_t count)
{
	walkers->walks = walks;
	walkers->count = count;
	walkers->taken = 0;
	if (walkers->all.count > 1 && count >= SMALLEST_SHARED_BATCH) {
		walkers->pool =
			walkers->pool ?: thread_pool__new(walkers->all.count, "bpfthr-unwind");
		thread_pool__run(walkers->pool, walk_until_done, walkers);
	} else {
		walk_until_done(walkers, 0);
	}
	/* Only now have the vectors stopped moving. */
	for (struct stack_walk *walk = walks; walk < walks + count; walk++) {
		const struct walker *walker = &walkers->all.items[walk->walker];

		if (walk->depth)
			walk->locations = walker->locations.items + walk->first_location;
		if (walk->new_frame_count)
			walk->new_frames = walker->new_frames.items + walk->first_new_frame;
		if (walk->frames_end)
			walk->frames = walker->frames.items + walk->frames_end - walk->depth;
		if (walk->large_frame_number)
			walk->large_frame =
				&walker->large_frames.items[walk->large_frame_number - 1];
	}
}

size_t walkers_needed(uint32_t cpu_count, uint32_t rate_hz)
{
	const uint64_t wanted = howmany((uint64_t)cpu_count * rate_hz, SAMPLES_PER_THREAD_SECOND);
	cpu_set_t allowed;
	/* It fails on a host with more CPUs than the set holds. */
	const size_t usable = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
				      ? (size_t)CPU_COUNT(&allowed)
				      : MOST_USEFUL_THREADS;

	return MAX(MIN(MIN(wanted, usable), MOST_USEFUL_THREADS), 1);
}
