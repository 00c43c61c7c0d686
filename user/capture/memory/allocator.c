#include "capture/memory/allocator.h"

#include "base/text.h"
#include "binary/elf_tables.h"
#include "capture/memory/function_exits.h"

enum {
	MOST_SYMBOLS = 1 << 22,
	MOST_FUNCTIONS = 256,
	MOST_SITES = 1024,
	LONGEST_SLIDE = 6, /* In instructions. */
};

struct function {
	uint64_t address;
	enum site_role role;
};

struct survey {
	struct allocator *allocator;
	VECTOR(struct function) functions;
	struct code_map map;
	bool has_malloc, has_free, has_mmap, is_loader;
};

static enum site_role role_of_c_name(const char *name)
{
	static const struct {
		const char *name;
		enum site_role role;
	} known[] = {
		{ "malloc", ROLE_MALLOC },
		{ "valloc", ROLE_MALLOC },
		{ "pvalloc", ROLE_MALLOC },
		{ "mallocx", ROLE_MALLOC },
		{ "calloc", ROLE_CALLOC },
		{ "memalign", ROLE_MEMALIGN },
		{ "aligned_alloc", ROLE_MEMALIGN },
		{ "posix_memalign", ROLE_POSIX_MEMALIGN },
		{ "realloc", ROLE_REALLOC },
		{ "rallocx", ROLE_REALLOC },
		{ "reallocarray", ROLE_REALLOCARRAY },
		{ "free", ROLE_FREE },
		{ "cfree", ROLE_FREE },
		{ "free_sized", ROLE_FREE },
		{ "free_aligned_sized", ROLE_FREE },
		{ "dallocx", ROLE_FREE },
		{ "sdallocx", ROLE_FREE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (strcmp(name, known[i].name) == 0)
			return known[i].role;
	return ROLE_NONE;
}

/* Those that only mimalloc and tcmalloc have, without their prefixes. */
static enum site_role role_of_extension(const char *name)
{
	static const char *const like_malloc[] = {
		"zalloc", "malloc_small", "zalloc_small", "malloc_aligned", "zalloc_aligned",
		"new",	  "newarray",	  "new_nothrow",  "new_aligned",    "newarray_nothrow",
	};

	for (size_t i = 0; i < ARRAY_SIZE(like_malloc); i++)
		if (strcmp(name, like_malloc[i]) == 0)
			return ROLE_MALLOC;
	if (strcmp(name, "mallocn") == 0 || strcmp(name, "calloc_aligned") == 0)
		return ROLE_CALLOC;
	if (strcmp(name, "realloc_aligned") == 0)
		return ROLE_REALLOC;
	return text_starts_with(name, "free_size") || strcmp(name, "free_aligned") == 0 ||
			       text_starts_with(name, "delete")
		       ? ROLE_FREE
		       : ROLE_NONE;
}

/* The standard's forms of the global operators, which leaves out those that take a place. */
static enum site_role role_of_operator(const char *name)
{
	const bool is_new = text_starts_with(name, "_Znwm") || text_starts_with(name, "_Znam");

	if (!is_new && !text_starts_with(name, "_ZdlPv") && !text_starts_with(name, "_ZdaPv"))
		return ROLE_NONE;
	name += is_new ? strlen("_Znwm") : strlen("_ZdlPv");
	name += !is_new && *name == 'm';
	name += text_starts_with(name, "St11align_val_t") ? strlen("St11align_val_t") : 0;
	if (*name && strcmp(name, "RKSt9nothrow_t") != 0)
		return ROLE_NONE;
	return is_new ? ROLE_MALLOC : ROLE_FREE;
}

static enum site_role role_of(const char *name)
{
	if (text_starts_with(name, "mi_") || text_starts_with(name, "tc_"))
		return role_of_c_name(name + 3) ?: role_of_extension(name + 3);
	if (text_starts_with(name, "je_"))
		return role_of_c_name(name + strlen("je_"));
	if (text_starts_with(name, "_rjem_")) /* jemalloc, as Rust programs link it. */
		return role_of_c_name(name + strlen("_rjem_"));
	return text_starts_with(name, "_Z") ? role_of_operator(name) : role_of_c_name(name);
}

/* jemalloc's, mimalloc's and tcmalloc's. They also run outside any call, as the program starts. */
static bool maps_for_allocator(const char *name)
{
	static const char *const starts[] = {
		"os_pages_map", "je_pages_",	  "_rjem_je_pages_",	   "mi_unix_mmap",
		"unix_mmap",	"_mi_prim_alloc", "_ZN16MmapSysAllocator",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (*name == *starts[i] && text_starts_with(name, starts[i]))
			return true;
	return false;
}

static void take_symbol(struct survey *survey, const struct elf_symbol *symbol, const char *name,
			bool is_export)
{
	const enum site_role role = symbol->type == STT_FUNC ? role_of(name) : ROLE_NONE;

	survey->has_mmap |= strcmp(name, "mmap") == 0;
	survey->is_loader |= strcmp(name, "__tls_get_addr") == 0;
	/* With only the operators, it passes their calls on to another file's malloc. */
	if (!text_starts_with(name, "_Z")) {
		survey->has_malloc |= role == ROLE_MALLOC;
		survey->has_free |= role == ROLE_FREE;
	}
	if (survey->allocator->mappers.count < MOST_FUNCTIONS && maps_for_allocator(name))
		vector_push(&survey->allocator->mappers,
			    (struct code_range){ symbol->address, symbol->size });
	if (returns_first_argument(name))
		table__put(&survey->map.copiers, symbol->address, 0, true);
	else if (is_export && symbol->type == STT_FUNC && symbol->address)
		table__put(&survey->map.exports, hash_bytes(name, strlen(name)), 0,
			   symbol->address);
	if (!role || survey->functions.count == MOST_FUNCTIONS ||
	    table__get(&survey->map.entries, symbol->address, 0))
		return;
	table__put(&survey->map.entries, symbol->address, 0, symbol->size + 1);
	vector_push(&survey->functions, (struct function){ symbol->address, role });
}

static void read_symbols(struct survey *survey, struct binary *binary,
			 const struct elf_section *section)
{
	const struct elf_layout *layout = binary__layout(binary);
	struct section_reader *symbols = section_reader__new(binary, section);
	struct section_reader *names =
		section_reader__new(binary, elf_section__linked(layout, section));
	struct elf_symbol symbol;

	for (size_t i = 1; i < MOST_SYMBOLS && elf_symbol__read(layout, symbols, i, &symbol); i++) {
		const char *name =
			symbol.section && (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC)
				? section_reader__string(names, symbol.name)
				: NULL;

		if (name)
			take_symbol(survey, &symbol, name, section->type == SHT_DYNSYM);
	}
	section_reader__free(symbols);
	section_reader__free(names);
}

static void add_site(struct allocator *allocator, const struct binary *binary, uint64_t address,
		     enum site_role role)
{
	const struct elf_segment *segment = elf_layout__segment_at(binary__layout(binary), address);

	/* A probe anywhere else would damage data. */
	if (!segment || !(segment->flags & PF_X) || allocator->sites.count == MOST_SITES)
		return;
	const uint64_t offset = address - segment->address + segment->offset;

	vector_for_each(site, &allocator->sites)
		if (site->offset == offset)
			return;
	vector_push(&allocator->sites, (struct allocator_site){ offset, role });
}

/* The kernel does these itself. Any other takes a second trap, to be stepped over. */
static bool is_emulated(const struct machine *machine, const struct instruction *instruction)
{
	const bool is_push = machine->link == REGISTER_NONE && instruction->effect_count == 2 &&
			     instruction->effects[0].kind == EFFECT_STORE &&
			     instruction->effects[0].subject != REGISTER_NONE;

	return is_push || instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

static bool keeps_arguments(const struct machine *machine, const struct instruction *instruction)
{
	/* x86-64's first three are rdi, rsi and rdx. */
	const uint64_t arguments = machine == &machine_x86_64 ? 0x32 : 0x7;
	uint64_t changed = instruction->clobbered;

	for (unsigned i = 0; i < instruction->effect_count; i++) {
		if (instruction->effects[i].kind == EFFECT_STORE)
			return false;
		changed |= REGISTER_BIT(instruction->effects[i].subject);
	}
	return !(changed & (arguments | machine->callee_saved | REGISTER_BIT(machine->sp)));
}

/* Where a probe sees what it would at the function's first instruction, at the least cost. */
static uint64_t cheapest_entry(struct code_map *map, uint64_t start)
{
	struct instruction instruction;
	uint64_t address = start;

	for (int i = 0; i < LONGEST_SLIDE && code__decode(&map->code, address, &instruction); i++) {
		if (i &&
		    (table__get(&map->targets, address, 0) ||
		     table__get(&map->entries, address, 0) || table__get(&map->exits, address, 0)))
			break;
		if (is_emulated(map->code.machine, &instruction))
			return address;
		if ((instruction.flow != FLOW_NEXT && instruction.flow != FLOW_PADDING) ||
		    !keeps_arguments(map->code.machine, &instruction))
			break;
		address += instruction.size;
	}
	return start;
}

static void add_sites(struct allocator *allocator, struct survey *survey, struct binary *binary)
{
	struct code_map *map = &survey->map;

	map->code = (struct code){ .binary = binary,
				   .machine = machine__of(binary__architecture(binary)) };
	if (!map->code.machine)
		return;
	vector_for_each(function, &survey->functions)
		code_map__follow(map, function->address, function->role != ROLE_FREE);
	if (map->code.is_unreadable)
		return;
	vector_for_each(function, &survey->functions)
		if (!table__get(&map->exits, function->address, 0))
			add_site(allocator, binary, cheapest_entry(map, function->address),
				 function->role);
	table_for_each(exit, &map->exits)
		add_site(allocator, binary, exit->key1, exit->value);
}

static void survey__free(struct survey *survey)
{
	vector_free(&survey->functions);
	code_map__free(&survey->map);
}

void allocator__read(struct allocator *allocator, struct binary *binary)
{
	const struct elf_layout *layout = binary__layout(binary);
	AUTO(survey__free) struct survey survey = { .allocator = allocator };
	bool has_read[2] = { false, false };

	vector_for_each(section, &layout->sections) {
		const bool is_dynamic = section->type == SHT_DYNSYM;

		if (!layout->is_64_bit || (!is_dynamic && section->type != SHT_SYMTAB) ||
		    has_read[is_dynamic])
			continue;
		has_read[is_dynamic] = true;
		read_symbols(&survey, binary, section);
	}
	const bool is_allocator = survey.has_malloc && survey.has_free;
	const bool is_library = has_read[true] && !elf_layout__segment(layout, PT_INTERP);

	if (is_allocator)
		add_sites(allocator, &survey, binary);
	/* One that has an mmap of its own serves the program with that too. */
	allocator->maps_for_itself =
		is_library && (is_allocator ? !survey.has_mmap : survey.is_loader);
}

void allocator__add_function(struct allocator *allocator, struct binary *binary, uint64_t address,
			     enum site_role role)
{
	AUTO(survey__free) struct survey survey = { 0 };

	vector_push(&survey.functions, (struct function){ address, role });
	add_sites(allocator, &survey, binary);
}

void allocator__free(struct allocator *allocator)
{
	vector_free(&allocator->sites);
	vector_free(&allocator->mappers);
}
