/* The pipeline's work on one stack record: whose it is, its frames, and what it stands for. */
#include "base/clock.h"
#include "capture/native.h"
#include "capture/pipeline.h"
#include "capture/wait_kinds.h"

#define DOUBT_INTERVAL SECOND
enum {
	MAX_COPY_DOUBLINGS = 5
};

_Static_assert((int)RECORD_REGISTERS == SNAPSHOT_REGISTERS &&
		       (int)RECORD_SEGMENTS == SNAPSHOT_SEGMENTS &&
		       (int)COPY_BLOCK == SNAPSHOT_BLOCK,
	       "the unwinder reads records in place");

struct kernel_stack {
	struct kernel_symbol symbols[MAX_KERNEL_FRAMES];
	size_t count;
};

/* The frame beneath one of these was interrupted, so its address is no return address. */
static bool is_kernel_entry(const char *name)
{
	return strncmp(name, "asm_", 4) == 0 || strncmp(name, "el1h_", 5) == 0;
}

static void name_kernel_stack(struct pipeline *pipeline, const struct stack_record *record,
			      struct kernel_stack *stack)
{
	const uint64_t *addresses = (const uint64_t *)(record + 1);
	bool is_exact = true;

	stack->count = record->kernel_frames;
	for (size_t i = 0; i < stack->count; i++) {
		stack->symbols[i] = kernel_names__find(pipeline->kernel_names,
						       addresses[i] - !is_exact, record->time);
		is_exact = is_kernel_entry(stack->symbols[i].name);
	}
	if (record->kind == STACK_OF_SAMPLE)
		return;
	const size_t ours = count_tracing_frames(stack->symbols, stack->count);

	stack->count -= ours;
	memmove(stack->symbols, stack->symbols + ours, stack->count * sizeof(*stack->symbols));
}

static struct stack_snapshot snapshot_of(const struct stack_record *record)
{
	struct stack_snapshot snapshot = {
		.architecture =
			record->flags & IS_32_BIT ? ARCHITECTURE_OTHER : NATIVE_ARCHITECTURE,
		.pc = record->pc,
		.registers = record->registers,
		.code = record->code,
		.in_system_call = record->flags & IN_SYSTEM_CALL,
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

/* Code that runs where nothing is mapped shows that a change went unreported. */
static void make_sure_of_mappings(struct pipeline *pipeline, const struct stack_record *record,
				  struct program *program)
{
	struct note *note = note_of(&program->entity);

