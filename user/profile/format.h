/* The numbers and limits of the file format, which docs/format.md describes. */
#pragma once

#include <errno.h>
#include <stdint.h>

#include "base/macros.h"

#define FORMAT_MAGIC "BPFTHR\r\n"

enum {
	FORMAT_VERSION = 2,
	MAGIC_SIZE = sizeof(FORMAT_MAGIC) - 1,
	FILE_HEADER_SIZE = 44,
	CHUNK_HEADER_SIZE = 16,
	END_MARK_SIZE = 16,
	WINDOW_LOG = 18, /* Of zstd, at most. */
};

enum {
	MAX_CHUNK_SIZE = 4 * MIB,
	MAX_TEXT_SIZE = 16 * KIB,
	MAX_ARGUMENTS_SIZE = 128 * KIB,
	MAX_INLINE_DEPTH = 1024,
	MAX_STACK_DEPTH = 65535,
	MAX_NOTES = 256,
	MAX_TABLE_SIZE = 1 << 28,
	FREE_EXPANSION = 4 * MIB,
	MAX_EXPANSION = 32,
};

/* Times and durations stay below this, 146 years, so that sums of a few cannot overflow. */
#define MAX_TIME (UINT64_C(1) << 62)

/* How much the first `file_size` bytes may decompress to. This is what defuses bombs. */
static inline uint64_t expansion_limit(uint64_t file_size)
{
	return FREE_EXPANSION + MAX_EXPANSION * file_size;
}

/* Why a file is not read, besides the errors of reading it. */
enum format_error {
	FORMAT_FOREIGN = -ENOEXEC, /* Not a profile at all. */
	FORMAT_NEWER = -EPROTONOSUPPORT,
	FORMAT_CUT = -ENODATA,
	FORMAT_DAMAGED = -EBADMSG,    /* A checksum is wrong. */
	FORMAT_MALFORMED = -EPROTO,   /* The checksums are right, but no bpfthr wrote this. */
	FORMAT_TOO_LARGE = -EMSGSIZE, /* Past one of the limits. */
};

enum chunk_kind {
	CHUNK_PADDING,	   /* Keeps a file that compresses very well within expansion_limit(). */
	CHUNK_DEFINITIONS, /* The next part of one zstd stream that runs through the file. */
	CHUNK_SAMPLES,	   /* A zstd frame of its own, so it can be read again alone. */
	CHUNK_END,
};

/* A chunk's sections come in this order, in which each refers only to those before it. */
enum section {
	SECTION_RECORDING,
	SECTION_PROCESSES,
	SECTION_THREADS,
	SECTION_PROGRAMS,
	SECTION_CGROUPS,
	SECTION_CONTEXTS,
	SECTION_MODULES,
	SECTION_LOCATIONS,
	SECTION_SYMBOLS,
	SECTION_SOURCE_FILES,
	SECTION_NAMES,
	SECTION_STACKS,
	SECTION_NOTES,
	SECTION_PROGRESS,
	SECTION_SAMPLES, /* In chunks of its own. */
	SECTION_EVENTS,
	SECTION_COUNT,
};

struct file_header {
	uint64_t version; /* As read; the writer has only one. */
	uint64_t recording_id;
	uint64_t start;
	int64_t unix_offset_ns;
};

/* From the earliest time in a file to the latest. */
struct time_span {
	uint64_t first, last;
};

static inline void time_span__include(struct time_span *span, uint64_t time)
{
	span->first = MIN(span->first, time);
	span->last = MAX(span->last, time);
}
