/* The model against the toy kernel: right without loss, and right or unknown with it. */
#include "unit.h"

#include "base/clock.h"
#include "base/table.h"
#include "toy_kernel.h"

enum {
	SEEDS = 400,
	ROUNDS = 120,
	STEPS_PER_ROUND = 150
};

struct trial {
	struct toy_kernel kernel;
	unsigned seed;
	bool is_lossless;
	struct table task_of_thread, thread_of_task;
	uint64_t lookups, unknown_lookups;
};

static void check(const struct trial *trial, bool holds, const char *what)
{
	if (!holds)
		fail_msg("seed %u, at %ju: %s", trial->seed, (uintmax_t)trial->kernel.now, what);
}

static void ignore_fork(UNUSED void *closure, UNUSED struct program *child,
			UNUSED const struct program *parent)
{
}

static void ignore_change(UNUSED void *closure, UNUSED struct entity *entity)
{
}

/* An exe may become known after the sample, so it is judged when its program is released. */
static void judge_release(void *closure, struct entity *entity)
{
	const struct trial *trial = closure;
	const char *expected = entity->attachments;

	check(trial, !entity->changed, "released with a change not taken");
	if (!expected)
		return;
	const struct program *program = (const struct program *)entity;

	if (program->exe)
		check(trial, strcmp(program->exe, expected) == 0, "wrong exe");
	else
		check(trial, !trial->is_lossless, "no exe");
}

static void check_pairing(const struct trial *trial, struct table *pairs, uint64_t one,
			  uint64_t other, const char *what)
{
	uint64_t *known = table__slot(pairs, one, 0);

	check(trial, !*known || *known == other, what);
	*known = other;
}

static void judge_mappings(struct trial *trial, const struct toy_sample *sample,
			   const struct program *program)
{
	for (int slot = 0; slot < TOY_SLOTS; slot++) {
		if (!sample->slots[slot]) /* Nothing can run there. */
			continue;
		const struct mapping *mapping =
			program ? map_group__find(program->group, toy_address(slot), sample->time)
				: NULL;

		check(trial, !mapping || mapping->file == sample->slots[slot], "stale mapping");
		trial->lookups++;
		trial->unknown_lookups += !mapping;
	}
}

static void judge(struct trial *trial, const struct toy_sample *sample)
{
	const struct attribution found =
		model__resolve(trial->kernel.model, &sample->who, sample->time);
	struct program *program = found.program;

	check(trial, found.thread->process->pid == sample->who.pid, "wrong pid");
	check(trial, found.thread->process->start == sample->who.process_start, "wrong process");
	/* If a leader's exit was lost, the tid that the kernel swapped in is all that there is. */
	check(trial,
	      found.tid == sample->tid || (!trial->is_lossless && found.tid == sample->who.tid),
	      "wrong tid");
	if (trial->is_lossless) {
		check_pairing(trial, &trial->task_of_thread, found.thread->entity.serial,
			      sample->task_number, "two tasks are one thread");
		check_pairing(trial, &trial->thread_of_task, sample->task_number,
			      found.thread->entity.serial, "one task is two threads");
		check(trial, program, "no program");
		check(trial, !sample->has_user_stack || !found.is_loading,
		      "a stack was passed over");
	}
	if (program) {
		/* Under loss, an exec's first moments cannot be told from its program's last. */
		if (trial->is_lossless || !(sample->who.flags & TASK_HAS_NO_IMAGE)) {
			check(trial,
			      !program->entity.attachments ||
				      program->entity.attachments == sample->exe,
			      "two programs are one");
			program->entity.attachments = (void *)sample->exe;
		}
		if (map_group__wants_repair(program->group, sample->time))
			toy_kernel__repair(&trial->kernel, program);
	}
	if (sample->has_user_stack)
		judge_mappings(trial, sample, found.is_loading ? NULL : program);
	else if (sample->who.flags == TASK_IN_EXEC)
		check(trial, !program || found.is_loading, "old registers in a new program");
}

static void run_round(struct trial *trial)
{
	struct toy_kernel *kernel = &trial->kernel;
	struct toy_sample samples[STEPS_PER_ROUND];
	const uint64_t previous = kernel->now;
	int count = 0;

	for (int step = 0; step < STEPS_PER_ROUND; step++)
		count += toy_kernel__step(kernel, &samples[count]);
	/* As from two CPUs' rings, one after the other. */
	for (int ring = 0; ring < 2; ring++)
		for (int i = ring; i < count; i += 2)
			judge(trial, &samples[i]);
	model__take_changes(kernel->model, ignore_change, NULL);
	model__retire(kernel->model, previous);
}

static void check_all_is_freed(struct trial *trial)
{
	struct toy_kernel *kernel = &trial->kernel;

	toy_kernel__shut_down(kernel);
	if (!trial->is_lossless)
		toy_kernel__take_census(kernel);
	model__take_changes(kernel->model, ignore_change, NULL);
	model__retire(kernel->model, kernel->now + (trial->is_lossless ? 1 : 3 * SECOND));

	const struct model_size size = model__size(kernel->model);

	check(trial, !size.threads && !size.live_threads && !size.processes, "tasks are left");
	for (int i = 0; i < TOY_FILES; i++)
		check(trial, !kernel->files[i].references, "a file is still held");
}

