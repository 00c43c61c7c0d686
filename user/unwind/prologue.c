/* Rules from the instructions that have run, for a function that is not seen to return. */
#include "unwind/path_search.h"
#include "unwind/starts.h"
#include "unwind/trace.h"

/* Where a path from a function's start has left the caller's value of a register. */
static struct location saved_location(const struct path *path, unsigned number)
{
	const struct machine *machine = path->machine;
	const struct location sp = path->registers[machine->sp];
	const bool is_held = location__is_register(path->registers[number], number);
	/* What has been popped again was saved only on this path, which may not be the one taken.
	 */
	const int32_t lowest = is_held && sp.kind == LOCATION_VALUE && sp.base == machine->sp
				       ? sp.offset
				       : INT32_MIN;

	for (const struct stack_slot *slot = path->slots; slot < path->slots + path->slot_count;
	     slot++)
		if (slot->address.base == machine->sp && slot->address.offset >= lowest &&
		    location__is_register(slot->value, number))
			return location__memory(REGISTER_CFA,
						slot->address.offset - machine__call_size(machine));
	return is_held ? path->registers[number] : (struct location){ 0 };
}

static bool is_on_stack(const struct path *path, unsigned number)
{
	return path->registers[number].kind == LOCATION_VALUE &&
	       path->registers[number].base == path->machine->sp &&
	       path->registers[number].offset <= 0;
}

static bool has_frame_record(const struct path *path)
{
	const struct machine *machine = path->machine;
	const struct location saved = saved_location(path, machine->fp);

	return is_on_stack(path, machine->fp) && saved.kind == LOCATION_MEMORY &&
	       saved.offset + machine__call_size(machine) == path->registers[machine->fp].offset;
}

static struct location return_address_of(const struct path *path)
{
	const int32_t call_size = machine__call_size(path->machine);

	return call_size ? location__memory(REGISTER_CFA, -call_size)
			 : saved_location(path, path->machine->link);
}

static bool describe_prologue(struct rule *rule, const struct path *path)
{
	const struct machine *machine = path->machine;
	const unsigned base = has_frame_record(path) ? machine->fp : machine->sp;

	if (!is_on_stack(path, base))
		return false;
	rule->kind = RULE_LOCATIONS;
	rule->cfa =
		location__value(base, machine__call_size(machine) - path->registers[base].offset);
	rule->return_address = return_address_of(path);
	for (unsigned number = 0; number < machine->register_count; number++) {
		if (!(machine->callee_saved & REGISTER_BIT(number)))
			rule->lost |= number == machine->sp ? 0 : REGISTER_BIT(number);
		else if (!location__is_register(saved_location(path, number), number))
			rule__set(rule, number, saved_location(path, number));
	}
	return true;
}

/*
 * How far a path shows that it began at a function's start, and not at some block in its middle.
 * A function builds a frame record, or brings the stack pointer into line before it calls; a block
 * does neither. The record weighs more, since code that has one need not keep to the ABI. A switch
 * between coroutines saves every register of its caller's, and then leaves the stack.
 */
enum evidence {
	NO_EVIDENCE,
	ALIGNED_CALL,
	FRAME_RECORD,
	SWITCH,
	KNOWN_START,
};

static bool advance_from_start(struct path_search *search, enum evidence *evidence)
{
	struct path *path = &search->path;
	const bool has_just_called = search->flow == FLOW_CALL;

	if (!path_search__advance(search))
		return false;
	if (return_address_of(path).kind == LOCATION_UNKNOWN) {
		/* No function calls before it has saved its link register. */
		search->is_under_way = false;
	} else if (!(path->machine->callee_saved & ~path->stored) &&
		   !is_on_stack(path, path->machine->sp) && *evidence == NO_EVIDENCE) {
		*evidence = SWITCH;
	} else if (has_frame_record(path)) {
		*evidence = FRAME_RECORD;
		path->sp_at_call.kind = LOCATION_UNKNOWN;
		/* With no alignment to go by, padding is what shows that a function has ended. */
		search->is_under_way &= !has_just_called || search->flow != FLOW_PADDING;
	} else if (search->flow == FLOW_CALL && is_on_stack(path, path->machine->sp) &&
		   return_address_of(path).kind == LOCATION_MEMORY) {
		*evidence = MAX(*evidence, ALIGNED_CALL);
	}
	return true;
}

static bool has_arrived(const struct path_search *search, uint64_t pc, enum arrival arrival)
{
	return search->path.pc == pc && search->is_under_way &&
	       (arrival != ARRIVAL_AFTER_CALL || search->flow == FLOW_CALL);
}

static enum evidence trace_from(struct path_search *search, uint64_t start, uint64_t pc,
				enum arrival arrival, enum evidence evidence, struct rule *rule)
{
	const struct machine *machine = search->code->machine;
	struct path path = path__start(machine, start);

	path.sp_at_call = location__value(machine->sp, machine__call_size(machine));
	for (path_search__restart(search, &path); !has_arrived(search, pc, arrival);)
		if (!advance_from_start(search, &evidence))
			return NO_EVIDENCE;
	path = search->path;
	path_search__restart(search, &path);
	while (evidence == NO_EVIDENCE)
		if (!advance_from_start(search, &evidence))
			return NO_EVIDENCE;
	return describe_prologue(rule, &path) ? evidence : NO_EVIDENCE;
}

static bool trace_from_starts(struct rule *rule, struct code *code, uint64_t pc,
			      enum arrival arrival, enum evidence least)
{
	AUTO(path_search__free) struct path_search search = { .code = code };
	const struct starts starts = starts__find(code, arrival__instruction(arrival, pc));
	const struct rule blank = *rule;
	enum evidence best = NO_EVIDENCE;

	for (size_t back = 0; starts__get(&starts, back) && best < FRAME_RECORD; back++) {
		struct rule found = blank;
		const enum evidence evidence = trace_from(&search, starts__get(&starts, back), pc,
							  arrival, NO_EVIDENCE, &found);

		if (evidence > best && evidence >= least) {
			*rule = found;
			best = evidence;
		}
	}
	return best != NO_EVIDENCE;
}

bool rule__from_prologue(struct rule *rule, struct code *code, uint64_t pc, enum arrival arrival)
{
	return trace_from_starts(rule, code, pc, arrival, ALIGNED_CALL);
}

bool rule__from_switch(struct rule *rule, struct code *code, uint64_t pc, enum arrival arrival)
{
	return trace_from_starts(rule, code, pc, arrival, SWITCH);
}

bool rule__from_start(struct rule *rule, struct code *code, uint64_t start, uint64_t pc,
		      enum arrival arrival)
{
	AUTO(path_search__free) struct path_search search = { .code = code };

	return trace_from(&search, start, pc, arrival, KNOWN_START, rule) != NO_EVIDENCE;
}
