#include "naming/jit.h"

#include "base/clock.h"
#include "base/memory.h"
#include "naming/growing_file.h"
#include "naming/jit_formats.h"
#include "naming/jit_writers.h"

/* About 10 ms of work, and at the end 200 ms. */
#define READ_PER_REFRESH (4 * MIB)
#define READ_AT_END (64 * MIB)
/* Files are stamped by a clock that moves once a tick, and /proc rounds start times likewise. */
#define FILE_CLOCK_LAG (10 * MILLISECOND)
/* A line that has waited this long for its newline will not get one. */
#define LINE_PATIENCE (2 * SECOND)
/* What buffers its output writes multiples of this, wherever in a line they end. */
#define WRITTEN_BLOCK (4 * KIB)

enum {
	/* A program that forks and exits without end would otherwise keep every generation. */
	MOST_ANCESTORS = 16
};

enum source_kind {
	JITDUMP, /* First, because it has lines and exact times. */
	PERF_MAP,
	SOURCE_KINDS,
};

struct source {
	struct growing_file file;
	struct file_mark own; /* What is surely this program's, not its successor's. */
	struct jit_code *code;
	uint64_t read_up_to; /* Whatever is unread was written after this time. */
	uint64_t modified;
	bool is_behind;
};

struct jit {
	struct origin origin;
	uint64_t start, end;
	struct source sources[SOURCE_KINDS];
	struct jitdump dump;
	struct perf_map map;
	struct jit *parent;
	uint32_t ancestors, references;
};

struct jit *jit__new(const struct jit_program *program)
{
	const struct jit_writer *writer = jit_writer_of(program->exe);
	struct jit *jit = NEW(struct jit), *parent = program->forked_from;

	*jit = (struct jit){ .start = program->start,
			     .end = END_OF_TIME,
			     .dump.line_bias = writer ? writer->line_bias : 0,
			     .references = 1 };
	if (parent && parent->ancestors < MOST_ANCESTORS) {
		jit->parent = parent;
		jit->ancestors = parent->ancestors + 1;
		parent->references++;
	}
	for (size_t i = 0; i < SOURCE_KINDS; i++)
		jit->sources[i] = (struct source){ .file.fd = -1, .code = jit_code__new() };
	if (program->replaced)
		jit->sources[PERF_MAP].file.mark = program->replaced->sources[PERF_MAP].own;
	return jit;
}

static void release_files(struct jit *jit)
{
	for (size_t i = 0; i < SOURCE_KINDS; i++)
		growing_file__close(&jit->sources[i].file);
	jitdump__reset(&jit->dump);
	file_root__put(TAKE(jit->origin.root));
}

void jit__put(struct jit *jit)
{
	while (jit && --jit->references == 0) {
		struct jit *parent = jit->parent;

		release_files(jit);
		for (size_t i = 0; i < SOURCE_KINDS; i++)
			jit_code__free(jit->sources[i].code);
		free(jit);
		jit = parent;
	}
}

void jit__place(struct jit *jit, struct origin origin, int32_t inner_pid)
{
	jit->origin = origin;
	file_root__get(origin.root);
	jit->sources[PERF_MAP].file.path = string_format("/tmp/perf-%d.map", inner_pid);
}

void jit__add_dump(struct jit *jit, const char *path)
{
	struct growing_file *file = &jit->sources[JITDUMP].file;

	if (file->path && strcmp(file->path, path) == 0)
		return;
	growing_file__close(file);
	file->path = string_copy(path);
}

/* Gives how many of the bytes it used. With `is_rest` they reach the end of the file. */
static size_t parse_map(struct jit *jit, struct buffer *bytes, bool is_rest, uint64_t since)
{
	struct source *source = &jit->sources[PERF_MAP];
	const bool has_ended = jit->end != END_OF_TIME;
	const size_t size = bytes->size;

	if (is_rest && bytes->bytes[size - 1] != '\n') {
		if (source->file.mark.size % WRITTEN_BLOCK == 0)
			jit->map.unreadable_lines += has_ended;
		else if (has_ended || source->modified + LINE_PATIENCE <= source->read_up_to)
			buffer__add_string(bytes, "\n");
	}
	const size_t used =
		perf_map__parse(&jit->map, cursor__over(bytes->bytes, bytes->size), since,
				is_rest ? MAX(since, source->modified) : since, source->code);

	return MIN(used, size);
}

