#include "profile/chunk_writer.h"

#include <string.h>
#include <zstd.h>

#include "base/file.h"
#include "base/memory.h"
#include "profile/checksum.h"

enum {
	DEFINITIONS_LEVEL = 3,
	SAMPLES_LEVEL = 1,
	SAMPLES_WINDOW_LOG = 12, /* Little repeats in them, and each chunk clears the tables. */
	SEARCH_TABLE_LOG = 15,	 /* zstd's own choice for a stream takes megabytes. */
	/* From this size, a section gains by entropy tables of its own. */
	OWN_BLOCK_SIZE = KIB,
};

struct chunk_writer {
	int fd;
	uint64_t recording_id;
	uint64_t written, expanded;
	ZSTD_CCtx *definitions, *samples;
	struct buffer payload; /* Of the chunk being made. */
	struct buffer output;  /* What follows `written`. */
};

static ZSTD_CCtx *new_compressor(int level, int window_log)
{
	ZSTD_CCtx *compressor = ZSTD_createCCtx();

	if (!compressor)
		memory_exhausted();
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_windowLog, window_log);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, MIN(window_log, SEARCH_TABLE_LOG));
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_chainLog, MIN(window_log, SEARCH_TABLE_LOG));
	return compressor;
}

static void add_file_header(struct buffer *out, const struct file_header *header)
{
	buffer__add_string(out, FORMAT_MAGIC);
	buffer__add_number(out, FORMAT_VERSION, 4);
	buffer__add_number(out, checksum(out->bytes, out->size), 4);
	buffer__add_number(out, header->recording_id, 8);
	buffer__add_number(out, header->start, 8);
	buffer__add_number(out, header->unix_offset_ns, 8);
	buffer__add_number(out, checksum(out->bytes, out->size), 4);
}

struct chunk_writer *chunk_writer__new(int fd, const struct file_header *header)
{
	struct chunk_writer *writer = NEW(struct chunk_writer);

	writer->fd = fd;
	writer->recording_id = header->recording_id;
	writer->definitions = new_compressor(DEFINITIONS_LEVEL, WINDOW_LOG);
	writer->samples = new_compressor(SAMPLES_LEVEL, SAMPLES_WINDOW_LOG);
	add_file_header(&writer->output, header);
	return writer;
}

void chunk_writer__free(struct chunk_writer *writer)
{
	ZSTD_freeCCtx(writer->definitions);
	ZSTD_freeCCtx(writer->samples);
	buffer__free(&writer->payload);
	buffer__free(&writer->output);
	free(writer);
}

static void add_chunk(struct chunk_writer *writer, enum chunk_kind kind, const void *payload,
		      size_t size, size_t expanded_size)
{
	struct buffer *out = &writer->output;
	const size_t start = out->size;

	buffer__add_number(out, kind, 1);
	buffer__add_number(out, size, 3);
	buffer__add_number(out, expanded_size, 4);
	buffer__add_number(out, checksum(payload, size), 4);
	buffer__add_number(out,
			   checksum_at(writer->recording_id, writer->written + start,
				       out->bytes + start, out->size - start),
			   4);
	buffer__add(out, payload, size);
}

/* Makes the file long enough for a reader to accept all that it will then expand to. */
static void pad(struct chunk_writer *writer)
{
	const uint64_t allowed =
		expansion_limit(writer->written + writer->output.size + writer->payload.size);

	if (writer->expanded <= allowed)
		return;
	const size_t size = (writer->expanded - allowed) / MAX_EXPANSION + 1;
	AUTO_FREE void *zeros = memory_new(size, 1);

	add_chunk(writer, CHUNK_PADDING, zeros, size, 0);
}

static void compress_into(struct buffer *out, ZSTD_CCtx *compressor, const struct buffer *bytes,
			  ZSTD_EndDirective then)
{
	const size_t step = 16 * KIB;
	ZSTD_inBuffer input = { .src = bytes->bytes, .size = bytes->size };
	size_t unflushed;

	do {
		ZSTD_outBuffer output = { .dst = buffer__room(out, step), .size = step };

		unflushed = ZSTD_compressStream2(compressor, &output, &input, then);
		if (ZSTD_isError(unflushed))
			memory_exhausted();
		out->size += output.pos;
	} while (input.pos < input.size || (unflushed && then != ZSTD_e_continue));
}

static void add_sections(struct chunk_writer *writer, enum chunk_kind kind,
			 const struct buffer *sections)
{
	ZSTD_CCtx *compressor = kind == CHUNK_SAMPLES ? writer->samples : writer->definitions;
	AUTO(buffer__free) struct buffer heading = { 0 };
	size_t expanded_size = 0;

	writer->payload.size = 0;
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		const struct buffer *body = &sections[section];

		if (!body->size || (section == SECTION_SAMPLES) != (kind == CHUNK_SAMPLES))
			continue;
		buffer__add_uleb(&heading, section);
		buffer__add_uleb(&heading, body->size);
		compress_into(&writer->payload, compressor, &heading, ZSTD_e_continue);
		compress_into(&writer->payload, compressor, body,
			      body->size >= OWN_BLOCK_SIZE ? ZSTD_e_flush : ZSTD_e_continue);
		expanded_size += heading.size + body->size;
		heading.size = 0;
	}
	if (!expanded_size)
		return;
	compress_into(&writer->payload, compressor, &heading,
		      kind == CHUNK_SAMPLES ? ZSTD_e_end : ZSTD_e_flush);
	writer->expanded += expanded_size;
	pad(writer);
	add_chunk(writer, kind, writer->payload.bytes, writer->payload.size, expanded_size);
}

static int write_output(struct chunk_writer *writer)
{
	const int error = file_write_all(writer->fd, writer->output.bytes, writer->output.size);

	if (!error)
		writer->written += writer->output.size;
	writer->output.size = 0;
	return error;
}

int chunk_writer__write(struct chunk_writer *writer, const struct buffer sections[SECTION_COUNT])
{
	add_sections(writer, CHUNK_DEFINITIONS, sections);
	add_sections(writer, CHUNK_SAMPLES, sections);
	return write_output(writer);
}

int chunk_writer__write_end(struct chunk_writer *writer, struct time_span span)
{
	const uint64_t payload[] = { span.first, span.last };

	add_chunk(writer, CHUNK_END, payload, sizeof(payload), 0);
	return write_output(writer);
}

uint64_t chunk_writer__size(const struct chunk_writer *writer)
{
	return writer->written;
}
