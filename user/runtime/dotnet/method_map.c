#include "runtime/dotnet/method_map.h"

#include "base/search.h"
#include "base/text.h"
#include "runtime/dotnet/precompiled.h"

#define MOST_BYTES (64 * MIB)
#define LARGEST_METHOD (4 * MIB)
#define LARGEST_DESCRIPTOR (256 * KIB)
#define FARTHEST_NAME (64 * MIB) /* From the start of its image. */

enum {
	WORD = 8,
	PAGE = 4096,
	/* The map of ranges is a tree by address, whose leaves are lists of fragments. */
	HIGHEST_LEVEL_SHIFT = 49,
	LOWEST_LEVEL_SHIFT = 17,
	LEVEL_BITS = 8,
	MOST_FRAGMENTS = 64,
	MOST_KEPT_RANGES = 256,
	RANGE_MAY_BE_FREED = 1,
	RANGE_IS_HEAP = 2,
	RANGE_HAS_STUBS = 4,
	HEAP_MAP_BASE = 32,
	HEAP_MAP = 40,
	BYTES_PER_NIBBLE = 32,
	BYTES_PER_MAP_WORD = 8 * BYTES_PER_NIBBLE,
	MAP_WORDS_AT_ONCE = 64,
	LAST_KIND_OF_STUB = 15,
	HEADER_METHOD = 24,
	HEADER_FUNCTION_COUNT = 32,
	HEADER_FUNCTIONS = 36,
	CHUNK_BYTES = 24,
	CHUNK_TOKENS = 18,
	TOKEN_PART_BITS = 12,
	METHOD_KINDS = 7,
	METHOD_IS_DYNAMIC = 7,
	TYPE_FLAGS = 8,
	TYPE_VIRTUAL_COUNT = 12,
	TYPE_MODULE = 24,
	TYPE_CANONICAL = 40,
	TYPE_SLOTS = 48,
	TYPE_HAS_OWN_MODULE = 0x10,
	MODULE_NAME_IN_8 = 0x108,
};

struct code_range {
	uint64_t start, end;
	uint32_t flags, unused;
	uint64_t manager, module, heap;
};

struct assembly {
	struct image image;
	struct precompiled code;
	bool is_open, has_read_code, has_code;
};

enum assembly_key {
	BY_BASE,
	BY_MODULE,
};

void method_map__free(struct method_map *map)
{
	table_for_each(entry, &map->assemblies)
		if (entry->key2 == BY_BASE) {
			struct assembly *assembly = table_entry__pointer(entry);

			precompiled__free(&assembly->code);
			free(assembly);
		}
	table__free(&map->assemblies);
	string_pool__free(&map->names);
	vector_free(&map->ranges);
	free(TAKE(map->blocks));
	map->bytes = 0;
}

bool method_map__is_full(const struct method_map *map)
{
	return map->bytes > MOST_BYTES;
}

static uint32_t intern(struct method_map *map, const char *name)
{
	const size_t count = map->names.strings.count;
	const uint32_t id = string_pool__intern(&map->names, name);

	map->bytes += id > count ? strlen(name) : 0;
	return id;
}

static uint64_t word_at(const struct method_map *map, uint64_t address)
{
	return process_memory__number(map->memory, address, WORD);
}

/* Returns FOUND_FUNCTION for any range. A pointer's lowest bit marks what may be freed. */
static enum code_finding read_range(const struct method_map *map, uint64_t address,
				    struct code_range *range)
{
	uint64_t node = word_at(map, map->bias + map->layout->globals);

	if (!node)
		return FOUND_UNREADABLE;
	for (int shift = HIGHEST_LEVEL_SHIFT; node && shift >= LOWEST_LEVEL_SHIFT;
	     shift -= LEVEL_BITS)
		if (!process_memory__read(map->memory,
					  (node & ~1ULL) +
						  (uint64_t)(uint8_t)(address >> shift) * WORD,
					  &node, WORD))
			return FOUND_UNREADABLE;
	for (int i = 0; node && i < MOST_FRAGMENTS; i++) {
		struct {
			uint64_t next, start, end, range;
		} fragment;

		if (!process_memory__read(map->memory, node & ~1ULL, &fragment, sizeof(fragment)))
			return FOUND_UNREADABLE;
		if (fragment.start <= address && address < fragment.end)
			return process_memory__read(map->memory, fragment.range, range,
						    sizeof(*range))
				       ? FOUND_FUNCTION
				       : FOUND_UNREADABLE;
		node = fragment.next;
	}
	return node ? FOUND_UNREADABLE : FOUND_NOTHING;
}

