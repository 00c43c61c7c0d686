#include "capture/pipeline.h"

#include "base/clock.h"
#include "base/file_client.h"
#include "capture/copy_hints.h"
#include "capture/files/proc_reading.h"

enum {
	MAPPINGS_BETWEEN_READINGS = 512
};
#define REPAIR_RETRY (50 * MILLISECOND)

static void on_fork(void *closure, struct program *child, const struct program *parent)
{
	struct pipeline *pipeline = closure;

	generated_names__inherit(&pipeline->generated, child, parent);
}

static void on_release(void *closure, struct entity *entity)
{
	struct pipeline *pipeline = closure;

	history__release(&pipeline->history, entity);
	if (entity->kind == ENTITY_PROCESS)
		copy_hints__forget_process(pipeline->controls, (struct process *)entity);
	generated_names__release(&pipeline->generated, entity);
	free(entity->note);
}

static void on_change(void *closure, struct entity *entity)
{
	struct pipeline *pipeline = closure;
	struct program *program = (struct program *)entity;

	history__note_change(&pipeline->history, entity);
	if (entity->kind == ENTITY_PROGRAM && program->end)
		generated_names__end(&pipeline->generated, program, program->end);
}

/* A process that the model did not see begin has mappings that only /proc can tell. */
static bool may_introduce(const struct task_event *event)
{
	return event->kind == EVENT_ENTER_CGROUP ||
	       (event->kind == EVENT_PRESENT && event->origin.newly_marked) ||
	       (event->kind == EVENT_BORN && !event->origin.parent.task);
}

static void apply_task_event(struct pipeline *pipeline, const struct task_event *event,
			     const char *text)
{
	const struct thread *thread = model__apply_event(pipeline->model, event, text);

	if (!thread || event->kind == EVENT_FREE)
		return;
	if (event->kind == EVENT_EXEC)
		cgroups__meet_at_exec(&pipeline->cgroups, &event->who);
	else
		cgroups__meet(&pipeline->cgroups, &event->who,
			      event->kind == EVENT_ENTER_CGROUP && *text ? text : NULL);
	if (may_introduce(event) && !(event->who.flags & TASK_IS_KERNEL) &&
	    event->who.pid != pipeline->history.launcher_pid)
		vector_push(&pipeline->newcomers, process__current_program(thread->process));
}

/* Unmapping goes unreported, so only reading /proc again lets go of the files that it has freed. */
static void count_mapped_file(struct pipeline *pipeline, struct program *program)
{
	struct note *note = note_of(&program->entity);

	if (++note->program.files_mapped <
	    MAX(MAPPINGS_BETWEEN_READINGS, note->program.files_found))
		return;
	note->program.files_mapped = 0;
	vector_push(&pipeline->to_read_again, program);
}

static void apply_mapping(struct pipeline *pipeline, const struct happening *happening)
{
	const struct mapping_report *report = &happening->mapping;
	struct program *program = model__mapper(pipeline->model, report->pid, happening->time);

	if (!program)
		return;
	const struct file_request request = { report, happening->text, happening->time };
	struct mapped_file *file = file_cache__get(pipeline->files, program, &request);

	program__map(pipeline->model, program,
		     &(struct mapping){ report->start, report->end, report->offset, happening->time,
					.file = file });
	if (file->kind == MAPPED_JITDUMP)
		generated_names__add_dump(&pipeline->generated, program, file->path);
	if (report->inode)
		count_mapped_file(pipeline, program);
	mapped_file__put(file);
}

static void apply(void *closure, const struct happening *happening)
{
	struct pipeline *pipeline = closure;

	switch (happening->kind) {
	case HAPPENING_TASK_EVENT:
		apply_task_event(pipeline, &happening->event, happening->text);
		break;
	case HAPPENING_FORK_MARK:
		model__apply_fork_mark(pipeline->model, happening->pid, happening->time);
		break;
	case HAPPENING_EXEC_MARK:
		model__apply_exec_mark(pipeline->model, happening->pid, happening->time);
		break;
	case HAPPENING_MAPPING:
		apply_mapping(pipeline, happening);
		break;
	case HAPPENING_KERNEL_CODE:
		kernel_names__note_new_code(pipeline->kernel_names, happening->range.start,
					    happening->range.end, happening->time);
		break;
	case HAPPENING_GAP:
		model__apply_gap(pipeline->model, happening->time, happening->gap_end);
		break;
	case HAPPENING_CENSUS_END:
		model__end_absent(pipeline->model, happening->census_start);
		break;
	}
}

