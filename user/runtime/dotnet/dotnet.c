/* .NET: knowing its file, and stepping through its methods. */
#include <stdio.h>

#include "base/clock.h"
#include "base/search.h"
#include "runtime/dotnet/method_map.h"
#include "runtime/runtime.h"

enum {
	OLDEST_VERSION = 8,
	NEWEST_VERSION = 10,
	MOST_FUNCTIONS = 1 << 14,
	MOST_NAMES = 1 << 15,
	MOST_ASSEMBLIES = 1 << 12,
	MOST_PUSHED_BY_STUB = 2,
	WORD = 8,
};

/* A step's position is its file, or one of these. */
#define HIDDEN UINT32_MAX
#define PLAIN_STUB (UINT32_MAX - 1)

struct known_function {
	struct dotnet_function is;
	uint64_t since, until; /* It was seen there at both times. */
};

struct dotnet_program {
	struct method_map map;
	VECTOR(struct known_function) functions; /* By address. */
	uint64_t generation;			 /* Of the map's names. */
};

static bool recognize(const struct exports *exports, struct runtime_file *file)
{
	const struct elf_section *text =
		elf_layout__section(binary__layout(exports->binary), ".text");
	struct elf_symbol globals, descriptor;
	char stamp[sizeof(file->version)] = "";

	if (!text || !exports__find(exports, "g_dacTable", &globals))
		return false;
	const bool is_described =
		exports__find(exports, "DotNetRuntimeContractDescriptor", &descriptor);

	file->entry = (struct address_range){ text->address, text->address };
	find_text_after(exports->binary, ".data", "@(#)Version ", stamp, sizeof(stamp));
	char *rest;
	const unsigned long major = strtoul(stamp, &rest, 10);

	/* It goes on with the minor version, and the patch followed by two digits of the year. */
	if (major && strncmp(rest, ".0.", 3) == 0)
		snprintf(file->version, sizeof(file->version), "%u.0.%u", (unsigned)major,
			 (unsigned)(strtoul(rest + 3, NULL, 10) / 100));
	*(struct dotnet_layout *)file->use.layout =
		(struct dotnet_layout){ globals.address, is_described ? descriptor.address : 0,
					major, binary__architecture(exports->binary) };
	file->is_readable = OLDEST_VERSION <= major && major <= NEWEST_VERSION &&
			    is_described == (major > OLDEST_VERSION);
	return true;
}

static void *open_program(const struct runtime_file *file, const struct process_memory *memory,
			  uint64_t bias)
{
	struct dotnet_program *program = NEW(struct dotnet_program);

	program->map =
		(struct method_map){ .layout = (const struct dotnet_layout *)file->use.layout,
				     .memory = memory,
				     .bias = bias };
	return program;
}

static void forget(struct dotnet_program *program)
{
	method_map__free(&program->map);
	vector_free(&program->functions);
	program->generation++;
}

static void close_program(void *program)
{
	forget(program);
	free(program);
}

static void trim(void *state)
{
	struct dotnet_program *program = state;

	if (program->functions.count > MOST_FUNCTIONS ||
	    program->map.names.strings.count > MOST_NAMES ||
	    program->map.assemblies.count > MOST_ASSEMBLIES || method_map__is_full(&program->map))
		forget(program);
}

/* It has no such counts, but a watched program is read once more as its threads begin to exit. */
static bool watch(UNUSED void *state, uint64_t addresses[WATCHED_COUNTS])
{
	memset(addresses, 0, WATCHED_COUNTS * sizeof(*addresses));
	return true;
}

static size_t first_ending_after(const struct dotnet_program *program, uint64_t address)
{
	return FIRST_INDEX_WHERE(i, program->functions.count,
				 program->functions.items[i].is.end > address);
}

/* In place of those that it overlaps. */
static void keep(struct dotnet_program *program, const struct known_function *function)
{
	const size_t first = first_ending_after(program, function->is.start);
	const size_t count = program->functions.count;
	size_t end = first;

	while (end < count && program->functions.items[end].is.start < function->is.end)
		end++;
	vector_reserve(&program->functions, count + 1);
	memmove(program->functions.items + first + 1, program->functions.items + end,
		(count - end) * sizeof(*function));
	program->functions.items[first] = *function;
	program->functions.count = count + 1 - (end - first);
}

static bool is_same(const struct dotnet_function *one, const struct dotnet_function *other)
{
	return one->start == other->start && one->end == other->end && one->name == other->name &&
	       one->file == other->file;
}

/*
 * Most code lasts as long as its process. What may be freed is read again after each sample, and
 * has its name only if it was there before the sample too.
 */
static enum code_finding find(struct dotnet_program *program, uint64_t address, uint64_t time,
			      struct dotnet_function *function)
{
	const size_t index = first_ending_after(program, address);
	struct known_function known = { 0 };

