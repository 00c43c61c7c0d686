#include "unwind/step.h"

#include "base/macros.h"
#include "unwind/expression.h"

#define MAX_FRAME_RECORD_DISTANCE (8 * MIB)
#define LOWEST_STACK (64 * KIB)
#define ADDRESS_SPACE_END (UINT64_C(1) << 56)

enum {
	WORD = 8,
	CALL_ALIGNMENT = 16,
	MAX_JUMPS = 1024,
	NEAR_TOP = 512,
	LINK_REACH = 512,    /* From a saved stack pointer to the CFA that it gives. */
	GO_SWITCH_TAIL = 32, /* Bytes of code from a call in mcall or morestack to the new stack. */
	CACHE_LINE = 64,
	PREFETCHED_LEAF_BYTES = 2048,
};

/* The stack is cold, but most of its frames are where they were in the last sample. */
static void prefetch_frames(const struct walk *walk, const struct stack_segment *segment)
{
	for (size_t offset = 0; offset < MIN(segment->size, PREFETCHED_LEAF_BYTES);
	     offset += CACHE_LINE)
		__builtin_prefetch(segment->bytes + offset);
	for (size_t i = 0; i < walk->trail_length; i++) {
		const uint64_t offset = walk->trail[i].cfa - WORD - segment->address;

		if (offset < segment->size)
			__builtin_prefetch(segment->bytes + offset);
	}
}

void walk__start(struct walk *walk, const struct machine *machine,
		 const struct stack_snapshot *snapshot)
{
	struct frame *frame = &walk->frame;

	prefetch_frames(walk, &snapshot->segments[0]);
	walk->pc = snapshot->pc;
	walk->arrival = snapshot->in_system_call ? ARRIVAL_AFTER_SYSTEM_CALL : ARRIVAL_INTERRUPTED;
	walk->floor = snapshot->registers[machine->sp];
	walk->fp = snapshot->registers[machine->fp];
	walk->knows_sp_and_fp = true;
	walk->address_mask = machine->address_mask();
	walk->goroutine_sp = snapshot->go.sp;
	walk->system_sp = snapshot->go.system_sp;
	walk->fp_slot = 0;
	walk->has_met_zero = false;
	walk->crossing = (struct stack_crossing){ 0 };
	walk->widest = (struct wide_step){ .size = LARGE_FRAME_BYTES };
	walk->jumps = walk->applied = walk->trail_length = 0;
	frame->machine = machine;
	frame->snapshot = snapshot;
	frame->known = REGISTER_BIT(machine->register_count) - 1;
	frame->in_memory = frame->missed = 0;
	memcpy(frame->values, snapshot->registers, machine->register_count * sizeof(uint64_t));
}

static bool is_in_memory(struct location location)
{
	return location.kind == LOCATION_MEMORY || location.kind == LOCATION_EXPRESSION_MEMORY;
}

/* The value, or its address if it is in memory. */
static inline bool locate(struct frame *frame, const struct rule *rule, struct location location,
			  uint64_t *result)
{
	if (location.kind == LOCATION_VALUE || location.kind == LOCATION_MEMORY) {
		if (!frame__get(frame, location.base, result))
			return false;
		*result += location.offset;
		return true;
	}
	if (location.kind == LOCATION_UNKNOWN)
		return frame__fail(frame, STACK_NO_UNWIND_DATA);
	return expression__evaluate(
		cursor__over(rule->expressions + location.offset, location.size), frame, result);
}

static inline bool fetch(struct frame *frame, const struct rule *rule, struct location location,
			 uint64_t *value)
{
	return locate(frame, rule, location, value) &&
	       (!is_in_memory(location) || frame__load(frame, *value, WORD, value));
}

/* A frame record need not tell the caller's sp, but the caller's own record tells its CFA. */
static bool find_cfa_by_record(struct frame *frame, const struct rule *rule, uint64_t *cfa)
{
	const struct location returned = rule->return_address;

	for (const struct location *saved = rule->registers;
	     saved < rule->registers + rule->saved_count; saved++) {
		if (saved->target == frame->machine->fp && returned.kind == LOCATION_MEMORY &&
		    returned.offset == (int64_t)saved->offset + WORD &&
		    frame__get(frame, saved->target, cfa)) {
			*cfa -= saved->offset;
			return true;
		}
	}
	return false;
}

