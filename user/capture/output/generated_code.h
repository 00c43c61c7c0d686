/* Locations in the code that programs generate, named by what their runtimes write. */
#pragma once

#include "capture/files/file_cache.h"
#include "capture/output/output.h"

/* Zero all but `file` and `files`. */
struct generated_names {
	const struct output_file *file;
	struct file_cache *files;
	uint64_t horizon; /* Of this round: each program's names are read anew once for it. */
	uint64_t unreadable_lines; /* In perf maps, that no note has told of yet. */
	int32_t unreadable_pid;	   /* In the name of one of those maps. */
};

/* `language` is that of the runtime whose own code it is, or "". */
uint32_t generated_names__locate(struct generated_names *names, struct program *program,
				 uint64_t address, uint64_t time, const char *language);

void generated_names__add_dump(struct generated_names *names, struct program *program,
			       const char *path);
void generated_names__inherit(struct generated_names *names, struct program *child,
			      const struct program *parent);
/* The program or the recording has ended; may be repeated. */
void generated_names__end(struct generated_names *names, struct program *program, uint64_t time);
/* Adds up the lines of its perf map that could not be read. */
void generated_names__count_unread(struct generated_names *names, struct program *program);
/* Notes how many lines of perf maps could not be read; after they have been counted. */
void generated_names__end_file(struct generated_names *names);
/* Whether a live program has sampled code without names, which it may still write as it exits. */
bool generated_names__are_awaited(const struct generated_names *names,
				  const struct program *program);
/* Before the entity's attachments are freed. */
void generated_names__release(struct generated_names *names, struct entity *entity);
