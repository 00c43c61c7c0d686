#include "binary/symbol_table.h"

#include "base/search.h"
#include "base/text.h"
#include "binary/ada_names.h"
#include "binary/aliases.h"
#include "binary/block_cache.h"
#include "binary/elf_tables.h"

enum {
	MOST_SYMBOLS = 1 << 22,
	MOST_SYMBOLS_OF_LIBC = 1 << 16,
	/* How far back to look for a function that encloses others, and among aliases. */
	MOST_NEIGHBOURS = 64,
	LONGEST_LABEL = 256,
	USUAL_NAME = 128,
	LONGEST_NAME = 1 << 16,
	LARGEST_FUNCTION = (1 << 27) - 1,
};

struct function {
	uint64_t start;
	uint32_t name;
	uint32_t size : 27;
	uint32_t has_size : 1;
	uint32_t is_local : 1;
	uint32_t is_weak : 1;
	uint32_t is_plain : 1; /* STT_FUNC. */
};

struct symbol_table {
	VECTOR(struct function) functions; /* By start, then the largest first. */
	struct elf_section names;
	bool linker_folds;
	struct ada_units ada;
	struct table private_names; /* From a hash to an index plus 1. */
	bool has_private_names;
};

static bool is_local_label(const struct function *function)
{
	return function->is_local && !function->is_plain && !function->has_size;
}

/* The bytes from a symbol to the end of the code that it is in; 0 if it is in none. */
static uint64_t room_after(const struct elf_layout *layout, const struct elf_symbol *symbol)
{
	if (layout->lacks_section_headers) {
		const struct elf_segment *segment = elf_layout__segment_at(layout, symbol->address);

		/* A segment of code may hold data too, and labels that mark its parts. */
		return segment && (segment->flags & PF_X) && symbol->type != STT_NOTYPE &&
				       symbol->section != SHN_UNDEF &&
				       symbol->section < SHN_LORESERVE
			       ? segment->size - (symbol->address - segment->address)
			       : 0;
	}
	if (symbol->section >= layout->sections.count)
		return 0;
	const struct elf_section *section = &layout->sections.items[symbol->section];
	const uint64_t offset = symbol->address - section->address;

	return (section->flags & SHF_EXECINSTR) && offset < section->size ? section->size - offset
									  : 0;
}

static void add_function(struct symbol_table *table, const struct elf_layout *layout,
			 const struct elf_symbol *symbol)
{
	const uint64_t room = room_after(layout, symbol);

	if (!symbol->name || !room ||
	    (symbol->type != STT_FUNC && symbol->type != STT_GNU_IFUNC &&
	     symbol->type != STT_NOTYPE))
		return;
	vector_push(&table->functions,
		    (struct function){ .start = symbol->address,
				       .name = symbol->name,
				       .size = MIN(symbol->size ?: room, LARGEST_FUNCTION),
				       .has_size = symbol->size != 0,
				       .is_local = symbol->binding == STB_LOCAL,
				       .is_weak = symbol->binding == STB_WEAK,
				       .is_plain = symbol->type == STT_FUNC });
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->has_size, a->has_size)
		       ?: COMPARE(b->size, a->size) ?: COMPARE(a->name, b->name);
}

/* Labels within a function are not functions, and any other ends where the next symbol begins. */
static void settle_labels(struct symbol_table *table)
{
	struct function *all = table->functions.items;
	uint64_t covered_until = 0;
	size_t kept = 0, unsettled = 0;

	for (size_t i = 0; i < table->functions.count; i++) {
		if (!all[i].has_size && all[i].start < covered_until)
			continue;
		if (all[i].has_size)
			covered_until = MAX(covered_until, all[i].start + all[i].size);
		for (; unsettled < kept && all[unsettled].start < all[i].start; unsettled++)
			if (!all[unsettled].has_size)
				all[unsettled].size = MIN(all[unsettled].size,
							  all[i].start - all[unsettled].start);
		all[kept++] = all[i];
	}
	table->functions.count = kept;
}

/* Arm marks code and data with "$x" and "$d". A local label is ".L1" to gas, "f.loop" to nasm. */
static bool is_marker(struct section_reader *names, const struct elf_symbol *symbol)
{
	if (symbol->type != STT_NOTYPE || symbol->size || symbol->binding != STB_LOCAL)
		return false;
	const struct cursor view = section_reader__view(names, symbol->name, LONGEST_LABEL);
	const char *name = (const char *)view.bytes;

	return view.failed || *name == '$' || memchr(name, '.', strnlen(name, view.size));
}

static void read_functions(struct symbol_table *table, struct binary *binary,
			   const struct elf_section *section)
{
	const struct elf_layout *layout = binary__layout(binary);
	struct section_reader *symbols = section_reader__new(binary, section);
	struct section_reader *names = section_reader__new(binary, &table->names);
	struct elf_symbol symbol;

	for (size_t i = 1; i < MOST_SYMBOLS && elf_symbol__read(layout, symbols, i, &symbol); i++)
		if (!is_marker(names, &symbol))
			add_function(table, layout, &symbol);
	section_reader__free(symbols);
	section_reader__free(names);
	vector_sort(&table->functions, compare_functions);
	settle_labels(table);
}

