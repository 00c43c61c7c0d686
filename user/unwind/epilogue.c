/* Rules from the instructions that are still to run. */
#include "binary/contents.h"
#include "unwind/path_search.h"
#include "unwind/trace.h"

enum {
	WORD = 8,
	MAX_ENTRY_SIZE = 160,
	FUNCTION_ALIGNMENT = 16,
};

/* The same place, as an offset from the CFA where it can be. */
static struct location rebased(struct location location, struct location cfa)
{
	if (location.base == REGISTER_CFA && cfa.kind == LOCATION_VALUE)
		return (struct location){ 0 }; /* It hangs on a stack pointer that was given up. */
	if (location.kind == LOCATION_MEMORY && cfa.kind == LOCATION_VALUE &&
	    location.base == cfa.base)
		return location__memory(REGISTER_CFA, location.offset - cfa.offset);
	return location;
}

static bool describe_return(struct rule *rule, const struct path *path)
{
	const struct machine *machine = path->machine;
	const struct location sp = path->registers[machine->sp];
	const bool is_reloaded = sp.base == REGISTER_CFA;

	if (sp.kind != LOCATION_VALUE || path->registers[REGISTER_PC].kind == LOCATION_UNKNOWN ||
	    !path__is_aligned_with(path, sp) ||
	    (sp.base == machine->sp && sp.offset < machine__call_size(machine)))
		return false;
	rule->kind = RULE_LOCATIONS;
	rule->cfa = is_reloaded ? path->reloaded : sp;
	rule->return_address = rebased(path->registers[REGISTER_PC], rule->cfa);
	if (is_reloaded)
		rule__set(rule, machine->sp, sp);
	for (unsigned number = 0; number < machine->register_count; number++) {
		if (number == machine->sp)
			continue;
		if (!(machine->callee_saved & REGISTER_BIT(number)))
			rule->lost |= REGISTER_BIT(number);
		else if (!location__is_register(path->registers[number], number))
			rule__set(rule, number, rebased(path->registers[number], rule->cfa));
	}
	return true;
}

static bool has_left_frame_record(const struct path *path)
{
	const unsigned number = path->machine->fp;
	const struct location fp = path->registers[number], sp = path->registers[path->machine->sp];

	return fp.kind == LOCATION_MEMORY && fp.base == number && !fp.offset &&
	       sp.kind == LOCATION_VALUE && sp.base == number;
}

bool rule__from_epilogue(struct rule *rule, struct code *code, uint64_t pc, enum arrival arrival)
{
	AUTO(path_search__free) struct path_search search = { .code = code };
	struct path start = path__start(code->machine, pc);

	if (arrival == ARRIVAL_AFTER_CALL)
		path__note_call(&start);
	for (path_search__restart(&search, &start); path_search__advance(&search);) {
		if (search.flow == FLOW_RETURN && describe_return(rule, &search.path))
			return true;
		/* That is enough for V8's builtins, which go on to drop a varying number of
		 * arguments. */
		if (has_left_frame_record(&search.path)) {
			rule->kind = RULE_FRAME_POINTER;
			search.pending.count = 0;
		}
	}
	return rule->kind == RULE_FRAME_POINTER;
}

static bool describe_new_record(struct rule *rule, struct path *path)
{
	const struct machine *machine = path->machine;
	const struct location record = path->registers[machine->fp];
	const struct location saved_fp = path__load(path, record);

	if (saved_fp.kind != LOCATION_MEMORY && !location__is_register(saved_fp, machine->fp))
		return false;
	rule->kind = RULE_LOCATIONS;
	rule->cfa = location__value(record.base, record.offset + 2 * WORD);
	rule->return_address = path__load(path, location__value(record.base, record.offset + WORD));
	rule->lost = (REGISTER_BIT(machine->register_count) - 1) & ~REGISTER_BIT(machine->fp);
	if (machine->has_records_on_top)
		rule->lost &= ~REGISTER_BIT(machine->sp);
	rule__set(rule, machine->fp, saved_fp);
	return true;
}

bool rule__from_next_instructions(struct rule *rule, const struct machine *machine,
				  const uint8_t *bytes, size_t size)
{
	uint8_t padded[3 * CODE_MARGIN] = { 0 };
	struct path path = path__start(machine, CODE_MARGIN);
	const uint64_t end = path.pc + MIN(size, CODE_MARGIN);
	struct instruction instruction;

	memcpy(padded + path.pc, bytes, end - path.pc);
	while (path.pc < end && machine->decode(padded + path.pc, path.pc, &instruction) &&
	       path__run(&path, &instruction) && path.pc <= end) {
		const struct location fp = path.registers[machine->fp];

		if (instruction.flow == FLOW_RETURN)
			return describe_return(rule, &path);
		if (instruction.flow == FLOW_CALL || instruction.flow == FLOW_JUMP ||
		    instruction.flow == FLOW_UNKNOWN)
			return false;
		if (fp.kind == LOCATION_VALUE && fp.base == machine->sp)
			return describe_new_record(rule, &path);
	}
	return false;
}

bool code__is_entry(struct code *code, uint64_t pc, enum arrival arrival)
{
	const uint64_t entry = binary__layout(code->binary)->entry;
	const uint64_t position = arrival__instruction(arrival, pc) - entry;
	struct instruction instruction;
	struct rule unused = { 0 };
	uint64_t size = 0;

	/* Some linkers give a library its first function as an entry, and that returns. */
	if (!entry || position >= MAX_ENTRY_SIZE ||
	    rule__from_epilogue(&unused, code, entry, ARRIVAL_INTERRUPTED))
		return false;
	while (size < MAX_ENTRY_SIZE && code__decode(code, entry + size, &instruction) &&
	       instruction.flow != FLOW_BRANCH) {
		size += instruction.size;
		const bool calls_next = instruction.flow == FLOW_CALL &&
					instruction.target - (entry + size) < FUNCTION_ALIGNMENT;

		if (calls_next || instruction.flow == FLOW_JUMP ||
		    instruction.flow == FLOW_RETURN || instruction.flow == FLOW_UNKNOWN)
			return position < size;
	}
	return false;
}
