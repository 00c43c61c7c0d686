#include "unwind/trace.h"

#include "base/table.h"
#include "binary/contents.h"
#include "unwind/path.h"

enum {
	WORD = 8,
	MAX_STEPS = 2000,
	MAX_PENDING_PATHS = 64,
	MAX_PROLOGUE_DISTANCE = 2048,
	MAX_PROLOGUES_TRIED = 48,
	MAX_ENTRY_SIZE = 160,
	FUNCTION_ALIGNMENT = 16,
};

/* Follows every branch, depth first, and passes an address once for each depth of stack. */
struct search {
	struct code *code;
	unsigned steps_left;
	struct table visited;
	VECTOR(struct path) pending;
	struct path path;
	bool is_under_way; /* Whether `path` goes on. */
	enum flow flow;	   /* Of the instruction that it ran last. */
};

static void search__free(struct search *search)
{
	table__free(&search->visited);
	vector_free(&search->pending);
}

static void search__restart(struct search *search, const struct path *path)
{
	table__free(&search->visited);
	search->pending.count = 0;
	search->path = *path;
	search->flow = FLOW_NEXT;
	search->is_under_way = true;
}

static bool search__run_instruction(struct search *search)
{
	struct path *path = &search->path;
	const struct location sp = path->registers[path->machine->sp];
	uint64_t *visited =
		table__slot(&search->visited, path->pc, (uint64_t)sp.offset << 8 | sp.base);
	struct instruction instruction;

	if ((*visited)++ || !code__decode(search->code, path->pc, &instruction) ||
	    instruction.flow == FLOW_UNKNOWN || !path__run(path, &instruction))
		return false;
	if (instruction.flow == FLOW_JUMP) {
		path->pc = instruction.target;
	} else if (instruction.flow == FLOW_BRANCH && search->pending.count < MAX_PENDING_PATHS) {
		vector_push(&search->pending, *path);
		vector_last(&search->pending)->pc = instruction.target;
	}
	search->flow = instruction.flow;
	search->is_under_way = instruction.flow != FLOW_RETURN;
	return true;
}

/* Moves search->path to the next place that some path gets to; false when there is none. */
static bool search__advance(struct search *search)
{
	if (!search->steps_left)
		return false;
	search->steps_left--;
	if (search->is_under_way && search__run_instruction(search))
		return true;
	if (!search->pending.count)
		return false;
	search->path = search->pending.items[--search->pending.count];
	search->flow = FLOW_BRANCH;
	search->is_under_way = true;
	return true;
}

static bool is_register(struct location location, unsigned number)
{
	return location.kind == LOCATION_VALUE && location.base == number && !location.offset;
}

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
		else if (!is_register(path->registers[number], number))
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
	AUTO(search__free) struct search search = { .code = code, .steps_left = MAX_STEPS };
	struct path start = path__start(code->machine, pc);

	if (arrival == ARRIVAL_AFTER_CALL)
		path__note_call(&start);
	for (search__restart(&search, &start); search__advance(&search);) {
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

	if (saved_fp.kind != LOCATION_MEMORY && !is_register(saved_fp, machine->fp))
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

/* Where a path from a function's start has left the caller's value of a register. */
static struct location saved_location(const struct path *path, unsigned number)
{
	const struct machine *machine = path->machine;

	for (const struct stack_slot *slot = path->slots; slot < path->slots + path->slot_count;
	     slot++)
		if (slot->address.base == machine->sp && is_register(slot->value, number))
			return location__memory(REGISTER_CFA,
						slot->address.offset - machine__call_size(machine));
	return is_register(path->registers[number], number) ? path->registers[number]
							    : (struct location){ 0 };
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
		else if (!is_register(saved_location(path, number), number))
			rule__set(rule, number, saved_location(path, number));
	}
	return true;
}

/*
 * How far a path shows that it began at a function's start, and not at some block in its middle.
 * A function builds a frame record, or brings the stack pointer into line before it calls; a block
 * does neither. The record weighs more, since code that has one need not keep to the ABI.
 */
enum evidence {
	NO_EVIDENCE,
	ALIGNED_CALL,
	FRAME_RECORD,
};

static bool advance_from_start(struct search *search, enum evidence *evidence)
{
	struct path *path = &search->path;
	const bool has_just_called = search->flow == FLOW_CALL;

	if (!search__advance(search))
		return false;
	if (has_frame_record(path)) {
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

static bool has_arrived(const struct search *search, uint64_t pc, enum arrival arrival)
{
	return search->path.pc == pc && search->is_under_way &&
	       (arrival != ARRIVAL_AFTER_CALL || search->flow == FLOW_CALL);
}

static enum evidence trace_from(struct search *search, uint64_t start, uint64_t pc,
				enum arrival arrival, struct rule *rule)
{
	const struct machine *machine = search->code->machine;
	struct path path = path__start(machine, start);
	enum evidence evidence = NO_EVIDENCE;

	path.sp_at_call = location__value(machine->sp, machine__call_size(machine));
	for (search__restart(search, &path); !has_arrived(search, pc, arrival);)
		if (!advance_from_start(search, &evidence))
			return NO_EVIDENCE;
	path = search->path;
	search__restart(search, &path);
	while (evidence == NO_EVIDENCE)
		if (!advance_from_start(search, &evidence))
			return NO_EVIDENCE;
	return describe_prologue(rule, &path) ? evidence : NO_EVIDENCE;
}

/* The last few places up to `last` at which a function may start, since another may end there. */
struct starts {
	size_t count; /* The array is a ring. */
	uint64_t addresses[MAX_PROLOGUES_TRIED];
};

static struct starts find_starts(struct code *code, uint64_t last)
{
	const struct elf_segment *segment =
		elf_layout__segment_at(binary__layout(code->binary), last);
	const uint8_t alignment = code->machine->instruction_alignment;
	struct starts starts = { 0 };
	struct instruction instruction;
	bool may_start = true;

	if (!segment)
		return starts;
	/* Decoding from any byte soon falls into step. */
	const uint64_t distance =
		MIN(last - segment->address, MAX_PROLOGUE_DISTANCE + last % alignment);

	for (uint64_t offset = 0; offset <= distance; offset += instruction.size) {
		const uint64_t address = last - distance + offset;

		if (!code__decode(code, address, &instruction))
			instruction = (struct instruction){ FLOW_UNKNOWN, .size = alignment };
		if (instruction.flow == FLOW_PADDING)
			continue;
		if (may_start && instruction.flow != FLOW_UNKNOWN)
			starts.addresses[starts.count++ % MAX_PROLOGUES_TRIED] = address;
		may_start = instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH;
	}
	return starts;
}

bool rule__from_prologue(struct rule *rule, struct code *code, uint64_t pc, enum arrival arrival)
{
	AUTO(search__free) struct search search = { .code = code, .steps_left = MAX_STEPS };
	const struct starts starts = find_starts(code, arrival__instruction(arrival, pc));
	const struct rule blank = *rule;
	enum evidence best = NO_EVIDENCE;

	for (size_t back = 1;
	     back <= MIN(starts.count, MAX_PROLOGUES_TRIED) && best != FRAME_RECORD; back++) {
		const uint64_t start =
			starts.addresses[(starts.count - back) % MAX_PROLOGUES_TRIED];
		struct rule found = blank;
		const enum evidence evidence = trace_from(&search, start, pc, arrival, &found);

		if (evidence > best) {
			*rule = found;
			best = evidence;
		}
	}
	return best != NO_EVIDENCE;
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