/* Parses up to `limit` of the `unread` bytes. True if that left whole records unread. */
static bool read_records(struct jit *jit, enum source_kind kind, uint64_t unread, size_t limit,
			 uint64_t since)
{
	struct source *source = &jit->sources[kind];
	AUTO(buffer__free) struct buffer bytes = { 0 };

	for (size_t read = 0; unread; read += READ_PER_REFRESH) {
		if (read >= limit)
			return true;
		growing_file__read(&source->file, MIN(unread, READ_PER_REFRESH), &bytes);
		const size_t size = bytes.size;
		const size_t used =
			kind == PERF_MAP
				? parse_map(jit, &bytes, size == unread, since)
				: jitdump__parse(&jit->dump, cursor__over(bytes.bytes, size), since,
						 source->code);

		/* No real record is that long, and what follows it cannot be read. */
		if (!used && size == READ_PER_REFRESH) {
			jit->map.unreadable_lines += kind == PERF_MAP;
			growing_file__close(&source->file);
		}
		growing_file__advance(&source->file, used);
		if (!used || size == unread)
			break;
		unread -= used;
	}
	return false;
}

static bool was_written_by(const struct source *source, uint64_t time)
{
	return source->modified + FILE_CLOCK_LAG <= time;
}

/* Lines written after `horizon` may be those of a program that has replaced this one. */
static void read_source(struct jit *jit, enum source_kind kind, uint64_t horizon, size_t limit)
{
	struct source *source = &jit->sources[kind];

	if (was_written_by(source, horizon))
		source->own = source->file.mark;
	const struct file_news news = growing_file__poll(&source->file, &jit->origin);

	source->modified = news.modified;
	/* The first reading of a live program's file is mostly of its past. */
	const bool is_own =
		was_written_by(source, horizon) || (!source->read_up_to && jit->end == END_OF_TIME);

	if (news.rewritten && kind == JITDUMP)
		jitdump__reset(&jit->dump);
	/* A map that is older than the program was left by another that had its pid. */
	if (kind == PERF_MAP && news.unread && was_written_by(source, jit->start))
		growing_file__advance(&source->file, news.unread);
	else
		source->is_behind = read_records(jit, kind, news.unread, limit,
						 is_own ? source->read_up_to : horizon);
	if (!source->is_behind)
		source->read_up_to = horizon;
	if (was_written_by(source, horizon))
		source->own = source->file.mark;
}

static uint64_t piece_count(const struct jit *jit)
{
	return jit_code__count(jit->sources[JITDUMP].code) +
	       jit_code__count(jit->sources[PERF_MAP].code);
}

static bool refresh_one(struct jit *jit, uint64_t horizon)
{
	const uint64_t before = piece_count(jit);

	for (enum source_kind kind = 0; kind < SOURCE_KINDS && jit->end == END_OF_TIME; kind++)
		read_source(jit, kind, horizon, READ_PER_REFRESH);
	return piece_count(jit) != before;
}

bool jit__refresh(struct jit *jit, uint64_t horizon)
{
	bool has_news = refresh_one(jit, horizon);

	/* A parent that only waits for its workers has no samples to make it read its own map. */
	for (; jit->parent && jit->parent->sources[PERF_MAP].read_up_to <= jit->start;
	     jit = jit->parent)
		has_news |= refresh_one(jit->parent, horizon);
	return has_news;
}

void jit__end(struct jit *jit, uint64_t time)
{
	if (jit->end != END_OF_TIME && !jit->origin.root)
		return;
	jit->end = MIN(jit->end, time);
	for (enum source_kind kind = 0; kind < SOURCE_KINDS; kind++)
		read_source(jit, kind, jit->end, READ_AT_END);
	release_files(jit);
}

bool jit__find(const struct jit *jit, uint64_t address, uint64_t time, struct jit_symbol *symbol)
{
	for (bool inherited = false; jit; inherited = true) {
		for (size_t i = 0; i < SOURCE_KINDS; i++) {
			const struct source *source = &jit->sources[i];

			/* What is still unread may have put other code at the address. */
			if (source->is_behind && time >= source->read_up_to)
				return false;
			const enum jit_answer answer =
				jit_code__find(source->code, address, time, !inherited, symbol);

			if (answer != JIT_ABSENT)
				return answer == JIT_FOUND;
		}
		time = MIN(time, jit->start);
		jit = jit->parent;
	}
	return false;
}

uint64_t jit__take_unreadable_lines(struct jit *jit)
{
	const uint64_t count = jit->map.unreadable_lines;

	jit->map.unreadable_lines = 0;
	return count;
}
