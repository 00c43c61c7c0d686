/*
 * Finds the runtimes in a task's process, and has each one's walker read its frames. That needs
 * nothing from user space about the process itself, so its first sample is as good as any.
 */
#pragma once

#include "bpf/task_table.h"

#ifdef WITH_RUNTIMES
#include "bpf/runtime_list.h"
#include "bpf/runtime_walk.h"

enum {
	WORKSPACE_TRIES = 16,
	MOST_LIBRARIES = 1024,
	/* In the loader's r_debug and link_map, which every C library shares with debuggers. */
	DEBUG_FIRST_LIBRARY = 8,
	LIBRARY_BIAS = 0,
	LIBRARY_DYNAMIC = 16,
	LIBRARY_NEXT = 24,
	LIBRARY_BYTES = 32,
};

/* Programs interrupt and preempt each other, so these belong to no CPU, but are taken. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct workspace);
} workspaces SEC(".maps");

struct search {
	uint64_t key;
	uint64_t found; /* Plus one. */
};

static long compare_program(uint32_t index, struct search *search)
{
	search->found = controls.runtimes.programs[index & (MAX_RUNTIME_USES - 1)] == search->key;
	return search->found;
}

static long try_workspace(uint32_t attempt, struct search *search)
{
	const uint32_t index =
		(2 * bpf_get_smp_processor_id() + attempt) % settings.workspace_count;
	struct workspace *space = bpf_map_lookup_elem(&workspaces, &index);

	if (!space || __sync_lock_test_and_set(&space->is_taken, 1))
		return 0;
	space->program = search->key;
	search->found = index + 1;
	return 1;
}

/* Returns its index, or -1 if the program has no runtime or none is free. */
__noinline int take_workspace(uint64_t program)
{
	struct search uses = { program }, spaces = { program };

	bpf_loop(controls.runtimes.use_count, compare_program, &uses, 0);
	bpf_loop(uses.found * WORKSPACE_TRIES, try_workspace, &spaces, 0);
	return (int)spaces.found - 1;
}

/* Returns whether the use is of this program. */
__noinline int begin_use(struct workspace *space, uint32_t index)
{
	uint64_t slot = index;

	barrier_var(slot);
	if (!space || slot >= MAX_RUNTIME_USES || space->count >= TRAILER_ENTRIES ||
	    controls.runtimes.programs[slot] != space->program)
		return false;
	bpf_probe_read_kernel(&space->use, sizeof(space->use), &controls.runtimes.uses[slot]);
	__builtin_memset(space->state, 0, sizeof(space->state));
	space->bias = space->start_code + space->use.origin;
	space->outcome = WALK_BROKEN;
	return true;
}

__noinline int end_section(struct workspace *space)
{
	if (!space)
		return 0;
	space->trailer[space->section & (TRAILER_ENTRIES - 1)].section = (struct runtime_section){
		.code = space->bias + space->use.code,
		.digest = space->use.digest,
		.frame_count = space->count - space->section - 1,
		.outcome = space->outcome == WALK_WHOLE && walk__has_open_run(space)
				   ? WALK_BROKEN
				   : space->outcome,
	};
	return 0;
}

static long try_library(uint32_t index, const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;

	if (!space->library || !walk__read_object(walk, space->library, LIBRARY_BYTES))
		return 1;
	if (object__u64(space, LIBRARY_DYNAMIC) - object__u64(space, LIBRARY_BIAS) ==
	    space->use.dynamic) {
		space->bias = object__u64(space, LIBRARY_BIAS);
		return 1;
	}
	space->library = object__u64(space, LIBRARY_NEXT);
	return 0;
}

#define CALL_WALKER(name)                                                                      \
	if ((settings.runtimes & 1 << RUNTIME_##name) && space->use.runtime == RUNTIME_##name) \
		name##__walk(walk);
#define NO_WALKER(name)

static long walk_use(uint32_t index, struct runtime_walk *walk)
{
	struct workspace *space = walk->space;

	if (!begin_use(space, index))
		return 0;
	if (space->use.dynamic) {
		const uint64_t debug = walk__word(walk, space->bias);

		space->library = debug ? walk__word(walk, debug + DEBUG_FIRST_LIBRARY) : 0;
		space->bias = 0;
		bpf_loop(MOST_LIBRARIES, try_library, walk, 0);
		if (!space->bias)
			return 0;
	}
	space->section = space->count++;
	EACH_RUNTIME(CALL_WALKER, NO_WALKER)
	end_section(space);
	return 0;
}

/* NULL, or a workspace with the task's trailer, for workspace__finish. */
static __always_inline struct workspace *
read_runtime_frames(struct task_struct *task, struct task_state *state, struct task_struct *remote)
{
	const struct mm_struct *memory = FOLLOW(task, mm);
	const uint32_t index = take_workspace(program_key(
		FOLLOW(memory, start_code), FOLLOW(memory, end_code), FOLLOW(memory, end_data)));
	struct workspace *space = bpf_map_lookup_elem(&workspaces, &index);
	struct runtime_walk walk = { space, remote };

	if (!space)
		return NULL;
	space->start_code = FOLLOW(memory, start_code);
	space->thread_pointer = thread_pointer(task);
	save_registers(space->registers, user_registers(task));
	space->pc = user_pc(user_registers(task));
	space->is_first_thread = task->pid == task->tgid;
	space->generation = controls.runtimes.generation;
	space->process = mix(mix(controls.runtimes.seed + space->generation,
				 FOLLOW(task, group_leader, start_time)),
			     task->self_exec_id << 32 | (uint32_t)task->tgid);
	space->count = space->sent_bytes = 0;
	if (state)
		space->hint = state->runtime_hint;
	bpf_loop(controls.runtimes.use_count, walk_use, &walk, 0);
	if (state)
		state->runtime_hint = space->hint;
	return space;
}

static __always_inline uint32_t workspace__count(const struct workspace *space)
{
	return space ? space->count : 0;
}

/* Moves the trailer to a record, which may have been refused, and gives the workspace back. */
static __always_inline void workspace__finish(struct workspace *space, struct bpf_dynptr *record,
					      uint32_t offset)
{
	if (!space)
		return;
	bpf_dynptr_write(record, offset, space->trailer,
			 at_most(space->count, TRAILER_ENTRIES) * sizeof(*space->trailer), 0);
	__sync_lock_test_and_set(&space->is_taken, 0);
}
#else
struct workspace;
#define read_runtime_frames(task, state, remote) NULL
#define workspace__count(space) ((void)(space), 0)
#define workspace__finish(space, record, offset)
#endif
