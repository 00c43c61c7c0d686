#include "capture/stack_records.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/copy_hints.h"
#include "capture/upkeep.h"
#include "capture/wait_kinds.h"

enum {
	PREFETCH_DISTANCE = 4
};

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
	if (record->kind == STACK_OF_SAMPLE &&
	    event__interrupts(&pipeline->options->events.items[record->sample.event]))
		return;
	const size_t ours = count_tracing_frames(stack->symbols, stack->count);

	stack->count -= ours;
	memmove(stack->symbols, stack->symbols + ours, stack->count * sizeof(*stack->symbols));
}

static enum stack_end explain_end(const struct stack_record *record, const struct program *program,
				  enum stack_end end)
{
	if (end == STACK_UNMAPPED && map_group__is_blind(program->group, record->time))
		return STACK_MAPS_LOST;
	if ((end == STACK_COPY_LIMIT || end == STACK_OTHER_STACK) &&
	    (record->flags & CUT_BY_PRESSURE))
		return STACK_RING_PRESSURE;
	return end;
}

/* The idle task wakes others only on an interrupt's behalf. */
static enum waker_kind waker_kind_of(const struct stack_record *record,
				     const struct kernel_stack *kernel)
{
	const enum waker_kind kind = classify_waker(kernel->symbols, kernel->count);

	return kind == WAKER_THREAD && !record->who.global_tgid ? WAKER_INTERRUPT : kind;
}

/* An interrupt's waker record shows a task that has nothing to do with the wake-up. */
static bool is_of_target_thread(struct pipeline *pipeline, const struct stack_record *record)
{
	struct kernel_stack kernel;

	if (record->kind != STACK_OF_WAKER)
		return true;
	if (record->flags & OUTSIDE_TARGET)
		return false;
	name_kernel_stack(pipeline, record, &kernel);
	return waker_kind_of(record, &kernel) == WAKER_THREAD;
}

/* Makes every change to the model that the record calls for, since the walks may make none. */
static struct attribution prepare_walk(struct pipeline *pipeline, const struct stack_record *record,
				       struct stack_walk *walk)
{
	*walk = (struct stack_walk){ .record = record, .end = STACK_NO_USER };
	if (!is_of_target_thread(pipeline, record))
		return (struct attribution){ 0 };
	const struct attribution found =
		model__resolve(pipeline->model, &record->who, record->time);

	if (!(record->flags & HAS_USER_STATE) || found.is_loading)
		return found;
	walk->end = STACK_MAPS_LOST;
	if (found.program) {
		upkeep__check_mappings(pipeline, record, found.program);
		upkeep__check_title(pipeline, found.program);
		walk->stepped = upkeep__prepare_stepping(pipeline, found.program);
		walk->group = found.program->group;
		map_group__compare_text(found.program->group, record->pc, record->time,
					record->code, sizeof(record->code));
	}
	return found;
}

static void add_user_frames(struct pipeline *pipeline, const struct stack_walk *walk,
			    struct program *program)
{
	const size_t leaf = pipeline->stack.count;

	vector_resize(&pipeline->stack, leaf + walk->depth);
	memcpy(pipeline->stack.items + leaf, walk->locations, walk->depth * sizeof(uint32_t));
	for (size_t i = 0; i < walk->new_frame_count; i++) {
		const struct unwound_frame *frame = &walk->new_frames[i].frame;

		pipeline->stack.items[leaf + walk->new_frames[i].depth] =
			frame->file && frame->file->kind == MAPPED_ANONYMOUS
				? generated_names__locate(&pipeline->generated, program,
							  frame->address, walk->record->time, "")
				: locations__of_frame(&pipeline->locations, frame, program);
	}
}

/* All that is known of a record, once it has been walked. */
struct findings {
	const struct stack_record *record;
	const struct attribution *found;
	const struct stack_walk *walk;
	const struct kernel_stack *kernel;
};

static struct profile_sample sample_of(struct pipeline *pipeline, const struct findings *findings)
{
	const struct stack_record *record = findings->record;
	const struct kernel_stack *kernel = findings->kernel;
	struct program *program = findings->found->program;
	enum stack_end end = findings->walk->end;

	pipeline->stack.count = 0;
	for (size_t i = 0; i < kernel->count; i++)
		vector_push(&pipeline->stack,
			    locations__of_kernel_symbol(&pipeline->locations, &kernel->symbols[i]));
	if (program && findings->walk->depth) {
		add_user_frames(pipeline, findings->walk, program);
		end = explain_end(record, program, end);
		if (findings->walk->frames)
			end = splicer__splice(&pipeline->splicer, findings->walk, program, end,
					      &pipeline->stack);
	}
	return (struct profile_sample){
		.time = record->time,
		.cpu = record->cpu,
		.context = history__context(&pipeline->history, findings->found, &record->who,
					    cgroups__use(&pipeline->cgroups, &record->who)),
		.stack = profile_writer__intern_stack(pipeline->file.writer, end,
						      pipeline->stack.items, pipeline->stack.count),
	};
}

