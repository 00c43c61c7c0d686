#include "runtime/java/exits.h"

#include "unwind/trace.h"

enum {
	WORD = 8,
	LONGEST_INSTRUCTION = 15,
	SHORT_RUN_BYTES = SNAPSHOT_CODE - LONGEST_INSTRUCTION + 1,
	LONG_RUN_STEPS = 200,
	LONGEST_PROLOGUE = 512,
	PLACE_SEARCH_STEPS = 32,
};

struct frame_exit exit__at_entry(const struct machine *machine)
{
	return (struct frame_exit){ location__value(machine->sp, machine__call_size(machine)),
				    machine->link == REGISTER_NONE
					    ? location__memory(machine->sp, 0)
					    : location__value(machine->link, 0),
				    location__value(machine->fp, 0) };
}

/* On both machines, HotSpot has the saved frame pointer and the return address on top. */
static struct frame_exit exit_below(unsigned base, int32_t top)
{
	return (struct frame_exit){ location__value(base, top), location__memory(base, top - WORD),
				    location__memory(base, top - 2 * WORD) };
}

struct frame_exit exit__by_size(const struct machine *machine, uint32_t size)
{
	return size ? exit_below(machine->sp, (int32_t)size) : (struct frame_exit){ 0 };
}

struct frame_exit exit__by_record(const struct machine *machine)
{
	return exit_below(machine->fp, 2 * WORD);
}

/* The same exit for a frame that is where the path has led, in terms of where that began. */
static struct location before_path(struct path *path, struct location location)
{
	struct location base = path->registers[location.base];

	if (location.kind == LOCATION_UNKNOWN || location__is_register(location, location.base))
		return location.kind == LOCATION_UNKNOWN ? location : base;
	if (base.kind != LOCATION_VALUE)
		return (struct location){ 0 };
	base.offset += location.offset;
	return location.kind == LOCATION_MEMORY ? path__load(path, base) : base;
}

static struct frame_exit exit_after(struct path *path, struct frame_exit exit)
{
	return (struct frame_exit){ before_path(path, exit.sp), before_path(path, exit.pc),
				    before_path(path, exit.fp) };
}

static size_t read_code(const void *memory, uint64_t address, void *bytes, size_t size)
{
	return process_memory__read_some(memory, address, bytes, size);
}

/* The sample's own bytes are those that ran, and outlast the process. */
void java_step__open_code(const struct java_step *step, struct code *code)
{
	const struct stack_snapshot *snapshot = step->step->frame->snapshot;

	*code = (struct code){ .machine = step->machine,
			       .read = read_code,
			       .closure = step->jvm->memory };
	if (snapshot->code && snapshot->pc == step->step->pc) {
		memcpy(code->window + CODE_MARGIN, snapshot->code, SNAPSHOT_CODE);
		code->start = snapshot->pc;
		code->end = snapshot->pc + SHORT_RUN_BYTES;
	}
}

static bool is_outside(const struct java_step *step, uint64_t address)
{
	return address < step->blob.start || address >= step->blob.end;
}

/* False if the run is over. */
static bool run_instruction(const struct java_step *step, const struct instruction *instruction,
			    enum run_reach reach, struct run *run)
{
	const struct machine *machine = step->machine;
	struct path *path = &run->path;

	if (instruction->flow == FLOW_CALL || !path__run(path, instruction))
		return false;
	const struct location sp = path->registers[machine->sp];

	if (sp.kind == LOCATION_VALUE && sp.base == machine->sp && sp.offset > (int32_t)run->popped)
		run->popped = sp.offset;
	if (instruction->flow == FLOW_RETURN || instruction->flow == FLOW_REGISTER_JUMP) {
		run->end = RUN_RETURNS;
		run->exit = (struct frame_exit){ sp, path->registers[REGISTER_PC],
						 path->registers[machine->fp] };
	} else if (instruction->flow == FLOW_JUMP && is_outside(step, instruction->target)) {
		run->end = RUN_JUMPS;
		run->exit = exit_after(path, exit__at_entry(machine));
	} else if (reach == RUN_SKIPPING && instruction->target > path->pc &&
		   !is_outside(step, instruction->target)) {
		path->pc = instruction->target;
		return true;
	}
	return flow__goes_on(instruction->flow);
}

void run_ahead(const struct java_step *step, enum run_reach reach, struct run *run)
{
	const uint64_t start = step->step->pc;
	const uint64_t end = reach == RUN_SHORT ? start + SHORT_RUN_BYTES : step->blob.end;
	struct instruction instruction;
	struct code code;

	java_step__open_code(step, &code);
	*run = (struct run){ .path = path__start(step->machine, start) };
	for (int i = 0; i < LONG_RUN_STEPS && run->path.pc < end &&
			code__decode(&code, run->path.pc, &instruction) &&
			run_instruction(step, &instruction, reach, run);
	     i++)
		continue;
}

/* The next in memory may belong to other code, if a jump or the end of a loop comes before it. */
struct noted_place *java_step__next_place(const struct java_step *step, struct blob *blob,
					  uint64_t pc)
{
	struct noted_place *place = blob__next_place(blob, pc);
	struct instruction instruction;
	struct code code;

	if (!blob->place_count || (place && blob->code + place->offset == pc))
		return place;
	java_step__open_code(step, &code);
	for (uint64_t i = 0, at = pc;
	     i < PLACE_SEARCH_STEPS && (!place || at < blob->code + place->offset) &&
	     code__decode(&code, at, &instruction);
	     i++) {
		const bool stays = !is_outside(step, instruction.target);
		struct noted_place *there =
			stays ? blob__next_place(blob, instruction.target + 1) : NULL;

		if (instruction.flow == FLOW_BRANCH && there && instruction.target <= pc &&
		    blob->code + there->offset <= at)
			return there;
		if (instruction.flow == FLOW_JUMP && stays)
			place = there;
		else if (!flow__goes_on(instruction.flow))
			break;
		at = instruction.flow == FLOW_JUMP ? instruction.target : at + instruction.size;
	}
	return place;
}

