/*
 * The records that are lists of fields, described once for writing, reading and merging. Files
 * store fields by their place in a list: add only at the end.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/string_pool.h"
#include "profile/format.h"
#include "profile/records.h"

struct profile_progress {
	uint64_t time;
	struct profile_counters counters;
};

union record {
	struct profile_recording recording;
	struct profile_event event;
	struct profile_process process;
	struct profile_thread thread;
	struct profile_program program;
	struct profile_cgroup cgroup;
	struct profile_context context;
	struct profile_module module;
	struct profile_progress progress;
};

enum field_type {
	FIELD_NUMBER,
	FIELD_CHOICE, /* Of an enumeration. */
	FIELD_TIME,   /* 0 if there is none. */
	FIELD_REF,
	FIELD_TEXT,
	FIELD_ARGUMENTS, /* Those of a struct profile_program, with their size. */
};

struct field {
	enum field_type type;
	size_t offset, size;
	uint64_t most;	     /* Of a number or a choice. */
	uint64_t unknown;    /* What a choice past that reads as. */
	enum section target; /* Of a ref. */
};

enum {
	MAX_FIELDS = 32
};

struct schema {
	const struct field *fields; /* NULL for a section that is coded otherwise. */
	size_t field_count;
	size_t record_size;
	bool has_ref; /* Otherwise, records are numbered as they come. */
};

extern const struct schema schemas[SECTION_COUNT];

/* For all types but texts and arguments. */
uint64_t field__get(const struct field *field, const void *record);
void field__set(const struct field *field, void *record, uint64_t value);

/* Numbers are stored as changes from the last ones in their place. Zeroed at a file's start. */
struct field_history {
	profile_ref ref;
	uint64_t values[MAX_FIELDS];
};

void schema__encode(const struct schema *schema, struct field_history *history, profile_ref ref,
		    const void *record, struct buffer *out);
/* Leaves the record's own ref in `history`. Returns 0 or an enum format_error. */
int schema__decode(const struct schema *schema, struct field_history *history, struct cursor *in,
		   struct string_pool *strings, union record *record);

/* Cut to MAX_TEXT_SIZE, and terminated. */
void text__encode(const char *text, struct buffer *out);
int text__decode(struct cursor *in, struct string_pool *strings, const char **text);
