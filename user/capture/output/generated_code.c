#include "capture/output/generated_code.h"

#include <inttypes.h>

#include "base/table.h"
#include "capture/attachments.h"
#include "naming/jit.h"
#include "naming/jit_writers.h"

struct unnamed_location {
	uint32_t id;
	bool is_machinery;
	uint64_t address, time;
};

/* One program's. */
struct generated_code {
	struct jit *jit;
	bool is_placed;
	uint64_t refreshed_for;
	uint64_t epoch;		/* Of the rest. */
	uint32_t modules[2];	/* The second is for a runtime's own code. */
	struct table locations; /* By address and symbol, since addresses are used again. */
	VECTOR(struct unnamed_location) unnamed;
};

struct code_state {
	struct generated_code *code; /* Of a program. */
	struct jit *earlier_jit;     /* Of a process: that of a program which has been released. */
};

static struct code_state *state_of(struct entity *entity)
{
	return attachment__get(entity, FOR_GENERATED_CODE, sizeof(struct code_state));
}

static struct generated_code *existing_code(const struct program *program)
{
	const struct code_state *state = attachment__find(&program->entity, FOR_GENERATED_CODE);

	return state ? state->code : NULL;
}

static const struct jit *jit_before(const struct program *program)
{
	const struct jit *jit = state_of(&program->process->entity)->earlier_jit;

	vector_for_each(earlier, &program->process->programs) {
		if (*earlier == program)
			break;
		if (existing_code(*earlier))
			jit = existing_code(*earlier)->jit;
	}
	return jit;
}

static struct generated_code *code_of(struct program *program, struct jit *forked_from)
{
	struct generated_code *code = existing_code(program);

	if (code)
		return code;
	code = state_of(&program->entity)->code = NEW(struct generated_code);
	code->jit = jit__new(&(struct jit_program){
		.start = program->start,
		.exe = program->exe ?: "",
		.forked_from = forked_from,
		.replaced = jit_before(program),
	});
	return code;
}

/* A child's ids are not known at its fork, so its files are sought when it first needs them. */
static struct generated_code *placed_code(struct generated_names *names, struct program *program)
{
	struct generated_code *code = code_of(program, NULL);

	if (code->is_placed)
		return code;
	code->is_placed = true;
	jit__place(code->jit, file_cache__origin(names->files, program, -1),
		   program->process->inner_pid);
	if (program->end)
		jit__end(code->jit, program->end);
	return code;
}

static void name_location(const struct generated_names *names, uint32_t id,
			  const struct jit_symbol *symbol)
{
	profile_writer__name_location(
		names->file->writer, id, 0,
		&(struct profile_frame){ symbol->name, symbol->file, symbol->line }, 1);
}

/* A runtime may write a name long after the code first ran. */
static void retry_unnamed(const struct generated_names *names, struct generated_code *code)
{
	struct jit_symbol symbol;
	size_t kept = 0;

	if (!names->file->writer || code->epoch != names->file->epoch)
		return;
	vector_for_each(location, &code->unnamed) {
		if (!jit__find(code->jit, location->address, location->time, &symbol)) {
			code->unnamed.items[kept++] = *location;
			continue;
		}
		name_location(names, location->id, &symbol);
		table__remove(&code->locations, location->address, location->is_machinery);
	}
	code->unnamed.count = kept;
}

static void bring_up_to_date(const struct generated_names *names, struct generated_code *code)
{
	if (code->epoch != names->file->epoch) {
		code->epoch = names->file->epoch;
		code->modules[0] = code->modules[1] = 0;
		table__free(&code->locations);
		vector_free(&code->unnamed);
	}
	if (code->refreshed_for != names->horizon && jit__refresh(code->jit, names->horizon))
		retry_unnamed(names, code);
	code->refreshed_for = names->horizon;
}

uint32_t generated_names__locate(struct generated_names *names, struct program *program,
				 uint64_t address, uint64_t time, const char *language)
{
	const bool is_machinery = *language;
	struct generated_code *code = placed_code(names, program);
	struct jit_symbol symbol;

	bring_up_to_date(names, code);
	const bool is_named = jit__find(code->jit, address, time, &symbol);
	uint64_t *id = table__slot(&code->locations, address,
				   (is_named ? 2 * symbol.serial : 0) + is_machinery);

	if (*id)
		return *id;
	if (!code->modules[is_machinery])
		code->modules[is_machinery] = profile_writer__add_module(
			names->file->writer,
			&(struct profile_module){ MODULE_JIT, "[jit]", "", language });
	*id = profile_writer__add_location(names->file->writer, code->modules[is_machinery],
					   address);
	if (is_named)
		name_location(names, *id, &symbol);
	else
		vector_push(&code->unnamed,
			    (struct unnamed_location){ *id, is_machinery, address, time });
	return *id;
}

void generated_names__add_dump(struct generated_names *names, struct program *program,
			       const char *path)
{
	jit__add_dump(placed_code(names, program)->jit, path);
}

void generated_names__inherit(struct generated_names *names, struct program *child,
			      const struct program *parent)
{
	/* A runtime may fork its workers before any sample has shown its code. */
	if (existing_code(parent) || jit_writer_of(parent->exe))
		code_of(child, placed_code(names, (struct program *)parent)->jit);
}

void generated_names__end(struct generated_names *names, struct program *program, uint64_t time)
{
	struct generated_code *code = existing_code(program);

	if (!code)
		return;
	jit__end(code->jit, time);
	retry_unnamed(names, code);
}

void generated_names__count_unread(struct generated_names *names, struct program *program)
{
	const struct generated_code *code = existing_code(program);
	const uint64_t unreadable = code ? jit__take_unreadable_lines(code->jit) : 0;

	if (unreadable)
		names->unreadable_pid = program->process->inner_pid;
	names->unreadable_lines += unreadable;
}

void generated_names__end_file(struct generated_names *names)
{
	if (!names->unreadable_lines)
		return;
	AUTO_FREE char *note = string_format(
		"%" PRIu64
		" %s could not be read in perf maps such as /tmp/perf-%d.map, so generated code may lack names. A line must have a start and a size in hex, and then a name.",
		names->unreadable_lines, names->unreadable_lines == 1 ? "line" : "lines",
		names->unreadable_pid);

	output_file__advise(names->file, note);
	names->unreadable_lines = 0;
}

bool generated_names__are_awaited(const struct generated_names *names,
				  const struct program *program)
{
	const struct generated_code *code = existing_code(program);

	return code && !program->end && code->epoch == names->file->epoch && code->unnamed.count;
}

void generated_names__release(struct generated_names *names, struct entity *entity)
{
	if (entity->kind == ENTITY_PROCESS)
		jit__put(state_of(entity)->earlier_jit);
	if (entity->kind != ENTITY_PROGRAM)
		return;
	struct program *program = (struct program *)entity;
	struct generated_code *code = existing_code(program);

	generated_names__end(names, program, program->end ?: program->last_seen);
	generated_names__count_unread(names, program);
	if (!code)
		return;
	struct jit **earlier = &state_of(&program->process->entity)->earlier_jit;

	jit__put(*earlier);
	*earlier = code->jit;
	table__free(&code->locations);
	vector_free(&code->unnamed);
	free(code);
}
