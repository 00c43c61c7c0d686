#include "runtime/dotnet/image.h"

#include "base/cursor.h"
#include "base/search.h"

enum {
	HEADER_BYTES = 1024,
	PE_POINTER = 0x3c,
	PE_SIGNATURE = 0x4550,
	PE_64_BIT = 0x20b,
	CLI_DIRECTORY = 14,
	CLI_HEADER_BYTES = 72,
	CLI_METADATA = 8,
	CLI_PRECOMPILED = 64,
	METADATA_SIGNATURE = 0x424a5342,
	HAS_EXTRA_WORD = 0x40,
	MOST_COLUMNS = 9,
	DEEPEST_NESTING = 32,
};

enum table {
	MODULE,
	TYPE_REF,
	TYPE_DEF,
	FIELD_PTR,
	FIELD,
	METHOD_PTR,
	METHOD_DEF,
	PARAM_PTR,
	PARAM,
	INTERFACE_IMPL,
	MEMBER_REF,
	CONSTANT,
	CUSTOM_ATTRIBUTE,
	FIELD_MARSHAL,
	DECL_SECURITY,
	CLASS_LAYOUT,
	FIELD_LAYOUT,
	STAND_ALONE_SIG,
	EVENT_MAP,
	EVENT_PTR,
	EVENT,
	PROPERTY_MAP,
	PROPERTY_PTR,
	PROPERTY,
	METHOD_SEMANTICS,
	METHOD_IMPL,
	MODULE_REF,
	TYPE_SPEC,
	IMPL_MAP,
	FIELD_RVA,
	ENC_LOG,
	ENC_MAP,
	ASSEMBLY,
	ASSEMBLY_PROCESSOR,
	ASSEMBLY_OS,
	ASSEMBLY_REF,
	ASSEMBLY_REF_PROCESSOR,
	ASSEMBLY_REF_OS,
	FILE_TABLE,
	EXPORTED_TYPE,
	MANIFEST_RESOURCE,
	NESTED_CLASS,
	GENERIC_PARAM,
	METHOD_SPEC,
	GENERIC_PARAM_CONSTRAINT,
};

/* The columns that are read. */
enum {
	MODULE_NAME = 1,
	TYPE_NAME = 1,
	TYPE_NAMESPACE = 2,
	TYPE_FIRST_METHOD = 5,
	METHOD_NAME = 3,
	NESTED_INNER = 0,
	NESTED_OUTER = 1,
};

/*
 * A column has a fixed size, or is an index into a heap, or into one of several tables with a tag
 * that says which. An index takes four bytes only if it must, so each table's place depends on all
 * those before it.
 */
struct column {
	uint8_t size, heap, tag_bits;
	uint64_t tables;
};

/* clang-format off */
#define BYTES(count) { .size = (count) }
#define STRING { .heap = 1 }
#define GUID { .heap = 2 }
#define BLOB { .heap = 4 }
#define T(table) (1ULL << (table))
#define ROW(table) { .tables = T(table) }
#define TAGGED(bits, set) { .tag_bits = (bits), .tables = (set) }
#define ANY_TYPE TAGGED(2, T(TYPE_DEF) | T(TYPE_REF) | T(TYPE_SPEC))
#define ANY_METHOD TAGGED(1, T(METHOD_DEF) | T(MEMBER_REF))
#define IMPLEMENTATION TAGGED(2, T(FILE_TABLE) | T(ASSEMBLY_REF) | T(EXPORTED_TYPE))
#define WITH_ATTRIBUTES TAGGED(5, T(METHOD_DEF) | T(FIELD) | T(TYPE_REF) | T(TYPE_DEF) | T(PARAM) | \
	T(INTERFACE_IMPL) | T(MEMBER_REF) | T(MODULE) | T(DECL_SECURITY) | T(PROPERTY) | T(EVENT) | \
	T(STAND_ALONE_SIG) | T(MODULE_REF) | T(TYPE_SPEC) | T(ASSEMBLY) | T(ASSEMBLY_REF) | \
	T(FILE_TABLE) | T(EXPORTED_TYPE) | T(MANIFEST_RESOURCE) | T(GENERIC_PARAM) | \
	T(GENERIC_PARAM_CONSTRAINT) | T(METHOD_SPEC))

