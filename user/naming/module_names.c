#include "naming/module_names.h"

#include "base/clock.h"
#include "base/text.h"
#include "binary/demangle.h"

/* What the pool spends on a string beyond its text. */
#define STRING_OVERHEAD 80
/* Strings may overlap in a file, so a small one can hold any amount of names. */
#define MOST_NAME_BYTES (128 * MIB)
#define DOWNLOAD_RETRY (600 * SECOND)

struct answer {
	uint64_t function_start;
	uint32_t first_frame;
	uint16_t count;
	bool is_final;
};

struct module_names {
	char *build_id;
	struct name_sources *sources;
	struct binary *binary; /* While it is open; the sources hold the reference. */
	bool saw_change;       /* The file changed while it was read, so answers may be missing. */
	unsigned refusals;     /* The binary's, when it was opened. */
	char *last_download;
	uint64_t retry_time;

	struct table by_address; /* To an index in `answers`, plus 1. */
	VECTOR(struct answer) answers;
	VECTOR(struct profile_frame) frames;
	struct string_pool strings;
	size_t string_bytes, measured_strings;
};

struct module_names *module_names__new(const char *build_id)
{
	struct module_names *names = NEW(struct module_names);

	names->build_id = string_copy(build_id);
	names->sources = name_sources__new(build_id);
	return names;
}

static void forget_answers(struct module_names *names)
{
	table__free(&names->by_address);
	vector_free(&names->answers);
	vector_free(&names->frames);
	string_pool__free(&names->strings);
	names->string_bytes = names->measured_strings = 0;
}

void module_names__free(struct module_names *names)
{
	forget_answers(names);
	name_sources__free(names->sources);
	free(names->last_download);
	free(names->build_id);
	free(names);
}

size_t module_names__footprint(const struct module_names *names)
{
	return sizeof(*names) + name_sources__footprint(names->sources) + names->string_bytes +
	       names->by_address.capacity * sizeof(struct table_entry) +
	       names->answers.capacity * sizeof(struct answer) +
	       names->frames.capacity * sizeof(struct profile_frame);
}

void module_names__open(struct module_names *names, struct binary *binary,
			const struct debug_search *search)
{
	if (names->saw_change && binary__is_intact(binary)) {
		forget_answers(names);
		name_sources__free(names->sources);
		names->sources = name_sources__new(names->build_id);
		names->saw_change = false;
	}
	names->binary = binary;
	names->refusals = binary ? binary__refusals(binary) : 0;
	if (name_sources__open(names->sources, binary, search))
		forget_answers(names);
}

void module_names__close(struct module_names *names)
{
	name_sources__close(names->sources);
	names->binary = NULL;
}

bool module_names__has_debug_file(const struct module_names *names)
{
	return name_sources__has_debug_file(names->sources);
}

const char *module_names__next_download(struct module_names *names)
{
	const char *wanted = name_sources__wanted(names->sources);

	if (!wanted || (names->last_download && strcmp(wanted, names->last_download) == 0 &&
			clock_now() < names->retry_time))
		return NULL;
	free(names->last_download);
	names->last_download = string_copy(wanted);
	names->retry_time = clock_now() + DOWNLOAD_RETRY;
	return names->last_download;
}

void module_names__supply(struct module_names *names, int fd, const struct debug_search *search)
{
	if (name_sources__supply(names->sources, fd, search))
		forget_answers(names);
}

static void note_change(struct module_names *names)
{
	names->saw_change |= names->binary && binary__refusals(names->binary) != names->refusals;
}

static bool has_room(struct module_names *names)
{
	for (; names->measured_strings < names->strings.strings.count; names->measured_strings++)
		names->string_bytes +=
			strlen(names->strings.strings.items[names->measured_strings]) +
			STRING_OVERHEAD;
	return names->string_bytes + names->frames.count * sizeof(struct profile_frame) <
	       MOST_NAME_BYTES;
}

static void set_frames(struct module_names *names, struct answer *answer,
		       const struct source_frame *frames, size_t count)
{
	answer->first_frame = names->frames.count;
	answer->count = count;
	for (const struct source_frame *frame = frames; frame < frames + count; frame++)
		vector_push(&names->frames,
			    (struct profile_frame){ frame->symbol, frame->file, frame->line });
}

static struct answer *answer_for(struct module_names *names, uint64_t address)
{
	const uint64_t number = table__get(&names->by_address, address, 0);
	struct source_frame frames[MOST_INLINED_FRAMES];

	if (number)
		return &names->answers.items[number - 1];
	const struct table_name name = has_room(names) ? name_sources__find(names->sources, address,
									    &names->strings, frames)
						       : (struct table_name){ .is_final = true };

