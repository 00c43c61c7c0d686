#include "capture/pipeline.h"

#include "base/clock.h"
#include "base/file_client.h"
#include "capture/attachments.h"
#include "capture/copy_hints.h"
#include "capture/runtime_uses.h"
#include "capture/stack_records.h"
#include "capture/upkeep.h"

static void on_fork(void *closure, struct program *child, const struct program *parent)
{
	struct pipeline *pipeline = closure;

	generated_names__inherit(&pipeline->generated, child, parent);
	stepped_programs__inherit(child, parent);
}

static void on_release(void *closure, struct entity *entity)
{
	struct pipeline *pipeline = closure;

	history__release(&pipeline->history, entity);
	memory_tracker__release(pipeline->memory, entity);
	if (entity->kind == ENTITY_PROCESS)
		copy_hints__forget_process(pipeline->controls, (struct process *)entity);
	generated_names__release(&pipeline->generated, entity);
	stepped_programs__release(entity, &pipeline->controls->runtimes);
	attachments__free(entity);
}

int pipeline__new(const struct recorder_options *options, struct pipeline **result)
{
	struct pipeline *pipeline = NEW(struct pipeline);
	const struct model_observer observer = { on_fork, on_release, pipeline };
	const struct target *target = &options->target;
	const uint64_t start = clock_now();
	const int error = feed__new(options, &pipeline->queue, &pipeline->feed)
				  ?: memory_tracker__new(options, pipeline->feed, &pipeline->file,
							 &pipeline->memory);

	if (error) {
		pipeline__free(pipeline);
		return error;
	}
	pipeline->options = options;
	pipeline->controls = bpf_side__controls(feed__bpf_side(pipeline->feed));
	pipeline->model = model__new(&observer, start);
	pipeline->files = file_cache__new(options->debug_dirs);
	pipeline->kernel_names = kernel_names__new(feed__bpf_side(pipeline->feed));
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
	pipeline->languages =
		(struct language_locations){ .file = &pipeline->file,
					     .files = pipeline->files,
					     .controls = &pipeline->controls->runtimes };
	pipeline->splicer = (struct splicer){ .bpf_side = feed__bpf_side(pipeline->feed),
					      .languages = &pipeline->languages,
					      .generated = &pipeline->generated };
	pipeline->waits.file = &pipeline->file;

	if (target->kind == TARGET_COMMAND && options->command)
		runtime_uses__expect_command(feed__bpf_side(pipeline->feed), options->command);
	upkeep__begin_round(pipeline);
	*result = pipeline;
	return 0;
}

void pipeline__free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	namer__free(pipeline->namer);
	model__free(pipeline->model);
	memory_tracker__free(pipeline->memory);
	walkers__free(pipeline->walkers);
	file_cache__free(pipeline->files);
	kernel_names__free(pipeline->kernel_names);
	feed__free(pipeline->feed);
	reorder_queue__free(&pipeline->queue);
	history__free(&pipeline->history);
	cgroups__free(&pipeline->cgroups);
	locations__free(&pipeline->locations);
	wait_joiner__free(&pipeline->waits);
	language_locations__free(&pipeline->languages);
	splicer__free(&pipeline->splicer);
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
		generated_names__count_unread(&pipeline->generated, (struct program *)entity);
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
	splicer__end_file(&pipeline->splicer);
	language_locations__end_file(&pipeline->languages);
	if (file_cache__lacked_descriptors(pipeline->files))
		output_file__advise(
			&pipeline->file,
			"Some programs could not be read because bpfthr ran out of file descriptors. Raise the limit (ulimit -n).");
	history__end_file(&pipeline->history, pipeline->model);
	cgroups__end_file(&pipeline->cgroups);
	locations__free(&pipeline->locations);
	wait_joiner__free(&pipeline->waits);
	pipeline->file.writer = NULL;
	pipeline->file.epoch++;
}

static void take_records(void *pipeline, const struct stack_record *const *records, size_t count)
{
	stack_records__take(pipeline, records, count);
}

void pipeline__run_round(struct pipeline *pipeline)
{
	const uint64_t previous = pipeline->round_horizon;

	upkeep__begin_round(pipeline);
	pipeline->round_horizon = pipeline->generated.horizon = pipeline->horizon;
	const bool complete =
		feed__take_records(pipeline->feed, pipeline->round_horizon,
				   walkers__batch_size(pipeline->walkers), take_records, pipeline);

	wait_joiner__join(&pipeline->waits);
	memory_tracker__end_round(pipeline->memory, pipeline->round_horizon);
	upkeep__end_round(pipeline);
	/* CPUs that share a ring write it slightly out of order, so a round is kept in hand. */
	if (complete) {
		model__retire(pipeline->model, previous);
		kernel_names__retire(pipeline->kernel_names, previous);
		language_locations__retire(&pipeline->languages, previous);
	}
	cgroups__improve(&pipeline->cgroups, pipeline->horizon);
	file_cache__expire(pipeline->files, pipeline->horizon);
}