static const struct column schema[NESTED_CLASS + 1][MOST_COLUMNS] = {
	[MODULE] = { BYTES(2), STRING, GUID, GUID, GUID },
	[TYPE_REF] = { TAGGED(2, T(MODULE) | T(MODULE_REF) | T(ASSEMBLY_REF) | T(TYPE_REF)),
		       STRING, STRING },
	[TYPE_DEF] = { BYTES(4), STRING, STRING, ANY_TYPE, ROW(FIELD), ROW(METHOD_DEF) },
	[FIELD_PTR] = { ROW(FIELD) },
	[FIELD] = { BYTES(2), STRING, BLOB },
	[METHOD_PTR] = { ROW(METHOD_DEF) },
	[METHOD_DEF] = { BYTES(4), BYTES(2), BYTES(2), STRING, BLOB, ROW(PARAM) },
	[PARAM_PTR] = { ROW(PARAM) },
	[PARAM] = { BYTES(4), STRING },
	[INTERFACE_IMPL] = { ROW(TYPE_DEF), ANY_TYPE },
	[MEMBER_REF] = { TAGGED(3, T(TYPE_DEF) | T(TYPE_REF) | T(MODULE_REF) | T(METHOD_DEF) |
				   T(TYPE_SPEC)), STRING, BLOB },
	[CONSTANT] = { BYTES(2), TAGGED(2, T(FIELD) | T(PARAM) | T(PROPERTY)), BLOB },
	[CUSTOM_ATTRIBUTE] = { WITH_ATTRIBUTES, TAGGED(3, T(METHOD_DEF) | T(MEMBER_REF)), BLOB },
	[FIELD_MARSHAL] = { TAGGED(1, T(FIELD) | T(PARAM)), BLOB },
	[DECL_SECURITY] = { BYTES(2), TAGGED(2, T(TYPE_DEF) | T(METHOD_DEF) | T(ASSEMBLY)), BLOB },
	[CLASS_LAYOUT] = { BYTES(6), ROW(TYPE_DEF) },
	[FIELD_LAYOUT] = { BYTES(4), ROW(FIELD) },
	[STAND_ALONE_SIG] = { BLOB },
	[EVENT_MAP] = { ROW(TYPE_DEF), ROW(EVENT) },
	[EVENT_PTR] = { ROW(EVENT) },
	[EVENT] = { BYTES(2), STRING, ANY_TYPE },
	[PROPERTY_MAP] = { ROW(TYPE_DEF), ROW(PROPERTY) },
	[PROPERTY_PTR] = { ROW(PROPERTY) },
	[PROPERTY] = { BYTES(2), STRING, BLOB },
	[METHOD_SEMANTICS] = { BYTES(2), ROW(METHOD_DEF), TAGGED(1, T(EVENT) | T(PROPERTY)) },
	[METHOD_IMPL] = { ROW(TYPE_DEF), ANY_METHOD, ANY_METHOD },
	[MODULE_REF] = { STRING },
	[TYPE_SPEC] = { BLOB },
	[IMPL_MAP] = { BYTES(2), TAGGED(1, T(FIELD) | T(METHOD_DEF)), STRING, ROW(MODULE_REF) },
	[FIELD_RVA] = { BYTES(4), ROW(FIELD) },
	[ENC_LOG] = { BYTES(8) },
	[ENC_MAP] = { BYTES(4) },
	[ASSEMBLY] = { BYTES(16), BLOB, STRING, STRING },
	[ASSEMBLY_PROCESSOR] = { BYTES(4) },
	[ASSEMBLY_OS] = { BYTES(12) },
	[ASSEMBLY_REF] = { BYTES(12), BLOB, STRING, STRING, BLOB },
	[ASSEMBLY_REF_PROCESSOR] = { BYTES(4), ROW(ASSEMBLY_REF) },
	[ASSEMBLY_REF_OS] = { BYTES(12), ROW(ASSEMBLY_REF) },
	[FILE_TABLE] = { BYTES(4), STRING, BLOB },
	[EXPORTED_TYPE] = { BYTES(8), STRING, STRING, IMPLEMENTATION },
	[MANIFEST_RESOURCE] = { BYTES(8), STRING, IMPLEMENTATION },
	[NESTED_CLASS] = { ROW(TYPE_DEF), ROW(TYPE_DEF) },
};
/* clang-format on */

