/* The programs that take samples. The cookie of each attachment is its event's place in `settings`.
 */
#pragma once

#include "bpf/stack_record.h"
#include "bpf/thinning.h"

static __always_inline bool is_wanted(struct task_struct *task, const struct task_state *state)
{
	return is_sampled(task, state) && controls.period_ns;
}

/* Of the current task, whose `state` this is. `unit` is what one occurrence counts for. */
static __always_inline void take_sample(void *context, struct task_state *state, uint64_t unit,
					enum stack_source source)
{
	uint64_t index = bpf_get_attach_cookie(context);
	const uint64_t start = bpf_ktime_get_ns();
	const uint32_t weight = weigh_occurrence(index, start);
	struct cpu_state *cpu = own_cpu();

	barrier_var(index);
	if (!weight || !cpu || index >= MAX_SAMPLED_EVENTS)
		return;
	COUNT(seen_samples);

	struct stack_writer writer;
	struct stack_record *record = stack_writer__begin(
		&writer, context, bpf_get_current_task_btf(), state, source, 0, false);

	if (record) {
		record->kind = STACK_OF_SAMPLE;
		record->sample.event = index;
		record->sample.value = unit * weight;
		stack_writer__submit(&writer);
	} else if (writer.used + COPY_BLOCK >= settings.sample_ring_bytes) {
		COUNT(samples_ring_full);
	} else {
		COUNT(samples_ring_busy);
	}
	charge(&cpu->paces[index], start);
}

HAS_SUCCESSOR(on_sample);
HAS_SUCCESSOR(on_tracepoint);
HAS_SUCCESSOR(on_probe);

SEC("perf_event")
int on_sample(uint64_t *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = state_of(task);

	/* An interrupt finds the caches cold, so outsiders are turned away in few instructions. */
	if (__builtin_expect(!is_wanted(task, state), 1))
		return 0;
	HAND_OVER(on_sample, context);
	const bool in_kernel = (int64_t)context[PERF_CONTEXT_PC] < 0;
	const uint64_t count = context[PERF_CONTEXT_PERIOD];
	const uint64_t index = bpf_get_attach_cookie(context) % MAX_SAMPLED_EVENTS;

	/* The kernel goes on reporting a timer's first period after that has been changed. */
	take_sample(context, state,
		    settings.events[index].kind == SAMPLED_TIMER ? controls.period_ns : count,
		    in_kernel ? FROM_KERNEL_MODE : FROM_USER_MODE);
	return 0;
}

static __always_inline void take_occurrence(void *context, enum stack_source source)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = state_of(task);

	if (is_wanted(task, state))
		take_sample(context, state, 1, source);
}

/* Returning 0 would hide the event from every other tool that is watching this tracepoint. */
SEC("tracepoint")
int on_tracepoint(void *context)
{
	HAND_OVER(on_tracepoint, context);
	take_occurrence(context, FROM_KERNEL_MODE);
	return 1;
}

SEC("uprobe")
int on_probe(void *context)
{
	HAND_OVER(on_probe, context);
	take_occurrence(context, FROM_USER_MODE);
	return 0;
}
