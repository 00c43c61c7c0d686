#include "naming/name_sources.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/table.h"
#include "base/text.h"
#include "binary/cfi.h"
#include "binary/code_flow.h"
#include "binary/go_table.h"
#include "binary/plt.h"
#include "binary/symbol_table.h"

/* What an open file counts as, so that a limit on memory is one on descriptors too. */
#define FILE_FOOTPRINT (192 * KIB)
#define SEARCH_PAUSE (30 * SECOND)

enum {
	MOST_LABELS = 64 /* In one function. */
};

/* In the order in which they are asked. */
enum symbol_source {
	DEBUG_FILE_SYMBOLS,
	OWN_SYMBOLS,
	MINI_SYMBOLS,
	DYNAMIC_SYMBOLS,
	SYMBOL_SOURCE_COUNT,
};

struct name_sources {
	char *build_id;
	struct symbol_table *symbols[SYMBOL_SOURCE_COUNT];
	struct plt plt;

	struct binary *binary;
	struct binary *mini;
	struct go_table *go;
	struct cfi *cfi;
	bool sought_mini, sought_go;

	struct debug_file debug, supplement;
	struct supplement_link *link; /* NULL unless the DWARF needs a supplement. */
	struct dwarf *dwarf;
	bool dwarf_is_hostile;
	uint64_t known_files; /* Sums up the identities of the two, when they were last found. */
	uint64_t searched_place, search_again_at;
};

struct name_sources *name_sources__new(const char *build_id)
{
	struct name_sources *sources = NEW(struct name_sources);

	sources->build_id = string_copy(build_id);
	return sources;
}

static void close_debug_files(struct name_sources *sources)
{
	sources->search_again_at = 0;
	dwarf__free(TAKE(sources->dwarf));
	symbol_table__free(TAKE(sources->symbols[DEBUG_FILE_SYMBOLS]));
	free(TAKE(sources->link));
	debug_file__close(&sources->debug);
	debug_file__close(&sources->supplement);
}

void name_sources__close(struct name_sources *sources)
{
	if (sources->debug.in_process_root || sources->supplement.in_process_root)
		close_debug_files(sources);
	go_table__free(TAKE(sources->go));
	cfi__free(TAKE(sources->cfi));
	binary__put(TAKE(sources->binary));
	sources->sought_go = false;
}

void name_sources__free(struct name_sources *sources)
{
	name_sources__close(sources);
	close_debug_files(sources);
	for (size_t i = 0; i < SYMBOL_SOURCE_COUNT; i++)
		symbol_table__free(sources->symbols[i]);
	plt__free(&sources->plt);
	binary__put(sources->mini);
	free(sources->build_id);
	free(sources);
}

size_t name_sources__footprint(const struct name_sources *sources)
{
	const size_t files = !!sources->binary + !!sources->mini + !!sources->debug.binary +
			     !!sources->supplement.binary;
	size_t bytes = files * FILE_FOOTPRINT + dwarf__footprint(sources->dwarf) +
		       sources->plt.slots.capacity * sizeof(struct plt_slot) +
		       (sources->mini ? binary__size(sources->mini) : 0);

	for (size_t i = 0; i < SYMBOL_SOURCE_COUNT; i++)
		bytes += symbol_table__footprint(sources->symbols[i]);
	return bytes;
}

static bool debug_file_has_dwarf(const struct name_sources *sources)
{
	return sources->debug.binary && binary__has_dwarf(sources->debug.binary);
}

enum dwarf_kind name_sources__dwarf(const struct name_sources *sources)
{
	if (!debug_file_has_dwarf(sources) || sources->dwarf_is_hostile)
		return NO_DWARF;
	return binary__has_compressed_dwarf(sources->debug.binary) ? COMPRESSED_DWARF : PLAIN_DWARF;
}

static void take_debug_file(struct name_sources *sources, struct debug_file file)
{
	AUTO_FREE struct supplement_link *link = NEW(struct supplement_link);

	close_debug_files(sources);
	sources->debug = file;
	if (supplement_link__read(link, file.binary))
		sources->link = TAKE(link);
}

static void take_supplement(struct name_sources *sources, struct debug_file file)
{
	sources->supplement = file;
	if (file.binary)
		dwarf__free(TAKE(sources->dwarf));
}

static bool lacks_supplement(const struct name_sources *sources)
{
	return sources->link && !sources->supplement.binary;
}

static void seek_supplement(struct name_sources *sources, const struct debug_search *search)
{
	if (lacks_supplement(sources))
		take_supplement(sources,
				debug_search__supplement(search, sources->link, &sources->debug));
}

static void seek_debug_file(struct name_sources *sources, const struct debug_search *search)
{
	struct binary *binary = sources->binary;
	struct debug_file file;

	if (binary && binary__has_dwarf(binary))
		file = (struct debug_file){ binary__get(binary), string_copy(search->path), true };
	else
		file = debug_search__file(search, sources->build_id, binary);
	if (file.binary && (!sources->debug.binary || binary__has_dwarf(file.binary)))
		take_debug_file(sources, file);
	else
		debug_file__close(&file);
}

