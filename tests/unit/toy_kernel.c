#include "toy_kernel.h"

#include "base/clock.h"

static const char *const paths[TOY_FILES] = { "/a", "/b", "/c", "/d", "/e", "/f" };

#define for_each_task(task, kernel)                                                         \
	for (struct toy_task *task = (kernel)->tasks; (task) < (kernel)->tasks + TOY_TASKS; \
	     (task)++)                                                                      \
		if ((task)->number)

static int pick(struct toy_kernel *kernel, int choices)
{
	return (rand_r(&kernel->seed) >> 4) % choices;
}

static uint64_t tick(struct toy_kernel *kernel)
{
	return kernel->now += 1 + pick(kernel, 100) * MICROSECOND;
}

static struct task_identity identity_of(const struct toy_task *task)
{
	return (struct task_identity){
		.task = (uintptr_t)task,
		.start_time = task->start,
		.process_start = task->process->start,
		.global_tgid = task->process->pid,
		.pid = task->process->pid,
		.tid = task->tid,
		.exec_count = task->exec_count,
		.flags = (task->exec_step ? TASK_IN_EXEC : 0) |
			 (task->memory && !task->memory->has_image ? TASK_HAS_NO_IMAGE : 0),
	};
}

static void announce(struct toy_kernel *kernel, const struct toy_task *task,
		     struct task_event event)
{
	const bool can_be_lost = event.kind != EVENT_PRESENT;

	event.time = tick(kernel);
	event.who = identity_of(task);
	if (!can_be_lost || pick(kernel, 100) >= kernel->lost_event_percent) {
		model__apply_event(kernel->model, &event, "");
		return;
	}
	/* Only a full ring loses these, and the recorder answers that with a gap and a census. */
	if (event.kind == EVENT_MOVE_CODE ||
	    (event.kind == EVENT_BORN && event.origin.shares_memory &&
	     task->tid == task->process->pid)) {
		kernel->gap_end = MAX(kernel->gap_end, kernel->now + 1);
		model__apply_gap(kernel->model, kernel->now, kernel->gap_end);
		toy_kernel__take_census(kernel);
		event.time = tick(kernel);
		if (event.kind == EVENT_BORN) {
			event.kind = EVENT_PRESENT;
			model__apply_event(kernel->model, &event, "");
		}
	}
}

/* Within a gap, other CPUs' records still get through. */
static bool side_band_delivers(struct toy_kernel *kernel)
{
	return tick(kernel) >= kernel->gap_end || pick(kernel, 3) == 0;
}

static struct mapping mapping_of(int slot, struct mapped_file *file, uint64_t since)
{
	return (struct mapping){ toy_address(slot), toy_address(slot + 1), 0, since, .file = file };
}

static void map_code(struct toy_kernel *kernel, struct toy_task *task, struct mapped_file *file)
{
	const int slot = pick(kernel, TOY_SLOTS);

	task->memory->slots[slot] = file;
	if (!side_band_delivers(kernel))
		return;
	struct program *program = model__mapper(kernel->model, task->process->pid, kernel->now);
	const struct mapping mapping = mapping_of(slot, file, kernel->now);

	if (program)
		program__map(kernel->model, program, &mapping);
}

static void move_code(struct toy_kernel *kernel, struct toy_task *task)
{
	const int from = pick(kernel, TOY_SLOTS), to = (from + 1) % TOY_SLOTS;

	if (!task->memory->slots[from])
		return;
	task->memory->slots[to] = TAKE(task->memory->slots[from]);
	announce(kernel, task,
		 (struct task_event){
			 .kind = EVENT_MOVE_CODE,
			 .move = { toy_address(from), toy_address(to), TOY_SLOT_SIZE } });
}

static int32_t free_id(struct toy_kernel *kernel)
{
	for (;;) {
		const int32_t id = 1 + pick(kernel, TOY_IDS);
		bool is_taken = false;

		for_each_task(task, kernel) is_taken |=
			!task->is_reaped && (task->tid == id || task->process->pid == id);
		if (!is_taken)
			return id;
	}
}

