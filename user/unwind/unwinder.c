#include "unwind/unwinder.h"

#include "base/clock.h"
#include "base/memory.h"
#include "model/moved_text.h"
#include "unwind/rule_cache.h"
#include "unwind/skipped_frames.h"
#include "unwind/step.h"
#include "unwind/stepper.h"
#include "unwind/trace.h"

enum {
	MAX_CORRECTIONS = 8
};

/* A frame's place in the process, and the rule that is followed from it. */
struct site {
	uint64_t pc;
	enum arrival arrival;
	const struct rule *rule;
};

struct unwinder {
	struct rule_cache cache;
	struct walk walk;
	struct rule leaf_rule;
	struct site last_site;
	/* Where this stack is walked by the instructions, since the unwind data led nowhere. */
	struct site corrections[MAX_CORRECTIONS];
	size_t correction_count;
	bool has_unread_frame;
	struct large_frame large_frame;
	struct unwound_frame frames[UNWIND_MAX_FRAMES];
};

/* The code that a walk goes through. Most frames are in the same mapping as the one before. */
struct address_space {
	const struct map_group *group;
	uint64_t time;
	const struct stack_snapshot *snapshot;
	struct mapping mapping;
	uint64_t file; /* The mapped binary, to the cache. */
};

static const struct rule generated_code = { .kind = RULE_FRAME_POINTER };

struct unwinder *unwinder__new(void)
{
	struct unwinder *unwinder = NEW(struct unwinder);

	rule_cache__init(&unwinder->cache);
	return unwinder;
}

void unwinder__free(struct unwinder *unwinder)
{
	if (unwinder)
		rule_cache__free(&unwinder->cache);
	free(unwinder);
}

/* The leaf's own bytes are at hand. Its callers go by what other samples have shown. */
static void enter_moved_text(struct address_space *space, const struct mapping *mapping,
			     uint64_t address)
{
	const struct stack_snapshot *snapshot = space->snapshot;
	const bool is_copied =
		snapshot->pc - address <= 1 && snapshot->code
			? moved_text__matches(mapping, snapshot->pc, snapshot->code, SNAPSHOT_CODE)
			: mapping->original.is_copied;

	if (is_copied && moved_text__as_file(mapping, address, &space->mapping))
		return;
	/* The answer may differ at the next address. */
	space->mapping.end = space->mapping.start;
}

static inline bool enter_mapping(struct address_space *space, uint64_t address)
{
	if (space->mapping.start <= address && address < space->mapping.end)
		return true;
	const struct mapping *mapping = map_group__find(space->group, address, space->time);

	if (!mapping)
		return false;
	space->mapping = *mapping;
	if (mapping->original.file)
		enter_moved_text(space, mapping, address);
	if (space->mapping.file->binary)
		space->file = binary__identity(space->mapping.file->binary).words[0];
	return true;
}

/* For a pc in the mapping that was entered last. It has no rule if the file cannot be read. */
static inline struct place find_place(struct rule_cache *cache, const struct address_space *space,
				      uint64_t pc, enum arrival arrival, enum rule_choice choice)
{
	const struct mapped_file *file = space->mapping.file;
	const uint64_t offset = pc - space->mapping.start + space->mapping.offset;

	if (file->kind == MAPPED_ANONYMOUS || file->kind == MAPPED_JITDUMP)
		return (struct place){ .address = arrival__instruction(arrival, pc),
				       .rule = &generated_code };
	if (!file->binary)
		return (struct place){ .address = arrival__instruction(arrival, offset) };
	return rule_cache__find(cache, file->binary, space->file, offset, arrival, choice);
}

static enum code_kind code_at(void *closure, uint64_t address)
{
	const struct address_space *space = closure;
	const struct mapping *mapping = map_group__find(space->group, address, space->time);

	if (!mapping)
		return NO_CODE;
	return mapping->file->binary || mapping->original.is_copied ? FILE_CODE : GENERATED_CODE;
}

static enum stack_end why_unread(const struct mapped_file *file)
{
	return file->kind == MAPPED_STALLED || (file->binary && binary__is_stalled(file->binary))
		       ? STACK_FILE_STALLED
		       : STACK_FILE_UNREADABLE;
}

static const struct rule *rule_of_generated_leaf(struct unwinder *unwinder,
						 struct address_space *space)
{
	struct walk *walk = &unwinder->walk;
	const struct machine *machine = walk->frame.machine;
	const struct record_step step = { &walk->frame, walk->floor, walk->fp, code_at, space };
	const uint8_t *code = space->snapshot->code;
	struct rule *rule = &unwinder->leaf_rule;

