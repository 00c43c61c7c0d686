#include "capture/upkeep.h"

#include "base/clock.h"
#include "base/file_client.h"
#include "capture/attachments.h"
#include "capture/files/proc_reading.h"
#include "capture/runtime_uses.h"

enum {
	MAPPINGS_BETWEEN_READINGS = 512
};
#define REPAIR_RETRY (50 * MILLISECOND)

#define DOUBT_INTERVAL SECOND
/* By this age a server's worker has taken its title, and most other children have made an exec. */
#define TITLE_AGE (50 * MILLISECOND)

/* When a program's mappings are next read from /proc. */
struct repairs {
	uint64_t next_repair, next_doubt; /* Not before these times. */
	size_t files_mapped, files_found; /* Since, and at, its latest repair. */
	bool has_read_title;
};

static struct repairs *repairs_of(struct program *program)
{
	return attachment__get(&program->entity, FOR_UPKEEP, sizeof(struct repairs));
}

static void on_change(void *closure, struct entity *entity)
{
	struct pipeline *pipeline = closure;
	struct program *program = (struct program *)entity;

	history__note_change(&pipeline->history, entity);
	memory_tracker__note_change(pipeline->memory, entity);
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
	pipeline->last_news = pipeline->horizon;
	if (event->kind == EVENT_EXEC)
		cgroups__meet_at_exec(&pipeline->cgroups, &event->who);
	else
		cgroups__meet(&pipeline->cgroups, &event->who,
			      event->kind == EVENT_ENTER_CGROUP && *text ? text : NULL);
	memory_tracker__meet_task(pipeline->memory, event, thread);
	if (may_introduce(event) && !(event->who.flags & TASK_IS_KERNEL) &&
	    event->who.pid != pipeline->history.launcher_pid)
		vector_push(&pipeline->newcomers, process__current_program(thread->process));
}

/* Unmapping goes unreported, so only reading /proc again lets go of the files that it has freed. */
static void count_mapped_file(struct pipeline *pipeline, struct program *program)
{
	struct repairs *repairs = repairs_of(program);

	if (++repairs->files_mapped < MAX(MAPPINGS_BETWEEN_READINGS, repairs->files_found))
		return;
	repairs->files_mapped = 0;
	vector_push(&pipeline->to_read_again, program);
}

static void meet_file(struct pipeline *pipeline, struct program *program, struct mapped_file *file)
{
	if (file->kind == MAPPED_JITDUMP)
		generated_names__add_dump(&pipeline->generated, program, file->path);
	runtime_uses__add(feed__bpf_side(pipeline->feed), program, file);
	stepped_programs__meet_file(program, file);
	memory_tracker__meet_file(pipeline->memory, file);
}

static void apply_mapping(struct pipeline *pipeline, const struct happening *happening)
{
	const struct mapping_report *report = &happening->mapping;
	struct program *program = model__mapper(pipeline->model, report->pid, happening->time);

	if (!program)
		return;
	const struct file_request request = { report, happening->text, happening->time };
	struct mapped_file *file = file_cache__get(pipeline->files, program, &request);

	pipeline->last_news = pipeline->horizon;
	program__map(pipeline->model, program,
		     &(struct mapping){ report->start, report->end, report->offset, happening->time,
					.file = file });
	meet_file(pipeline, program, file);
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
	case HAPPENING_CODE_PIECE:
		code_store__add(&pipeline->languages.code,
				(const struct code_piece *)happening->text);
		break;
	case HAPPENING_GAP:
		pipeline->last_news = pipeline->horizon;
		model__apply_gap(pipeline->model, happening->time, happening->gap_end);
		break;
	case HAPPENING_CENSUS_END:
		model__end_absent(pipeline->model, happening->census_start);
		break;
	}
}

static void catch_up(struct pipeline *pipeline)
{
	pipeline->horizon = feed__drain(pipeline->feed);
	reorder_queue__play(&pipeline->queue, pipeline->horizon, apply, pipeline);
	model__take_changes(pipeline->model, on_change, pipeline);
}

