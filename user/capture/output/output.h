/* What the parts that write the profile share. */
#pragma once

#include "base/string_pool.h"
#include "model/entities.h"
#include "profile/writer.h"

/* Ids belong to one file, so each is remembered with the epoch in which it was given. */
struct output_file {
	struct profile_writer *writer; /* NULL between files. */
	uint64_t epoch;		       /* From 1. */
	struct string_pool *advice;    /* All that has been given, in any file. */
};

/* Puts a note in the profile, and keeps it to tell the user too. */
static inline void output_file__advise(const struct output_file *file, const char *text)
{
	profile_writer__add_note(file->writer, text);
	string_pool__intern(file->advice, text);
}
