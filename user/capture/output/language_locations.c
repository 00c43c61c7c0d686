#include "capture/output/language_locations.h"

#include "base/clock.h"

enum {
	MOST_POSITIONS = 1 << 16
};

static void forget_positions(struct language_locations *locations)
{
	table__free(&locations->positions);
	vector_free(&locations->lists);
}

void language_locations__end_file(struct language_locations *locations)
{
	table__free(&locations->modules);
	table__free(&locations->locations);
	forget_positions(locations);
}

void language_locations__free(struct language_locations *locations)
{
	language_locations__end_file(locations);
	code_store__free(&locations->code);
	line_cache__free(&locations->line_cache);
}

void language_locations__retire(struct language_locations *locations, uint64_t time)
{
	uint32_t *generation = &locations->controls->generation;

	if (locations->positions.count > MOST_POSITIONS)
		forget_positions(locations);
	if (time <= locations->generation_began ||
	    !code_store__is_full(&locations->code, *generation))
		return;
	code_store__begin(&locations->code, *generation + 1);
	__atomic_add_fetch(generation, 1, __ATOMIC_SEQ_CST);
	locations->generation_began = clock_now();
}

static uint64_t hash_text(const char *text)
{
	return hash_bytes(text, strlen(text));
}

static uint32_t intern(struct language_locations *locations, const struct runtime *runtime,
		       enum module_kind kind, const struct language_frame *frame)
{
	struct profile_writer *writer = locations->file->writer;
	uint64_t *module =
		table__slot(&locations->modules, (uintptr_t)runtime + kind, hash_text(frame->file));

	if (!*module)
		*module = profile_writer__add_module(
			writer,
			&(struct profile_module){ kind, kind == MODULE_JIT ? "[jit]" : frame->file,
						  "", runtime->language });
	uint64_t *id = table__slot(&locations->locations, *module << 32 | frame->line,
				   hash_text(frame->name));

	if (*id)
		return *id;
	*id = profile_writer__add_location(writer, *module, 0);
	if (*frame->name)
		profile_writer__name_location(
			writer, *id, 0,
			&(struct profile_frame){ frame->name, frame->file, frame->line }, 1);
	return *id;
}

uint32_t language_locations__intern(struct language_locations *locations,
				    const struct runtime *runtime,
				    const struct language_frame *frame)
{
	return intern(locations, runtime, MODULE_SOURCE, frame);
}

/* Returns its place in the lists, plus one. */
static uint64_t add_list(struct language_locations *locations, const struct runtime *runtime,
			 enum module_kind kind, const struct named_frames *named)
{
	const uint64_t place = locations->lists.count + 1;

	vector_for_each(function, &named->frames)
		vector_push(&locations->lists, intern(locations, runtime, kind, function));
	vector_push(&locations->lists, 0);
	return place;
}

/* With no place, it appends a function that is not known. */
static void append_list(struct language_locations *locations, const struct runtime *runtime,
			uint64_t place, struct location_list *stack)
{
	if (!place) {
		vector_push(stack,
			    language_locations__intern(locations, runtime,
						       &(struct language_frame){ "", "", 0 }));
		return;
	}
	for (const uint32_t *id = locations->lists.items + place - 1; *id; id++)
		vector_push(stack, *id);
}

bool language_locations__add_stepped(struct language_locations *locations,
				     const struct stepped_program *program,
				     const struct stepped_code *code, struct location_list *stack)
{
	const struct runtime *runtime = program->runtime->runtime;
	const uint64_t position = program->serial << 32 | code->position;
	uint64_t place = table__get(&locations->positions, code->id, position);

	if (!place) {
		AUTO(named_frames__free) struct named_frames named = { 0 };

		if (runtime->stepping->name(program->stepper.state, code, &named)) {
			place = add_list(locations, runtime,
					 code->kind == STEPPED_STUB ? MODULE_JIT : MODULE_SOURCE,
					 &named);
			table__put(&locations->positions, code->id, position, place);
		}
		*(place ? &locations->new_code_at : &locations->missed_code_at) = clock_now();
	}
	append_list(locations, runtime, place, stack);
	return place;
}

struct program_files {
	struct file_cache *cache;
	const struct program *program;
};

static int open_source(const void *closure, const char *path, struct stat *status)
{
	const struct program_files *files = closure;
	const struct origin origin = file_cache__origin(files->cache, files->program, -1);

	return origin__open(&origin, path, status);
}

/* Returns its place in the lists, plus one; 0 if it cannot be named, which may yet change. */
static uint64_t name_position(struct language_locations *locations, const struct program *program,
			      const struct runtime_file *file, struct code_memory memory,
			      const struct runtime_frame *frame)
{
	AUTO(named_frames__free) struct named_frames named = { 0 };
	const struct source_access sources = {
		&locations->line_cache, program->entity.serial,
		program->end ? -1 : program->process->pid, open_source,
		&(struct program_files){ locations->files, program }
	};

	memory.sources = &sources;
	if (!code_store__find(&locations->code, frame->key, &memory) ||
	    !file->runtime->name(file, &memory, frame->position, &named))
		return 0;
	const uint64_t place = add_list(locations, file->runtime, MODULE_SOURCE, &named);

	table__put(&locations->positions, frame->key, frame->position, place);
	return place;
}

void language_locations__add(struct language_locations *locations, const struct program *program,
			     const struct runtime_file *file, struct code_memory memory,
			     const struct runtime_frame *frame, struct location_list *stack)
{
	if (!frame->key) /* A gap. */
		return;
	const uint64_t place = table__get(&locations->positions, frame->key, frame->position)
				       ?: name_position(locations, program, file, memory, frame);

	append_list(locations, file->runtime, place, stack);
}
