#include "naming/jit_formats.h"

#include <ctype.h>

#include "base/text.h"
#include "base/vector.h"

enum {
	JITDUMP_MAGIC = 0x4a695444,
	JITDUMP_HEADER_SIZE = 40,
	JITDUMP_ARCHITECTURE_CLOCK = 1,
	RECORD_HEADER_SIZE = 16,
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
	RECORD_DEBUG_INFO = 2,
};

typedef VECTOR(struct jit_line) jit_lines;

/* A number in hex, with or without "0x", and the blanks after it. Lines end with a break. */
static bool parse_field(const char **at, uint64_t *number)
{
	char *end;

	if (!isxdigit((unsigned char)**at))
		return false;
	*number = strtoull(*at, &end, 16);
	*at = end + strspn(end, " \t");
	return *at != end;
}

/* `end` is at the line's break. False if it is neither blank nor a piece of code. */
static bool parse_line(const char *line, const char *end, uint64_t since, struct jit_code *code)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	struct jit_piece piece = { .name = line, .since = since };

	if (text_starts_with(line, byte_order_mark))
		piece.name += strlen(byte_order_mark);
	piece.name += strspn(piece.name, " \t");
	if (piece.name == end)
		return true;
	if (!parse_field(&piece.name, &piece.start) || !parse_field(&piece.name, &piece.size) ||
	    piece.name == end || !*piece.name)
		return false;
	while (isblank((unsigned char)end[-1]))
		end--;
	piece.name_length = end - piece.name;
	jit_code__add(code, &piece);
	return true;
}

size_t perf_map__parse(struct perf_map *map, struct cursor text, uint64_t since, uint64_t last,
		       struct jit_code *code)
{
	const char *bytes = (const char *)text.bytes;
	size_t used = 0;

	for (size_t end = 0; end < text.size; end++) {
		if (bytes[end] != '\n' && bytes[end] != '\r')
			continue;
		/* One more byte can only be the rest of a CRLF. */
		if (!parse_line(bytes + used, bytes + end, end + 2 >= text.size ? last : since,
				code))
			map->unreadable_lines++;
		used = end + 1;
	}
	return used;
}

static bool is_file_name(const char *text)
{
	const char *at = text;

	for (uint32_t character; (character = text_next_character(&at));)
		if (character < ' ' || character == REPLACEMENT_CHARACTER)
			return false;
	return *text;
}

/* Gives none if any is malformed. Node 20 writes stray bytes for the names of some scripts. */
static void parse_lines(const struct jitdump *dump, uint64_t start, jit_lines *lines)
{
	struct cursor in = cursor__over(dump->debug_info.bytes, dump->debug_info.size);

	for (uint64_t left = cursor__u64(&in) == start ? cursor__u64(&in) : 0; left; left--) {
		struct jit_line line = { .address = cursor__u64(&in) - dump->line_bias };

		line.line = cursor__u32(&in);
		cursor__u32(&in); /* The discriminator. */
		line.file = cursor__string(&in);
		if (lines->count && strcmp(line.file, "\xff") == 0) {
			line.file = vector_last(lines)->file;
		} else if (!is_file_name(line.file)) {
			lines->count = 0;
			return;
		}
		vector_push(lines, line);
	}
}

static void parse_load(struct jitdump *dump, struct cursor *in, struct jit_piece piece,
		       struct jit_code *code)
{
	jit_lines lines = { 0 };

	cursor__take(in, 16); /* The pid, the tid and the address once more. */
	piece.start = cursor__u64(in);
	piece.size = cursor__u64(in);
	cursor__u64(in); /* Its index. */
	piece.name = cursor__string(in);
	piece.name_length = strlen(piece.name);
	parse_lines(dump, piece.start, &lines);
	piece.lines = lines.items;
	piece.line_count = lines.count;
	jit_code__add(code, &piece);
	vector_free(&lines);
	dump->debug_info.size = 0;
}

static void parse_record(struct jitdump *dump, struct cursor in, uint64_t since,
			 struct jit_code *code)
{
	const uint32_t kind = cursor__u32(&in);

	cursor__u32(&in); /* Its size. */
	const uint64_t stamp = cursor__u64(&in), time = dump->has_our_clock ? stamp : since;

	if (kind == RECORD_LOAD) {
		parse_load(dump, &in,
			   (struct jit_piece){ .since = time, .is_timed = dump->has_our_clock },
			   code);
	} else if (kind == RECORD_MOVE) {
		cursor__take(&in, 16);
		const uint64_t from = cursor__u64(&in), to = cursor__u64(&in);

		if (!in.failed)
			jit_code__move(code, from, to, time);
	} else if (kind == RECORD_DEBUG_INFO) {
		dump->debug_info.size = 0;
		buffer__add(&dump->debug_info, in.bytes + in.position, cursor__left(&in));
	}
}

/* The size of the header or record at the cursor; 0 if it is cut short or malformed. */
static uint32_t next_size(struct jitdump *dump, struct cursor in)
{
	const size_t least = dump->has_header ? RECORD_HEADER_SIZE : JITDUMP_HEADER_SIZE;

	if (cursor__left(&in) < least)
		return 0;
	const uint32_t first = cursor__u32(&in);

	if (!dump->has_header)
		cursor__u32(&in); /* The version. */
	const uint32_t size = cursor__u32(&in);

	return size >= least && (dump->has_header || first == JITDUMP_MAGIC) ? size : 0;
}

static void parse_header(struct jitdump *dump, struct cursor in)
{
	cursor__seek(&in, JITDUMP_HEADER_SIZE - sizeof(uint64_t));
	dump->has_our_clock = !(cursor__u64(&in) & JITDUMP_ARCHITECTURE_CLOCK);
	dump->has_header = true;
}

size_t jitdump__parse(struct jitdump *dump, struct cursor in, uint64_t since, struct jit_code *code)
{
	for (uint32_t size; (size = next_size(dump, in)) && size <= cursor__left(&in);) {
		if (dump->has_header)
			parse_record(dump, cursor__slice(&in, size), since, code);
		else
			parse_header(dump, cursor__slice(&in, size));
	}
	return in.position;
}

void jitdump__reset(struct jitdump *dump)
{
	buffer__free(&dump->debug_info);
	*dump = (struct jitdump){ .line_bias = dump->line_bias };
}
