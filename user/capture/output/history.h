/* Writes the model's threads, processes and programs to the profile, and samples' contexts. */
#pragma once

#include "base/table.h"
#include "capture/output/output.h"
#include "model/model.h"

/* Zero all but `file` and `launcher_pid`. */
struct history {
	const struct output_file *file;
	int32_t launcher_pid; /* Its first program is ours, not the command; or 0. */
	uint64_t launched_at;
	VECTOR(struct entity *) queue;
	struct table outsiders; /* Their contexts in this file. */
};

void history__free(struct history *history);

/* Changes wait for the next flush, so that a short process is written once, not at each step. */
void history__note_change(struct history *history, struct entity *entity);
void history__flush(struct history *history);
/* Before the entity's note is freed. */
void history__release(struct history *history, struct entity *entity);
/* Flushes, and makes ready for another file. */
void history__end_file(struct history *history, struct model *model);

uint32_t history__context(struct history *history, const struct attribution *found,
			  const struct task_identity *who, profile_ref cgroup);
/* For a task outside the target, of which only ids and name are kept. */
uint32_t history__outside_context(struct history *history, const struct task_identity *who);