bool image__read(const struct image *image, uint64_t address, void *bytes, size_t size)
{
	const uint64_t offset = address % CACHED_BLOCK_BYTES, start = address - offset;

	if (!image->cache || offset + size > CACHED_BLOCK_BYTES)
		return process_memory__read(image->memory, address, bytes, size);
	struct cached_block *block =
		&image->cache->blocks[start / CACHED_BLOCK_BYTES % CACHED_BLOCKS];

	if (block->end != start + CACHED_BLOCK_BYTES) {
		block->end = 0;
		if (!process_memory__read(image->memory, start, block->bytes, CACHED_BLOCK_BYTES))
			return false;
		block->end = start + CACHED_BLOCK_BYTES;
	}
	memcpy(bytes, block->bytes + offset, size);
	return true;
}

static size_t column_size(const struct image *image, const struct column *column)
{
	if (column->heap)
		return image->wide_heaps & column->heap ? 4 : 2;
	for (uint64_t left = column->tables; left; left &= left - 1)
		if (image->row_counts[__builtin_ctzll(left)] >> (16 - column->tag_bits))
			return 4;
	return column->tables ? 2 : column->size;
}

static size_t column_offset(const struct image *image, enum table table, size_t column)
{
	size_t offset = 0;

	for (size_t i = 0; i < column; i++)
		offset += column_size(image, &schema[table][i]);
	return offset;
}

/* Rows count from 1. One that cannot be read sets `failed`, which stays set. */
struct rows {
	const struct image *image;
	bool failed;
};

static uint32_t cell(struct rows *rows, enum table table, uint64_t row, size_t column)
{
	const struct image *image = rows->image;
	const uint64_t address = image->tables[table] +
				 (row - 1) * column_offset(image, table, MOST_COLUMNS) +
				 column_offset(image, table, column);
	uint32_t value = 0;

	rows->failed |=
		row - 1 >= image->row_counts[table] ||
		!image__read(image, address, &value, column_size(image, &schema[table][column]));
	return value;
}

/* In a table that is sorted by that column, the last row with at most `value` there, or 0. */
static uint32_t last_row_up_to(struct rows *rows, enum table table, size_t column, uint32_t value)
{
	return FIRST_INDEX_WHERE(i, rows->image->row_counts[table],
				 cell(rows, table, i + 1, column) > value);
}

/* After a dot, if there is anything on either side of that. */
static void add_part(struct rows *rows, uint32_t string, struct buffer *out)
{
	char text[LONGEST_METADATA_NAME];

	rows->failed |= string >= rows->image->strings_size ||
			!process_memory__string(rows->image->memory, rows->image->strings + string,
						text, sizeof(text));
	if (!rows->failed && *text)
		buffer__format(out, out->size ? ".%s" : "%s", text);
}

bool image__name_method(const struct image *image, uint32_t method, struct buffer *out)
{
	struct rows rows = { .image = image };
	uint32_t types[DEEPEST_NESTING] = { last_row_up_to(&rows, TYPE_DEF, TYPE_FIRST_METHOD,
							   method) };
	size_t depth = 0;

	for (;; depth++) {
		const uint32_t row =
			last_row_up_to(&rows, NESTED_CLASS, NESTED_INNER, types[depth]);

		if (!row || cell(&rows, NESTED_CLASS, row, NESTED_INNER) != types[depth])
			break;
		if (depth + 1 == DEEPEST_NESTING)
			return false;
		types[depth + 1] = cell(&rows, NESTED_CLASS, row, NESTED_OUTER);
	}
	add_part(&rows, cell(&rows, TYPE_DEF, types[depth], TYPE_NAMESPACE), out);
	for (size_t i = depth + 1; i--;)
		add_part(&rows, cell(&rows, TYPE_DEF, types[i], TYPE_NAME), out);
	add_part(&rows, cell(&rows, METHOD_DEF, method, METHOD_NAME), out);
	return !rows.failed;
}

bool image__name_file(const struct image *image, struct buffer *out)
{
	struct rows rows = { .image = image };

	add_part(&rows, cell(&rows, MODULE, 1, MODULE_NAME), out);
	return !rows.failed;
}

