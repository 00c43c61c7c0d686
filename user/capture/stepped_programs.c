#include "capture/stepped_programs.h"

#include "base/clock.h"
#include "capture/attachments.h"
#include "capture/files/file_cache.h"

enum {
	MAX_THREADS_TRIED = 8
};

static struct stepped_program **slot_of(struct program *program)
{
	return attachment__get(&program->entity, FOR_STEPPING, sizeof(struct stepped_program *));
}

struct stepped_program *stepped_program__of(const struct program *program)
{
	struct stepped_program **slot = attachment__find(&program->entity, FOR_STEPPING);

	return slot ? *slot : NULL;
}

static enum step_outcome step_unread(UNUSED void *state, UNUSED struct generated_step *step)
{
	return STEP_UNREAD;
}

void stepped_programs__meet_file(struct program *program, struct mapped_file *file)
{
	const struct runtime_file *runtime = cached_file_of(file)->runtime;

	if (!runtime || !runtime->runtime->stepping || stepped_program__of(program))
		return;
	struct stepped_program *stepped = *slot_of(program) = NEW(struct stepped_program);

	*stepped = (struct stepped_program){ .runtime = runtime,
					     .serial = program->entity.serial,
					     .stepper = { .step = step_unread },
					     .lock = PTHREAD_MUTEX_INITIALIZER,
					     .file = mapped_file__get(file),
					     .memory = { .fd = -1 },
					     .references = 1,
					     .is_settled = !runtime->is_readable };
}

void stepped_programs__inherit(struct program *child, const struct program *parent)
{
	struct stepped_program *stepped = stepped_program__of(parent);

	if (!stepped || stepped_program__of(child))
		return;
	stepped->references++;
	*slot_of(child) = stepped;
}

static struct watch *watch_of(const struct program *program, struct runtime_controls *controls)
{
	return &controls->watches[program->process->global_tgid % WATCHED_PROCESSES];
}

static uint64_t key_of(const struct program *program)
{
	return watch_key(program->process->global_tgid, program->exec_count);
}

void stepped_programs__release(struct entity *entity, struct runtime_controls *controls)
{
	const struct program *program = (struct program *)entity;
	struct stepped_program *stepped =
		entity->kind == ENTITY_PROGRAM ? stepped_program__of(program) : NULL;

	if (!stepped)
		return;
	/* Its ids will be used again. */
	if (watch_of(program, controls)->program == key_of(program))
		watch_of(program, controls)->program = 0;
	if (--stepped->references)
		return;
	if (stepped->stepper.state)
		stepped->runtime->runtime->stepping->close(stepped->stepper.state);
	process_memory__close(&stepped->memory);
	mapped_file__put(stepped->file);
	free(stepped);
}

struct code_search {
	const struct mapped_file *file;
	uint64_t start, bias;
};

static void find_code(const struct mapping *mapping, void *closure)
{
	struct code_search *search = closure;
	uint64_t address;

	/* A mapping begins with its page, which may be before its segment. */
	const uint64_t middle = (mapping->end - mapping->start) / 2;

	if (mapping->file == search->file &&
	    binary__address_of(search->file->binary, mapping->offset + middle, &address)) {
		search->start = mapping->start;
		search->bias = mapping->start + middle - address;
	}
}

/* An exec is reported only after the address space has changed, but before that has any code. */
static bool open_memory(struct stepped_program *stepped, const struct program *program,
			uint64_t code)
{
	int tries = 0;
	uint8_t byte;

	/* A leader that has exited shows nothing. */
	for (const struct thread *thread = program->process->threads;
	     thread && tries < MAX_THREADS_TRIED; thread = thread->next_sibling) {
		if (thread->end)
			continue;
		if (process_memory__open(&stepped->memory, program->process->pid, thread->tid) ==
			    0 &&
		    process_memory__read(&stepped->memory, code, &byte, sizeof(byte)))
			return true;
		process_memory__close(&stepped->memory);
		tries++;
	}
	return false;
}

bool stepped_program__prepare(struct stepped_program *stepped, const struct program *program)
{
	const struct runtime_stepping *stepping = stepped->runtime->runtime->stepping;
	struct code_search search = { .file = stepped->file };

	if (stepped->stepper.state && stepping->trim)
		stepping->trim(stepped->stepper.state);
	if (stepped->is_settled || (!stepping->needs_no_memory &&
				    (program->end || program->entity.serial != stepped->serial)))
		return false;
	map_group__visit(program->group, find_code, &search);
	if (!search.start)
		return false;
	stepped->bias = search.bias;
	if (stepping->needs_no_memory) {
		stepped_program__confirm(stepped, true);
		return false;
	}
	stepped->is_settled = !open_memory(stepped, program, search.start);
	return !stepped->is_settled;
}

void stepped_program__confirm(struct stepped_program *stepped, bool is_same)
{
	const struct runtime_stepping *stepping = stepped->runtime->runtime->stepping;

	if (!is_same) {
		process_memory__close(&stepped->memory);
		return;
	}
	stepped->stepper =
		(struct stepper){ .step = stepping->step,
				  .state = stepping->open(stepped->runtime, &stepped->memory,
							  stepped->bias) };
	stepped->is_settled = true;
}

void stepped_program__watch(const struct stepped_program *stepped, const struct program *program,
			    struct runtime_controls *controls)
{
	const struct runtime_stepping *stepping = stepped->runtime->runtime->stepping;
	struct watch *watch = watch_of(program, controls);
	const uint64_t key = key_of(program);
	uint64_t addresses[WATCHED_COUNTS];

	if (watch->program == key || program->end || program->entity.serial != stepped->serial ||
	    !stepped->stepper.state || !stepping->watch ||
	    !stepping->watch(stepped->stepper.state, addresses))
		return;
	__atomic_store_n(&watch->program, 0, __ATOMIC_SEQ_CST);
	memcpy(watch->addresses, addresses, sizeof(addresses));
	__atomic_store_n(&watch->program, key, __ATOMIC_SEQ_CST);
}

void stepped_program__begin_walk(struct stepped_program *stepped)
{
	pthread_mutex_lock(&stepped->lock);
	stepped->walk_start = clock_now();
	stepped->paid_until = MAX(stepped->paid_until, stepped->walk_start);
	stepped->stepper.deadline =
		stepped->walk_start + SECOND - (stepped->paid_until - stepped->walk_start);
}

/* One program's walks may take three quarters of the time, and run a second ahead of that. */
void stepped_program__end_walk(struct stepped_program *stepped)
{
	stepped->paid_until += (clock_now() - stepped->walk_start) * 4 / 3;
	pthread_mutex_unlock(&stepped->lock);
}
