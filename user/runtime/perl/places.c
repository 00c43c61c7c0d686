/*
 * Calls of the interpreter's loop do not match runs one to one. To catch what an `eval` throws, the
 * loop calls itself, and stays in that call after the `eval`. And the main program is compiled, and
 * its BEGIN and END blocks are run, outside any loop of its own.
 */
#include "runtime/perl/places.h"

#include "bpf/runtime/perl.h"

enum {
	CATCH_FRAMES =
		2 /* At most so many lie between a loop and the one that it calls to catch. */
};

struct stacks {
	const struct runtime_stack *perl;
	const struct unwound_stack *native;
	const struct perl_layout *layout;
};

static bool is_in(const struct stacks *stacks, size_t index, const struct address_range *ranges,
		  size_t count)
{
	if (index >= stacks->native->count ||
	    stacks->native->frames[index].file != stacks->perl->file)
		return false;
	const uint64_t address = stacks->native->frames[index].address;

	for (size_t i = 0; i < count; i++)
		if (ranges[i].start <= address && address < ranges[i].end)
			return true;
	return false;
}

static bool is_loop(const struct stacks *stacks, size_t index)
{
	return is_in(stacks, index, &stacks->perl->runtime->entry, 1);
}

static bool is_main(const struct stacks *stacks, size_t index)
{
	return is_in(stacks, index, stacks->layout->main_functions, PERL_MAIN_FUNCTIONS);
}

static bool begins_run(const struct stacks *stacks, size_t index)
{
	static const struct address_range all = { 0, UINT64_MAX };

	if (!is_loop(stacks, index))
		return false;
	if (!is_in(stacks, index + 1, &all, 1) ||
	    is_in(stacks, index + 1, stacks->layout->callers, PERL_CALLERS))
		return true;
	for (size_t i = index + 1; i <= index + 1 + CATCH_FRAMES; i++)
		if (is_loop(stacks, i) || is_main(stacks, i))
			return false;
	return true;
}

static size_t find(const struct stacks *stacks, size_t index,
		   bool (*is_wanted)(const struct stacks *, size_t))
{
	while (index < stacks->native->count && !is_wanted(stacks, index))
		index++;
	return MIN(index, stacks->native->count);
}

void perl_place_frames(const struct runtime_stack *stack, const struct unwound_stack *native,
		       size_t *places)
{
	const struct stacks stacks = { stack, native,
				       (const struct perl_layout *)stack->runtime->use.layout };
	size_t unused = 0;
	ssize_t surplus = 0;

	/* Only at the leaf can a run be without its call, or a call without its run. */
	if (native->end == STACK_WHOLE) {
		for (size_t i = 0; i < stack->count; i++)
			surplus += stack->frames[i].anchor == ANCHOR_NEXT_CALL;
		for (size_t i = 0; i < native->count; i++)
			surplus -= begins_run(&stacks, i);
	}
	for (; surplus < 0; surplus++)
		unused = find(&stacks, unused, begins_run) + 1;
	for (size_t first = 0, last = 0; last < stack->count; last++) {
		const uint32_t anchor = stack->frames[last].anchor;

		if (anchor == ANCHOR_NONE && last + 1 < stack->count)
			continue;
		size_t place = anchor == ANCHOR_OUTERMOST ? native->count
							  : find(&stacks, unused, begins_run);

		if (place == native->count)
			place = find(&stacks, unused, is_main);
		else
			unused = place + (surplus-- <= 0);
		while (first <= last)
			places[first++] = place;
	}
}