static bool read_tables(struct image *image, uint64_t stream)
{
	uint8_t bytes[28 + sizeof(image->row_counts)];
	struct cursor in = cursor__over(bytes, sizeof(bytes));

	if (!process_memory__read(image->memory, stream, bytes, sizeof(bytes)))
		return false;
	cursor__seek(&in, 6);
	image->wide_heaps = cursor__u8(&in);
	cursor__u8(&in);
	const uint64_t present = cursor__u64(&in);

	cursor__u64(&in);
	for (size_t table = 0; table < METADATA_TABLES; table++)
		image->row_counts[table] = present >> table & 1 ? cursor__u32(&in) : 0;
	if (image->wide_heaps & HAS_EXTRA_WORD)
		cursor__u32(&in);
	image->tables[0] = stream + in.position;
	for (size_t table = 0; table < NESTED_CLASS; table++)
		image->tables[table + 1] =
			image->tables[table] +
			image->row_counts[table] * column_offset(image, table, MOST_COLUMNS);
	return !image->row_counts[METHOD_PTR];
}

static bool read_metadata(struct image *image, uint64_t root)
{
	uint8_t bytes[256];
	struct cursor in = cursor__over(bytes, sizeof(bytes));
	bool has_tables = false;

	if (!process_memory__read(image->memory, root, bytes, sizeof(bytes)) ||
	    cursor__u32(&in) != METADATA_SIGNATURE)
		return false;
	cursor__u64(&in);
	cursor__take(&in, cursor__u32(&in) + 2ULL); /* The version, and flags. */
	for (size_t count = cursor__u16(&in); count-- && !in.failed;) {
		const uint64_t stream = root + cursor__u32(&in);
		const uint32_t size = cursor__u32(&in);
		const char *name = cursor__string(&in);

		cursor__seek(&in, roundup(in.position, 4));
		if (strcmp(name, "#~") == 0) {
			has_tables = read_tables(image, stream);
		} else if (strcmp(name, "#Strings") == 0) {
			image->strings = stream;
			image->strings_size = size;
		}
	}
	return has_tables && image->strings;
}

/* Of an address relative to the image. With no sections, that is taken to be in place already. */
static uint64_t offset_of(struct cursor sections, uint32_t address)
{
	while (cursor__left(&sections)) {
		struct cursor section = cursor__slice(&sections, 40);

		cursor__seek(&section, 12);
		const uint32_t start = cursor__u32(&section), size = cursor__u32(&section);

		if (address - start < size)
			return (uint64_t)cursor__u32(&section) + (address - start);
	}
	return address;
}

static bool read_cli_header(struct image *image, struct cursor sections, uint32_t address)
{
	uint32_t words[CLI_HEADER_BYTES / 4];

	if (!process_memory__read(image->memory, image->base + offset_of(sections, address), words,
				  sizeof(words)) ||
	    words[0] != CLI_HEADER_BYTES)
		return false;
	image->precompiled_header = words[CLI_PRECOMPILED / 4];
	return read_metadata(image, image->base + offset_of(sections, words[CLI_METADATA / 4]));
}

bool image__open(struct image *image, const struct process_memory *memory, uint64_t base)
{
	uint8_t bytes[HEADER_BYTES];
	struct cursor in = cursor__over(bytes, sizeof(bytes));

	*image = (struct image){ .memory = memory, .base = base };
	if (!process_memory__read(memory, base, bytes, sizeof(bytes)) ||
	    memcmp(bytes, "MZ", 2) != 0)
		return false;
	cursor__seek(&in, PE_POINTER);
	cursor__seek(&in, cursor__u32(&in));
	if (cursor__u32(&in) != PE_SIGNATURE)
		return false;
	cursor__u16(&in);
	const size_t section_count = cursor__u16(&in);

	cursor__take(&in, 12);
	const size_t optional_size = cursor__u16(&in);

	cursor__u16(&in);
	struct cursor optional = cursor__slice(&in, optional_size);
	const struct cursor sections = cursor__slice(&in, section_count * 40);

	cursor__seek(&optional,
		     (cursor__u16(&optional) == PE_64_BIT ? 112 : 96) + CLI_DIRECTORY * 8);
	const uint32_t header = cursor__u32(&optional);

	return header && (read_cli_header(image, (struct cursor){ 0 }, header) ||
			  read_cli_header(image, sections, header));
}