/* These may depend on one another, so all are found before any is set. */
static void restore_unusual_registers(struct frame *frame, const struct rule *rule,
				      struct frame *callee)
{
	for (size_t i = rule->saved_count; i < rule->count; i++) {
		const struct location location = rule->registers[i];
		uint64_t value;

		if (!locate(callee, rule, location, &value)) {
			frame->known &= ~REGISTER_BIT(location.target);
			continue;
		}
		frame__set(frame, location.target, value);
		if (is_in_memory(location))
			frame->in_memory |= REGISTER_BIT(location.target);
	}
}

static void restore_registers(struct frame *frame, const struct rule *rule, uint64_t cfa)
{
	uint64_t saved = 0;

	if (rule->count > rule->saved_count) {
		struct frame callee = *frame;

		frame__set(frame, frame->machine->sp, cfa);
		restore_unusual_registers(frame, rule, &callee);
	} else {
		frame__set(frame, frame->machine->sp, cfa);
	}
	for (size_t i = 0; i < rule->saved_count; i++) {
		frame->values[rule->registers[i].target] = cfa + rule->registers[i].offset;
		saved |= REGISTER_BIT(rule->registers[i].target);
	}
	frame->known = (frame->known | saved) & ~(rule->lost | REGISTER_BIT(REGISTER_CFA));
	frame->in_memory |= saved;
}

static bool are_on_one_stack(const struct stack_snapshot *snapshot, uint64_t left, uint64_t right)
{
	for (size_t i = 0; i < SNAPSHOT_SEGMENTS; i++)
		if (stack_segment__holds(&snapshot->segments[i], left) !=
		    stack_segment__holds(&snapshot->segments[i], right))
			return false;
	return true;
}

/* A caller lies further up the same stack, which is also what ends a walk that goes in circles. */
static bool move_floor(struct walk *walk, uint64_t sp, bool may_jump)
{
	if (sp <= walk->floor) {
		may_jump |= !are_on_one_stack(walk->frame.snapshot, sp, walk->floor);
		if (!may_jump || ++walk->jumps > MAX_JUMPS)
			return frame__fail(&walk->frame, STACK_BAD_FRAME);
	}
	walk->floor = sp;
	return true;
}

/* Whether unwind data that has led to `address` has left the stack, and not just a large frame. */
static bool is_on_other_stack(const struct walk *walk, const struct rule *rule, uint64_t address)
{
	const bool is_deep = walk->frame.snapshot->segments[0].size >= MIB;

	if (rule->cfa.kind == LOCATION_VALUE && rule->cfa.base == walk->frame.machine->sp)
		return false;
	return address - walk->floor > (is_deep ? MAX_FRAME_RECORD_DISTANCE : LARGE_FRAME_BYTES);
}

/* Not if a thread's stack is known to go on. A missing page may be the guard between two stacks. */
static bool may_be_top(const struct stack_snapshot *snapshot, uint64_t cfa)
{
	const struct stack_segment *segment = &snapshot->segments[0];

	if (cfa % CALL_ALIGNMENT)
		return false;
	if (!snapshot->is_top_known || !stack_segment__holds(segment, cfa + NEAR_TOP))
		return true;
	for (uint64_t above = cfa; stack_segment__holds(segment, above); above += SNAPSHOT_BLOCK)
		if (!stack_segment__has_block(segment, above))
			return true;
	return false;
}

/* For a CFA that has just been found. */
static void note_crossing(struct walk *walk, const struct rule *rule, uint64_t cfa)
{
	const struct stack_word word = walk->frame.last_read;

	if (walk->crossing.has_left || !is_on_other_stack(walk, rule, cfa) ||
	    stack_segment__holds(&walk->frame.snapshot->segments[0], cfa))
		return;
	walk->crossing.has_left = true;
	if (cfa - word.value < LINK_REACH)
		walk->crossing.link = word.address;
}