	*rule = (struct rule){ 0 };
	if (code && rule__from_next_instructions(rule, machine, code, SNAPSHOT_CODE))
		return rule;
	if (!record_step__is_from_bare_leaf(&step))
		return &generated_code;
	*rule = (struct rule){
		.kind = RULE_LOCATIONS,
		.cfa = location__value(machine->sp, machine__call_size(machine)),
		.return_address = location__memory(REGISTER_CFA, -machine__call_size(machine)),
	};
	return rule;
}

/* For a step from `floor` that has just been taken out of the walk's last frame. */
static bool has_skipped_frame(struct walk *walk, struct address_space *space, uint64_t floor)
{
	const struct record_step step = { &walk->frame, floor, walk->floor - 2 * sizeof(uint64_t),
					  code_at, space };

	return record_step__skips(&step);
}

static bool follows_call(const struct generated_step *step, uint64_t pc)
{
	struct address_space space = *step->space;

	if (!enter_mapping(&space, arrival__instruction(ARRIVAL_AFTER_CALL, pc)))
		return false;
	const struct rule *rule =
		find_place(&step->unwinder->cache, &space, pc, ARRIVAL_AFTER_CALL, FIRST_RULE).rule;

	return rule && rule != &generated_code && rule->kind != RULE_NOT_CALLED;
}

/* Has the program's runtime find the caller of the walk's last frame, which is generated code. */
static enum step_outcome ask_runtime(struct unwinder *unwinder, const struct address_space *space,
				     size_t depth)
{
	const struct stepper *stepper = space->snapshot->stepper;
	struct walk *walk = &unwinder->walk;
	struct generated_step step = { .frame = &walk->frame,
				       .pc = walk->pc,
				       .arrival = walk->arrival,
				       .depth = depth,
				       .time = space->time,
				       .follows_call = follows_call,
				       .unwinder = unwinder,
				       .space = space };

	walk__settle(walk);
	unwinder->last_site = (struct site){ 0 };
	const enum step_outcome outcome = clock_now() < stepper->deadline
						  ? stepper->step(stepper->state, &step)
						  : STEP_UNREAD;

	unwinder->has_unread_frame |= outcome == STEP_UNREAD;
	if (outcome != STEP_FOREIGN && outcome != STEP_UNREAD)
		unwinder->frames[depth].code = step.code;
	if (outcome == STEP_TAKEN &&
	    !walk__step_to(walk, step.caller.pc, step.caller.sp, step.caller.fp))
		return STEP_ENDED;
	return outcome;
}

static const struct rule *correction_at(const struct unwinder *unwinder, uint64_t pc,
					enum arrival arrival)
{
	for (size_t i = 0; i < unwinder->correction_count; i++)
		if (unwinder->corrections[i].pc == pc &&
		    unwinder->corrections[i].arrival == arrival)
			return unwinder->corrections[i].rule;
	return NULL;
}

static void move_to_host(struct walk *walk, struct address_space *space)
{
	if (!enter_mapping(space, walk->pc) || !space->mapping.file->is_shared_memory)
		return;
	walk->pc = space->snapshot->host_pc;
	walk->arrival = ARRIVAL_INTERRUPTED;
}

/* A frame counts only once its return address has proved to be one. */
static enum stack_end walk_frames(struct unwinder *unwinder, struct address_space *space,
				  size_t *count)
{
	struct walk *walk = &unwinder->walk;
	bool by_frame_pointer = false;

	while (*count < UNWIND_MAX_FRAMES) {
		if (space->snapshot->host_pc)
			move_to_host(walk, space);
		const uint64_t pc = walk->pc;
		const uint64_t instruction = arrival__instruction(walk->arrival, pc);

		if (!enter_mapping(space, instruction)) {
			if (*count == 0)
				unwinder->frames[(*count)++] =
					(struct unwound_frame){ .address = instruction,
								.sp = walk->floor };
			if (map_group__is_blind(space->group, space->time))
				return STACK_MAPS_LOST;
			return by_frame_pointer ? STACK_NO_UNWIND_DATA : STACK_UNMAPPED;
		}
		struct place place =
			find_place(&unwinder->cache, space, pc, walk->arrival, FIRST_RULE);

		if (place.rule && place.rule->kind == RULE_NOT_CALLED)
			return by_frame_pointer ? STACK_NO_UNWIND_DATA : STACK_BAD_FRAME;
		if (!place.rule && by_frame_pointer)
			return why_unread(space->mapping.file);
		unwinder->frames[(*count)++] = (struct unwound_frame){ .file = space->mapping.file,
								       .address = place.address,
								       .sp = walk->floor };
		if (!place.rule)
			return why_unread(space->mapping.file);
		const enum step_outcome outcome =
			place.rule == &generated_code && space->snapshot->stepper
				? ask_runtime(unwinder, space, *count - 1)
				: STEP_FOREIGN;

		if (outcome == STEP_ENDED)
			return walk->frame.failure;
		if (outcome == STEP_NO_FRAME) {
			*count -= *count > 1;
			return STACK_BAD_FRAME;
		}
		if (outcome == STEP_TAKEN) {
			by_frame_pointer = false;
			continue;
		}
		if (place.rule == &generated_code && *count == 1)
			place.rule = rule_of_generated_leaf(unwinder, space);
		if (unwinder->correction_count)
			place.rule = correction_at(unwinder, pc, walk->arrival) ?: place.rule;
		unwinder->last_site = (struct site){ pc, walk->arrival, place.rule };
		const uint64_t floor = walk->floor;

		if (!walk__step(walk, place.rule))
			return walk->frame.failure;
		if (place.rule == &generated_code && outcome != STEP_BY_RECORD &&
		    has_skipped_frame(walk, space, floor))
			return STACK_NO_UNWIND_DATA;
		by_frame_pointer = place.rule->kind == RULE_FRAME_POINTER;
	}
	return STACK_DEPTH_LIMIT;
}

