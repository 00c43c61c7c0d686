#include "capture/copy_hints.h"

#include "capture/attachments.h"

enum {
	MAX_COPY_DOUBLINGS = 5,
	MOST_LINK_USES = 1 << 14,
	USES_PER_WALK = 32, /* A stray register may pass for a link, and must not cost much. */
	MOST_VOTES = 8,
	LINK_MARGIN = 4 << 10, /* The next walk may arrive at a deeper place. */
	WINDOW_REACH = 256 << 10,
};

_Static_assert((int)LARGE_FRAME_CALLERS == HINT_CALLERS, "a hint holds all of a frame's callers");

/* Where no top is known, the process's next samples copy more. */
static void grow_copy(struct controls *controls, const struct stack_record *record)
{
	uint8_t *doublings = &controls->copy_doublings[record->who.global_tgid % COPY_HINT_SLOTS];

	if (MAX(record->segments[0].size, record->segments[1].size) >= (uint32_t)BLIND_STACK_COPY
									       << *doublings)
		*doublings = MIN(*doublings + 2, MAX_COPY_DOUBLINGS);
}

static bool holds(const struct copied_segment *segment, uint64_t address)
{
	return address - segment->address < segment->size;
}

static bool ends_in_window(const struct stack_walk *walk)
{
	return holds(&walk->record->segments[2], walk->outermost_sp - 1);
}

/* A window that lies near the address grows to hold it, and any other makes way. */
static void move_window(struct link_hint *hint, uint64_t address)
{
	uint64_t low = address - LINK_MARGIN, high = address + BLIND_STACK_COPY;
	const uint64_t size = hint->window_size, end = hint->window + size;

	if (address - hint->window < size)
		return;
	if (size && low < end + WINDOW_REACH && hint->window < high + WINDOW_REACH) {
		/* By half again, since each try takes a round. */
		low = low < hint->window ? low - size / 2 : hint->window;
		high = high > end ? high + size / 2 : end;
	}
	hint->window = low;
	hint->window_size = MIN(high - low, MAX_STACK_COPY);
}

/* A rare way of crossing must not displace the usual one. Returns whether the hint has the slot. */
static bool vote_for_slot(struct link_hint *hint, uint64_t slot)
{
	if (hint->slot != slot && hint->slot_votes) {
		hint->slot_votes--;
		return false;
	}
	hint->slot = slot;
	hint->slot_votes = MIN(hint->slot_votes + 1, MOST_VOTES);
	return true;
}

/* For a walk that has left its first stack, or has tried to. */
static void learn_link(struct controls *controls, const struct stack_walk *walk, bool was_short)
{
	const struct stack_record *record = walk->record;
	const struct copied_segment *first = &record->segments[0], *second = &record->segments[1];
	const uint64_t thread = record->who.start_time, missed = walk->crossing.missed;
	struct link_hint *hint = &controls->link_hints[link_hint__slot(thread)];
	const bool is_away = record->flags & AWAY_FROM_HOME;
	const uint64_t home_depth = second->address + second->size - missed;

	if (hint->thread != thread || !hint->uses_left)
		*hint = (struct link_hint){ .thread = thread };
	hint->uses_left = walk->end == STACK_WHOLE
				  ? MOST_LINK_USES
				  : MIN(hint->uses_left + USES_PER_WALK, MOST_LINK_USES);
	if (!is_away && holds(first, walk->crossing.link) &&
	    vote_for_slot(hint, walk->crossing.link) && holds(first, walk->outermost_sp))
		return;
	if (!was_short)
		return;
	if (is_away && home_depth < MAX_STACK_COPY)
		hint->home_size = MAX(hint->home_size, home_depth + home_depth / 2);
	else if (walk->end == STACK_OTHER_STACK || ends_in_window(walk))
		move_window(hint, missed);
}

static void describe_frame(struct frame_hint *hint, uint64_t thread,
			   const struct large_frame *frame)
{
	struct frame_hint fresh = { .thread = thread,
				    .bottom = frame->bottom,
				    .low = frame->low,
				    .high = frame->high,
				    .callee_slot = frame->callee.address,
				    .callee_return = frame->callee.value,
				    .digest = frame->low,
				    .caller_count = frame->caller_count };

	for (size_t i = 0; i < frame->caller_count; i++) {
		fresh.caller_slots[i] = (int32_t)(frame->callers[i].address - frame->high);
		fresh.digest = frame_hint__digest(fresh.digest, frame->callers[i].value);
	}
	*hint = fresh;
}

/* gcc for arm64 saves the return address at a frame's bottom, where it outlasts the call and so
 * proves little. Such a frame is left out only of stacks that would be cut in any case. */
static bool is_worth_leaving_out(const struct large_frame *frame, enum stack_end end)
{
	return end != STACK_WHOLE ||
	       (frame->caller_count && frame->callers[0].address >= frame->high);
}

void copy_hints__learn(struct controls *controls, const struct stack_walk *walk,
		       struct thread *thread)
{
	const struct stack_record *record = walk->record;
	const uint64_t start = record->who.start_time;
	struct frame_hint *hint = &controls->frame_hints[frame_hint__slot(start)];
	const bool was_short = (walk->end == STACK_COPY_LIMIT || walk->end == STACK_OTHER_STACK) &&
			       !(record->flags & CUT_BY_PRESSURE);
	/* Set once leaving a frame out has cut one of its stacks. */
	bool *needs_all = attachment__get(&thread->entity, FOR_COPY_HINTS, sizeof(bool));

	/* Copying more of the first stack would not help then, and could crowd the window out. */
	if (was_short && walk->end == STACK_COPY_LIMIT && !ends_in_window(walk) &&
	    !(record->flags & HAS_HOLE))
		grow_copy(controls, record);
	if (walk->crossing.has_left || walk->end == STACK_OTHER_STACK)
		learn_link(controls, walk, was_short);
	if (!(record->flags & HAS_HOLE)) {
		/* The step to another stack is wide too, but no frame. */
		if (walk->large_frame && !walk->crossing.has_left && !*needs_all &&
		    is_worth_leaving_out(walk->large_frame, walk->end))
			describe_frame(hint, start, walk->large_frame);
	} else if (was_short && walk->outermost_sp < record->segments[1].address) {
		*needs_all = true;
		if (hint->thread == start)
			*hint = (struct frame_hint){ 0 };
	}
}

void copy_hints__forget_process(struct controls *controls, const struct process *process)
{
	controls->copy_doublings[process->global_tgid % COPY_HINT_SLOTS] = 0;
}
