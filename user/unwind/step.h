/*
 * Moving from a frame to its caller.
 *
 * Nearly every step is plain: it needs only the stack pointer, the frame pointer and a word of
 * the stack. Such steps leave a trail, and the other registers catch up only if a rule needs them.
 */
#pragma once

#include "unwind/frame.h"

struct plain_step {
	const struct rule *rule;
	uint64_t cfa;
};

struct wide_step {
	uint64_t floor, size;
	const struct rule *rule; /* NULL until there is one. */
	size_t index;		 /* In the trail, unless the walk ended there. */
};

/* It may be used for one walk after another; zero it first. */
struct walk {
	uint64_t pc;
	enum arrival arrival;
	uint64_t floor;	      /* The stack pointer, or the least that it can be if unknown. */
	uint64_t fp, fp_slot; /* The value, unless it is in that slot of the stack. */
	bool knows_sp_and_fp;
	uint64_t address_mask;
	bool has_met_zero; /* It failed at a zero where a coroutine's stack might begin. */
	unsigned jumps;	   /* Steps that did not go up the stack. */
	uint64_t goroutine_sp, system_sp; /* Where Go's stacks go on; 0 once used. */
	struct stack_crossing crossing;
	struct frame frame;	 /* As it was before the steps of the trail from `applied` on. */
	struct wide_step widest; /* The outermost of the widest plain steps, if it is large. */
	size_t applied, trail_length;
	struct plain_step trail[UNWIND_MAX_FRAMES];
};

void walk__start(struct walk *walk, const struct machine *machine,
		 const struct stack_snapshot *snapshot);
bool walk__step_slowly(struct walk *walk, const struct rule *rule);
/* Brings `frame` up to date. */
void walk__settle(struct walk *walk);
/* A step out of a settled frame, to a caller that was found elsewhere. False as for walk__step. */
bool walk__step_to(struct walk *walk, uint64_t pc, uint64_t sp, uint64_t fp);
/* For a walk that has ended. False if it met none, or one with too many callers. */
bool walk__find_large_frame(const struct walk *walk, struct large_frame *found);

/* False when the walk ends; frame.failure then says how, which may be STACK_WHOLE. The rule must
 * last as long as the walk, which takes at most UNWIND_MAX_FRAMES steps. */
static inline bool walk__step(struct walk *walk, const struct rule *rule)
{
	if (!rule->is_plain || !walk->knows_sp_and_fp)
		return walk__step_slowly(walk, rule);
	const struct stack_segment *segment = &walk->frame.snapshot->segments[0];
	uint64_t cfa = walk->floor, pc;

	if (rule->cfa.base != walk->frame.machine->sp) {
		cfa = walk->fp;
		if (walk->fp_slot &&
		    !stack_segment__read(segment, walk->fp_slot, sizeof(cfa), &cfa))
			return walk__step_slowly(walk, rule);
	}
	cfa += rule->cfa.offset;
	if (cfa <= walk->floor)
		return walk__step_slowly(walk, rule);
	if (__builtin_expect(cfa - walk->floor >= walk->widest.size, 0))
		walk->widest = (struct wide_step){ walk->floor, cfa - walk->floor, rule,
						   walk->trail_length };
	if (!stack_segment__read(segment, cfa + rule->return_address.offset, sizeof(pc), &pc) ||
	    !pc)
		return walk__step_slowly(walk, rule);
	walk->trail[walk->trail_length++] = (struct plain_step){ rule, cfa };
	walk->pc = pc & walk->address_mask;
	walk->arrival = ARRIVAL_AFTER_CALL;
	walk->floor = cfa;
	walk->fp_slot = rule->fp_offset ? cfa + rule->fp_offset : walk->fp_slot;
	return true;
}