/* A prologue's branches, jumps and returns are all for leaving early. */
struct frame_exit exit__by_prologue(const struct java_step *step, uint64_t body, uint32_t size)
{
	struct path path = path__start(step->machine, step->step->pc);
	struct instruction instruction;
	struct code code;

	java_step__open_code(step, &code);
	while (body - path.pc - 1 < LONGEST_PROLOGUE &&
	       code__decode(&code, path.pc, &instruction)) {
		if (instruction.flow != FLOW_NEXT)
			path.pc += instruction.size;
		else if (!path__run(&path, &instruction))
			break;
	}
	return path.pc == body ? exit_after(&path, exit__by_size(step->machine, size))
			       : (struct frame_exit){ 0 };
}

static struct location without_cfa(struct location location, struct location cfa)
{
	if (location.base != REGISTER_CFA)
		return location;
	location.base = cfa.base;
	location.offset += cfa.offset;
	return location;
}

struct frame_exit exit__by_search(const struct java_step *step)
{
	const unsigned fp = step->machine->fp;
	struct rule rule = { 0 };
	struct code code;

	java_step__open_code(step, &code);
	/* Not as after a call, since HotSpot's own calls need not keep the stack aligned. */
	if (!rule__from_epilogue(&rule, &code, step->step->pc, ARRIVAL_INTERRUPTED))
		return (struct frame_exit){ 0 };
	if (rule.kind == RULE_FRAME_POINTER)
		return exit__by_record(step->machine);
	if (rule.cfa.kind != LOCATION_VALUE || (rule.lost & REGISTER_BIT(fp)))
		return (struct frame_exit){ 0 };
	struct frame_exit exit = { rule.cfa, without_cfa(rule.return_address, rule.cfa),
				   location__value(fp, 0) };

	for (size_t i = 0; i < rule.count; i++)
		if (rule.registers[i].target == fp)
			exit.fp = without_cfa(rule.registers[i], rule.cfa);
	return exit;
}

struct frame_exit exit__remembered(const struct java_step *step,
				   struct frame_exit (*find)(const struct java_step *step))
{
	struct jvm *jvm = step->jvm;
	struct frame_exit *exit = table__get_pointer(&jvm->exits, step->step->pc, 0);

	if (exit || jvm__is_full(jvm))
		return exit ? *exit : (struct frame_exit){ 0 };
	exit = NEW(struct frame_exit);
	*exit = find(step);
	table__put_pointer(&jvm->exits, step->step->pc, 0, exit);
	jvm->bytes += 4 * sizeof(*exit);
	return *exit;
}

void exits__drop(struct jvm *jvm)
{
	table_for_each(entry, &jvm->exits)
		free(table_entry__pointer(entry));
	table__free(&jvm->exits);
}

static bool evaluate(struct frame *frame, struct location location, uint64_t *value)
{
	if (location.kind == LOCATION_UNKNOWN || location.base >= GENERAL_REGISTERS ||
	    !frame__get(frame, location.base, value))
		return false;
	*value += location.offset;
	return location.kind == LOCATION_VALUE || frame__load(frame, *value, WORD, value);
}

/* Calls of stubs that cannot stop for a collection are not noted. */
static bool is_return_address(const struct java_step *step, struct blob *blob, uint64_t pc)
{
	const struct noted_place *place = blob__next_place(blob, pc);
	uint8_t code[2 * CODE_MARGIN];

	if (pc < blob->code)
		return false;
	return (place && blob->code + place->offset == pc) || blob->kind == BLOB_CONTINUATIONS ||
	       pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1] ||
	       (process_memory__read(step->jvm->memory, pc - CODE_MARGIN, code, CODE_MARGIN) &&
		step->machine->follows_call(code + CODE_MARGIN));
}

bool java_step__accept(const struct java_step *step, uint64_t pc, uint64_t sp, uint64_t fp)
{
	struct jvm *jvm = step->jvm;
	const uint64_t least_sp = step->sp + (step->step->arrival == ARRIVAL_AFTER_CALL ? WORD : 0);
	const bool has_sp = sp >= least_sp;

	pc &= step->machine->address_mask();
	struct blob *caller = blobs__cover(jvm, pc) ? blobs__find(jvm, pc - 1) : NULL;

	if (caller && (caller->kind == BLOB_INTERPRETER || pc == jvm->call_stub_return)) {
		/* These go by their frame pointer alone. */
		if (fp < least_sp || fp % WORD)
			return false;
		sp = has_sp && sp < fp ? sp : least_sp;
	} else if (!has_sp || !(caller ? is_return_address(step, caller, pc)
				       : step->may_return_to_c && !blobs__cover(jvm, pc))) {
		return false;
	}
	step->step->caller.pc = pc;
	step->step->caller.sp = sp;
	step->step->caller.fp = fp;
	return true;
}

bool exit__take(const struct java_step *step, struct frame_exit exit)
{
	struct frame *frame = step->step->frame;
	uint64_t pc, sp, fp;

	return evaluate(frame, exit.pc, &pc) && evaluate(frame, exit.fp, &fp) &&
	       java_step__accept(step, pc, evaluate(frame, exit.sp, &sp) ? sp : 0, fp);
}