	if (index < program->functions.count && program->functions.items[index].is.start <= address)
		known = program->functions.items[index];
	if (known.until <= time) {
		const uint64_t before = clock_now();
		const enum code_finding finding =
			method_map__find(&program->map, address, function);

		if (finding != FOUND_FUNCTION)
			return finding;
		if (!is_same(function, &known.is))
			known.since = function->may_be_freed ? clock_now() : 0;
		known.until = function->may_be_freed ? before : UINT64_MAX;
		known.is = *function;
		keep(program, &known);
	}
	*function = known.is;
	if (time < known.since)
		function->name = function->file = 0;
	return FOUND_FUNCTION;
}

static bool follows_call(const struct dotnet_program *program, const struct generated_step *step,
			 uint64_t address)
{
	uint8_t code[2 * CODE_MARGIN] = { 0 };

	return process_memory__read(program->map.memory, address - WORD, code + CODE_MARGIN - WORD,
				    WORD) &&
	       step->frame->machine->follows_call(code + CODE_MARGIN);
}

/*
 * Stubs have no frame, though a few push two words. Code that is in no map, such as the copy of the
 * collector's write barrier, is taken for one only if a method has just called it.
 */
static bool leave_stub(struct dotnet_program *program, struct generated_step *step, bool is_mapped)
{
	struct frame *frame = step->frame;
	const struct machine *machine = frame->machine;
	const int tries = is_mapped && machine->link == REGISTER_NONE ? 1 + MOST_PUSHED_BY_STUB : 1;
	struct dotnet_function caller;

	if (step->arrival == ARRIVAL_AFTER_CALL ||
	    !frame__get(frame, machine->sp, &step->caller.sp) ||
	    !frame__get(frame, machine->fp, &step->caller.fp))
		return false;
	for (int pushed = 0; pushed < tries; pushed++) {
		uint64_t *pc = &step->caller.pc;

		if (machine->link == REGISTER_NONE ? !frame__load(frame, step->caller.sp, WORD, pc)
						   : !frame__get(frame, machine->link, pc))
			return false;
		step->caller.sp += machine__call_size(machine);
		if (follows_call(program, step, *pc) &&
		    ((is_mapped && !pushed) ||
		     find(program, *pc - 1, step->time, &caller) == FOUND_FUNCTION))
			return true;
	}
	return false;
}

static enum step_outcome leave_function(struct dotnet_program *program, struct generated_step *step,
					const struct dotnet_function *function)
{
	const bool is_interrupted = step->arrival != ARRIVAL_AFTER_CALL;
	const uint8_t *code = step->depth ? NULL : step->frame->snapshot->code;
	uint8_t bytes[SNAPSHOT_CODE];
	struct dotnet_function caller;

	if (program->map.layout->architecture == ARCHITECTURE_ARM64)
		return STEP_BY_RECORD;
	if (is_interrupted && !code) {
		code = bytes;
		if (!process_memory__read(program->map.memory, step->pc, bytes, sizeof(bytes)))
			return STEP_UNREAD;
	}
	if (!prologue__undo(&function->prologue, function->start, function->end, code, step))
		return STEP_ENDED;
	/* A method calls its own `finally` blocks. */
	if (function->start != function->body &&
	    find(program, step->caller.pc - 1, step->time, &caller) == FOUND_FUNCTION &&
	    caller.body == function->body)
		step->code.position = HIDDEN;
	return STEP_TAKEN;
}

static enum step_outcome step_frame(void *state, struct generated_step *step)
{
	struct dotnet_program *program = state;
	struct dotnet_function function;
	const enum code_finding finding =
		find(program, arrival__instruction(step->arrival, step->pc), step->time, &function);

	if (finding == FOUND_UNREADABLE)
		return STEP_UNREAD;
	if (finding == FOUND_FUNCTION) {
		step->code = (struct stepped_code){
			program->generation << 32 | function.name, function.file,
			function.is_stub && function.name ? STEPPED_STUB : STEPPED_FUNCTION
		};
		return leave_function(program, step, &function);
	}
	step->code = (struct stepped_code){ 0, PLAIN_STUB, STEPPED_STUB };
	/* Other code that is in no map may be a method that has been freed, with its whole heap. */
	return leave_stub(program, step, finding == FOUND_STUB) ? STEP_TAKEN : STEP_UNREAD;
}

static bool name(void *state, const struct stepped_code *code, struct named_frames *named)
{
	const struct string_pool *names = &((struct dotnet_program *)state)->map.names;

	if (code->position == PLAIN_STUB)
		named_frames__add(named, "stub", "", 0);
	else if (code->position != HIDDEN && (uint32_t)code->id)
		named_frames__add(named, string_pool__get(names, (uint32_t)code->id),
				  string_pool__get(names, code->position), 0);
	return named->frames.count || code->position == HIDDEN;
}

const struct runtime dotnet_runtime = {
	.language = "dotnet",
	.title = ".NET",
	.program = "dotnet",
	.versions = "8 to 10",
	.recognize = recognize,
	.stepping = &(const struct runtime_stepping){ .open = open_program,
						      .close = close_program,
						      .step = step_frame,
						      .name = name,
						      .trim = trim,
						      .watch = watch },
};
