#include "runtime/placement.h"

#define LARGEST_FRAME (16 * MIB)

struct calls {
	const struct runtime_stack *stack;
	const struct unwound_stack *native;
	uint64_t frame_size; /* If not 0, any frame of the runtime's file with it is a call too. */
};

static uint64_t frame_size(const struct unwound_stack *native, size_t index)
{
	const uint64_t end =
		index + 1 < native->count ? native->frames[index + 1].sp : native->outermost_sp;

	return MIN(end - native->frames[index].sp, LARGEST_FRAME);
}

static bool is_call(const struct calls *calls, size_t index)
{
	const struct unwound_frame *frame = &calls->native->frames[index];
	const struct address_range entry = calls->stack->runtime->entry;

	return frame->file == calls->stack->file &&
	       ((entry.start <= frame->address && frame->address < entry.end) ||
		(calls->frame_size && frame_size(calls->native, index) == calls->frame_size));
}

/* The first call of the entry function from that index on, or the native count. */
static size_t next_call(const struct calls *calls, size_t index)
{
	while (index < calls->native->count && !is_call(calls, index))
		index++;
	return MIN(index, calls->native->count);
}

static size_t count_calls(const struct calls *calls, size_t *last)
{
	size_t count = 0;

	for (size_t i = 0; (i = next_call(calls, i)) < calls->native->count; *last = i++)
		count++;
	return count;
}

/* Returns how many more runs than calls there are at the leaf's end; it may be -1. */
static ssize_t match_calls(struct calls *calls)
{
	size_t runs = 0, last = 0;

	for (size_t i = 0; i < calls->stack->count; i++)
		runs += calls->stack->frames[i].anchor == ANCHOR_NEXT_CALL;
	if (!runs)
		return 0;
	size_t count = count_calls(calls, &last);

	/* Compilers move a function's rare paths away from it, but those keep its frame. */
	if (count && count < runs) {
		calls->frame_size = frame_size(calls->native, last);
		count = count_calls(calls, &last);
	}
	if (calls->native->end != STACK_WHOLE)
		return 0;
	/* A call that is just beginning or ending has no frame. More calls than that belong to the
	 * stack that a coroutine was started from. */
	if (count > runs)
		return count == runs + 1 && next_call(calls, 0) <= 1 ? -1 : 0;
	return (ssize_t)(runs - count);
}

static size_t frame_holding(const struct unwound_stack *native, uint32_t anchor, size_t from)
{
	/* Anchors nearly always go up the stack. Once one is beyond its end, so are the rest. */
	for (size_t i = 0; from < native->count && i < native->count; i++) {
		const size_t index = (from + i) % native->count;

		if ((uint32_t)(anchor - native->frames[index].sp) < frame_size(native, index))
			return index;
	}
	return native->count;
}

static size_t outermost_in_file(const struct calls *calls, size_t from)
{
	for (size_t index = calls->native->count;
	     calls->native->end == STACK_WHOLE && index > from;)
		if (calls->native->frames[--index].file == calls->stack->file)
			return index;
	return calls->native->count;
}

void runtime_stack__place(const struct runtime_stack *stack, const struct unwound_stack *native,
			  size_t *places)
{
	struct calls calls = { stack, native, 0 };
	ssize_t surplus = match_calls(&calls);
	size_t place = 0, unused = surplus < 0 ? next_call(&calls, 0) + 1 : 0;

	for (size_t first = 0, last = 0; last < stack->count; last++) {
		const uint32_t anchor = stack->frames[last].anchor;

		if (anchor == ANCHOR_NONE && last + 1 < stack->count)
			continue;
		if (anchor == ANCHOR_ELSEWHERE)
			place = native->count;
		else if (anchor == ANCHOR_OUTERMOST)
			place = outermost_in_file(&calls, place);
		else
			place = anchor % 2 ? frame_holding(native, anchor, place)
					   : next_call(&calls, unused);
		unused = place + (surplus-- <= 0);
		while (first <= last)
			places[first++] = place;
	}
}
