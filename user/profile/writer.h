/*
 * Appends one profile file. No call but flush and close waits for the disk: records gather in
 * memory, and the writer's own thread compresses and writes them at a fixed interval.
 *
 * Arguments are copied, and text beyond the format's limits is cut. One thread, the recording one,
 * makes all calls but those marked "any thread". Ids count from 1 and belong to this file.
 */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "profile/records.h"

struct definitions;
struct profile_writer;

/* Takes `fd`, and begins a file that covers the time from `start`. */
struct profile_writer *profile_writer__new(int fd, const struct profile_recording *recording,
					   uint64_t start, uint64_t flush_interval_ns);

struct event_total {
	uint64_t samples, value;
};

/* A module's path and build id, cut short if they are longer than any package's. */
struct file_name {
	char path[256], build_id[65];
};

static inline struct file_name file_name_of(const struct profile_module *module)
{
	struct file_name name;

	snprintf(name.path, sizeof(name.path), "%s", module->path ?: "");
	snprintf(name.build_id, sizeof(name.build_id), "%s", module->build_id ?: "");
	return name;
}

/* What a file holds, for a summary. Waits and held memory are not among the `samples`. */
struct profile_totals {
	uint64_t samples, waits;
	uint64_t cpu_ns; /* By the first event that measures it. */
	struct event_total by_event[MAX_EVENTS];
	uint64_t unwritten_samples; /* Of `samples`, those that a failure kept from the disk. */
	uint64_t samples_by_end[STACK_END_COUNT], waits_by_end[STACK_END_COUNT];
	uint64_t frames, named_frames;		    /* Over all samples; known only once closed. */
	uint64_t unnamed_frames[MODULE_KIND_COUNT]; /* The rest of them, by their modules. */
	struct file_name least_named_file;	    /* The one with the most of those. */
	uint64_t bytes;
	int error; /* The first failure to write, after which nothing more is; not logged. */
};

/* Any thread. */
struct profile_totals profile_writer__totals(struct profile_writer *writer);
/* Writes the rest and the end mark, and frees the writer. Any thread, once others are done. */
struct profile_totals profile_writer__close(struct profile_writer *writer);

/* Copies all that it defines from now on into these, which must outlive it. */
void profile_writer__keep_definitions(struct profile_writer *writer,
				      struct definitions *definitions);
/* Gives them its stacks too, once there will be no more. */
void profile_writer__keep_stacks(struct profile_writer *writer);

/* Has all that was added written now, without waiting for that; the interval begins anew. */
void profile_writer__send(struct profile_writer *writer);
/* The same, and returns once it is written. Any thread. */
void profile_writer__flush(struct profile_writer *writer);

/* The file now covers the time up to `time`. The writer adds to the counters the samples that it
 * has dropped itself, which it does when too much waits for a stalled disk. */
void profile_writer__advance(struct profile_writer *writer, uint64_t time,
			     const struct profile_counters *counters);
/* Advice for whoever reads the profile, such as a runtime's missing flag. Repeats are dropped.
 * Any thread. */
void profile_writer__add_note(struct profile_writer *writer, const char *text);

void profile_writer__set_process(struct profile_writer *writer, profile_ref ref,
				 const struct profile_process *process);
void profile_writer__set_thread(struct profile_writer *writer, profile_ref ref,
				const struct profile_thread *thread);
void profile_writer__set_program(struct profile_writer *writer, profile_ref ref,
				 const struct profile_program *program);
void profile_writer__set_cgroup(struct profile_writer *writer, profile_ref ref,
				const struct profile_cgroup *cgroup);

/* These give a new id each time and keep nothing: the caller remembers what it has added. */
uint32_t profile_writer__add_context(struct profile_writer *writer,
				     const struct profile_context *context);
uint32_t profile_writer__add_module(struct profile_writer *writer,
				    const struct profile_module *module);
uint32_t profile_writer__add_location(struct profile_writer *writer, uint32_t module,
				      uint64_t address);

/*
 * Names a location, now or much later; a second call replaces the first. With no frames,
 * `function_start` is where its function begins by the unwind data, or 0. Any thread.
 */
void profile_writer__name_location(struct profile_writer *writer, uint32_t location,
				   uint64_t function_start, const struct profile_frame *frames,
				   size_t count);

/* Locations go leaf first, so kernel before user. Equal stacks get equal ids. */
uint32_t profile_writer__intern_stack(struct profile_writer *writer, enum stack_end end,
				      const uint32_t *locations, size_t count);
/* In any order of time. */
void profile_writer__add_sample(struct profile_writer *writer, const struct profile_sample *sample);