static enum code_finding find_range(struct method_map *map, uint64_t address,
				    struct code_range *range)
{
	vector_for_each(kept, &map->ranges)
		if (kept->start <= address && address < kept->end) {
			*range = *kept;
			return FOUND_FUNCTION;
		}
	const enum code_finding finding = read_range(map, address, range);

	if (finding == FOUND_FUNCTION && !(range->flags & RANGE_MAY_BE_FREED) &&
	    map->ranges.count < MOST_KEPT_RANGES)
		vector_push(&map->ranges, *range);
	return finding;
}

/* Only for an image that is never unloaded. NULL if it is none. */
static struct assembly *assembly_at(struct method_map *map, uint64_t base)
{
	struct assembly *assembly = table__get_pointer(&map->assemblies, base, BY_BASE);

	if (!assembly) {
		assembly = NEW(struct assembly);
		assembly->is_open = image__open(&assembly->image, map->memory, base);
		assembly->image.cache = map->blocks = map->blocks ?: NEW(struct block_cache);
		table__put_pointer(&map->assemblies, base, BY_BASE, assembly);
	}
	return assembly->is_open ? assembly : NULL;
}

/* The offset depends on the size of the C library's mutex, so it is taken from the runtime's JSON.
 */
static uint64_t described_module_base(const struct method_map *map)
{
	const uint64_t descriptor = map->bias + map->layout->descriptor;
	const size_t size = MIN(process_memory__number(map->memory, descriptor + 12, 4),
				(uint64_t)LARGEST_DESCRIPTOR);
	AUTO_FREE char *text = memory_new(size + 1, 1);

	if (!process_memory__read(map->memory, word_at(map, descriptor + 16), text, size))
		return 0;
	const char *type = strstr(text, "\"Module\":{");
	const char *member = type ? strstr(type, "\"Base\":") : NULL;

	return member ? strtoul(member + strlen("\"Base\":"), NULL, 10) : 0;
}

/* .NET 8 describes nothing, but a module's name lies in its image, which begins on a page. */
static uint64_t base_before_name(struct method_map *map, uint64_t name)
{
	struct code_range range;
	struct image image;
	uint64_t base =
		find_range(map, name, &range) == FOUND_FUNCTION ? range.start : name / PAGE * PAGE;

	for (uint16_t magic;
	     name - base < FARTHEST_NAME && process_memory__read(map->memory, base, &magic, 2);
	     base -= PAGE)
		if (memcmp(&magic, "MZ", 2) == 0 && image__open(&image, map->memory, base) &&
		    name - image.strings < image.strings_size)
			return base;
	return 0;
}

static uint64_t base_of_module(struct method_map *map, uint64_t module)
{
	if (map->layout->descriptor) {
		map->module_base = map->module_base ?: described_module_base(map);
		return map->module_base ? word_at(map, module + map->module_base) : 0;
	}
	/* There, glibc's mutex is a word longer, but not musl's. */
	const uint64_t base =
		map->layout->architecture == ARCHITECTURE_ARM64
			? base_before_name(map, word_at(map, module + MODULE_NAME_IN_8 + WORD))
			: 0;

	return base ?: base_before_name(map, word_at(map, module + MODULE_NAME_IN_8));
}

/*
 * In .NET 8, an instance of a generic type has the module of its arguments. If its own is another,
 * that is in the next free optional slot. Two of those come before the virtual methods' tables.
 */
static uint64_t module_of_type(const struct method_map *map, uint64_t type)
{
	if (map->layout->version > 8)
		return word_at(map, type + TYPE_MODULE);
	const uint64_t canonical = word_at(map, type + TYPE_CANONICAL);

	if (canonical % 4)
		type = canonical / 4 * 4;
	const unsigned flags = process_memory__number(map->memory, type + TYPE_FLAGS, 2);
	const unsigned used = flags % TYPE_HAS_OWN_MODULE;
	uint64_t slot = used == 2 ? 0 : __builtin_popcount(used);

	if (!(flags & TYPE_HAS_OWN_MODULE))
		return word_at(map, type + TYPE_MODULE);
	if (slot >= 2)
		slot += (process_memory__number(map->memory, type + TYPE_VIRTUAL_COUNT, 2) + 7) / 8;
	return word_at(map, type + TYPE_SLOTS + slot * WORD);
}