/* `process` and `memory` are NULL for new ones. */
static struct toy_task *add_task(struct toy_kernel *kernel, struct toy_process *process,
				 struct toy_memory *memory)
{
	struct toy_task *task = &kernel->tasks[pick(kernel, TOY_TASKS)];
	const int32_t tid = free_id(kernel);
	const uint64_t now = tick(kernel);

	if (task->number)
		return NULL;
	if (!process) {
		process = NEW(struct toy_process);
		*process = (struct toy_process){ .pid = tid, .start = now };
	}
	*task = (struct toy_task){ .number = ++kernel->task_numbers,
				   .process = process,
				   .memory = memory ?: NEW(struct toy_memory),
				   .tid = tid,
				   .shown_tid = tid,
				   .start = now };
	task->memory->users++;
	process->tasks++;
	process->live_tasks++;
	return task;
}

static void clone_task(struct toy_kernel *kernel, const struct toy_task *parent, bool is_thread,
		       bool shares_memory)
{
	struct toy_task *child = add_task(kernel, is_thread ? parent->process : NULL,
					  shares_memory ? parent->memory : NULL);

	if (!child)
		return;
	if (!shares_memory) {
		*child->memory = *parent->memory;
		child->memory->users = 1;
	}
	child->exe = parent->exe;
	child->exec_count = parent->exec_count;
	if (!is_thread && side_band_delivers(kernel))
		model__apply_fork_mark(kernel->model, child->tid, kernel->now);
	announce(kernel, child,
		 (struct task_event){ .kind = EVENT_BORN,
				      .origin = { identity_of(parent), shares_memory } });
}

static void leave_memory(struct toy_task *task)
{
	struct toy_memory *memory = TAKE(task->memory);

	if (--memory->users == 0)
		free(memory);
}

static void exit_task(struct toy_kernel *kernel, struct toy_task *task)
{
	const bool is_last = --task->process->live_tasks == 0;

	task->exec_step = 0;
	announce(kernel, task,
		 (struct task_event){ .kind = EVENT_EXIT, .exit.ends_process = is_last });
	leave_memory(task);
}

/* A leader stays a zombie for as long as its process lives. */
static void reap_or_free(struct toy_kernel *kernel, struct toy_task *task)
{
	if (!task->is_reaped) {
		task->is_reaped = task->tid != task->process->pid || !task->process->live_tasks;
		return;
	}
	announce(kernel, task, (struct task_event){ .kind = EVENT_FREE });
	if (--task->process->tasks == 0)
		free(task->process);
	task->number = 0;
}

static void take_over_process(struct toy_kernel *kernel, struct toy_task *task)
{
	for_each_task(sibling, kernel) if (sibling != task && sibling->process == task->process &&
					   sibling->memory) exit_task(kernel, sibling);
	for_each_task(sibling, kernel) if (sibling != task && sibling->process == task->process)
	{
		if (sibling->tid == task->process->pid)
			sibling->tid = task->tid;
		sibling->is_reaped = true;
	}
	task->tid = task->shown_tid = task->process->pid;
	task->start = task->process->start;
}

/* One step at a time, so that samples and rounds fall between any two. */
static void go_on_with_exec(struct toy_kernel *kernel, struct toy_task *task)
{
	switch (++task->exec_step) {
	case 1:
		task->tid_before_exec = task->tid;
		take_over_process(kernel, task);
		break;
	case 2:
		leave_memory(task);
		task->memory = NEW(struct toy_memory);
		*task->memory = (struct toy_memory){ .exe = &kernel->files[pick(kernel, TOY_FILES)],
						     .users = 1 };
		task->exe = task->memory->exe->path;
		break;
	case 3:
		if (side_band_delivers(kernel))
			model__apply_exec_mark(kernel->model, task->process->pid, kernel->now);
		break;
	case 4:
		task->exec_count++;
		break;
	case 5:
		map_code(kernel, task, task->memory->exe);
		break;
	case 6:
		map_code(kernel, task, &kernel->files[0]);
		task->memory->has_image = true;
		break;
	default:
		announce(kernel, task,
			 (struct task_event){ .kind = EVENT_EXEC,
					      .exec.old_tid = task->tid_before_exec });
		task->exec_step = 0;
	}
}