/* What the instructions say of the frame at which a walk has failed; NULL if nothing. */
static const struct rule *trace_last_frame(struct unwinder *unwinder, struct address_space *space)
{
	const struct site site = unwinder->last_site;

	if (!site.rule || site.rule->kind != RULE_LOCATIONS || site.rule->interrupts_caller ||
	    !enter_mapping(space, arrival__instruction(site.arrival, site.pc)))
		return NULL;
	const struct rule *traced =
		find_place(&unwinder->cache, space, site.pc, site.arrival, SECOND_RULE).rule;

	return traced && traced->kind == RULE_LOCATIONS ? traced : NULL;
}

/*
 * Where unwind data leads to no return address, the walk is made again by the instructions.
 * Coroutine libraries start a stack with a return address of zero, but so does wrong unwind data
 * find many: a zero is the end only if the instructions, too, would return through it.
 */
static enum stack_end walk_and_correct(struct unwinder *unwinder, struct address_space *space,
				       size_t *count)
{
	const struct stack_snapshot *snapshot = space->snapshot;
	enum stack_end first_end = STACK_BAD_FRAME;
	size_t first_count = 0;

	for (unwinder->correction_count = 0;;) {
		walk__start(&unwinder->walk, machine__of(snapshot->architecture), snapshot);
		unwinder->last_site = (struct site){ 0 };
		unwinder->has_unread_frame = false;
		*count = 0;
		const enum stack_end end = walk_frames(unwinder, space, count);
		const struct site site = unwinder->last_site;

		if (first_count && *count == first_count)
			return unwinder->walk.has_met_zero ? STACK_WHOLE : first_end;
		if (end != STACK_BAD_FRAME && end != STACK_UNMAPPED)
			return end;
		const struct rule *traced = trace_last_frame(unwinder, space);

		if (!traced || unwinder->correction_count == MAX_CORRECTIONS)
			return end;
		if (rule__agrees(traced, site.rule))
			return unwinder->walk.has_met_zero ? STACK_WHOLE : end;
		unwinder->corrections[unwinder->correction_count++] =
			(struct site){ site.pc, site.arrival, traced };
		first_end = end;
		first_count = *count;
	}
}

static struct unwound_frame leaf_of(struct unwinder *unwinder, struct address_space *space,
				    uint64_t pc)
{
	if (!enter_mapping(space, pc))
		return (struct unwound_frame){ .address = pc };
	return (struct unwound_frame){ .file = space->mapping.file,
				       .address = find_place(&unwinder->cache, space, pc,
							     ARRIVAL_INTERRUPTED, FIRST_RULE)
							  .address };
}

struct unwound_stack unwinder__walk(struct unwinder *unwinder,
				    const struct stack_snapshot *snapshot,
				    const struct map_group *group, uint64_t time)
{
	const struct machine *machine = machine__of(snapshot->architecture);
	struct address_space space = { .group = group, .time = time, .snapshot = snapshot };
	struct unwound_stack stack = { .frames = unwinder->frames };

	rule_cache__trim(&unwinder->cache);
	if (machine) {
		stack.end = walk_and_correct(unwinder, &space, &stack.count);
		if (unwinder->has_unread_frame && stack.end == STACK_WHOLE)
			stack.end = STACK_RUNTIME_UNREAD;
		stack.outermost_sp = unwinder->walk.floor;
		stack.crossing = unwinder->walk.crossing;
		stack.crossing.missed = unwinder->walk.frame.missed;
		if (walk__find_large_frame(&unwinder->walk, &unwinder->large_frame))
			stack.large_frame = &unwinder->large_frame;
	} else {
		unwinder->frames[stack.count++] = leaf_of(unwinder, &space, snapshot->pc);
		stack.end = STACK_32_BIT;
	}
	return stack;
}
