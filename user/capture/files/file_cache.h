/* The files behind mappings: opened once, shared while mapped, and closed soon after. */
#pragma once

#include "capture/files/opening.h"
#include "model/entities.h"
#include "runtime/runtime.h"

/* Every mapped_file that the cache gives out is one of these. */
struct cached_file {
	struct mapped_file mapped;
	struct origin origin;	      /* Of the first process that mapped it. */
	struct runtime_file *runtime; /* NULL unless it holds a language runtime. */
	uint64_t debug_slot;	      /* As in `struct exports`. */
	struct {
		uint64_t epoch;
		uint32_t modules[2]; /* The second is for its runtime's own code. */
	} output;		     /* For whoever writes it to a profile. */
};

static inline struct cached_file *cached_file_of(struct mapped_file *file)
{
	return (struct cached_file *)file;
}

/* Of a file that has a binary, which may be another file's with the same contents. It stays the
 * cache's. */
int cached_file__fd(const struct mapped_file *file);

struct file_cache;

/* `debug_dirs` ends with NULL, may be NULL, and is copied. */
struct file_cache *file_cache__new(const char *const *debug_dirs);
/* Nothing may refer to its files any more. Accepts NULL. */
void file_cache__free(struct file_cache *cache);

/* Never NULL: a file that cannot be read has no binary. The caller owns one reference. */
struct mapped_file *file_cache__get(struct file_cache *cache, const struct program *program,
				    const struct file_request *request);
/* Where the program looks for files. The root is borrowed until the next file_cache__expire. */
struct origin file_cache__origin(struct file_cache *cache, const struct program *program,
				 int32_t tid);

/* Closes what has not been mapped for a while; with END_OF_TIME, all that is not mapped. Tries
 * again the files whose filesystem did not answer. */
void file_cache__expire(struct file_cache *cache, uint64_t now);
size_t file_cache__count(const struct file_cache *cache);
/* Whether a file has gone unread for want of descriptors. */
bool file_cache__lacked_descriptors(const struct file_cache *cache);
