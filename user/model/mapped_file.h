/* What a mapping shows: one version of one file under one path, or code that has no file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct binary;

enum mapped_kind {
	MAPPED_FILE,
	MAPPED_VDSO,
	MAPPED_ANONYMOUS, /* Generated code, also in a memfd or a file that is not ELF. */
	MAPPED_JITDUMP,	  /* No code: a runtime announces its dump by mapping it. */
	MAPPED_STALLED, /* A file that has no binary yet, since its filesystem has not answered. */
};

/* Its creator embeds it in an object of its own, and frees that in `release`. */
struct mapped_file {
	enum mapped_kind kind;
	const char *path;      /* As the process saw it. */
	struct binary *binary; /* NULL if the file could not be read, or there is none. */
	uint32_t references;
	void (*release)(struct mapped_file *file); /* Called when the last reference goes. */
	bool is_shared_memory; /* Anonymous, and the same for the process's children. */
};

static inline struct mapped_file *mapped_file__get(struct mapped_file *file)
{
	file->references++;
	return file;
}

static inline void mapped_file__put(struct mapped_file *file)
{
	if (file && --file->references == 0 && file->release)
		file->release(file);
}
