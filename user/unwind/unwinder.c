#include "unwind/unwinder.h"

#include "base/memory.h"
#include "unwind/rule_cache.h"
#include "unwind/step.h"
#include "unwind/trace.h"

struct unwinder {
	struct rule_cache cache;
	struct walk walk;
	struct rule leaf_rule;
	struct large_frame large_frame;
	struct unwound_frame frames[UNWIND_MAX_FRAMES];
};

/* The code that a walk goes through. Most frames are in the same mapping as the one before. */
struct address_space {
	const struct map_group *group;
	uint64_t time;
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

static inline bool enter_mapping(struct address_space *space, uint64_t address)
{
	if (space->mapping.start <= address && address < space->mapping.end)
		return true;
	const struct mapping *mapping = map_group__find(space->group, address, space->time);

	if (!mapping)
		return false;
	space->mapping = *mapping;
	if (mapping->file->binary)
		space->file = binary__identity(mapping->file->binary).words[0];
	return true;
}

/* For a pc in the mapping that was entered last. It has no rule if the file cannot be read. */
static inline struct place find_place(struct rule_cache *cache, const struct address_space *space,
				      uint64_t pc, enum arrival arrival)
{
	const struct mapped_file *file = space->mapping.file;
	const uint64_t offset = pc - space->mapping.start + space->mapping.offset;

	if (file->kind == MAPPED_ANONYMOUS || file->kind == MAPPED_JITDUMP)
		return (struct place){ .address = arrival__instruction(arrival, pc),
				       .rule = &generated_code };
	if (!file->binary)
		return (struct place){ .address = arrival__instruction(arrival, offset) };
	return rule_cache__find(cache, file->binary, space->file, offset, arrival);
}

static const struct rule *rule_of_generated_leaf(struct unwinder *unwinder)
{
	const struct frame *frame = &unwinder->walk.frame;

	unwinder->leaf_rule = (struct rule){ 0 };
	return frame->snapshot->code &&
			       rule__from_next_instructions(&unwinder->leaf_rule, frame->machine,
							    frame->snapshot->code, SNAPSHOT_CODE)
		       ? &unwinder->leaf_rule
		       : &generated_code;
}

/* A frame counts only once its return address has proved to be one. */
static enum stack_end walk_frames(struct unwinder *unwinder, struct address_space *space,
				  size_t *count)
{
	struct walk *walk = &unwinder->walk;
	bool by_frame_pointer = false;

	while (*count < UNWIND_MAX_FRAMES) {
		const uint64_t pc = walk->pc;
		const uint64_t instruction = arrival__instruction(walk->arrival, pc);

		if (!enter_mapping(space, instruction)) {
			if (*count == 0)
				unwinder->frames[(*count)++] =
					(struct unwound_frame){ NULL, instruction };
			if (map_group__is_blind(space->group, space->time))
				return STACK_MAPS_LOST;
			return by_frame_pointer ? STACK_NO_UNWIND_DATA : STACK_UNMAPPED;
		}
		struct place place = find_place(&unwinder->cache, space, pc, walk->arrival);

		if (place.rule && place.rule->kind == RULE_NOT_CALLED)
			return by_frame_pointer ? STACK_NO_UNWIND_DATA : STACK_BAD_FRAME;
		if (!place.rule && by_frame_pointer)
			return STACK_FILE_UNREADABLE;
		unwinder->frames[(*count)++] =
			(struct unwound_frame){ space->mapping.file, place.address };
		if (!place.rule)
			return STACK_FILE_UNREADABLE;
		if (place.rule == &generated_code && *count == 1)
			place.rule = rule_of_generated_leaf(unwinder);
		if (!walk__step(walk, place.rule))
			return walk->frame.failure;
		by_frame_pointer = place.rule->kind == RULE_FRAME_POINTER;
	}
	return STACK_DEPTH_LIMIT;
}

static struct unwound_frame leaf_of(struct unwinder *unwinder, struct address_space *space,
				    uint64_t pc)
{
	if (!enter_mapping(space, pc))
		return (struct unwound_frame){ NULL, pc };
	return (struct unwound_frame){
		space->mapping.file,
		find_place(&unwinder->cache, space, pc, ARRIVAL_INTERRUPTED).address
	};
}

struct unwound_stack unwinder__walk(struct unwinder *unwinder,
				    const struct stack_snapshot *snapshot,
				    const struct map_group *group, uint64_t time)
{
	const struct machine *machine = machine__of(snapshot->architecture);
	struct address_space space = { .group = group, .time = time };
	struct unwound_stack stack = { .frames = unwinder->frames };

	rule_cache__trim(&unwinder->cache);
	if (machine) {
		walk__start(&unwinder->walk, machine, snapshot);
		stack.end = walk_frames(unwinder, &space, &stack.count);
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