static bool explain_failed_read(struct walk *walk, const struct rule *rule)
{
	struct frame *frame = &walk->frame;

	if (frame->failure != STACK_COPY_LIMIT || !is_on_other_stack(walk, rule, frame->missed))
		return false;
	return frame__fail(frame, frame->missed < LOWEST_STACK || frame->missed >= ADDRESS_SPACE_END
					  ? STACK_BAD_FRAME
					  : STACK_OTHER_STACK);
}

static bool follow_locations(struct walk *walk, const struct rule *rule)
{
	struct frame *frame = &walk->frame;
	const unsigned sp_number = frame->machine->sp;
	uint64_t cfa, pc, sp;

	if (!fetch(frame, rule, rule->cfa, &cfa) &&
	    ((frame->known & REGISTER_BIT(sp_number)) || !find_cfa_by_record(frame, rule, &cfa)))
		return explain_failed_read(walk, rule);
	note_crossing(walk, rule, cfa);
	frame__set(frame, REGISTER_CFA, cfa);
	if (!fetch(frame, rule, rule->return_address, &pc))
		return explain_failed_read(walk, rule);
	if (!pc && !rule->interrupts_caller) {
		walk->has_met_zero = may_be_top(frame->snapshot, cfa);
		return frame__fail(frame, STACK_BAD_FRAME);
	}
	restore_registers(frame, rule, cfa);
	if (!frame__get(frame, sp_number, &sp)) {
		/* As after a frame record, the walk can do without it; but only once. */
		if (walk->arrival == ARRIVAL_AFTER_CALL)
			return false;
		sp = walk->floor;
	}
	const bool may_have_no_frame = walk->arrival != ARRIVAL_AFTER_CALL ||
				       (sp == walk->floor && !is_in_memory(rule->return_address));

	/* One copy of a further place may hold several segments of a stack, in any order. */
	const bool is_in_window = sp != walk->floor && is_on_other_stack(walk, rule, sp) &&
				  stack_segment__holds(&frame->snapshot->segments[2], sp);

	if (!move_floor(walk, sp, rule->interrupts_caller || may_have_no_frame || is_in_window))
		return false;
	walk->pc = pc & walk->address_mask;
	walk->arrival = rule->interrupts_caller ? ARRIVAL_INTERRUPTED : ARRIVAL_AFTER_CALL;
	return true;
}

static bool follow_frame_pointer(struct walk *walk)
{
	struct frame *frame = &walk->frame;
	const struct machine *machine = frame->machine;
	uint64_t record, fp, pc;

	if (!frame__get(frame, machine->fp, &record))
		return false;
	if (record % WORD || record - walk->floor > MAX_FRAME_RECORD_DISTANCE)
		return frame__fail(frame, STACK_NO_UNWIND_DATA);
	if (!frame__load(frame, record, WORD, &fp) || !frame__load(frame, record + WORD, WORD, &pc))
		return false;
	walk->floor = record + (uint64_t)2 * WORD;
	frame->known = 0;
	frame__set(frame, machine->fp, fp);
	walk->pc = pc & walk->address_mask;
	if (machine->has_records_on_top)
		frame__set(frame, machine->sp, walk->floor);
	walk->arrival = ARRIVAL_AFTER_CALL;
	return true;
}

static bool change_stack(struct walk *walk, uint64_t *sp)
{
	if (!*sp)
		return frame__fail(&walk->frame, STACK_NO_UNWIND_DATA);
	frame__set(&walk->frame, walk->frame.machine->sp, *sp);
	walk->floor = *sp;
	*sp = 0;
	return true;
}

/* morestack is no frame on the goroutine's stack, so the runtime has noted its caller instead. */
static bool resume_goroutine(struct walk *walk)
{
	struct frame *frame = &walk->frame;
	const struct go_state *go = &frame->snapshot->go;

	if (!change_stack(walk, &walk->goroutine_sp))
		return false;
	walk->pc = go->pc;
	if (frame->machine->link != REGISTER_NONE)
		frame__set(frame, frame->machine->link, go->link);
	walk->arrival = ARRIVAL_AFTER_CALL;
	return true;
}

