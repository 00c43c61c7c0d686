/*
 * V8 seldom knows where a script's lines end, and a source is too large for BPF to send. So it is
 * read from the first of these that has it: what was sent or is in Node's own file, the process's
 * memory, and the script's file, which outlasts the process. The last two count only if they have
 * the length and the excerpt that BPF saw.
 */
#include "runtime/v8/sources.h"

#include "base/file.h"
#include "base/memory.h"
#include "runtime/line_ends.h"
#include "runtime/process_memory.h"

enum {
	LONGEST_SOURCE = 64 << 20,
	MOST_LINES = 1 << 20,
	BLOCK_BYTES = 64 << 10,
	MOST_WRAPPERS = 4,
	NOT_ASCII = 0x80,
};

/* Positions count UTF-16's units. */
struct line_count {
	const struct v8_script *script;
	const struct code_memory *memory;
	struct line_ends table;
	uint32_t units;
	bool differs;
};

/* Characters beyond ASCII count as alike, so that a file need not be decoded. */
static void compare_unit(struct line_count *count, uint32_t unit)
{
	const struct v8_script *script = count->script;
	const uint64_t index = count->units - script->excerpt.value;
	const uint64_t sent = code_memory__number(
		count->memory, script->excerpt_address + index * script->excerpt.width,
		script->excerpt.width);

	count->differs |= MIN(sent, NOT_ASCII) != MIN(unit, NOT_ASCII);
}

static inline void add_unit(struct line_count *count, uint32_t unit)
{
	if (count->units - count->script->excerpt.value < count->script->excerpt.count)
		compare_unit(count, unit);
	if (unit == '\n' && count->table.at.count < MOST_LINES)
		vector_push(&count->table.at, count->units);
	count->units++;
}

/* Returns whether it was the script's source. If not, it is ready for another. */
static bool finish_count(struct line_count *count, bool was_read)
{
	const bool is_same =
		was_read && !count->differs && count->units == count->script->source.count;

	/* A function's last position may be just past the end. */
	count->table.length = count->table.at.count == MOST_LINES ? *vector_last(&count->table.at)
								  : count->units + 1;
	if (!is_same)
		line_ends__free(&count->table);
	count->units = 0;
	count->differs = false;
	return is_same;
}

/* From the process if one is given, and else from what was sent. */
static bool add_string(struct line_count *count, const struct process_memory *process,
		       uint64_t address)
{
	const struct v8_part *source = &count->script->source;
	AUTO_FREE uint8_t *block = memory_new(BLOCK_BYTES, 1);

	for (size_t left = (size_t)source->count * source->width; left;) {
		const size_t size = MIN(left, BLOCK_BYTES);

		if (process ? !process_memory__read(process, address, block, size)
			    : !code_memory__read(count->memory, address, block, size))
			return false;
		for (size_t i = 0; i < size; i += source->width)
			add_unit(count,
				 source->width == 1 ? block[i] : block[i] | block[i + 1] << 8);
		address += size;
		left -= size;
	}
	return true;
}

static uint64_t field(const struct process_memory *process, uint64_t object, uint32_t offset,
		      size_t size)
{
	return process_memory__number(process, object - 1 + offset, size);
}

/* Where the source's characters are now; 0 if the script has moved or gone. */
static uint64_t find_characters(const struct process_memory *process,
				const struct v8_script *script)
{
	uint64_t string = field(process, script->object, V8_SCRIPT_SOURCE, 8), start = 0;

	if (field(process, script->object, V8_SCRIPT_ID, 4) != script->id)
		return 0;
	for (int i = 0; i < MOST_WRAPPERS; i++) {
		const uint64_t type = field(process, field(process, string, 0, 8), V8_MAP_TYPE, 2);
		const uint64_t shape = type & V8_SHAPE_MASK;

		if (type >= V8_STRING_TYPES)
			break;
		if (shape == V8_FLAT)
			return string - 1 + V8_STRING_DATA + start;
		if (shape == V8_EXTERNAL)
			return field(process, string, V8_STRING_SECOND, 8) + start;
		if (shape == V8_SLICED)
			start = field(process, string, V8_STRING_SECOND + 4, 4) *
				script->source.width;
		string = field(process, string, V8_STRING_DATA, 8);
	}
	return 0;
}

static bool add_from_process(struct line_count *count, int32_t pid)
{
	AUTO(process_memory__close) struct process_memory process = { .fd = -1 };

	if (pid < 0 || process_memory__open(&process, pid, pid))
		return false;
	const uint64_t address = find_characters(&process, count->script);

	return address && add_string(count, &process, address) &&
	       find_characters(&process, count->script) == address;
}

static bool add_from_file(struct line_count *count, const struct source_access *access,
			  const char *path)
{
	struct stat status;
	AUTO_CLOSE int fd =
		*path == '/' && access->open ? access->open(access->closure, path, &status) : -1;
	AUTO_FREE uint8_t *block = memory_new(BLOCK_BYTES, 1);

	if (fd < 0 || status.st_size > 3 * (off_t)count->script->source.count)
		return false;
	for (off_t offset = 0; offset < status.st_size; offset += BLOCK_BYTES) {
		const size_t size = MIN(status.st_size - offset, BLOCK_BYTES);

		if (file_read_at(fd, offset, block, size))
			return false;
		for (size_t i = 0; i < size; i++) {
			const bool begins_character = block[i] >> 6 != 2,
				   is_pair = block[i] >= 0xf0;

			if (begins_character)
				add_unit(count, block[i]);
			if (is_pair)
				add_unit(count, block[i]);
		}
	}
	return true;
}

static void count_lines(struct line_count *count, const char *path)
{
	const struct source_access *access = count->memory->sources;
	const struct v8_script *script = count->script;

	if (!script->source.count || script->source.count > LONGEST_SOURCE)
		return;
	if (!script->excerpt.count || script->excerpt.count == script->source.count)
		finish_count(count, add_string(count, NULL,
					       script->excerpt.count ? script->excerpt_address
								     : script->source.value));
	else if (!finish_count(count, add_from_process(count, access->pid)))
		finish_count(count, add_from_file(count, access, path));
}

uint32_t v8_script__line_at(const struct v8_script *script, const struct code_memory *memory,
			    const char *path, uint32_t character)
{
	const struct source_access *access = memory->sources;
	/* Each worker thread numbers its own scripts. */
	const uint64_t identity[] = { script->id, script->source.count,
				      *path == '/' ? hash_bytes(path, strlen(path))
						   : script->object };
	const uint64_t key = hash_bytes(identity, sizeof(identity));
	const struct line_ends *table = line_cache__find(access->tables, access->program, key);

	if (!table) {
		struct line_count count = { .script = script, .memory = memory };

		if (!line_cache__may_read(access->tables,
					  MIN(script->source.count, LONGEST_SOURCE)))
			return 0;
		count_lines(&count, path);
		table = line_cache__add(access->tables, access->program, key, &count.table);
	}
	const int64_t line = line_ends__line_at(table, character);

	return line ? MAX(line + script->first_line, 0) : 0;
}
