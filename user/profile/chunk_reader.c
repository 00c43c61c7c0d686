#include "profile/chunk_reader.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "base/file.h"
#include "base/memory.h"
#include "profile/checksum.h"

/* Reads a checksum, and compares it with that of all before it. */
static int check_so_far(struct cursor *cursor)
{
	const uint32_t expected = checksum(cursor->bytes, cursor->position);
	const uint32_t found = cursor__u32(cursor);

	if (cursor->failed)
		return FORMAT_CUT;
	return found == expected ? 0 : FORMAT_DAMAGED;
}

/* Whether the first checksum is that of a profile, whatever the magic now says. */
static bool has_lost_its_magic(uint8_t *bytes, size_t size)
{
	struct cursor cursor = cursor__over(bytes, size);

	memcpy(bytes, FORMAT_MAGIC, MAGIC_SIZE);
	cursor__take(&cursor, MAGIC_SIZE + sizeof(uint32_t));
	return check_so_far(&cursor) == 0;
}

int file_header__read(int fd, struct file_header *header)
{
	uint8_t bytes[FILE_HEADER_SIZE];
	const ssize_t size = pread(fd, bytes, sizeof(bytes), 0);

	if (size < 0)
		return -errno;
	if (!size || memcmp(bytes, FORMAT_MAGIC, MIN(size, MAGIC_SIZE)) != 0)
		return has_lost_its_magic(bytes, size) ? FORMAT_DAMAGED : FORMAT_FOREIGN;
	struct cursor cursor = cursor__over(bytes, size);

	cursor__take(&cursor, MAGIC_SIZE);
	header->version = cursor__u32(&cursor);
	int error = check_so_far(&cursor);

	if (!error && (!header->version || header->version > FORMAT_VERSION))
		error = header->version ? FORMAT_NEWER : FORMAT_MALFORMED;
	if (error)
		return error;
	header->recording_id = cursor__u64(&cursor);
	header->start = cursor__u64(&cursor);
	header->unix_offset_ns = (int64_t)cursor__u64(&cursor);
	error = check_so_far(&cursor);
	if (error)
		return error;
	if (header->start >= MAX_TIME || header->start + header->unix_offset_ns >= MAX_TIME)
		return FORMAT_MALFORMED;
	return 0;
}

int chunk__read(int fd, const struct file_header *header, uint64_t offset, struct chunk *chunk)
{
	uint8_t bytes[CHUNK_HEADER_SIZE] = { 0 };
	struct cursor cursor = cursor__over(bytes, sizeof(bytes));
	const int error = file_read_at(fd, offset, bytes, sizeof(bytes));

	if (error)
		return error;
	chunk->offset = offset;
	chunk->kind = cursor__u8(&cursor);
	chunk->size = cursor__number(&cursor, 3);
	chunk->expanded_size = cursor__u32(&cursor);
	chunk->checksum = cursor__u32(&cursor);
	const uint32_t expected = checksum_at(header->recording_id, offset, bytes, cursor.position);

	if (cursor__u32(&cursor) != expected)
		return FORMAT_DAMAGED;
	return MAX(chunk->size, chunk->expanded_size) > MAX_CHUNK_SIZE ? FORMAT_TOO_LARGE : 0;
}

void chunk_reader__free(struct chunk_reader *reader)
{
	ZSTD_freeDCtx(reader->definitions);
	ZSTD_freeDCtx(reader->samples);
	buffer__free(&reader->stored);
	buffer__free(&reader->expanded);
	*reader = (struct chunk_reader){ 0 };
}

static ZSTD_DCtx *decompressor_for(struct chunk_reader *reader, const struct chunk *chunk)
{
	ZSTD_DCtx **slot = chunk->kind == CHUNK_SAMPLES ? &reader->samples : &reader->definitions;

	if (!*slot) {
		*slot = ZSTD_createDCtx();
		if (!*slot)
			memory_exhausted();
		ZSTD_DCtx_setParameter(*slot, ZSTD_d_windowLogMax, WINDOW_LOG);
	}
	if (chunk->kind == CHUNK_SAMPLES)
		ZSTD_DCtx_reset(*slot, ZSTD_reset_session_only);
	return *slot;
}

static int expand(struct chunk_reader *reader, const struct chunk *chunk, struct cursor *contents)
{
	/* The spare byte shows a chunk that expands to more than it said. */
	const size_t room = chunk->expanded_size + 1;
	ZSTD_inBuffer input = { .src = reader->stored.bytes, .size = chunk->size };
	ZSTD_outBuffer output = { .dst = buffer__room(&reader->expanded, room), .size = room };
	const size_t result =
		ZSTD_decompressStream(decompressor_for(reader, chunk), &output, &input);

	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		memory_exhausted();
	if (ZSTD_isError(result) || input.pos != input.size || output.pos != chunk->expanded_size)
		return FORMAT_MALFORMED;
	*contents = cursor__over(output.dst, output.pos);
	return 0;
}

int chunk_reader__load(struct chunk_reader *reader, int fd, const struct chunk *chunk,
		       struct cursor *contents)
{
	uint8_t *stored = buffer__room(&reader->stored, chunk->size);
	const int error = file_read_at(fd, chunk->offset + CHUNK_HEADER_SIZE, stored, chunk->size);

	if (error)
		return error;
	if (checksum(stored, chunk->size) != chunk->checksum)
		return FORMAT_DAMAGED;
	if (chunk->kind == CHUNK_DEFINITIONS || chunk->kind == CHUNK_SAMPLES)
		return expand(reader, chunk, contents);
	*contents = cursor__over(stored, chunk->size);
	return 0;
}

int end_mark__read(int fd, const struct file_header *header, struct time_span *span)
{
	AUTO(chunk_reader__free) struct chunk_reader reader = { 0 };
	const off_t offset = lseek(fd, 0, SEEK_END) - CHUNK_HEADER_SIZE - END_MARK_SIZE;
	struct cursor contents = { 0 };
	struct chunk chunk;

	if (offset < FILE_HEADER_SIZE || chunk__read(fd, header, offset, &chunk) != 0 ||
	    chunk.kind != CHUNK_END || chunk_reader__load(&reader, fd, &chunk, &contents) != 0)
		return FORMAT_CUT;
	span->first = cursor__u64(&contents);
	span->last = cursor__u64(&contents);
	return contents.failed ? FORMAT_MALFORMED : 0;
}