void pipeline__catch_up(struct pipeline *pipeline)
{
	pipeline->horizon = feed__drain(pipeline->feed);
	timeline__play(&pipeline->timeline, pipeline->horizon, apply, pipeline);
	model__take_changes(pipeline->model, on_change, pipeline);
}

void pipeline__repair(struct pipeline *pipeline, struct program *program)
{
	AUTO(proc_reading__free) struct proc_reading reading = { 0 };
	struct note *note = note_of(&program->entity);

	if (program->end || program->process->pid <= 0 ||
	    pipeline->horizon < note->program.next_repair)
		return;
	note->program.next_repair = pipeline->horizon + REPAIR_RETRY;
	if (!proc_reading__take(&reading, program, pipeline->files,
				pipeline->options->keep_arguments))
		return;
	const uint64_t read_by = clock_now();

	/* The process may have mapped code or made an exec while it was being read. */
	pipeline__catch_up(pipeline);
	if (pipeline->horizon < read_by ||
	    !model__repair(pipeline->model, program, &reading.snapshot))
		return;
	note->program.next_repair = 0;
	note->program.files_found = reading.mappings.count;
	vector_for_each(mapping, &reading.mappings)
		if (mapping->file->kind == MAPPED_JITDUMP)
			generated_names__add_dump(&pipeline->generated, program,
						  mapping->file->path);
}

static void learn_newcomers(struct pipeline *pipeline)
{
	/* Each repair may bring more. */
	for (size_t i = 0; i < pipeline->newcomers.count; i++)
		if (map_group__wants_repair(pipeline->newcomers.items[i]->group, END_OF_TIME))
			pipeline__repair(pipeline, pipeline->newcomers.items[i]);
	pipeline->newcomers.count = 0;
}

static void read_again(struct pipeline *pipeline)
{
	/* Those that come up meanwhile wait until they are due again, so that this ends. */
	for (size_t i = 0, count = pipeline->to_read_again.count; i < count; i++) {
		struct program *program = pipeline->to_read_again.items[i];

		if (program->end || map_group__wants_repair(program->group, END_OF_TIME))
			continue;
		model__doubt(pipeline->model, program, pipeline->horizon);
		pipeline__repair(pipeline, program);
	}
	learn_newcomers(pipeline);
	/* Its programs may be retired before the next round. */
	pipeline->to_read_again.count = 0;
}

int pipeline__new(const struct recorder_options *options, struct pipeline **result)
{
	struct pipeline *pipeline = NEW(struct pipeline);
	const struct model_observer observer = { on_fork, on_release, pipeline };
	const struct target *target = &options->target;
	const uint64_t start = clock_now();
	const int error = feed__new(options, &pipeline->timeline, &pipeline->feed);

	if (error) {
		pipeline__free(pipeline);
		return error;
	}
	pipeline->options = options;
	pipeline->controls = programs__controls(feed__programs(pipeline->feed));
	pipeline->model = model__new(&observer, start);
	pipeline->files = file_cache__new();
	pipeline->kernel_names = kernel_names__new(feed__programs(pipeline->feed));
	pipeline->walkers = walkers__new(
		options->unwind_threads
			?: walkers_needed(sysconf(_SC_NPROCESSORS_ONLN), options->rate_hz),
		&pipeline->locations);
	pipeline->namer = namer__new(options->debug_dirs);
	pipeline->file = (struct output_file){ .epoch = 1, .advice = &pipeline->advice };
	pipeline->history = (struct history){
		.file = &pipeline->file,
		.launcher_pid = target->kind == TARGET_COMMAND ? target->ids[0] : 0,
	};
	pipeline->cgroups =
		(struct cgroups){ .file = &pipeline->file, .resolver = options->containers };
	pipeline->locations =
		(struct locations){ .file = &pipeline->file, .namer = pipeline->namer };
	pipeline->generated =
		(struct generated_names){ .file = &pipeline->file, .files = pipeline->files };
	pipeline->waits.file = &pipeline->file;

	pipeline__catch_up(pipeline);
	learn_newcomers(pipeline);
	*result = pipeline;
	return 0;
}