/* With a link register, mcall and morestack keep no frame, though they make a call. */
static bool has_given_up_link(struct walk *walk, const struct rule *rule)
{
	struct frame *frame = &walk->frame;
	uint64_t link;

	return (rule->kind == RULE_GO_MORESTACK || rule->kind == RULE_GO_SCHEDULER) &&
	       frame->machine->link != REGISTER_NONE && frame->snapshot->go.sp == walk->floor &&
	       (!frame__get(frame, frame->machine->link, &link) ||
		walk->pc - link <= GO_SWITCH_TAIL);
}

static bool follow_go_runtime(struct walk *walk, const struct rule *rule)
{
	const struct go_state *go = &walk->frame.snapshot->go;
	const bool is_on_goroutine = go->low <= walk->floor && walk->floor < go->high;

	if (rule->kind == RULE_GO_CALLBACK) {
		if (!is_on_goroutine)
			return follow_locations(walk, rule);
		/* It has a frame of the same size on each stack. */
		walk->goroutine_sp = walk->floor + rule->cfa.offset;
		return change_stack(walk, &walk->system_sp) && follow_locations(walk, rule);
	}
	if (is_on_goroutine)
		return has_given_up_link(walk, rule) ? resume_goroutine(walk)
						     : follow_locations(walk, rule);
	if (rule->kind == RULE_GO_SYSTEM_CALL)
		return change_stack(walk, &walk->goroutine_sp) && follow_locations(walk, rule);
	if (rule->kind == RULE_GO_MORESTACK && go->high)
		return resume_goroutine(walk);
	/* The scheduler runs for no goroutine, and never returns. */
	return frame__fail(&walk->frame, STACK_WHOLE);
}

static bool follow(struct walk *walk, const struct rule *rule)
{
	struct frame *frame = &walk->frame;
	uint64_t result;

	switch (rule->kind) {
	case RULE_AFTER_CLONE:
		if (!frame__get(frame, frame->machine->result, &result))
			return false;
		return result ? follow_locations(walk, rule) : frame__fail(frame, STACK_WHOLE);
	case RULE_LOCATIONS:
		return follow_locations(walk, rule);
	case RULE_FRAME_POINTER:
		return follow_frame_pointer(walk);
	case RULE_GO_SYSTEM_CALL:
	case RULE_GO_CALLBACK:
	case RULE_GO_MORESTACK:
	case RULE_GO_SCHEDULER:
		return follow_go_runtime(walk, rule);
	default:
		return frame__fail(frame, STACK_NO_UNWIND_DATA);
	}
}

void walk__settle(struct walk *walk)
{
	for (; walk->applied < walk->trail_length; walk->applied++)
		restore_registers(&walk->frame, walk->trail[walk->applied].rule,
				  walk->trail[walk->applied].cfa);
	frame__set(&walk->frame, REGISTER_PC, walk->pc);
}

bool walk__step_to(struct walk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
	struct frame *frame = &walk->frame;

	if (!move_floor(walk, sp, sp == walk->floor && walk->arrival != ARRIVAL_AFTER_CALL))
		return false;
	frame->known = 0;
	frame__set(frame, frame->machine->sp, sp);
	frame__set(frame, frame->machine->fp, fp);
	walk->pc = pc & walk->address_mask;
	walk->arrival = ARRIVAL_AFTER_CALL;
	walk->fp = fp;
	walk->fp_slot = 0;
	walk->knows_sp_and_fp = true;
	return true;
}

bool walk__step_slowly(struct walk *walk, const struct rule *rule)
{
	struct frame *frame = &walk->frame;

	if (rule->kind == RULE_OUTERMOST)
		return frame__fail(frame, STACK_WHOLE);
	walk__settle(walk);
	if (!follow(walk, rule))
		return false;
	walk->fp_slot = 0;
	walk->knows_sp_and_fp = (frame->known & REGISTER_BIT(frame->machine->sp)) &&
				frame__get(frame, frame->machine->fp, &walk->fp);
	return true;
}