static void name_in_image(struct method_map *map, const struct image *image, uint32_t row,
			  struct dotnet_function *function)
{
	AUTO(buffer__free) struct buffer name = { 0 };
	AUTO(buffer__free) struct buffer file = { 0 };

	if (!image__name_method(image, row, &name) || !image__name_file(image, &file))
		return;
	function->name = intern(map, buffer__string(&name));
	function->file = intern(map, buffer__string(&file));
}

static void name_in_module(struct method_map *map, uint64_t module, uint32_t row,
			   struct dotnet_function *function)
{
	struct image image;

	if (function->may_be_freed) {
		if (image__open(&image, map->memory, base_of_module(map, module)))
			name_in_image(map, &image, row, function);
		return;
	}
	/* A module that was made at run time has no image. */
	const uint64_t base = table__get(&map->assemblies, module, BY_MODULE)
				      ?: base_of_module(map, module) ?: 1;
	const struct assembly *assembly = assembly_at(map, base);

	table__put(&map->assemblies, module, BY_MODULE, base);
	if (assembly)
		name_in_image(map, &assembly->image, row, function);
}

/* Methods are described in chunks, each with their type and the high bits of their rows. */
static void name_method(struct method_map *map, uint64_t method, struct dotnet_function *function)
{
	char name[LONGEST_METADATA_NAME];
	struct {
		uint16_t token;
		uint8_t place_in_chunk, unused;
		uint16_t slot, flags;
	} head;

	if (!process_memory__read(map->memory, method, &head, sizeof(head)))
		return;
	if ((head.flags & METHOD_KINDS) == METHOD_IS_DYNAMIC) {
		const uint64_t member = method + (map->layout->version > 8 ? 32 : 24);

		if (!process_memory__string(map->memory, word_at(map, member), name, sizeof(name)))
			return;
		function->name = intern(map, name);
		function->is_stub = text_starts_with(name, "IL_STUB");
		return;
	}
	const uint64_t chunk = method - (uint64_t)head.place_in_chunk * WORD - CHUNK_BYTES;
	const uint32_t mask = (1 << TOKEN_PART_BITS) - 1;
	uint16_t high;

	if (process_memory__read(map->memory, chunk + CHUNK_TOKENS, &high, sizeof(high)))
		name_in_module(map, module_of_type(map, word_at(map, chunk)),
			       (high & mask) << TOKEN_PART_BITS | (head.token & mask), function);
}

/* A sorted array of RUNTIME_FUNCTION, whose addresses are offsets from `base`. */
struct function_table {
	uint64_t address, count, base;
	const struct image *image; /* That holds it, if any. */
};

static size_t entry_size(const struct method_map *map)
{
	return map->layout->architecture == ARCHITECTURE_ARM64 ? 8 : 12;
}

static uint64_t start_of(const struct method_map *map, const struct function_table *table,
			 size_t index)
{
	const uint64_t address = table->address + index * entry_size(map);
	uint32_t start = 0;

	if (table->image)
		image__read(table->image, address, &start, sizeof(start));
	else
		start = process_memory__number(map->memory, address, sizeof(start));
	return table->base + start;
}

/* Sets the function's bounds and prologue, and `index`. */
static enum code_finding find_function(const struct method_map *map,
				       const struct function_table *table, uint64_t address,
				       size_t *index, struct dotnet_function *function)
{
	uint32_t entry[3];

	*index = FIRST_INDEX_WHERE(i, table->count, start_of(map, table, i) > address);
	if (!(*index)--)
		return FOUND_STUB;
	if (!process_memory__read(map->memory, table->address + *index * entry_size(map), entry,
				  entry_size(map)))
		return FOUND_UNREADABLE;
	function->start = table->base + entry[0];
	if (map->layout->architecture == ARCHITECTURE_ARM64) {
		/* The count of instructions is packed in the entry, or begins its unwind data. */
		const uint64_t length =
			entry[1] % 4
				? entry[1] >> 2 & 0x7ff
				: process_memory__number(map->memory, table->base + entry[1], 4) &
					  0x3ffff;

		function->end = function->start + length * 4;
	} else {
		function->end = table->base + entry[1];
		if (!prologue__read(&function->prologue, map->memory, table->base + entry[2]))
			return FOUND_UNREADABLE;
	}
	return function->start <= address && address < function->end ? FOUND_FUNCTION : FOUND_STUB;
}