static void take_sample(struct pipeline *pipeline, const struct findings *findings)
{
	const struct stack_record *record = findings->record;
	struct profile_sample sample = sample_of(pipeline, findings);

	sample.event = record->sample.event;
	sample.value = record->sample.value;
	profile_writer__add_sample(pipeline->file.writer, &sample);
	pipeline->samples++;
	if (sample.event == event_list__first_timer(&pipeline->options->events))
		pipeline->cpu_ns += sample.value;
	pipeline->last_sample_time = record->time;
}

static void take_waker(struct pipeline *pipeline, const struct findings *findings)
{
	const struct stack_record *record = findings->record;
	struct waker waker = { .kind = waker_kind_of(record, findings->kernel) };

	if (findings->found->thread) {
		const struct profile_sample sample = sample_of(pipeline, findings);

		waker.context = sample.context;
		waker.stack = sample.stack;
	} else if (waker.kind == WAKER_THREAD) {
		waker.context = history__outside_context(&pipeline->history, &record->who);
	}
	wait_joiner__add_waker(&pipeline->waits, record, waker);
}

static void take_wait(struct pipeline *pipeline, const struct findings *findings)
{
	const struct stack_record *record = findings->record;
	const struct kernel_stack *kernel = findings->kernel;

	pipeline->continued_waits +=
		(record->flags & CONTINUES_WAIT) && record->wait.blocked.weight_ns;
	wait_joiner__add(&pipeline->waits, record, sample_of(pipeline, findings),
			 record->wait.blocked.weight_ns
				 ? classify_wait(record, kernel->symbols, kernel->count)
				 : WAIT_RUNNABLE);
}

static void take_allocation(struct pipeline *pipeline, const struct findings *findings)
{
	const struct profile_sample sample = sample_of(pipeline, findings);

	memory_tracker__take_stack(pipeline->memory, findings->record, &sample,
				   pipeline->stack.items, pipeline->stack.count);
}

/* BPF must be told soon to copy more, and generated code must be named before it is gone. */
static bool calls_for_haste(const struct stack_walk *walk, const struct kernel_stack *kernel)
{
	for (size_t i = 0; i < kernel->count; i++)
		if (kernel->symbols[i].is_bpf)
			return true;
	for (size_t i = 0; i < walk->new_frame_count; i++) {
		const struct mapped_file *file = walk->new_frames[i].frame.file;

		if (file && file->kind == MAPPED_ANONYMOUS)
			return true;
	}
	return walk->depth && (walk->end != STACK_WHOLE || walk->stepped);
}

static void take_walked(struct pipeline *pipeline, const struct attribution *found,
			const struct stack_walk *walk)
{
	const struct stack_record *record = walk->record;
	struct kernel_stack kernel;
	const struct findings findings = { record, found, walk, &kernel };

	name_kernel_stack(pipeline, record, &kernel);
	if (walk->depth)
		copy_hints__learn(pipeline->controls, walk, found->thread);
	if (calls_for_haste(walk, &kernel))
		pipeline->last_news = pipeline->horizon;
	pipeline->wait_records += record->kind == STACK_OF_WAIT || record->kind == STACK_OF_WAKER;
	if (record->kind == STACK_OF_SAMPLE)
		take_sample(pipeline, &findings);
	else if (record->kind == STACK_OF_WAKER)
		take_waker(pipeline, &findings);
	else if (record->kind == STACK_OF_WAIT)
		take_wait(pipeline, &findings);
	else if (record->kind == STACK_OF_ALLOCATION)
		take_allocation(pipeline, &findings);
	else
		log_failure("a record of unknown kind %u was left out. This is a bug in bpfthr.",
			    record->kind);
}

void stack_records__take(struct pipeline *pipeline, const struct stack_record *const *records,
			 size_t count)
{
	vector_resize(&pipeline->walks, count);
	vector_resize(&pipeline->attributions, count);
	struct stack_walk *walks = pipeline->walks.items;
	struct attribution *found = pipeline->attributions.items;

	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(records[MIN(i + PREFETCH_DISTANCE, count - 1)]);
		found[i] = prepare_walk(pipeline, records[i], &walks[i]);
	}
	walkers__walk(pipeline->walkers, walks, count);
	for (size_t i = 0; i < count; i++)
		take_walked(pipeline, &found[i], &walks[i]);
}
