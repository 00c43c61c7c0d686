/*
 * A loaded profile: one file, or a folder's files merged. Its tables are in memory; its samples are
 * decoded each time that they are visited, so memory follows distinct stacks, not length.
 *
 * Tables have a blank entry 0, and every index in a table or a sample is valid. Strings are
 * interned, so equal ones have equal pointers, and live as long as the profile.
 */
#pragma once

#include "base/vector.h"
#include "profile/records.h"

struct profile_location {
	uint32_t module;
	uint32_t first_frame, frame_count; /* No frames: it has no name. */
	uint64_t address;
	uint64_t function_start; /* For grouping code that has no name; 0 if unknown. */
};

/*
 * Stacks form a tree, and a stack's id is that of its leaf. A root has no location and no parent;
 * it stands for how the walk ended, and is itself the empty stack. Parents come before children.
 */
struct profile_stack {
	uint32_t parent;
	uint32_t location;
	enum stack_end end; /* That of its root. */
};

struct profile_stacks {
	struct profile_stack *items;
	size_t count, capacity;
};

enum {
	WAITS_EVENT, /* "off-cpu", which is in every profile's table, recorded or not. */
	FIRST_EVENT, /* The others follow, in the order asked for. */
};

struct profile {
	struct profile_recording recording; /* Of the latest file. */
	struct profile_counters counters;   /* Summed over the files. */
	uint64_t start, end;
	uint64_t unrecorded_ns; /* Between the files. */
	uint64_t start_unix_ns; /* The wall clock at `start`. */
	uint64_t sample_count, wait_count;
	uint32_t format_version, file_count;
	uint64_t file_bytes;
	bool finished; /* Every file has its end mark. */
	bool growing;  /* Those that have none are still being written. */

	VECTOR(const char *) notes;	     /* No blank entry. */
	VECTOR(struct profile_event) events; /* No two have one name. */
	VECTOR(struct profile_process) processes;
	VECTOR(struct profile_thread) threads;
	VECTOR(struct profile_program) programs;
	VECTOR(struct profile_cgroup) cgroups;
	VECTOR(struct profile_context) contexts;
	VECTOR(struct profile_module) modules;
	VECTOR(struct profile_frame) frames;
	VECTOR(struct profile_location) locations;
	struct profile_stacks stacks;

	struct profile_storage *storage; /* Private. */
};

/* A period by the wall clock, in Unix nanoseconds; 0 leaves a side open. */
struct profile_period {
	uint64_t since, until;
};

/*
 * Loads a file or a folder, keeping only the samples, and the parts of waits, within `period`. Logs
 * failures and warnings.
 * A folder's times are on the monotonic clock of its earliest file, carried on across reboots and
 * clock steps, so that one offset turns them all into wall-clock times.
 */
int profile__load(const char *path, struct profile_period period, struct profile **profile);
/* The same for one or more files and folders, which are joined as a folder's files are. */
int profile__load_all(const char *const *paths, size_t count, struct profile_period period,
		      struct profile **profile);
/* Accepts NULL. */
void profile__free(struct profile *profile);

/* A visitor returns 0 to go on; anything else ends the visit and is its result. */
typedef int profile_visitor(const struct profile_sample *sample, void *closure);

/* In the files' order, which is the fastest. A failure to read is logged. */
int profile__visit(const struct profile *profile, profile_visitor *visit, void *closure);
int profile__visit_by_time(const struct profile *profile, profile_visitor *visit, void *closure);

/* An empty profile that follows `fd`, a file still being written, which it takes. */
struct profile *profile__follow(int fd);
/* Reads the chunks added since the last call. Tables grow, and entries may gain names or details;
 * the new samples are visited now and not kept. The visitor must not give a negative result. */
int profile__catch_up(struct profile *profile, profile_visitor *visit, void *closure);

/* Replaces a location's names, in memory only. The frames are copied. */
void profile__rename_location(struct profile *profile, uint32_t location, uint64_t function_start,
			      const struct profile_frame *frames, size_t count);