static enum code_finding find_precompiled(struct method_map *map, uint64_t base, uint64_t address,
					  struct dotnet_function *function)
{
	struct assembly *assembly = assembly_at(map, base);
	size_t index, first;

	if (assembly && !assembly->has_read_code) {
		assembly->has_code =
			precompiled__read(&assembly->code, &assembly->image, entry_size(map));
		assembly->has_read_code = true;
		map->bytes += assembly->code.methods.count * sizeof(*assembly->code.methods.items);
	}
	if (!assembly || !assembly->has_code)
		return FOUND_UNREADABLE;
	const struct function_table table = { assembly->code.functions,
					      assembly->code.methods.count, base,
					      &assembly->image };
	const enum code_finding finding = find_function(map, &table, address, &index, function);

	if (finding == FOUND_FUNCTION) {
		name_in_image(map, &assembly->image,
			      precompiled__method(&assembly->code, index, &first), function);
		function->body = start_of(map, &table, first);
	}
	return finding;
}

/*
 * A heap's map has a nibble for each 32 bytes, high one first. If a method starts there, that is
 * one more than its offset in units of 4 bytes. From .NET 10, a word that is all within one method
 * holds that method's offset, and ends in 9 or more. Returns -1 if the word has no start up to
 * `limit`.
 */
static int64_t last_start_in(uint32_t word, uint64_t offset, uint64_t limit)
{
	if (word % 16 > 8)
		return word / 16 * 16 + (word % 16 - 9) * 4;
	for (uint64_t i = 8; i--; word /= 16) {
		const uint64_t start = offset + i * BYTES_PER_NIBBLE + (word % 16 - 1ULL) * 4;

		if (word % 16 && start <= limit)
			return (int64_t)start;
	}
	return -1;
}

/* 0 if there is none. */
static uint64_t find_method_start(const struct method_map *map, uint64_t heap, uint64_t address)
{
	const uint64_t base = word_at(map, heap + HEAP_MAP_BASE), offset = address - base;
	const uint64_t nibbles = word_at(map, heap + HEAP_MAP);
	uint32_t words[MAP_WORDS_AT_ONCE];

	for (uint64_t end = offset / BYTES_PER_MAP_WORD + 1, left = LARGEST_METHOD; end && left;
	     left -= (uint64_t)MAP_WORDS_AT_ONCE * BYTES_PER_MAP_WORD) {
		size_t count = MIN(end, ARRAY_SIZE(words));

		end -= count;
		if (!process_memory__read(map->memory, nibbles + end * sizeof(*words), words,
					  count * sizeof(*words)))
			return 0;
		while (count--) {
			const int64_t start = last_start_in(
				words[count], (end + count) * BYTES_PER_MAP_WORD, offset);

			if (start >= 0)
				return base + start;
		}
	}
	return 0;
}

static enum code_finding find_compiled(struct method_map *map, uint64_t heap, uint64_t address,
				       struct dotnet_function *function)
{
	uint64_t header;
	size_t index;

	function->body = find_method_start(map, heap, address);
	if (!function->body ||
	    !process_memory__read(map->memory, function->body - WORD, &header, sizeof(header)))
		return FOUND_UNREADABLE;
	if (header <= LAST_KIND_OF_STUB)
		return function->may_be_freed ? FOUND_UNREADABLE : FOUND_STUB;
	struct function_table table = { .address = header + HEADER_FUNCTIONS,
					.count = process_memory__number(
						map->memory, header + HEADER_FUNCTION_COUNT, 4) };

	table.base = function->body - start_of(map, &table, 0);
	if (find_function(map, &table, address, &index, function) != FOUND_FUNCTION)
		return FOUND_UNREADABLE;
	name_method(map, word_at(map, header + HEADER_METHOD), function);
	return FOUND_FUNCTION;
}

enum code_finding method_map__find(struct method_map *map, uint64_t address,
				   struct dotnet_function *function)
{
	struct code_range range;
	const enum code_finding finding =
		method_map__is_full(map) ? FOUND_UNREADABLE : find_range(map, address, &range);

	if (finding != FOUND_FUNCTION)
		return finding;
	*function = (struct dotnet_function){ .may_be_freed = range.flags & RANGE_MAY_BE_FREED };
	if (range.flags & RANGE_HAS_STUBS)
		return FOUND_STUB;
	return range.flags & RANGE_IS_HEAP ? find_compiled(map, range.heap, address, function)
					   : find_precompiled(map, range.start, address, function);
}
