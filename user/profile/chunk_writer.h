/* Frames, compresses and writes a file's chunks. Failures are negative errnos, and not logged. */
#pragma once

#include "base/buffer.h"
#include "profile/format.h"

struct chunk_writer;

/* Borrows `fd`. The header goes out with the first chunk. */
struct chunk_writer *chunk_writer__new(int fd, const struct file_header *header);
void chunk_writer__free(struct chunk_writer *writer);

/* Writes the sections that are not empty, as a chunk of definitions and then one of samples. */
int chunk_writer__write(struct chunk_writer *writer, const struct buffer sections[SECTION_COUNT]);
int chunk_writer__write_end(struct chunk_writer *writer, struct time_span span);
/* The bytes written so far. */
uint64_t chunk_writer__size(const struct chunk_writer *writer);