void pipeline__free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	namer__free(pipeline->namer);
	model__free(pipeline->model);
	walkers__free(pipeline->walkers);
	file_cache__free(pipeline->files);
	kernel_names__free(pipeline->kernel_names);
	feed__free(pipeline->feed);
	timeline__free(&pipeline->timeline);
	history__free(&pipeline->history);
	cgroups__free(&pipeline->cgroups);
	locations__free(&pipeline->locations);
	wait_joiner__free(&pipeline->waits);
	string_pool__free(&pipeline->advice);
	vector_free(&pipeline->newcomers);
	vector_free(&pipeline->to_read_again);
	vector_free(&pipeline->walks);
	vector_free(&pipeline->attributions);
	vector_free(&pipeline->stack);
	free(pipeline);
}

void pipeline__begin_file(struct pipeline *pipeline, struct profile_writer *writer)
{
	file_client__be_brief();
	pipeline->file.writer = writer;
	pipeline->history.launched_at = pipeline->history.launched_at ?: clock_now();
}

static void end_generated_code(void *closure, struct entity *entity)
{
	struct pipeline *pipeline = closure;

	if (entity->kind == ENTITY_PROGRAM)
		generated_names__end(&pipeline->generated, (struct program *)entity,
				     pipeline->horizon);
}

static void advise(void *closure, struct entity *entity)
{
	struct pipeline *pipeline = closure;

	if (entity->kind == ENTITY_PROGRAM)
		generated_names__advise(&pipeline->generated, (struct program *)entity);
}

struct awaited_names {
	const struct generated_names *names;
	bool exist;
};

static void find_awaited_names(void *closure, struct entity *entity)
{
	struct awaited_names *awaited = closure;

	if (entity->kind == ENTITY_PROGRAM)
		awaited->exist |=
			generated_names__are_awaited(awaited->names, (struct program *)entity);
}

bool pipeline__awaits_names(struct pipeline *pipeline)
{
	struct awaited_names awaited = { &pipeline->generated, false };

	model__visit(pipeline->model, find_awaited_names, &awaited);
	return awaited.exist;
}

void pipeline__end_file(struct pipeline *pipeline, bool is_last)
{
	if (is_last) {
		model__visit(pipeline->model, end_generated_code, pipeline);
		cgroups__improve(&pipeline->cgroups, END_OF_TIME);
	}
	model__visit(pipeline->model, advise, pipeline);
	generated_names__end_file(&pipeline->generated);
	if (file_cache__lacked_descriptors(pipeline->files))
		output_file__advise(
			&pipeline->file,
			"Some programs could not be read for want of file descriptors. Raise the limit (ulimit -n).");
	history__end_file(&pipeline->history, pipeline->model);
	cgroups__end_file(&pipeline->cgroups);
	locations__free(&pipeline->locations);
	wait_joiner__free(&pipeline->waits);
	pipeline->file.writer = NULL;
	pipeline->file.epoch++;
}

static void take_records(void *pipeline, const struct stack_record *const *records, size_t count)
{
	pipeline__take_records(pipeline, records, count);
}

void pipeline__run_round(struct pipeline *pipeline)
{
	const uint64_t previous = pipeline->round_horizon;

	pipeline__catch_up(pipeline);
	learn_newcomers(pipeline);
	pipeline->round_horizon = pipeline->generated.horizon = pipeline->horizon;
	const bool complete =
		feed__take_records(pipeline->feed, pipeline->round_horizon,
				   walkers__batch_size(pipeline->walkers), take_records, pipeline);

	wait_joiner__join(&pipeline->waits);
	namer__begin_work(pipeline->namer);
	read_again(pipeline);
	model__take_changes(pipeline->model, on_change, pipeline);
	/* CPUs that share a ring write it slightly out of order, so a round is kept in hand. */
	if (complete) {
		model__retire(pipeline->model, previous);
		kernel_names__retire(pipeline->kernel_names, previous);
	}
	cgroups__improve(&pipeline->cgroups, pipeline->horizon);
	file_cache__expire(pipeline->files, pipeline->horizon);
}