/* Returns the share of lookups that had no answer. */
static double run_trials(int lost_event_percent, bool has_gaps)
{
	uint64_t lookups = 0, unknown_lookups = 0;

	for (unsigned seed = 1; seed <= SEEDS; seed++) {
		struct trial trial = {
			.kernel = { .seed = seed,
				    .lost_event_percent = lost_event_percent,
				    .has_gaps = has_gaps },
			.seed = seed,
			.is_lossless = !lost_event_percent && !has_gaps,
		};

		trial.kernel.model = model__new(
			&(struct model_observer){ ignore_fork, judge_release, &trial }, 0);
		toy_kernel__boot(&trial.kernel);
		for (int round = 0; round < ROUNDS; round++) {
			run_round(&trial);
			if (round % 10 == 9)
				toy_kernel__take_census(&trial.kernel);
			if (trial.is_lossless)
				check(&trial,
				      model__size(trial.kernel.model).threads <
					      3 * (size_t)TOY_TASKS,
				      "memory does not follow what is alive");
		}
		check_all_is_freed(&trial);
		model__free(trial.kernel.model);
		table__free(&trial.task_of_thread);
		table__free(&trial.thread_of_task);
		lookups += trial.lookups;
		unknown_lookups += trial.unknown_lookups;
	}
	assert_true(lookups > (uint64_t)SEEDS * ROUNDS);
	return (double)unknown_lookups / (double)lookups;
}

TEST(without_loss_every_answer_is_right)
{
	assert_true(run_trials(0, false) == 0);
}

/* Unknown must stay the exception, or saying nothing would pass. */
static void expect_right_or_unknown(int lost_event_percent, bool has_gaps, double most_unknown)
{
	const double unknown = run_trials(lost_event_percent, has_gaps);

	assert_true(unknown > 0 && unknown < most_unknown);
}

TEST(lost_lifecycle_events_give_no_wrong_answer)
{
	expect_right_or_unknown(10, false, 0.25);
}

TEST(gaps_in_the_side_band_give_no_wrong_answer)
{
	expect_right_or_unknown(0, true, 0.5);
}

TEST(both_losses_together_give_no_wrong_answer)
{
	expect_right_or_unknown(40, true, 0.75);
}

static void ignore_release(UNUSED void *closure, UNUSED struct entity *entity)
{
}

static struct model *plain_model(void)
{
	return model__new(&(struct model_observer){ ignore_fork, ignore_release, NULL }, 0);
}

TEST(a_kernel_thread_is_a_process_of_its_own_with_no_program_file)
{
	const struct task_identity creator = {
		.task = 1, .global_tgid = 2, .pid = 2, .tid = 2, .flags = TASK_IS_KERNEL
	};
	const struct task_event birth = {
		.time = 10,
		.kind = EVENT_BORN,
		.who = { .task = 2,
			 .start_time = 9,
			 .process_start = 9,
			 .global_tgid = 70,
			 .pid = 70,
			 .tid = 70,
			 .flags = TASK_IS_KERNEL },
		.origin = { creator, .shares_memory = true },
	};
	struct model *model = plain_model();
	const struct thread *worker = model__apply_event(model, &birth, "");
	const struct attribution found = model__resolve(model, &birth.who, 20);

	assert_ptr_equal(found.thread, worker);
	assert_true(worker->flags & TASK_IS_KERNEL);
	assert_int_equal(worker->process->pid, 70);
	assert_int_equal(worker->process->parent_pid, 2);
	assert_null(found.program->exe);
	model__free(model);
}

TEST(an_unknown_pid_is_not_the_tid_and_a_known_one_stays)
{
	struct task_identity who = { .task = 1, .global_tgid = 500, .pid = -1, .tid = 8 };
	struct model *model = plain_model();
	const struct process *process = model__resolve(model, &who, 1).thread->process;

	assert_int_equal(process->pid, -1);
	who.pid = 7;
	model__resolve(model, &who, 2);
	who.pid = who.tid = -1; /* As once the task has been released. */
	assert_int_equal(model__resolve(model, &who, 3).tid, 8);
	assert_int_equal(process->pid, 7);
	model__free(model);
}

TEST(mappings_at_ever_new_addresses_do_not_gather_without_end)
{
	struct mapped_file file = { .kind = MAPPED_ANONYMOUS, .path = "" };
	struct map_group *group = map_group__new();
	const uint64_t count = 200000;

	for (uint64_t i = 1; i <= count; i++)
		map_group__add(group, &(struct mapping){ i, i + 1, .since = i, .file = &file });
	assert_non_null(map_group__find(group, 1, 100000));
	map_group__prune(group, count);
	assert_in_range(file.references, 1, count / 2);
	assert_non_null(map_group__find(group, count, count));
	assert_true(map_group__wants_repair(group, count));
	map_group__put(group);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mappings_at_ever_new_addresses_do_not_gather_without_end),
		cmocka_unit_test(a_kernel_thread_is_a_process_of_its_own_with_no_program_file),
		cmocka_unit_test(an_unknown_pid_is_not_the_tid_and_a_known_one_stays),
		cmocka_unit_test(without_loss_every_answer_is_right),
		cmocka_unit_test(lost_lifecycle_events_give_no_wrong_answer),
		cmocka_unit_test(gaps_in_the_side_band_give_no_wrong_answer),
		cmocka_unit_test(both_losses_together_give_no_wrong_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