static uint64_t fingerprint(const struct debug_file *file)
{
	return file->binary ? binary__identity(file->binary).words[0] : 0;
}

static bool note_files(struct name_sources *sources)
{
	const uint64_t files = fingerprint(&sources->debug) + fingerprint(&sources->supplement);

	if (!files || files == sources->known_files)
		return false;
	sources->known_files = files;
	return true;
}

/* Most binaries have no debug file, and a search tries several paths. Only bpfthr's own root is
 * known to be the same one next time. */
static bool was_just_searched(struct name_sources *sources, const struct debug_search *search)
{
	if (!file_root__is_own(search->origin.root))
		return false;
	const uint64_t place = hash_bytes(search->path, strlen(search->path)) + search->origin.uid;

	if (place == sources->searched_place && clock_now() < sources->search_again_at)
		return true;
	sources->searched_place = place;
	sources->search_again_at = clock_now() + SEARCH_PAUSE;
	return false;
}

bool name_sources__open(struct name_sources *sources, struct binary *binary,
			const struct debug_search *search)
{
	if (binary != sources->binary) {
		name_sources__close(sources);
		sources->binary = binary ? binary__get(binary) : NULL;
	}
	if (sources->debug.binary && !binary__is_intact(sources->debug.binary))
		close_debug_files(sources);
	if ((debug_file_has_dwarf(sources) && !lacks_supplement(sources)) ||
	    was_just_searched(sources, search))
		return false;
	if (!debug_file_has_dwarf(sources))
		seek_debug_file(sources, search);
	seek_supplement(sources, search);
	return note_files(sources);
}

bool name_sources__has_debug_file(const struct name_sources *sources)
{
	return sources->debug.binary;
}

const char *name_sources__wanted(const struct name_sources *sources)
{
	if (lacks_supplement(sources))
		return sources->link->id;
	return !debug_file_has_dwarf(sources) && *sources->build_id ? sources->build_id : NULL;
}

bool name_sources__supply(struct name_sources *sources, int fd, const struct debug_search *search)
{
	struct debug_file file = { 0 };

	if (binary__open(fd, &file.binary))
		return false;
	if (lacks_supplement(sources) && supplement_link__matches(sources->link, file.binary)) {
		take_supplement(sources, file);
	} else if (strcmp(binary__build_id(file.binary), sources->build_id) == 0) {
		take_debug_file(sources, file);
		seek_supplement(sources, search);
	} else {
		log_warning("debuginfod sent a file of another build for %s; it is not used.",
			    search->path);
		debug_file__close(&file);
		return false;
	}
	note_files(sources);
	return true;
}

/* The file with the symbols of that source, or NULL. */
static struct binary *file_of(struct name_sources *sources, enum symbol_source source)
{
	if (source == DEBUG_FILE_SYMBOLS)
		return sources->debug.binary != sources->binary ? sources->debug.binary : NULL;
	if (source != MINI_SYMBOLS || !sources->binary)
		return sources->binary;
	if (!sources->sought_mini)
		sources->mini = binary__open_mini_debug_info(sources->binary);
	sources->sought_mini = true;
	return sources->mini;
}

static struct code_extent extent_by_cfi(struct name_sources *sources, uint64_t address)
{
	struct cfi_function function;

	if (sources->binary && !sources->cfi)
		sources->cfi = cfi__new(sources->binary);
	if (!sources->cfi || cfi__find(sources->cfi, address, &function))
		return (struct code_extent){ 0 };
	return (struct code_extent){ .start = function.start, .end = function.end };
}

static uint64_t function_start(struct name_sources *sources, uint64_t address)
{
	return extent_by_cfi(sources, address).start;
}

/*
 * A label has no size, and the code after it may be another function's, whose symbol was stripped.
 * Unwind data tells where a function begins. Without any, only a full table can be trusted.
 */
static bool label_reaches(struct name_sources *sources, enum symbol_source source, uint64_t label,
			  uint64_t address)
{
	const uint64_t start = function_start(sources, address);

	return start ? start <= label : source != DYNAMIC_SYMBOLS || address == label;
}

/* NULL if the source has no file. */
static struct symbol_table *table_of(struct name_sources *sources, enum symbol_source source)
{
	struct binary *file = file_of(sources, source);
	struct symbol_table **table = &sources->symbols[source];

	if (file && !*table)
		*table = symbol_table__read(file,
					    source == DYNAMIC_SYMBOLS ? SHT_DYNSYM : SHT_SYMTAB);
	return file ? *table : NULL;
}

/* By the unwind data or, where there is none, by the instructions before it. */
static bool label_is_within(struct name_sources *sources, uint64_t label, uint64_t earlier)
{
	const uint64_t start = function_start(sources, label);

	return start ? start < label
		     : sources->binary && code_runs_into(sources->binary, earlier, label);
}

