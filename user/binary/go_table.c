/* The layout is that of Go's runtime/symtab.go and internal/abi/symtab.go. */
#include "binary/go_table.h"

#include "base/search.h"
#include "binary/go_module.h"

#define NO_FUNCTION_DATA UINT32_MAX

enum {
	PCDATA_INLINE_INDEX = 2,
	FUNCDATA_INLINE_TREE = 3,
	LONGEST_FUNCTION_RECORD = 256,
	/* Of value tables, for one address. Naming reads three tables for each inlined call. */
	MOST_RUNS_TO_UNWIND = 1 << 18,
	MOST_RUNS_TO_NAME = 1 << 20,
};

struct go_table {
	struct binary *binary;
	struct section_reader *reader;
	uint64_t address;
	uint32_t magic;
	uint8_t instruction_size;
	uint64_t function_count, text;
	uint64_t names, units, files, values, functions; /* Offsets of its parts. */
	struct section_reader *function_data;
	bool sought_module;
	size_t runs_left; /* For the address that is being looked up. */
};

struct go_function {
	uint64_t entry, end;
	uint32_t name, unit;
	uint32_t sp_deltas, files, lines, inline_indexes; /* Offsets of value tables; 0 is none. */
	uint32_t inline_tree;
	uint8_t flags;
};

static void read_module(struct go_table *table)
{
	struct go_module module;

	if (table->sought_module)
		return;
	table->sought_module = true;
	if (!go_find_module(table->binary, table->address, table->address + table->names,
			    table->magic, &module))
		return;
	table->text = module.text;
	table->function_data = go_reader_at(table->binary, module.function_data);
}

static bool read_header(struct go_table *table)
{
	struct cursor in = section_reader__view(table->reader, 0, 72);

	table->magic = cursor__u32(&in);
	cursor__u16(&in);
	table->instruction_size = cursor__u8(&in);
	const uint8_t word = cursor__u8(&in);

	if ((table->magic != GO_1_18_MAGIC && table->magic != GO_1_20_MAGIC) ||
	    (word != 4 && word != 8))
		return false;
	table->function_count = cursor__number(&in, word);
	cursor__number(&in, word); /* The number of files. */
	table->text = cursor__number(&in, word);
	table->names = cursor__number(&in, word);
	table->units = cursor__number(&in, word);
	table->files = cursor__number(&in, word);
	table->values = cursor__number(&in, word);
	table->functions = cursor__number(&in, word);
	if (in.failed || table->function_count > UINT32_MAX)
		return false;
	if (!table->text)
		read_module(table);
	return table->text;
}

struct go_table *go_table__open(struct binary *binary)
{
	const uint64_t address = go_find_table(binary);

	if (!address)
		return NULL;
	struct go_table *table = NEW(struct go_table);

	*table = (struct go_table){ .binary = binary,
				    .reader = go_reader_at(binary, address),
				    .address = address };
	if (read_header(table))
		return table;
	go_table__free(table);
	return NULL;
}

void go_table__free(struct go_table *table)
{
	if (!table)
		return;
	section_reader__free(table->reader);
	section_reader__free(table->function_data);
	free(table);
}

static uint32_t read_u32(struct go_table *table, uint64_t offset)
{
	uint64_t number;

	return section_reader__number(table->reader, offset, 4, &number) ? number : UINT32_MAX;
}

static bool read_function(struct go_table *table, uint32_t offset, struct go_function *function)
{
	struct cursor in = section_reader__view(table->reader, table->functions + offset,
						LONGEST_FUNCTION_RECORD);

	function->entry = table->text + cursor__u32(&in);
	function->name = cursor__u32(&in);
	cursor__take(&in, 8); /* The arguments' size and the call of deferreturn. */
	function->sp_deltas = cursor__u32(&in);
	function->files = cursor__u32(&in);
	function->lines = cursor__u32(&in);
	const uint32_t pcdata_count = cursor__u32(&in);

	function->unit = cursor__u32(&in);
	cursor__take(&in, table->magic == GO_1_20_MAGIC ? 5 : 1); /* Its first line; its kind. */
	function->flags = cursor__u8(&in);
	cursor__u8(&in);
	const uint8_t funcdata_count = cursor__u8(&in);
	struct cursor pcdata = cursor__slice(&in, pcdata_count * UINT64_C(4));
	struct cursor funcdata = cursor__slice(&in, funcdata_count * UINT64_C(4));

	cursor__seek(&pcdata, PCDATA_INLINE_INDEX * sizeof(uint32_t));
	function->inline_indexes = cursor__u32(&pcdata);
	cursor__seek(&funcdata, FUNCDATA_INLINE_TREE * sizeof(uint32_t));
	function->inline_tree = cursor__u32(&funcdata);
	if (funcdata.failed)
		function->inline_tree = NO_FUNCTION_DATA;
	return !in.failed;
}