/* Reads the program's mappings from /proc, unless that has just failed. */
static void repair(struct pipeline *pipeline, struct program *program)
{
	AUTO(proc_reading__free) struct proc_reading reading = { 0 };
	struct repairs *repairs = repairs_of(program);

	if (program->end || program->process->pid <= 0 || pipeline->horizon < repairs->next_repair)
		return;
	repairs->next_repair = pipeline->horizon + REPAIR_RETRY;
	if (!proc_reading__take(&reading, program, pipeline->files,
				pipeline->options->keep_arguments))
		return;
	const uint64_t read_by = clock_now();

	/* The process may have mapped code or made an exec while it was being read. */
	catch_up(pipeline);
	if (pipeline->horizon < read_by ||
	    !model__repair(pipeline->model, program, &reading.snapshot))
		return;
	repairs->next_repair = 0;
	repairs->files_found = reading.mappings.count;
	vector_for_each(mapping, &reading.mappings)
		meet_file(pipeline, program, mapping->file);
}

static void learn_newcomers(struct pipeline *pipeline)
{
	/* Each repair may bring more. */
	for (size_t i = 0; i < pipeline->newcomers.count; i++)
		if (map_group__wants_repair(pipeline->newcomers.items[i]->group, END_OF_TIME))
			repair(pipeline, pipeline->newcomers.items[i]);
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
		repair(pipeline, program);
	}
	learn_newcomers(pipeline);
	/* Its programs may be retired before the next round. */
	pipeline->to_read_again.count = 0;
}

/* Code that runs where nothing is mapped shows that a change went unreported. */
void upkeep__check_mappings(struct pipeline *pipeline, const struct stack_record *record,
			    struct program *program)
{
	struct repairs *repairs = repairs_of(program);

	if (map_group__wants_repair(program->group, record->time)) {
		repair(pipeline, program);
	} else if (!record->kernel_frames && !program->end &&
		   pipeline->horizon >= repairs->next_doubt &&
		   !map_group__find(program->group, record->pc, record->time) &&
		   !map_group__is_blind(program->group, record->time)) {
		repairs->next_doubt = pipeline->horizon + DOUBT_INTERVAL;
		model__doubt(pipeline->model, program, pipeline->horizon);
		repair(pipeline, program);
	}
}

struct stepped_program *upkeep__prepare_stepping(struct pipeline *pipeline, struct program *program)
{
	struct stepped_program *stepped = stepped_program__of(program);

	if (stepped && stepped_program__prepare(stepped, program)) {
		const uint64_t opened_by = clock_now();

		catch_up(pipeline);
		stepped_program__confirm(stepped, pipeline->horizon >= opened_by && !program->end);
	}
	if (stepped)
		stepped_program__watch(stepped, program, &pipeline->controls->runtimes);
	return stepped;
}

void upkeep__check_title(struct pipeline *pipeline, struct program *program)
{
	if (program->from_exec || program->end || !program->process->parent_thread ||
	    !pipeline->options->keep_arguments || pipeline->horizon < program->start + TITLE_AGE ||
	    repairs_of(program)->has_read_title)
		return;
	AUTO(proc_reading__free) struct proc_reading reading = { 0 };

	repairs_of(program)->has_read_title = true;
	proc_reading__take_arguments(&reading, program);
	const uint64_t read_by = clock_now();

	catch_up(pipeline);
	if (pipeline->horizon >= read_by && !program->end)
		program__set_arguments(pipeline->model, program,
				       (const char *)reading.arguments.bytes,
				       reading.arguments.size);
}

void upkeep__begin_round(struct pipeline *pipeline)
{
	catch_up(pipeline);
	learn_newcomers(pipeline);
	memory_tracker__place_probes(pipeline->memory, pipeline->model);
}

void upkeep__end_round(struct pipeline *pipeline)
{
	read_again(pipeline);
	model__take_changes(pipeline->model, on_change, pipeline);
}