static bool find_in(struct name_sources *sources, enum symbol_source source, uint64_t address,
		    struct string_pool *strings, struct symbol *symbol)
{
	struct symbol_table *table = table_of(sources, source);
	struct binary *file = file_of(sources, source);

	if (!table || !symbol_table__find(table, file, address, strings, symbol) ||
	    (!symbol->has_size && !label_reaches(sources, source, symbol->start, address)))
		return false;
	struct symbol earlier = *symbol;

	/* A jump may pass over several labels, and lead from any of the stretches between them. */
	for (unsigned i = 0; i < MOST_LABELS && earlier.is_local_label; i++) {
		if (!symbol_table__find(table, file, earlier.start - 1, strings, &earlier) ||
		    earlier.has_size)
			break;
		earlier.end = symbol->end;
		if (label_is_within(sources, symbol->start, earlier.start))
			*symbol = earlier;
	}
	return true;
}

/* Without a name if there is none. */
static struct symbol find_symbol(struct name_sources *sources, uint64_t address,
				 struct string_pool *strings)
{
	struct symbol symbol;

	for (enum symbol_source source = 0; source < SYMBOL_SOURCE_COUNT; source++)
		if (find_in(sources, source, address, strings, &symbol))
			return symbol;
	return (struct symbol){ 0 };
}

const char *name_sources__public_name(struct name_sources *sources, const char *name,
				      struct string_pool *strings)
{
	if (!is_private_to_libc(name))
		return name;
	for (enum symbol_source source = 0; source <= OWN_SYMBOLS; source++) {
		struct symbol_table *table = table_of(sources, source);
		struct symbol symbol;
		uint64_t address;

		if (table &&
		    symbol_table__find_private(table, file_of(sources, source), name, &address) &&
		    find_in(sources, source, address, strings, &symbol) && !symbol.is_folded) {
			name = symbol.name;
			break;
		}
	}
	return text_starts_with(name, "__GI_") && name[strlen("__GI_")] ? name + strlen("__GI_")
									: name;
}

static const char *find_stub(struct name_sources *sources, uint64_t address,
			     struct string_pool *strings)
{
	struct plt_target target;

	if (!plt__find(&sources->plt, sources->binary, address, strings, &target))
		return NULL;
	const char *name = target.name ?: find_symbol(sources, target.resolver, strings).name;
	AUTO_FREE char *stub = name ? string_format("%s@plt", name) : NULL;

	return stub ? string_pool__keep(strings, stub) : NULL;
}

static struct go_table *go_table_of(struct name_sources *sources)
{
	if (sources->binary && !sources->sought_go)
		sources->go = go_table__open(sources->binary);
	sources->sought_go = true;
	return sources->go;
}

struct code_extent name_sources__extent(struct name_sources *sources, uint64_t address,
					struct string_pool *strings)
{
	struct go_frame go;

	if (go_table_of(sources) && go_table__frame(sources->go, address, &go))
		return (struct code_extent){ go.entry, go.end,
					     string_pool__keep(strings, go.name) };
	if (sources->binary && plt_contains(sources->binary, address))
		return (struct code_extent){ .symbol = find_stub(sources, address, strings) };
	const struct symbol symbol = find_symbol(sources, address, strings);
	struct code_extent extent =
		symbol.has_size ? (struct code_extent){ 0 } : extent_by_cfi(sources, address);

	if (!extent.end)
		extent = (struct code_extent){ .start = symbol.start, .end = symbol.end };
	extent.symbol = symbol.name;
	return extent;
}

struct table_name name_sources__find(struct name_sources *sources, uint64_t address,
				     struct string_pool *strings, struct source_frame *frames)
{
	const size_t count =
		go_table_of(sources) ? go_table__name(sources->go, address, strings, frames) : 0;

	if (count)
		return (struct table_name){ .count = count, .is_final = true };
	const bool is_stub = sources->binary && plt_contains(sources->binary, address);
	const struct symbol symbol =
		is_stub ? (struct symbol){ .name = find_stub(sources, address, strings) }
			: find_symbol(sources, address, strings);

	frames[0] = (struct source_frame){ .symbol = symbol.name, .file = "" };
	/* DWARF has the lines and inlined functions of just one of the functions that were folded.
	 */
	return (struct table_name){ .count = symbol.name != NULL,
				    .function_start =
					    symbol.name ? 0 : function_start(sources, address),
				    .is_final = is_stub || symbol.is_folded };
}

void name_sources__look_in_dwarf(struct name_sources *sources, const struct dwarf_lookup *lookup)
{
	if (!sources->dwarf)
		sources->dwarf = dwarf__new(sources->debug.binary, sources->supplement.binary);
	if (dwarf__lookup(sources->dwarf, lookup) == 0)
		return;
	log_warning(
		"the DWARF of %s takes too much time or memory, so the rest of its code is named without lines.",
		lookup->search->path);
	sources->dwarf_is_hostile = true;
	dwarf__free(TAKE(sources->dwarf));
}