/* The index is pairs of an entry and a record's offset, and then the end of the last function. */
static bool find_function(struct go_table *table, uint64_t address, struct go_function *function)
{
	const uint64_t offset = address - table->text;
	const size_t next = FIRST_INDEX_WHERE(i, table->function_count + 1,
					      read_u32(table, table->functions + i * 8) > offset);

	function->end = table->text + read_u32(table, table->functions + next * 8);
	return next > 0 && next <= table->function_count &&
	       read_function(table, read_u32(table, table->functions + next * 8 - 4), function);
}

/* A value table is runs of a change of value and a length of code. -1 outside all of them. */
static int32_t value_at(struct go_table *table, const struct go_function *function, uint32_t values,
			uint64_t address)
{
	uint64_t offset = table->values + values, run_end = function->entry;
	uint32_t value = UINT32_MAX;

	for (size_t run = 0; values && table->runs_left; run++, table->runs_left--) {
		struct cursor in = section_reader__view(table->reader, offset, 10);
		const uint32_t change = cursor__uleb(&in);

		run_end += cursor__uleb(&in) * table->instruction_size;
		if (in.failed || (run && !change))
			break;
		value += -(change & 1) ^ change >> 1;
		if (address < run_end)
			return (int32_t)value;
		offset += in.position;
	}
	return -1;
}

bool go_table__frame(struct go_table *table, uint64_t address, struct go_frame *frame)
{
	struct go_function function;

	if (!find_function(table, address, &function))
		return false;
	table->runs_left = MOST_RUNS_TO_UNWIND;
	frame->entry = function.entry;
	frame->end = function.end;
	frame->sp_delta = value_at(table, &function, function.sp_deltas, address);
	frame->flags = function.flags;
	frame->name = section_reader__string(table->reader, table->names + function.name);
	return frame->name && frame->sp_delta >= 0;
}

static const char *string_at(struct go_table *table, uint64_t offset, struct string_pool *strings)
{
	return string_pool__keep(strings, section_reader__string(table->reader, offset));
}

static struct source_frame describe(struct go_table *table, const struct go_function *function,
				    uint32_t name, uint64_t address, struct string_pool *strings)
{
	const int32_t file = value_at(table, function, function->files, address);
	const int32_t line = value_at(table, function, function->lines, address);
	const uint32_t path =
		file < 0 ? UINT32_MAX
			 : read_u32(table, table->units + ((uint64_t)function->unit + file) * 4);

	return (struct source_frame){
		.symbol = string_at(table, table->names + name, strings),
		.file = path == UINT32_MAX ? "" : string_at(table, table->files + path, strings),
		.line = MAX(line, 0),
	};
}

/* The name of inlined call `index`, and an address whose position is that of the call. */
static bool read_inlined_call(struct go_table *table, const struct go_function *function,
			      int32_t index, uint32_t *name, uint64_t *call)
{
	const bool is_old = table->magic == GO_1_18_MAGIC;
	const uint64_t size = is_old ? 20 : 16;

	read_module(table);
	struct cursor in = section_reader__view(table->function_data,
						function->inline_tree + index * size, size);

	cursor__seek(&in, is_old ? 12 : 4);
	*name = cursor__u32(&in);
	*call = function->entry + cursor__u32(&in);
	return !in.failed && function->inline_tree != NO_FUNCTION_DATA;
}

/* The number of frames, or 0 if the tables of inlining are malformed or too long. */
static size_t describe_calls(struct go_table *table, const struct go_function *function,
			     uint64_t address, struct string_pool *strings,
			     struct source_frame *frames)
{
	int32_t previous = INT32_MAX;
	size_t count = 0;

	for (int32_t index;
	     (index = value_at(table, function, function->inline_indexes, address)) >= 0;
	     previous = index) {
		uint32_t name;
		uint64_t call;

		/* Callers come before their callees in the tree, so a cycle cannot pass. */
		if (index >= previous || count + 1 == MOST_INLINED_FRAMES ||
		    !read_inlined_call(table, function, index, &name, &call))
			return 0;
		frames[count++] = describe(table, function, name, address, strings);
		address = call;
	}
	frames[count++] = describe(table, function, function->name, address, strings);
	return table->runs_left ? count : 0;
}

size_t go_table__name(struct go_table *table, uint64_t address, struct string_pool *strings,
		      struct source_frame *frames)
{
	struct go_function function;

	table->runs_left = MOST_RUNS_TO_NAME;
	/* Without a line it is padding, or C code that the linker placed among the functions. */
	if (!find_function(table, address, &function) ||
	    value_at(table, &function, function.lines, address) < 0)
		return 0;
	size_t count = describe_calls(table, &function, address, strings, frames);

	if (!count)
		frames[count++] = (struct source_frame){
			string_at(table, table->names + function.name, strings), .file = ""
		};
	return *frames[count - 1].symbol ? count : 0;
}
