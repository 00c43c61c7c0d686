/* Rules from the instructions that are still to run. */
#include "binary/contents.h"
#include "unwind/path_search.h"
#include "unwind/starts.h"
#include "unwind/trace.h"

enum {
	WORD = 8,
	MAX_ENTRY_SIZE = 160,
	FUNCTION_ALIGNMENT = 16,
	CALLEE_DEPTH = 3,
	DIRECT_CALL_SIZE = 5, /* On x86-64. No other machine can call with its stack out of line. */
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
	const bool is_popped = path->registers[REGISTER_PC].kind != LOCATION_VALUE;

	if (sp.kind != LOCATION_VALUE || path->registers[REGISTER_PC].kind == LOCATION_UNKNOWN ||
	    !path__is_aligned_with(path, sp) ||
	    (sp.base == machine->sp && sp.offset < (is_popped ? machine__call_size(machine) : 0)))
		return false;
	rule->kind = RULE_LOCATIONS;
	rule->cfa = is_reloaded ? path->reloaded : sp;
	rule->return_address = rebased(path->registers[REGISTER_PC], rule->cfa);
	if (is_reloaded)
		rule__set(rule, machine->sp, sp);
	for (unsigned number = 0; number < machine->register_count; number++) {
		if (number == machine->sp)
			continue;
		/* Assembly counts on its private helpers to leave other registers alone, too. */
		if (location__is_register(path->registers[number], number) &&
		    number != machine->link)
			continue;
		if (!(machine->callee_saved & REGISTER_BIT(number)))
			rule->lost |= REGISTER_BIT(number);
		else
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

/* What the straight run of code before a jump through a register has popped last, if anything. */
static unsigned last_popped(struct code *code, uint64_t jump)
{
	const struct machine *machine = code->machine;
	const struct starts starts = starts__find(code, jump);
	struct path path = path__start(machine, starts__get(&starts, 0));
	struct instruction instruction;

	while (path.pc <= jump && code__decode(code, path.pc, &instruction)) {
		const struct effect first = instruction.effects[0];

		/* What it stores would hide the loads, and the red zone is never popped. */
		if (instruction.effect_count && first.kind == EFFECT_STORE) {
			path.pc += instruction.size;
			continue;
		}
		if (instruction.effect_count && first.kind == EFFECT_LOAD && first.offset < 0) {
			instruction.effect_count = 0;
			instruction.clobbered |= REGISTER_BIT(first.subject);
		}
		path__run(&path, &instruction);
	}
	const struct location sp = path.registers[machine->sp];

	for (unsigned number = REGISTER_PC + 1; sp.kind == LOCATION_VALUE && number--;) {
		const struct location held = path.registers[number];

		if (held.kind == LOCATION_MEMORY && held.base == sp.base &&
		    held.offset + WORD == sp.offset)
			return number;
	}
	return REGISTER_NONE;
}

/* A jump to the word that was popped last is a return. One that comes after the caller's registers
 * were popped is a tail call. Any other may be a switch. */
static bool describe_jump(struct rule *rule, struct path_search *search)
{
	const struct machine *machine = search->code->machine;
	const unsigned popped = last_popped(search->code, search->address);
	const struct instruction pop = {
		.effect_count = 2,
		.effects = { { EFFECT_LOAD, REGISTER_PC, machine->sp, 0 },
			     { EFFECT_SET, machine->sp, machine->sp, WORD } },
	};

	if (popped < GENERAL_REGISTERS && (machine->callee_saved & REGISTER_BIT(popped)))
		path__run(&search->path, &pop);
	else if (popped != REGISTER_PC)
		return false;
	return describe_return(rule, &search->path);
}

static bool has_left_returning_callee(struct path_search *search, uint64_t pc, uint64_t *kept)
{
	struct instruction call;

	return code__decode(search->code, pc - DIRECT_CALL_SIZE, &call) && call.flow == FLOW_CALL &&
	       call.size == DIRECT_CALL_SIZE && path_search__sees_return(search, call.target, kept);
}

bool rule__from_unusual_epilogue(struct rule *rule, struct code *code, uint64_t pc,
				 enum arrival arrival)
{
	AUTO(path_search__free)
	struct path_search search = { .code = code, .call_depth = CALLEE_DEPTH };
	struct path start = path__start(code->machine, pc);
	uint64_t kept;

	if (arrival == ARRIVAL_AFTER_CALL && has_left_returning_callee(&search, pc, &kept))
		path__pass_call(&start, 0, kept);
	else if (arrival == ARRIVAL_AFTER_CALL)
		path__note_call(&start);
	for (path_search__restart(&search, &start); path_search__advance(&search);)
		if (search.flow == FLOW_RETURN
			    ? describe_return(rule, &search.path)
			    : search.flow == FLOW_REGISTER_JUMP && describe_jump(rule, &search))
			return true;
	return false;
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
		if (instruction.flow == FLOW_CALL || !flow__goes_on(instruction.flow))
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

		if (calls_next || !flow__goes_on(instruction.flow))
			return position < size;
	}
	return false;
}