	if (map_group__wants_repair(program->group, record->time)) {
		pipeline__repair(pipeline, program);
	} else if (!record->kernel_frames && !program->end &&
		   pipeline->horizon >= note->program.next_doubt &&
		   !map_group__find(program->group, record->pc, record->time) &&
		   !map_group__is_blind(program->group, record->time)) {
		note->program.next_doubt = pipeline->horizon + DOUBT_INTERVAL;
		model__doubt(pipeline->model, program, pipeline->horizon);
		pipeline__repair(pipeline, program);
	}
}

/* Where no top is known, the process's next samples copy more. */
static void grow_copy(struct pipeline *pipeline, const struct stack_record *record)
{
	uint8_t *doublings = pipeline__copy_doublings(pipeline, record->who.global_tgid);

	if (MAX(record->segments[0].size, record->segments[1].size) >= (uint32_t)BLIND_STACK_COPY
									       << *doublings)
		*doublings = MIN(*doublings + 2, MAX_COPY_DOUBLINGS);
}

static enum stack_end explain_end(struct pipeline *pipeline, const struct stack_record *record,
				  const struct program *program, enum stack_end end)
{
	if (end == STACK_UNMAPPED && map_group__is_blind(program->group, record->time))
		return STACK_MAPS_LOST;
	if (end == STACK_COPY_LIMIT && (record->flags & CUT_BY_PRESSURE))
		return STACK_RING_PRESSURE;
	if (end == STACK_COPY_LIMIT)
		grow_copy(pipeline, record);
	return end;
}

static enum stack_end add_user_frames(struct pipeline *pipeline, const struct stack_record *record,
				      const struct attribution *found)
{
	struct program *program = found->program;

	if (!(record->flags & HAS_USER_STATE) || found->is_loading)
		return STACK_NO_USER;
	if (!program)
		return STACK_MAPS_LOST;
	note_of(&program->entity)->program.was_sampled = true;
	make_sure_of_mappings(pipeline, record, program);

	const struct stack_snapshot snapshot = snapshot_of(record);
	const struct unwound_stack walk =
		unwinder__walk(pipeline->unwinder, &snapshot, program->group, record->time);

	for (const struct unwound_frame *frame = walk.frames; frame < walk.frames + walk.count;
	     frame++)
		vector_push(&pipeline->stack,
			    frame->file && frame->file->kind == MAPPED_ANONYMOUS
				    ? generated_names__locate(&pipeline->generated, program,
							      frame->address, record->time)
				    : locations__of_frame(&pipeline->locations, frame, program));
	return explain_end(pipeline, record, program, walk.end);
}

static struct profile_sample sample_of(struct pipeline *pipeline, const struct stack_record *record,
				       const struct kernel_stack *kernel)
{
	const struct attribution found =
		model__resolve(pipeline->model, &record->who, record->time);

	pipeline->stack.count = 0;
	for (size_t i = 0; i < kernel->count; i++)
		vector_push(&pipeline->stack,
			    locations__of_kernel_symbol(&pipeline->locations, &kernel->symbols[i]));
	const enum stack_end end = add_user_frames(pipeline, record, &found);

	return (struct profile_sample){
		.time = record->time,
		.cpu = record->cpu,
		.context = history__context(&pipeline->history, &found, &record->who,
					    cgroups__use(&pipeline->cgroups, &record->who)),
		.stack = profile_writer__intern_stack(pipeline->file.writer, end,
						      pipeline->stack.items, pipeline->stack.count),
	};
}

static void take_sample(struct pipeline *pipeline, const struct stack_record *record,
			const struct kernel_stack *kernel)
{
	struct profile_sample sample = sample_of(pipeline, record, kernel);

	sample.weight_ns = record->period_ns;
	profile_writer__add_sample(pipeline->file.writer, &sample);
	pipeline->samples++;
	pipeline->cpu_ns += record->period_ns;
	pipeline->last_sample_time = record->time;
}

static void take_waker(struct pipeline *pipeline, const struct stack_record *record,
		       const struct kernel_stack *kernel)
{
	struct waker waker = { .kind = classify_waker(kernel->symbols, kernel->count) };

	/* The idle task wakes others only on an interrupt's behalf. */
	if (waker.kind == WAKER_THREAD && !record->who.global_tgid)
		waker.kind = WAKER_INTERRUPT;
	if (waker.kind == WAKER_THREAD && (record->flags & OUTSIDE_TARGET)) {
		waker.context = history__outside_context(&pipeline->history, &record->who);
	} else if (waker.kind == WAKER_THREAD) {
		const struct profile_sample sample = sample_of(pipeline, record, kernel);

		waker.context = sample.context;
		waker.stack = sample.stack;
	}
	wait_joiner__add_waker(&pipeline->waits, record, waker);
}

void pipeline__take_record(struct pipeline *pipeline, const struct stack_record *record)
{
	struct kernel_stack kernel;

	name_kernel_stack(pipeline, record, &kernel);
	pipeline->wait_records += record->kind != STACK_OF_SAMPLE;
	if (record->kind == STACK_OF_SAMPLE)
		take_sample(pipeline, record, &kernel);
	else if (record->kind == STACK_OF_WAKER)
		take_waker(pipeline, record, &kernel);
	else
		wait_joiner__add(&pipeline->waits, record, sample_of(pipeline, record, &kernel),
				 record->wait.blocked.weight_ns
					 ? classify_wait(record, kernel.symbols, kernel.count)
					 : WAIT_RUNNABLE);
}