	vector_push(&names->answers, (struct answer){ .function_start = name.function_start,
						      .is_final = name.is_final });
	table__put(&names->by_address, address, 0, names->answers.count);
	set_frames(names, vector_last(&names->answers), frames, name.count);
	note_change(names);
	return vector_last(&names->answers);
}

struct code_name module_names__find(struct module_names *names, uint64_t address)
{
	const struct answer *answer = answer_for(names, address);

	return (struct code_name){
		.frames = answer->count ? &names->frames.items[answer->first_frame] : NULL,
		.count = answer->count,
		.function_start = answer->function_start,
		.is_final = answer->is_final,
	};
}

struct code_extent module_names__extent(struct module_names *names, uint64_t address)
{
	return has_room(names) ? name_sources__extent(names->sources, address, &names->strings)
			       : (struct code_extent){ 0 };
}

enum dwarf_kind module_names__dwarf(const struct module_names *names)
{
	return name_sources__dwarf(names->sources);
}

/* Whether they are equal but for the numbers of their lambdas. */
static bool differ_only_in_lambdas(const char *one, const char *other)
{
	while (*one && *one == *other) {
		const bool is_number = *one == '#';

		one += 1 + (is_number ? strspn(one + 1, "0123456789") : 0);
		other += 1 + (is_number ? strspn(other + 1, "0123456789") : 0);
	}
	return *one == *other;
}

/* DWARF omits unused lambdas, and compilers count in different ways. Inlined copies have only
 * DWARF's count, so one lambda would have two names, and another could have one of them. */
static bool counts_lambdas_otherwise(const char *symbol, const char *from_dwarf)
{
	if (!strstr(from_dwarf, "{lambda#"))
		return false;
	AUTO_FREE char *one = demangle(symbol, NAME_SHORT);
	AUTO_FREE char *other = demangle(from_dwarf, NAME_SHORT) ?: string_copy(from_dwarf);

	return one && strcmp(one, other) != 0 && differ_only_in_lambdas(one, other);
}

/* GCC's "parse.cold" and "parse.isra.0" are only pieces and copies of `parse`. */
static bool is_piece_of(const char *symbol, const char *function)
{
	const size_t length = strlen(function);

	return length && strncmp(symbol, function, length) == 0 && symbol[length] == '.';
}

/* The symbol is the name that callers know, where DWARF may have an internal one. */
static bool prefers_dwarf(const char *symbol, const struct source_frame *frame)
{
	const char *name = frame->symbol;

	return !symbol || frame->overrides_symbol || is_piece_of(symbol, name) ||
	       (text_starts_with(name, "__GI_") && is_piece_of(symbol, name + strlen("__GI_"))) ||
	       counts_lambdas_otherwise(symbol, name);
}

/* In C++, overloads that have no linkage names share a name in DWARF. */
static bool is_c_name(const char *name, const char *symbol)
{
	return *name && !text_starts_with(symbol, "_Z");
}

static bool take_dwarf_frames(void *closure, uint64_t address, struct source_frame *frames,
			      size_t count)
{
	struct module_names *names = closure;
	struct answer *answer = answer_for(names, address);
	const char *symbol = answer->count ? names->frames.items[answer->first_frame].symbol : NULL;
	const struct source_frame outer = frames[count - 1];

	if (prefers_dwarf(symbol, &outer))
		symbol = name_sources__public_name(names->sources, outer.symbol, &names->strings);
	/* A function may be inlined into itself. Equal strings of the pool have one address. */
	for (size_t i = 0; i < count; i++)
		frames[i].symbol =
			i == count - 1 || (frames[i].symbol == outer.symbol &&
					   is_c_name(outer.symbol, symbol))
				? symbol
				: name_sources__public_name(names->sources, frames[i].symbol,
							    &names->strings);
	/* Without dwz's supplement, inlined functions have no names; their caller's line is right.
	 */
	size_t named = 0;

	while (named < count && *frames[count - 1 - named].symbol)
		named++;
	if (named)
		set_frames(names, answer, frames + count - named, named);
	return has_room(names);
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void module_names__read_dwarf(struct module_names *names, const uint64_t *addresses, size_t count,
			      const struct debug_search *search)
{
	if (module_names__dwarf(names) == NO_DWARF)
		return;
	AUTO_FREE uint64_t *unread = memory_new(count, sizeof(*unread));
	struct dwarf_lookup lookup = { .addresses = unread,
				       .search = search,
				       .strings = &names->strings,
				       .found = take_dwarf_frames,
				       .closure = names };

	for (size_t i = 0; i < count; i++) {
		struct answer *answer = answer_for(names, addresses[i]);

		if (!answer->is_final)
			unread[lookup.count++] = addresses[i];
		answer->is_final = true;
	}
	if (!lookup.count)
		return;
	qsort(unread, lookup.count, sizeof(*unread), compare_addresses);
	name_sources__look_in_dwarf(names->sources, &lookup);
	note_change(names);
}