static void take_sample(struct toy_kernel *kernel, const struct toy_task *task,
			struct toy_sample *sample)
{
	*sample = (struct toy_sample){
		.time = tick(kernel),
		.who = identity_of(task),
		.task_number = task->number,
		.tid = task->shown_tid,
		.exe = task->exe,
		.has_user_stack = task->memory && task->exec_step < 2,
	};
	if (task->memory)
		memcpy(sample->slots, task->memory->slots, sizeof(sample->slots));
}

static int count_live_tasks(struct toy_kernel *kernel)
{
	int count = 0;

	for_each_task(task, kernel) count += task->memory != NULL;
	return count;
}

static void act(struct toy_kernel *kernel, struct toy_task *task)
{
	const int choice = pick(kernel, 16);

	if (!task->memory)
		reap_or_free(kernel, task);
	else if (task->exec_step || choice < 2)
		go_on_with_exec(kernel, task);
	else if (choice < 8)
		clone_task(kernel, task, choice < 4, choice < 6);
	else if (choice < 12)
		map_code(kernel, task, &kernel->files[pick(kernel, TOY_FILES)]);
	else if (choice < 13)
		move_code(kernel, task);
	else if (count_live_tasks(kernel) > 1)
		exit_task(kernel, task);
}

bool toy_kernel__step(struct toy_kernel *kernel, struct toy_sample *sample)
{
	struct toy_task *task = &kernel->tasks[pick(kernel, TOY_TASKS)];

	if (kernel->has_gaps && pick(kernel, 800) == 0) {
		kernel->gap_end =
			MAX(kernel->gap_end, tick(kernel) + pick(kernel, 8) * MILLISECOND);
		model__apply_gap(kernel->model, kernel->now, kernel->gap_end);
	}
	if (!task->number)
		return false;
	if (task->is_reaped || pick(kernel, 2)) {
		act(kernel, task);
		return false;
	}
	take_sample(kernel, task, sample);
	return true;
}

void toy_kernel__take_census(struct toy_kernel *kernel)
{
	const uint64_t start = tick(kernel);

	for_each_task(task, kernel) if (task->memory)
		announce(kernel, task, (struct task_event){ .kind = EVENT_PRESENT });
	model__end_absent(kernel->model, start);
}

void toy_kernel__repair(struct toy_kernel *kernel, struct program *program)
{
	struct mapping mappings[TOY_SLOTS];
	struct process_snapshot snapshot = { .read_at = tick(kernel), .mappings = mappings };

	for_each_task(task, kernel)
	{
		if (task->process->pid != program->process->pid || !task->memory)
			continue;
		for (int slot = 0; slot < TOY_SLOTS; slot++)
			if (task->memory->slots[slot])
				mappings[snapshot.mapping_count++] =
					mapping_of(slot, task->memory->slots[slot], 0);
		snapshot.exe = task->exe;
		if (snapshot.mapping_count)
			model__repair(kernel->model, program, &snapshot);
		return;
	}
}

void toy_kernel__boot(struct toy_kernel *kernel)
{
	struct toy_task *task = add_task(kernel, NULL, NULL);

	for (int i = 0; i < TOY_FILES; i++)
		kernel->files[i] = (struct mapped_file){ .kind = MAPPED_FILE, .path = paths[i] };
	task->memory->slots[0] = task->memory->exe = &kernel->files[0];
	task->memory->has_image = true;
	task->exe = paths[0];
	toy_kernel__take_census(kernel);

	const struct task_identity who = identity_of(task);

	toy_kernel__repair(kernel, model__resolve(kernel->model, &who, kernel->now).program);
}

void toy_kernel__shut_down(struct toy_kernel *kernel)
{
	for_each_task(task, kernel)
	{
		while (task->exec_step)
			go_on_with_exec(kernel, task);
		if (task->memory)
			exit_task(kernel, task);
	}
	for_each_task(task, kernel) while (task->number) reap_or_free(kernel, task);
}