struct symbol_table *symbol_table__read(struct binary *binary, uint32_t type)
{
	const struct elf_layout *layout = binary__layout(binary);
	struct symbol_table *table = NEW(struct symbol_table);

	vector_for_each(section, &layout->sections) {
		const struct elf_section *names = elf_section__linked(layout, section);
		struct section_storage storage;

		if (section->type != type || binary__section_storage(binary, names, &storage) ||
		    storage.compression)
			continue;
		table->names = *names;
		table->names.name = ""; /* The binary's copy may go first. */
		read_functions(table, binary, section);
		table->linker_folds = linker_may_fold(binary);
		break;
	}
	return table;
}

void symbol_table__free(struct symbol_table *table)
{
	if (!table)
		return;
	vector_free(&table->functions);
	ada_units__free(&table->ada);
	table__free(&table->private_names);
	free(table);
}

size_t symbol_table__footprint(const struct symbol_table *table)
{
	if (!table)
		return 0;
	return table->functions.capacity * sizeof(struct function) +
	       (table->private_names.capacity + table->ada.roots.capacity) *
		       sizeof(struct table_entry);
}

/* The caller frees it. NULL if it cannot be read, or has no end. */
static char *read_name(const struct symbol_table *table, struct binary *binary, uint32_t offset)
{
	const uint64_t room = offset < table->names.size ? table->names.size - offset : 0;
	AUTO_FREE char *name = NULL;

	for (size_t size = 0, part; size < MIN(room, LONGEST_NAME); size += part) {
		part = MIN(MAX(size, USUAL_NAME), room - size);
		name = memory_resize(name, size + part, 1);
		if (block_cache__read(binary, table->names.offset + offset + size, name + size,
				      part))
			break;
		if (memchr(name + size, 0, part))
			return TAKE(name);
	}
	return NULL;
}

/* Reads the names of the innermost symbols that cover the address. Gives how many there are. */
static size_t find_aliases(const struct symbol_table *table, struct binary *binary,
			   uint64_t address, struct alias *aliases, struct symbol *symbol)
{
	const size_t end = FIRST_INDEX_WHERE(i, table->functions.count,
					     table->functions.items[i].start > address);
	size_t count = 0;

	for (size_t i = end; i > 0 && end - i < MOST_NEIGHBOURS; i--) {
		const struct function *function = &table->functions.items[i - 1];

		if (count && function->start != symbol->start)
			break;
		AUTO_FREE char *name = address - function->start < function->size
					       ? read_name(table, binary, function->name)
					       : NULL;

		if (!name || !*name || *name == '@')
			continue;
		char *version = strchrnul(name, '@');
		const bool is_superseded = *version && version[1] != '@';

		*version = 0;
		aliases[count++] =
			(struct alias){ .name = TAKE(name),
					.is_local = function->is_local,
					.is_weak = function->is_weak,
					.is_superseded = is_superseded,
					.is_function = function->is_plain && function->has_size };
		*symbol =
			(struct symbol){ .start = function->start,
					 .end = function->start + function->size,
					 .has_size = function->has_size,
					 .is_local_label = is_local_label(function) &&
							   (count == 1 || symbol->is_local_label) };
	}
	return count;
}

bool symbol_table__find(struct symbol_table *table, struct binary *binary, uint64_t address,
			struct string_pool *strings, struct symbol *symbol)
{
	struct alias aliases[MOST_NEIGHBOURS];
	const size_t count = find_aliases(table, binary, address, aliases, symbol);

	if (!count)
		return false;
	AUTO_FREE char *name =
		aliases_choose(aliases, count, table->linker_folds, &symbol->is_folded);
	AUTO_FREE char *decoded =
		!symbol->is_folded && ada_units__have(&table->ada, binary, &table->names, name)
			? ada_name(name)
			: NULL;

	symbol->name = string_pool__keep(strings, decoded ?: name);
	for (size_t i = 0; i < count; i++)
		free(aliases[i].name);
	return true;
}

bool is_private_to_libc(const char *name)
{
	return text_starts_with(name, "__GI_") || text_starts_with(name, "__libc_") ||
	       text_starts_with(name, "_IO_");
}

static void index_private_names(struct symbol_table *table, struct binary *binary)
{
	struct section_reader *names = section_reader__new(binary, &table->names);

	for (size_t i = 0; i < MIN(table->functions.count, MOST_SYMBOLS_OF_LIBC); i++) {
		const char *name = section_reader__string(names, table->functions.items[i].name);

		if (name && is_private_to_libc(name))
			table__put(&table->private_names, hash_bytes(name, strlen(name)), 0, i + 1);
	}
	section_reader__free(names);
	table->has_private_names = true;
}

bool symbol_table__find_private(struct symbol_table *table, struct binary *binary, const char *name,
				uint64_t *address)
{
	if (!table->has_private_names)
		index_private_names(table, binary);
	const uint64_t number =
		table__get(&table->private_names, hash_bytes(name, strlen(name)), 0);

	if (number)
		*address = table->functions.items[number - 1].start;
	return number;
}
